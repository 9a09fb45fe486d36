"""The programs in the manual's page on Python, run as they are printed."""

import functools
import re
from pathlib import Path

import SimpleITK as sitk
from dicom_files import box, write_rtstruct, write_series

import MRtoCTSynthesisLib
from MRtoCTSynthesisLib import origin_of
from MRtoCTSynthesisLib.io.volumes import read_volume

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
FEW_STEPS = {"aligned": True, "samples": 5000, "trees": 2, "filter_steps": 200}


def test_the_page_names_every_public_name():
    missing = [name for name in MRtoCTSynthesisLib.__all__ if not re.search(rf"`{name}\b", PAGE)]
    assert not missing


def test_the_programs_on_the_page_run(cohort, unseen, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(MRtoCTSynthesisLib, "train", functools.partial(MRtoCTSynthesisLib.train, **FEW_STEPS))
    Path("cohort").symlink_to(cohort)
    write_series(tmp_path / "patient" / "MR", unseen.mr[:, :, 10:])  # Cut below, for a finding to show.
    write_series(tmp_path / "patient" / "CT", sitk.Clamp(unseen.ct, lowerBound=-1024), Modality="CT")
    write_rtstruct(tmp_path / "patient" / "RS.dcm", {"PTV": box((-15, -15), (15, 15), range(0, 31, 3))})

    programs = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert len(programs) == 3
    for program in programs:
        exec(program, {})

    printed = capsys.readouterr().out
    assert re.search(r"^(Pass|Fail): ", printed, re.MULTILINE)
    assert "No beam may enter at: inferior" in printed
    assert "100% " in printed
    assert origin_of(read_volume("for-planning")).model.startswith("site.mr2ct")
