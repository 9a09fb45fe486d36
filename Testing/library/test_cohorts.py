"""Finding, checking and preparing the training cases."""

import csv
import dataclasses
import shutil
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from dicom_files import write_series
from PIL import Image
from support import QUICK, changed, head_cases, mae, moved, rigid, run, small_head

from MRtoCTSynthesisLib import Case, Progress, UserError, load_model, predict_cohort, train
from MRtoCTSynthesisLib.cohort import alignment
from MRtoCTSynthesisLib.io.cache import cache_size, clear_cache
from MRtoCTSynthesisLib.io.cohort import read_cohort
from MRtoCTSynthesisLib.phantoms import pelvis_phantom


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """DICOM of three patients. Their CTs are not aligned, differ in kVp, and are paired only by an awkward ID."""
    folder = tmp_path_factory.mktemp("exports")
    for seed in (1, 2, 3):
        phantom = small_head(seed)
        patient = {"PatientID": f"=../ID{seed}"}
        kvp = 100 if seed == 1 else 120
        write_series(folder / "MRI" / str(seed), phantom.mr, SeriesDescription="T1", **patient)
        ct = moved(phantom.ct, rigid((4, -6, 3 * seed), 40 * seed))
        write_series(folder / f"planning {4 - seed}", ct, Modality="CT", KVP=kvp, **patient)
    return folder


def test_unaligned_dicom_is_paired_aligned_and_pictured(exports, unseen, tmp_path, capsys, monkeypatch):
    clear_cache()
    settings = [f"--{name.replace('_', '-')}={QUICK[name]}" for name in ("samples", "trees", "filter_steps")]
    command = ["train", exports, "-o", tmp_path / "site.mr2ct", *settings]
    assert run(*command) == 0
    assert "mix 100, 120 kVp" in capsys.readouterr().err
    reference = mae(train(head_cases(3), **QUICK).predict(unseen.mr), unseen.ct, unseen.mask)
    assert mae(load_model(tmp_path / "site.mr2ct").predict(unseen.mr), unseen.ct, unseen.mask) < 1.2 * reference
    assert [Image.open(path).width > 800 for path in (tmp_path / "site-qc").glob("*.png")] == [True] * 3
    rows = list(csv.DictReader((tmp_path / "site-qc" / "quality.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["case"], row["used"]) for row in rows] == [(f"'=../ID{seed}", "yes") for seed in (1, 2, 3)]
    with zipfile.ZipFile(tmp_path / "site.mr2ct") as file:
        assert not any(word in file.read("card.json") for word in (b"ID1", b"ller", b"exports"))

    first = (tmp_path / "site.mr2ct").read_bytes()
    assert cache_size()[0] == 3
    monkeypatch.setattr(alignment, "register", None)
    assert run(*command) == 0
    assert (tmp_path / "site.mr2ct").read_bytes() == first
    assert run("cache", "--clear") == 0
    assert cache_size() == (0, 0)


def test_a_patient_with_two_mr_series_is_a_question_until_one_is_chosen(exports, tmp_path):
    shutil.copytree(exports, tmp_path / "c")
    write_series(tmp_path / "c" / "more", small_head(1).mr, SeriesDescription="T2", PatientID="=../ID1")
    ((name, fault),) = read_cohort(tmp_path / "c", ["mr"], "ct").faults
    assert name == "=../ID1"
    assert '"T1"' in fault
    assert '"T2"' in fault
    assert "--series" in fault
    chosen = read_cohort(tmp_path / "c", ["mr"], "ct", ["t1"])
    assert [case.inputs[0].first.SeriesDescription for case in chosen.cases] == ["T1"] * 3


@pytest.mark.parametrize("aligned", [True, False])
def test_unfit_cases_are_named_and_kept_out(aligned):
    good = head_cases(2)
    notes = []
    metal = changed(good[1].target, lambda hu: np.where(hu > 1190, 3071, hu))
    cases = [
        good[0],
        Case("metal", good[1].inputs, metal),
        Case("offset", [small_head(3).mr], small_head(3).ct + 1024),
        Case("stranger", [small_head(4).mr], pelvis_phantom(0, (4, 4, 4)).ct),
        Case("swapped", [small_head(5).ct], small_head(5).mr),
        Case("shifted", [small_head(6).mr], moved(small_head(6).ct, rigid((0, 0, 0), (7, 0, 0)))),
    ]
    model = train(cases, progress=Progress(on_note=notes.append), **{**QUICK, "aligned": aligned})
    left_out = {case.name: case.left_out for case in model.quality if case.left_out}
    expected = {"offset", "stranger", "swapped"}
    if aligned:  # Otherwise registration takes the shift out.
        expected.add("shifted")
    assert set(left_out) == expected
    assert {case.name for case in model.quality if not case.is_used} == expected
    assert "is a CT, not an MR. Its CT is not in HU" in left_out["swapped"]
    assert model.card.cases == 6 - len(left_out)
    assert "not in HU" in left_out["offset"]
    assert all(any(note.startswith(f"{name} is left out") for note in notes) for name in left_out)
    assert any(note.startswith("metal: Its CT shows metal") for note in notes)
    assert not model.card.was_trained_on(small_head(4).mr)


def test_a_mask_that_misses_the_body_leaves_its_case_out():
    (case,) = head_cases(1)
    elsewhere = moved(case.mask, rigid((0, 0, 0), (500, 0, 0)))
    with pytest.raises(UserError, match=r"No case can be used\. \[head1\] Its mask does not overlap the body"):
        train([dataclasses.replace(case, mask=elsewhere)], **QUICK)


def test_all_faults_are_reported_at_once_before_anything_is_aligned(cohort, tmp_path, monkeypatch):
    folder = shutil.copytree(cohort, tmp_path / "c")
    (folder / "patient1" / "ct.nii.gz").unlink()
    (folder / "patient2" / "mr.nii.gz").write_bytes(b"")
    sitk.WriteImage(small_head(3).ct + 1024, folder / "patient3" / "ct.nii.gz")
    monkeypatch.setattr(alignment, "register", None)
    with pytest.raises(UserError, match=r"patient1. It has no ct.*patient2.*cut short.*patient3. Its CT is not in HU"):
        train(folder)


def test_file_names_match_in_any_letter_case(cohort, tmp_path):
    shutil.copytree(cohort / "patient1", tmp_path / "A")
    (tmp_path / "A" / "mr.nii.gz").rename(tmp_path / "A" / "MR.NII.GZ")
    sitk.WriteImage(small_head(1).ct, tmp_path / "ct.nrrd")
    (tmp_path / "ct.nrrd").rename(tmp_path / "A" / "Ct.NRRD")
    (tmp_path / "A" / "ct.nii.gz").unlink()
    assert train(tmp_path, **QUICK).card.was_trained_on(small_head(1).mr)


@pytest.mark.parametrize(
    "text",
    [
        "case,mr,ct\nä,{0}/mr.nii.gz,{0}/ct.nii.gz\n",
        "\ufeffOur cohort;;\r\n;;\r\n CT ; MR ;Case;notes\r\n{0}\\CT.nii.gz;{0}\\mr.nii.gz;ä;a, b\r\n;;\r\n",
        'sep=,\n"case"\t"mr"\t"ct"\t"mask"\n\n"ä"\t"{0}/mr.nii.gz"\t"{0}/ct.nii.gz"\t\n',
    ],
)
def test_the_cohort_table_works_as_spreadsheets_save_it(cohort, tmp_path, text):
    case = shutil.copytree(cohort / "patient1", tmp_path / "first case")
    (tmp_path / "cohort.csv").write_bytes(text.format(case.name).encode())
    found = read_cohort(tmp_path / "cohort.csv", ["mr"], "ct")
    assert found.cases == [Case("ä", [case / "mr.nii.gz"], case / "ct.nii.gz")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"mr,image\na,b\n", "no header row that names the columns mr, ct"),
        (b"mr,ct\n", "no rows"),
        (b"mr,ct\na,b,c\n", "line 2: it has more cells"),
        (b"mr,ct\nmissing.nii,b\n", "line 2: missing.nii does not exist"),
        ("case,mr,ct\nä,a,b".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_faulty_table_is_explained(tmp_path, content, message):
    (tmp_path / "cohort.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        train(tmp_path / "cohort.csv")


def test_heads_share_a_space_whose_template_is_coarse_and_two_patients_get_none(model):
    assert model.card.recipe.common_space
    assert min(model.template.GetSpacing()) >= 7
    assert train(head_cases(2), **QUICK).template is None


def test_one_bad_case_does_not_stop_a_cohorts_prediction(model_path, model, cohort, exports, tmp_path, capsys):
    shutil.copytree(cohort, tmp_path / "c")
    sitk.WriteImage(small_head(2).ct, tmp_path / "c" / "patient2" / "mr.nii.gz")
    assert run("predict", model_path, tmp_path / "c", "-o", tmp_path / "out") == 2
    assert "[patient2] The mr image is a CT" in capsys.readouterr().err
    predicted = sorted(path.parent.name for path in tmp_path.glob("out/*/sct.nii.gz"))
    assert predicted == ["patient1", "patient3", "patient4"]
    assert predict_cohort(model, exports, tmp_path / "dicom", dicom=True) == {}
    assert len(list(tmp_path.glob("dicom/*/sct/CT0001.dcm"))) == 3


def test_the_public_dicom_pair_trains_as_it_is(data):
    model = train(data / "dicom" / "pair", samples=30_000, filter_steps=500)
    assert model.card.cases == 1
    assert model.card.recipe.kvp == 140
    assert model.quality[0].score > 0.25
    reference = data / "limbs" / "train" / "STS_035"
    ct = sitk.ReadImage(reference / "ct.nii.gz")
    mask = sitk.ReadImage(reference / "mask.nii.gz")
    assert mae(model.predict(data / "dicom" / "pair"), ct, mask) < 70
