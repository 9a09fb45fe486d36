"""Nothing that the user has made, chosen or typed is lost or replaced by something else."""

from pathlib import Path

import numpy as np
import pytest
import slicer
from slicer_host.driving import click, load_volume, node_ids, run, type_into
from support import small_head

from MRtoCTSynthesisLib import UserError


def clone(node):
    """As "Clone" in the Data module does, with all attributes and references."""
    copy = slicer.mrmlScene.AddNewNodeByClass(node.GetClassName())
    copy.Copy(node)
    copy.RemoveAllDisplayNodeIDs()
    return copy


@pytest.mark.parametrize("in_a_batch", [False, True])
def test_deleting_a_chosen_ct_does_not_choose_another_patients(panel, scene, in_a_batch):
    first, second = (load_volume(small_head(seed).ct, f"CT {seed}") for seed in (0, 1))
    panel.train.ui.source.currentIndex = 1
    selectors = [panel.review.ui.ct, panel.dose.ui.ct, panel.synthesize.selector(0), panel.train.cells[0, 1]]
    for selector in selectors:
        selector.setCurrentNode(first)
    panel.export.ui.sct.setCurrentNode(second)
    if in_a_batch:
        scene.StartState(scene.BatchProcessState)
    scene.RemoveNode(first)
    if in_a_batch:
        scene.EndState(scene.BatchProcessState)
    assert [selector.currentNode() for selector in selectors] == [None] * 4
    assert panel.export.ui.sct.currentNode() is second


def test_deleting_the_chosen_output_does_not_make_apply_overwrite_the_real_ct(panel, scene, model_path, unseen):
    ui = panel.synthesize.ui
    ui.model.currentPath = str(model_path)
    panel.synthesize.selector(0).setCurrentNode(load_volume(unseen.mr, "MR"))
    output = ui.output.addNode()
    ct = load_volume(unseen.ct, "CT")
    voxels = slicer.util.arrayFromVolume(ct).copy()
    run(panel, ui.applyButton)
    assert panel.review.ui.sct.currentNode() is output
    scene.RemoveNode(output)
    run(panel, ui.applyButton)
    assert np.array_equal(slicer.util.arrayFromVolume(ct), voxels)
    ui.output.setCurrentNode(ct)
    assert ui.output.currentNode() is None


def test_an_output_is_not_kept_for_the_next_patient(synthesized):
    section = synthesized.synthesize
    section.ui.output.setCurrentNode(sct := synthesized.review.ui.sct.currentNode())
    assert section.ui.output.currentNode() is sct
    section.selector(0).setCurrentNode(load_volume(small_head(1).mr, "Next patient"))
    assert section.ui.output.currentNode() is None


def test_the_logic_writes_only_to_an_empty_volume_or_its_own_synthetic_ct(logic, scene, model_path, unseen):
    mr, ct = load_volume(unseen.mr, "MR"), load_volume(unseen.ct, "CT")
    empty = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    for _ in range(2):
        assert logic.synthesize(model_path, mr, output=empty) is empty
    for users_own in (ct, clone(empty), logic.review(empty).uncertainty):
        with pytest.raises(UserError, match="its voxels would be lost"):
            logic.synthesize(model_path, mr, output=users_own)


def test_a_copy_of_a_result_is_the_users_own(logic, scene, model_path, unseen):
    mr = load_volume(unseen.mr, "MR")
    sct = logic.synthesize(model_path, mr)
    kept_residual = clone(logic.review(sct, load_volume(unseen.ct, "CT")).residual)
    logic.synthesize(model_path, mr)
    assert kept_residual.GetScene() is scene
    kept_sct = clone(sct)
    scene.RemoveNode(sct)
    assert logic.synthesize(model_path, mr) is not kept_sct


def test_draw_leaves_the_users_own_line_alone(synthesized, scene):
    ui = synthesized.review.ui
    measurement = scene.AddNewNodeByClass("vtkMRMLMarkupsLineNode")
    slicer.util.updateMarkupsControlPointsFromArray(measurement, np.array([[-80.0, 0, 0], [80, 0, 0]]))
    ui.line.setCurrentNode(measurement)
    run(synthesized, ui.reviewButton)
    click(ui.lineButton)
    assert measurement.GetNumberOfControlPoints() == 2
    assert ui.line.currentNode() is not measurement


def test_a_cleared_density_table_stays_cleared_and_is_not_used(synthesized, tmp_path):
    ui = synthesized.dose.ui
    (tmp_path / "densities.csv").write_text("hu,density\n-1000,0\n3000,7.77\n")
    type_into(ui.densities, tmp_path / "densities.csv")
    type_into(ui.densities, "")
    ui.target.currentText, ui.prescription.value = "Lesion", 50
    assert ui.densities.currentPath == ""
    run(synthesized, ui.compareButton)
    assert "3000 HU: 2.65" in ui.summary.text


@pytest.mark.parametrize("name", ["site", "site.v2"])
def test_a_model_may_be_named_without_its_extension(panel, cohort, tmp_path, name):
    ui = panel.train.ui
    type_into(ui.cohort, f"{cohort} ")
    type_into(ui.model, tmp_path / name)
    assert ui.trainButton.enabled
    ui.aligned.checked, ui.method.currentText = True, "atlas"
    assert ui.model.currentPath == str(tmp_path / name)
    run(panel, ui.trainButton)
    assert (tmp_path / f"{name}.mr2ct").is_file()


def test_a_cleared_model_disables_apply(panel, model_path, unseen):
    ui = panel.synthesize.ui
    panel.synthesize.selector(0).setCurrentNode(load_volume(unseen.mr, "MR"))
    type_into(ui.model, model_path)
    assert ui.applyButton.enabled
    type_into(ui.model, "")
    assert (ui.applyButton.enabled, ui.applyButtonNeeds.text, ui.card.text) == (False, "Needs a model.", "")
    type_into(ui.model, "~nobody-of-this-name")
    assert "Cannot read the model" in ui.card.text


def test_an_empty_path_is_not_taken_for_the_working_folder(panel, logic):
    assert not panel.dose.ui.loadButton.enabled
    with pytest.raises(UserError, match="A path is empty"):
        logic.loadRT("")
    type_into(panel.dose.ui.file, "missing.dcm")
    assert "missing.dcm is not a file" in run(panel, panel.dose.ui.loadButton)


def test_a_scene_of_version_0_2_opens_whole_and_its_results_are_updated_in_place(panel, scene):
    assert scene.ReadFromMRB(str(Path(__file__).with_name("scene-0.2.mrb")))
    sct = panel.review.ui.sct.currentNode()
    assert (sct.GetName(), panel.review.ui.ct.currentNode().GetName()) == ("MR sCT", "CT")
    assert (panel.dose.ui.target.currentText, panel.dose.ui.prescription.value) == ("Lesion", 60)
    assert slicer.app.layoutManager().layout == 7102
    assert slicer.util.getNode("MR sCT DVH").GetNumberOfPlotSeriesNodes() == 2
    saved, residual = node_ids(), slicer.util.arrayFromVolume(slicer.util.getNode("MR sCT residual")).copy()
    volumes = scene.GetNumberOfNodesByClass("vtkMRMLVolumeNode")

    assert run(panel, panel.review.ui.reviewButton) == "Reviewed."
    assert run(panel, panel.dose.ui.compareButton) == "The DVHs are plotted."
    assert saved <= node_ids()
    assert scene.GetNumberOfNodesByClass("vtkMRMLVolumeNode") == volumes
    assert np.array_equal(slicer.util.arrayFromVolume(slicer.util.getNode("MR sCT residual")), residual)
