"""Exporting a synthetic CT and its structures as DICOM, checked by reading them back and by other programs."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_files import write_series
from support import mae, moved, rigid, run

from MRtoCTSynthesisLib import NewPatient, UserError, read_structures
from MRtoCTSynthesisLib.core.contours import fill, trace
from MRtoCTSynthesisLib.core.geometry import Grid, resample, voxels_of
from MRtoCTSynthesisLib.core.origin import Origin
from MRtoCTSynthesisLib.core.structures import MaskStructure
from MRtoCTSynthesisLib.model.prediction import Prediction

PATIENT = NewPatient("山田^太郎", "0042", "hfs")


class Export(NamedTuple):
    """An exported folder, with the prediction and the structure that went into it."""

    folder: Path
    prediction: Prediction
    shell: MaskStructure

    def slice_files(self):
        return sorted(self.folder.glob("CT*"))


def needs(program):
    """Skips a test unless the program is installed."""
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(scope="module")
def exported(model, unseen, tmp_path_factory):
    """From an oblique, sagittal DICOM MR, with a hollow structure."""
    folder = tmp_path_factory.mktemp("export")
    motion = rigid((6, -4, 9), (10, 20, 30))
    mr = moved(sitk.DICOMOrient(unseen.mr, "PIR"), motion)
    not_distortion_corrected = ["ORIGINAL", "PRIMARY", "M", "ND"]
    prediction = model.synthesize(write_series(folder / "mr", mr, ImageType=not_distortion_corrected))
    brain_without_lesion = unseen.structures["Brain"] & ~unseen.structures["Lesion"] & 1
    shell = MaskStructure("Hirn ä", moved(brain_without_lesion, motion), colour=(0, 1, 0))
    prediction.export_dicom(folder / "ct", structures=[shell])
    return Export(folder / "ct", prediction, shell)


def test_the_series_is_axial_and_belongs_to_the_mr(exported):
    slices = [pydicom.dcmread(path) for path in exported.slice_files()]
    first = slices[0]
    assert (first.PatientName, first.PatientID) == ("Müller^Zoë", "P1")
    assert (first.PatientPosition, first.StudyID) == ("FFS", "17")
    assert (first.StudyInstanceUID, first.FrameOfReferenceUID) == ("1.2.3.4", "1.2.3.5")
    assert (first.ImageOrientationPatient, first.ImageType[0]) == ([1, 0, 0, 0, 1, 0], "DERIVED")
    assert len({header.SOPInstanceUID for header in slices}) == len(slices)
    for keyword in ("SeriesNumber", "AcquisitionNumber", "KVP", "RescaleIntercept", "RescaleSlope"):
        assert first.get(keyword)
    for keyword in ("PositionReferenceIndicator", "ReferringPhysicianName"):  # These may be empty.
        assert keyword in first
    assert "forest, 4 cases" in first.DerivationDescription
    assert "not distortion-corrected" in first.ImageComments


@needs("dciodvfy")
def test_dciodvfy_finds_no_error(exported, model, unseen, tmp_path):
    model.synthesize(unseen.mr).export_dicom(tmp_path, PATIENT)
    for path in (exported.folder / "CT0007.dcm", exported.folder / "RS.dcm", tmp_path / "CT0001.dcm"):
        report = subprocess.run(["dciodvfy", path], capture_output=True, text=True).stderr
        assert "CTImage" in report or "RTStructureSet" in report
        assert not [line for line in report.splitlines() if "Error" in line]


@needs("plastimatch")
def test_plastimatch_reads_the_same_hu_and_structure_in_the_same_places(exported, tmp_path):
    folder, prediction, shell = exported
    outputs = ["--output-img", tmp_path / "ct.mha", "--output-prefix", tmp_path / "masks", "--xor-contours"]
    subprocess.run(["plastimatch", "convert", "--input", folder, *outputs], check=True, capture_output=True)
    read = sitk.ReadImage(tmp_path / "ct.mha")
    expected = resample(prediction.image, Grid.of(read), -1000)
    assert np.abs(voxels_of(read) - voxels_of(expected)).max() <= 1
    assert voxels_of(read).max() > 900
    mask = sitk.ReadImage(next((tmp_path / "masks").iterdir()))
    assert mae(mask, shell.on(Grid.of(read))) < 1e-4


def test_the_structure_reads_back_with_its_name_and_its_hole(exported):
    (structure,) = read_structures(exported.folder)
    grid = Grid.of(sitk.ReadImage(exported.slice_files()))
    assert (structure.name, structure.colour) == ("Hirn ä", (0, 1, 0))
    assert structure.origin.frame_of_reference == Origin.of_identifiers(frame_of_reference="1.2.3.5").frame_of_reference
    assert mae(structure.on(grid), exported.shell.on(grid)) == 0


@pytest.mark.parametrize("seed", range(10))
def test_filling_the_outlines_of_any_mask_gives_it_back(seed):
    share_inside = 0.1 + 0.08 * seed
    mask = np.random.default_rng(seed).random((17, 23)) < share_inside
    assert np.array_equal(fill(trace(mask), mask.shape), mask)


def test_without_dicom_the_user_names_the_patient(model_path, model, unseen, unseen_folder, tmp_path, capsys):
    command = ["predict", model_path, unseen_folder / "mr.nii.gz", "--dicom", "-o", tmp_path / "ct"]
    assert run(*command) == 2
    assert "needs a new patient" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())

    named = [*command, "--patient-name", PATIENT.name, "--patient-id", PATIENT.id, "--patient-position", "HFS"]
    assert run(*named) == 0
    assert "new frame of reference" in capsys.readouterr().out
    first = pydicom.dcmread(tmp_path / "ct" / "CT0001.dcm")
    assert (first.PatientName, first.PatientID) == (PATIENT.name, "0042")
    assert "head.mr2ct" in first.DerivationDescription
    written = sitk.ReadImage(sorted((tmp_path / "ct").iterdir()))
    assert mae(written, model.predict(unseen.mr)) == 0

    assert run(*named) == 2
    assert "already holds" in capsys.readouterr().err


def test_an_override_is_written_into_the_export(model, unseen, tmp_path):
    model.synthesize(unseen.ct + 1024, override=True).export_dicom(tmp_path, PATIENT)
    assert "OVERRIDDEN: The mr image is unlike" in pydicom.dcmread(tmp_path / "CT0001.dcm").DerivationDescription


def test_what_would_go_to_the_wrong_patient_or_place_is_refused(exported, tmp_path):
    prediction = exported.prediction
    with pytest.raises(UserError, match="belongs to the same patient"):
        prediction.export_dicom(tmp_path, PATIENT)

    elsewhere = MaskStructure("x", exported.shell.mask, origin=Origin.of_identifiers(frame_of_reference="9.9"))
    with pytest.raises(UserError, match="another frame of reference"):
        prediction.export_dicom(tmp_path, structures=[elsewhere])

    shifted = Prediction(moved(prediction.image, rigid((0, 0, 0), 2)), prediction.source)
    with pytest.raises(UserError, match="does not lie where its DICOM MR does"):
        shifted.export_dicom(tmp_path)
