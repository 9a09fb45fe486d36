import contextlib
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import typing
from pathlib import Path

import pytest
import SimpleITK as sitk
from PIL import Image
from support import COMMAND, ROOT, mae, run, small_head

from MRtoCTSynthesisLib.cli import request_options, requests, serving
from MRtoCTSynthesisLib.cli.jobs import Job
from MRtoCTSynthesisLib.core.findings import Finding, Kind
from MRtoCTSynthesisLib.io.atomic import SCRATCH_MARKER


def test_train_predict_evaluate_and_info(cohort, unseen, unseen_folder, tmp_path, capsys):
    model = tmp_path / "new" / "site.mr2ct"
    sct = tmp_path / "sct.nii.gz"
    spread = tmp_path / "spread.nrrd"
    settings = ["--trees", 5, "--samples", 9000, "--filter-steps", 150, "--no-structured"]
    assert run("train", cohort, "-o", model, "--aligned", *settings) == 0
    assert "on held-out patients" in capsys.readouterr().out
    assert run("info", model, "--json") == 0
    assert {"trees": 5, "structured": False}.items() <= json.loads(capsys.readouterr().out)["settings"].items()
    assert run("predict", model, unseen_folder / "mr.nii.gz", "-o", sct, "--uncertainty", spread) == 0
    capsys.readouterr()
    extras = [
        "--residual",
        tmp_path / "r.mha",
        "--misclassification",
        tmp_path / "m.nii",
        "--picture",
        tmp_path / "p.png",
    ]
    assert (
        run("evaluate", sct, unseen_folder / "ct.nii.gz", "--mask", unseen_folder / "mask.nii.gz", "--json", *extras)
        == 0
    )
    assert json.loads(capsys.readouterr().out)["mae"] == pytest.approx(mae(sitk.ReadImage(sct), unseen.ct, unseen.mask))
    assert {path.name for path in tmp_path.iterdir()} == {"new", "sct.nii.gz", "spread.nrrd", "r.mha", "m.nii", "p.png"}


def test_the_demo_scores_a_phantom_and_draws_it(tmp_path, capsys):
    assert run("demo", tmp_path / "demo") == 0
    rows = dict(line.split("  ", 1) for line in capsys.readouterr().out.splitlines())
    assert "Phantom figures" in rows
    assert float(rows["Bone Dice"]) > 0.9
    assert Image.open(tmp_path / "demo" / "result.png").width > 1000


def test_the_demo_leaves_a_folder_of_other_files_alone(cohort, capsys):
    assert run("demo", cohort) == 2
    assert "holds other files" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["missing", "truncated", "foreign", "empty"])
@pytest.mark.parametrize("name", ["model.mr2ct", "mr.nii.gz", "mr.nii", "mr.nrrd", "mr.mha"])
def test_a_bad_file_gets_one_line_that_names_it(model_path, unseen, unseen_folder, tmp_path, capfd, fault, name):
    bad = tmp_path / name
    is_model = name.endswith("mr2ct")
    if is_model:
        shutil.copy(model_path, bad)
    else:
        sitk.WriteImage(unseen.mr, bad)
    whole = bad.read_bytes()
    bad.unlink()
    if fault != "missing":
        bad.write_bytes({"truncated": whole[: len(whole) * 2 // 3], "foreign": b"%PDF-1.7\n" * 99, "empty": b""}[fault])
    inputs = (bad, unseen_folder / "mr.nii.gz") if is_model else (model_path, bad)
    finished = run("predict", *inputs, "-o", tmp_path / "out" / "sct.nii.gz")
    message = capfd.readouterr().err.splitlines()[-1]
    assert finished == 2
    assert message.startswith("mr2ct: ")
    assert str(bad) in message
    assert not list((tmp_path / "out").iterdir())


def test_an_input_is_never_overwritten(model_path, unseen_folder, capsys):
    mr = unseen_folder / "mr.nii.gz"
    assert run("predict", model_path, mr, "-o", unseen_folder / ".." / unseen_folder.name / mr.name) == 2
    assert "also an input" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "train", "--help"], cwd=ROOT, capture_output=True, text=True
    )
    assert "--max-depth" in imports.stdout
    assert not any(package in imports.stderr for package in ("numpy", "numba", "SimpleITK"))


def test_predict_and_export_list_each_finding_once(model_path, tmp_path, capsys):
    sitk.WriteImage(small_head(1).mr, tmp_path / "mr.nrrd")
    sentence = Finding(Kind.TRAINING_PATIENT).sentence
    patient = ["--patient-name", "A^B", "--patient-id", "1", "--patient-position", "HFS"]
    commands = [
        ["predict", model_path, tmp_path / "mr.nrrd", "-o", tmp_path / "sct.nrrd"],
        ["predict", model_path, tmp_path / "mr.nrrd", "-o", tmp_path / "direct", "--dicom", *patient],
        ["export", tmp_path / "sct.nrrd", "-o", tmp_path / "later", *patient],
    ]
    for command in commands:
        assert run(*command) == 0
        printed = capsys.readouterr()
        rows = [line.split(maxsplit=1) for line in printed.out.splitlines()]
        assert ["Note", sentence] in rows
        assert (printed.out + printed.err).count(sentence) == 1
        if command[0] == "predict":
            assert model_path.name in dict(rows)["Model"]


def test_a_request_reaches_the_worker_with_its_types():
    request = requests.ReportRequest(
        patient=requests.PatientFiles(Path("Zoë's\nsct.nrrd"), Path("-ct.nrrd"), None),
        output=Path("report.html"),
        doses=(Path("a.dcm"), Path("b.dcm")),
        recalculation=request_options.RecalculationOptions("--PTV", Path("plan.dcm"), overrides={"a=b": 1.5}),
        dvh=request_options.DvhOptions(("D90",), request_options.GammaOptions(local=True)),
        options=request_options.ReportOptions({"mae": 80}),
    )
    job = Job(request, Path("scratch"), threads=2)
    assert job.as_line().count(b"\n") == 1
    assert Job.from_line(job.as_line()) == job


def test_the_worker_has_a_handler_for_each_request_and_finds_what_it_imports_early():
    assert set(serving._HANDLERS) == set(typing.get_args(requests.Request))
    for name in serving._IMPORTED_WHEN_IDLE:
        assert importlib.util.find_spec(name, serving.__package__), name


@contextlib.contextmanager
def ctrl_c_not_ignored():
    """A shell starts a background job with SIGINT ignored, and children inherit that, but they inherit no handler."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


def started_worker(cohort, folder):
    (folder / "scratch").mkdir()
    (folder / "scratch" / SCRATCH_MARKER).touch()
    arguments = ["--worker", folder / "scratch", "train", cohort, "-o", folder / "m.mr2ct", "--aligned", "--trees=200"]
    arguments.append(f"--qc={folder / 'scratch'}")
    with ctrl_c_not_ignored():
        worker = subprocess.Popen([*COMMAND, *arguments], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    while not json.loads(worker.stdout.readline()).get("step", "").startswith("Stage"):
        pass
    return worker


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_stops_training_and_keeps_the_earlier_model(cohort, tmp_path):
    (tmp_path / "m.mr2ct").write_text("earlier")
    with started_worker(cohort, tmp_path) as worker:
        time.sleep(0.5)
        worker.send_signal(signal.SIGINT)
        assert worker.wait(2) == 130
    assert {path.name for path in tmp_path.iterdir()} == {"m.mr2ct", "scratch"}
    assert (tmp_path / "m.mr2ct").read_text() == "earlier"


def test_a_worker_whose_parent_goes_removes_its_scratch_folder_and_exits(cohort, tmp_path):
    with started_worker(cohort, tmp_path) as worker:
        worker.stdin.close()
        assert worker.wait(5) == 130
    assert not list(tmp_path.iterdir())


def test_kernels_are_cached_for_the_user_when_the_install_folder_cannot_be_written(tmp_path):
    library = tmp_path / "install" / "MRtoCTSynthesisLib"
    shutil.copytree(ROOT / "MRtoCTSynthesisLib", library, ignore=shutil.ignore_patterns("__pycache__"))
    (library / "engines" / "forest" / "__pycache__").touch()  # A file in the way stops even an administrator.
    script = (
        "import numpy; from MRtoCTSynthesisLib.engines.forest import binning as b;"
        "v = numpy.zeros((4, 2), 'i2'); b.to_bins([v], b.bin_edges([v]));"
        "print(len(b._count_edges_below.stats.cache_hits))"
    )
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path / "home"))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | home
    hits = [subprocess.check_output([sys.executable, "-c", script], cwd=library.parent, env=environment) for _ in "12"]
    assert list(map(int, hits)) == [0, 1]
