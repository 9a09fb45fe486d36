"""Findings and origins in Slicer: they are read from files, and saved with the scene."""

from pathlib import Path

import pytest
import slicer
from slicer_host.driving import load_volume, run
from support import FULL_ORIGIN, small_head

from MRtoCTSynthesisLib.core.findings import Kind
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.io.stamps import set_origin
from MRtoCTSynthesisLib.io.volumes import write_volume


@pytest.fixture
def node_origin(module):
    from MRtoCTSynthesisSlicer.scene.origins import node_origin

    return node_origin


def add_data(path):
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "sCT", 0)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_every_kind_of_finding_in_a_loaded_file_survives_a_saved_scene(scene, node_origin, unseen, tmp_path, suffix):
    image = Grid.of(unseen.ct).image(voxels_of(unseen.ct))
    set_origin(image, FULL_ORIGIN)
    write_volume(image, path := tmp_path / f"sct{suffix}")
    add_data(path)
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    path.unlink()
    scene.Clear()
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert node_origin(slicer.util.getNode("sCT")) == FULL_ORIGIN


def test_the_findings_of_an_sct_from_a_file_reach_review_dose_and_the_report(panel, logic, model, tmp_path):
    seen = small_head(1)
    write_volume(model.predict(seen.mr), tmp_path / "sct.nii.gz")
    sct, ct = add_data(tmp_path / "sct.nii.gz"), load_volume(seen.ct, "CT")
    assert logic.review(sct, ct).trainingPatient

    ui, segmentation = panel.dose.ui, logic.loadSampleData("head", 1).segmentation
    panel.dose.choose(sct, ct, segmentation)
    ui.target.currentText, ui.prescription.value, ui.report.currentPath = "Lesion", 60, str(tmp_path / "page")
    run(panel, ui.compareButton)
    assert "trained on this patient" in ui.summary.text
    assert run(panel, ui.reportButton).startswith("No verdict: the model was trained on this patient")


def test_a_scene_of_version_0_2_keeps_its_findings(scene, node_origin):
    assert scene.ReadFromMRB(str(Path(__file__).with_name("scene-0.2.mrb")))
    origin = node_origin(slicer.util.getNode("MR sCT"))
    assert [finding.kind for finding in origin.findings] == [Kind.OVERRIDDEN, Kind.COARSE_VOXELS]
    assert origin.model.startswith("head-phantom-demo.mr2ct (forest, 6 cases")
