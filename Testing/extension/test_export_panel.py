from types import SimpleNamespace

import pydicom
import pytest
import SimpleITK as sitk
import slicer
from dicom_files import write_series
from slicer_host.driving import linear_transform, load_volume, run, shown_in
from support import mae, moved, rigid

from MRtoCTSynthesisLib import UserError, read_structures
from MRtoCTSynthesisLib.core.geometry import Grid


def test_export_under_a_transform_has_the_dicom_mrs_identity_and_coordinates(
    panel, model, model_path, unseen, tmp_path, monkeypatch
):
    source = write_series(tmp_path / "mr", unseen.mr, ImageType=["ORIGINAL", "PRIMARY", "M", "ND"])
    mr = load_volume(unseen.mr, "MR")
    # Modules/Scripted/DICOMPlugins/DICOMScalarVolumePlugin.py, and CTK's Libs/DICOM/Core/ctkDICOMDatabase.h
    mr.SetAttribute("DICOM.instanceUIDs", "1.9 1.10")
    monkeypatch.setattr(
        slicer, "dicomDatabase", SimpleNamespace(fileForInstance={"1.9": str(source / "IM3")}.get), False
    )
    mr.SetAndObserveTransformNodeID(linear_transform(rigid((10, 20, 30), 40)).GetID())
    panel.synthesize.ui.model.currentPath = str(model_path)
    panel.synthesize.selector(0).setCurrentNode(mr)
    assert "not distortion-corrected" in run(panel, panel.synthesize.ui.applyButton)

    ui = panel.export.ui
    assert ui.identity.text == "Patient: Müller^Zoë (P1)"
    ui.folder.currentPath = str(tmp_path / "out")
    assert run(panel, ui.exportButton).startswith("Exported as sCT-")
    files = sorted(tmp_path.glob("out/*/CT*"))
    assert (pydicom.dcmread(files[0]).FrameOfReferenceUID, "head.mr2ct" in pydicom.dcmread(files[0]).ImageComments) == (
        "1.2.3.5",
        True,
    )
    assert Grid.of(sitk.ReadImage(files)).matches(Grid.of(unseen.mr))
    assert mae(sitk.ReadImage(files), model.predict(unseen.mr)) == 0

    ui.sct.currentNode().HardenTransform()
    assert "does not lie where its DICOM MR does" in run(panel, ui.exportButton)


def test_without_dicom_a_new_patient_is_asked_for_and_segments_go_along(panel, logic, model_path, tmp_path):
    sample, ui = logic.loadSampleData(), panel.export.ui
    ui.sct.setCurrentNode(sct := logic.synthesize(model_path, sample.mr))
    ui.segmentation.setCurrentNode(sample.segmentation)
    ui.folder.currentPath = str(tmp_path)
    assert ui.exportButtonNeeds.text == "Needs the patient's name, ID and position."
    with pytest.raises(UserError, match="needs a new patient"):
        logic.exportDicom(sct, tmp_path / "unnamed")
    ui.patientName.text, ui.patientId.text, ui.position.currentText = "-Phantom^Ünal", "7", "HFS"
    assert "new frame of reference" in run(panel, ui.exportButton)
    assert pydicom.dcmread(next(tmp_path.glob("*/CT0001.dcm"))).PatientName == "-Phantom^Ünal"
    assert [structure.name for structure in read_structures(next(tmp_path.glob("*/RS.dcm")))] == ["Lesion", "Brain"]
    ui.sct.setCurrentNode(sample.ct)
    assert ui.patientName.text == ""


def test_review_aligns_a_ct_that_is_off_and_leaves_the_original_alone(panel, model, unseen):
    ct, ui = load_volume(moved(unseen.ct, rigid((0, 0, 5), 15)), "CT"), panel.review.ui
    origin = ct.GetOrigin()
    ui.sct.setCurrentNode(load_volume(model.predict(unseen.mr), "sCT"))
    ui.ct.setCurrentNode(ct)
    run(panel, ui.reviewButton)
    assert "Alignment: the CT was moved: rigid" in ui.summary.text
    assert (shown_in("MRtoCT2").GetName(), ct.GetOrigin()) == ("sCT aligned CT", origin)


def test_an_override_holds_for_one_run(panel, model_path, unseen):
    ui = panel.synthesize.ui
    ui.model.currentPath = str(model_path)
    panel.synthesize.selector(0).setCurrentNode(load_volume(unseen.ct, "CT"))
    ui.override.checked = True
    assert "OVERRIDDEN: The mr image is a CT" in run(panel, ui.applyButton)
    assert run(panel, ui.applyButton).startswith("The mr image is a CT")
