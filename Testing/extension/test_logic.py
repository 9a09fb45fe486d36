import subprocess
import unittest
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from slicer_host.driving import linear_transform, load_volume, node_ids, saved_image, table_rows
from support import COMMAND, ROOT, mae, rigid, small_head

from MRtoCTSynthesisLib import Cancelled, Progress, UserError, evaluate
from MRtoCTSynthesisLib.cli.jobs import Job
from MRtoCTSynthesisLib.cli.request_options import (
    CohortOptions,
    CrossvalOptions,
    DvhOptions,
    GammaOptions,
    MethodOptions,
    PredictOptions,
    RecalculationOptions,
    ReportOptions,
)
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


@pytest.fixture
def job_of(module, monkeypatch):
    """Makes a Logic call, and returns its job as the worker would read it. The job is not run."""

    def intercept(_worker, job, _on_line):
        raise Cancelled(Job.from_line(job.as_line()))

    def job_of(call, *arguments, **keywords):
        with pytest.raises(Cancelled) as stopped:
            call(*arguments, **keywords)
        return stopped.value.args[0]

    monkeypatch.setattr("MRtoCTSynthesisSlicer.warm_worker.Worker.run", intercept)
    return job_of


def test_the_keywords_of_training_and_synthesis_reach_the_worker(logic, job_of, model_path, unseen, tmp_path):
    cohort = {"inputs": ["t1", "t2"], "target": "pd", "aligned": True, "alignment": "rigid", "seed": "3", "series": 7}
    expected = CohortOptions(("t1", "t2"), "pd", True, "rigid", 3, ("7",))
    settings = {"trees": np.int64(5), "no_structured": True, "samples": None}
    job = job_of(logic.train, tmp_path, tmp_path / "m.mr2ct", preset="paper", threads=1, **cohort, **settings)
    assert job.threads == 1
    assert job.request.cohort_options == expected
    assert job.request.method_options == MethodOptions("forest", "paper", {"trees": 5, "structured": False})

    job = job_of(logic.crossValidate, tmp_path, tmp_path, "atlas", folds=3, structure="", scheduler="there", **cohort)
    assert job.request.methods == ("atlas",)
    assert job.request.cohort_options == expected
    assert job.request.options == CrossvalOptions(3, "", "there")

    job = job_of(logic.synthesize, model_path, load_volume(unseen.mr, "MR"), override=True, series=["T1"])
    assert job.request.options == PredictOptions(True, ("T1",))


def test_the_keywords_of_the_dose_calls_reach_the_worker(logic, job_of, tmp_path):
    sample = logic.loadSampleData()
    patient = (sample.mr, sample.ct, sample.segmentation)
    dvh = {"metric": "D90", "percent": 3, "distance": np.float32(1), "threshold": "20", "local": True}
    expected_dvh = DvhOptions(("D90",), GammaOptions(3, 1, 20, True))
    request = job_of(logic.compareDoses, sample.ct, None, sample.segmentation, scale=2, **dvh).request
    assert (request.scale, request.dvh) == (2, expected_dvh)

    beams = {"target": "Lesion", "plan": "rp.dcm", "prescription": 60, "energy": 10, "densities": "", "drawn_on": "ct"}
    expected = RecalculationOptions("Lesion", Path.cwd() / "rp.dcm", 60, 10, None, {"Brain": 1.1}, "ct", "none")
    for density in ({"overrides": {"Brain": 1.1}}, {"set_density": ["Brain=1.1"]}):
        request = job_of(logic.recalculateDose, *patient, alignment="none", **beams, **density, **dvh).request
        assert (request.recalculation, request.dvh) == (expected, expected_dvh)

    report = {"doses": [sample.ct, sample.mr], "tolerances": {"mae": 80}, "scale": 2, "model": tmp_path / "m.mr2ct"}
    request = job_of(logic.writeReport, tmp_path / "report.html", *patient, **report).request
    assert [file.name for file in request.doses] == ["dose0.nrrd", "dose1.nrrd"]
    assert request.options == ReportOptions({"mae": 80}, 2, None, tmp_path / "m.mr2ct")


def test_a_keyword_that_is_unknown_or_does_not_fit_is_named(logic, model_path, tmp_path):
    sample = logic.loadSampleData()
    with pytest.raises(UserError, match="no option no_such_option"):
        logic.synthesize(model_path, sample.mr, no_such_option=1)
    with pytest.raises(UserError, match="no option tress"):
        logic.train(tmp_path, tmp_path / "m.mr2ct", tress=5)
    with pytest.raises(UserError, match="no option method"):  # It takes `methods`, and must not run the default.
        logic.crossValidate(tmp_path, tmp_path / "results", method="atlas")
    with pytest.raises(UserError, match=r"trees cannot be 2\.5"):
        logic.train(tmp_path, tmp_path / "m.mr2ct", trees=2.5)
    with pytest.raises(UserError, match="alignment cannot be 'bspline'"):
        logic.recalculateDose(sample.mr, sample.ct, None, alignment="bspline")
    with pytest.raises(UserError, match="alignment cannot be 'elastic'"):
        logic.review(sample.ct, logic.loadSampleData().ct, alignment="elastic")
    with pytest.raises(UserError, match="no knee phantom"):
        logic.trainDemoModel("knee")
