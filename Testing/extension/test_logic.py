import subprocess
import unittest

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from slicer_host.driving import linear_transform, load_volume, node_ids, saved_image, table_rows
from support import COMMAND, ROOT, mae, rigid, small_head

from MRtoCTSynthesisLib import Cancelled, Progress, UserError, evaluate
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of


@pytest.mark.parametrize("main_window", [False, True])
def test_the_modules_own_test_passes(application, module, scene, monkeypatch, tmp_path, main_window):
    if not main_window:  # A fresh Slicer, which has yet to install the worker's packages.
        monkeypatch.setattr(application, "slicerUserSettingsFilePath", str(tmp_path / "Slicer.ini"))
    application.testing, application.main_window = True, main_window
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(module.MRtoCTSynthesisTest).run(result)
    assert (result.testsRun, result.errors, result.failures) == (1, [], [])


def test_an_oblique_mr_under_a_transform_gets_the_commands_sct_on_top_of_it(logic, scene, model_path, unseen, tmp_path):
    oblique = sitk.DICOMOrient(unseen.mr, "PSR")
    tilt = rigid((5, -8, 12), 0)[:3, :3]
    oblique.SetDirection((tilt @ Grid.of(oblique).direction).ravel().tolist())
    sitk.WriteImage(oblique, tmp_path / "mr.nrrd")
    subprocess.run(
        [*COMMAND, "predict", model_path, tmp_path / "mr.nrrd", "-o", tmp_path / "sct.nrrd"], cwd=ROOT, check=True
    )

    mr = load_volume(oblique, "MR")
    hierarchy = scene.GetSubjectHierarchyNode()
    hierarchy.CreateItem(folder := hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), "Study"), mr)
    mr.SetAndObserveTransformNodeID(linear_transform(rigid((30, 5, -50), (20, -35, 70))).GetID())
    sct = logic.synthesize(model_path, mr)

    # Slicer reverses the slices of a left-handed volume when it loads one.
    got, expected = (sitk.DICOMOrient(image) for image in (saved_image(sct), sitk.ReadImage(tmp_path / "sct.nrrd")))
    assert Grid.of(got).matches(Grid.of(expected))
    assert mae(got, expected) == 0
    bounds = np.zeros((2, 6))
    mr.GetRASBounds(bounds[0])
    sct.GetRASBounds(bounds[1])
    assert bounds[0] == pytest.approx(bounds[1], abs=1e-3)
    assert hierarchy.GetItemParent(hierarchy.GetItemByDataNode(sct)) == folder
    assert (sct.GetDisplayNode().GetWindowLevelMin(), sct.GetDisplayNode().GetWindowLevelMax()) == (-500, 1000)


@pytest.mark.parametrize("kind", ["rigid", "warp"])
def test_review_sees_the_ct_and_the_segments_where_their_transforms_put_them(logic, model, unseen, kind):
    image = model.predict(unseen.mr)
    sct, ct = load_volume(image, "Other tool"), load_volume(unseen.ct, "CT")
    sample = logic.loadSampleData()
    plain = logic.review(sct, ct, segmentation=sample.segmentation).scores
    assert plain["mae"] == pytest.approx(evaluate(image, unseen.ct).mae)

    ct.SetOrigin(*np.add(ct.GetOrigin(), (30, 0, -12)))
    back = linear_transform(rigid((0, 0, 0), (-30, 0, 12)))
    if kind == "warp":
        spline, corners = vtk.vtkThinPlateSplineTransform(), 100.0 * np.vstack([np.eye(3), -np.eye(3)])
        for points, shift in ((vtk.vtkPoints(), 0), (vtk.vtkPoints(), (-30, 0, 12))):
            for corner in corners + shift:
                points.InsertNextPoint(corner)
            (spline.SetTargetLandmarks if shift else spline.SetSourceLandmarks)(points)
        spline.SetBasisToR()
        back = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
        back.SetAndObserveTransformToParent(spline)
    ct.SetAndObserveTransformNodeID(back.GetID())
    shared = linear_transform(rigid((20, 0, 40), (5, 50, 0)))
    for node in (sct, back, sample.segmentation):
        node.SetAndObserveTransformNodeID(shared.GetID())
    moved = logic.review(sct, ct, segmentation=sample.segmentation)
    assert moved.scores["mae"] == pytest.approx(plain["mae"], abs=0.3)
    for before, after in zip(plain["structures"], moved.scores["structures"], strict=True):
        assert after["mae"] == pytest.approx(before["mae"], abs=0.3)
    assert moved.residual.GetParentTransformNode() is shared


def test_segments_that_overlap_are_empty_or_share_a_name_each_get_their_scores(logic, model_path):
    sample = logic.loadSampleData()
    sample.segmentation.GetSegmentation().AddEmptySegment("", "Empty <b>")
    sample.segmentation.GetSegmentation().GetSegment("Lesion").SetName("Brain")
    sct = logic.synthesize(model_path, sample.mr)
    errors = table_rows(logic.review(sct, sample.ct, segmentation=sample.segmentation).table)["MAE (HU)"]
    size = np.abs(slicer.util.arrayFromVolume(sct) - slicer.util.arrayFromVolume(sample.ct))
    inside = [
        slicer.util.arrayFromSegmentBinaryLabelmap(sample.segmentation, one, sct) > 0 for one in ("Lesion", "Brain")
    ]
    assert (inside[0] & inside[1]).any()
    assert [errors["Brain"], errors["Brain (2)"]] == [f"{size[mask].mean():.1f}" for mask in inside]
    assert errors["Empty <b>"] == "n/a"


def test_a_second_run_updates_the_nodes_and_keeps_the_users_edits(logic, model_path):
    sample = logic.loadSampleData()
    line = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode")
    slicer.util.updateMarkupsControlPointsFromArray(line, np.array([[-80.0, 0, 0], [80, 0, 0]]))
    sct = logic.synthesize(model_path, sample.mr)
    first = logic.review(sct, sample.ct, line=line)
    bone = slicer.util.arrayFromSegmentBinaryLabelmap(first.tissues, "bone", sct)
    assert np.array_equal(bone > 0, slicer.util.arrayFromVolume(sct) > 250)
    bone[:50] = 0
    slicer.util.updateSegmentBinaryLabelmapFromArray(bone, first.tissues, "bone", sct)
    count = len(node_ids())
    assert logic.review(sct, sample.ct, line=line).residual is first.residual
    assert len(node_ids()) == count

    assert logic.synthesize(model_path, sample.mr) is sct
    assert first.residual.GetScene() is None, "a residual of the earlier image must not stay"
    logic.review(sct, sample.ct, line=line)
    assert len(node_ids()) == count
    assert np.array_equal(slicer.util.arrayFromSegmentBinaryLabelmap(first.tissues, "bone", sct), bone)


def test_the_profile_holds_the_voxels_along_the_line(logic, unseen):
    ct = load_volume(unseen.ct, "CT")
    ct.SetAndObserveTransformNodeID(linear_transform(rigid((0, 0, 0), (0, 0, 100))).GetID())
    ends = [np.multiply(unseen.ct.TransformIndexToPhysicalPoint((x, 30, 33)), (-1, -1, 1)) for x in (2, 59)]
    line = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode")
    slicer.util.updateMarkupsControlPointsFromArray(line, np.add(ends, (0, 0, 100)))
    table = logic.plotProfile(ct, None, line).GetNthPlotSeriesNode(0).GetTableNode()
    distance, hu = (slicer.util.arrayFromTableColumn(table, name) for name in ("Distance (mm)", "Synthetic CT"))
    assert hu == pytest.approx(np.interp(distance, 3 * np.arange(58), voxels_of(unseen.ct)[33, 30, 2:60]), abs=0.01)


def test_a_training_patient_is_marked_also_when_its_sct_comes_from_a_file(logic, model, model_path):
    seen = small_head(1)
    mr, ct = load_volume(seen.mr, "MR"), load_volume(seen.ct, "CT")
    review = logic.review(logic.synthesize(model_path, mr), ct)
    assert review.trainingPatient
    assert review.table.GetColumnName(0) == "Score (training patient)"
    assert logic.review(load_volume(model.predict(seen.mr), "Loaded"), ct, model=model_path).trainingPatient


def test_a_failure_has_the_workers_message_and_changes_nothing(logic, model_path, unseen):
    empty = load_volume(unseen.mr * 0, "Blank")
    before = node_ids()
    with pytest.raises(UserError, match="is empty"):
        logic.synthesize(model_path, empty)
    with pytest.raises(UserError, match='"Flat" is a 2-D image'):
        logic.synthesize(model_path, flat := load_volume(unseen.mr[:, :, 30:31], "Flat"))
    with pytest.raises(UserError, match="also an input"):
        logic.synthesize(model_path, empty, output=empty)
    assert len(node_ids() - before) == 3, f"only {flat.GetName()} with its display and storage nodes"


def test_a_blocking_call_can_be_cancelled(logic, cohort, tmp_path):
    progress = Progress(lambda _, step: progress.cancel() if step.startswith("Stage") else None)
    with pytest.raises(Cancelled):
        logic.train(cohort, tmp_path / "model.mr2ct", progress, aligned=True)
    assert not list(tmp_path.iterdir())
