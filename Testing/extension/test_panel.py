"""The real widget and .ui files, driven by clicks."""

import sys
from pathlib import Path

import numpy as np
import pytest
import slicer
from PyQt5 import QtWidgets
from slicer_host.driving import (
    click,
    gone,
    load_volume,
    node_ids,
    run,
    shown_in,
    start_long_training,
    table_rows,
    wait_until,
)
from slicer_host.widgets import ctkMessageBox
from support import small_head

from MRtoCTSynthesisLib.model.card import read_card
from MRtoCTSynthesisLib.phantoms import head_phantom

VIEWS = ("MRtoCT1", "MRtoCT2", "MRtoCT3", "MRtoCT4")


def test_another_method_shows_its_own_settings_trains_and_is_cross_validated(panel, cohort, tmp_path):
    ui, fields = panel.train.ui, panel.train.settings.fields
    ui.cohort.currentPath, ui.model.currentPath, ui.aligned.checked = str(cohort), str(tmp_path / "m.mr2ct"), True
    ui.method.currentText = "genesis"
    assert panel.train.settings.values("genesis")["neighbours"] == 10
    assert [fields[name][0].qt_object.isHidden() for name in ("trees", "iterations")] == [True, False]
    fields["samples"][0].value = 5000
    assert "holds patient data" in run(panel, ui.trainButton)
    assert "Method: genesis" in panel.synthesize.ui.card.text
    assert ui.compareButtonNeeds.text == "Needs a folder for the results."
    ui.results.currentPath, ui.compared.text, ui.folds.value = str(tmp_path / "results"), "atlas", 2
    assert [line.split(":")[0] for line in run(panel, ui.compareButton).splitlines()] == ["genesis", "atlas", "Report"]
    assert "samples=5000" in (tmp_path / "results" / "report.html").read_text(encoding="utf-8")


def test_from_sample_data_to_review_by_clicking(panel):
    assert panel.synthesize.ui.applyButtonNeeds.text == "Needs a model, the MR volume."
    assert not panel.synthesize.ui.applyButton.enabled
    assert run(panel, panel.samples.ui.loadButton) == "The phantom is loaded."
    assert panel.synthesize.ui.applyButtonNeeds.text == "Needs a model."
    run(panel, panel.samples.ui.modelButton)
    assert "Training cases: 6" in panel.synthesize.ui.card.text
    assert run(panel, panel.synthesize.ui.applyButton) == '"Head phantom MR sCT" is ready.'
    ui = panel.review.ui
    assert shown_in("Red") is ui.sct.currentNode()

    assert run(panel, ui.reviewButton) == "Reviewed."
    names = ["Head phantom MR", "Head phantom CT", "Head phantom MR sCT", "Head phantom MR sCT residual"]
    assert [shown_in(view).GetName() for view in VIEWS] == names
    logics = [slicer.app.layoutManager().sliceWidget(view).sliceLogic() for view in VIEWS]
    assert len({(logic.GetSliceOffset(), logic.GetSliceNode().GetViewGroup()) for logic in logics}) == 1
    assert all(logic.GetSliceCompositeNode().GetLinkedControl() for logic in logics)
    assert slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(shown_in(VIEWS[3])).GetTitleText() == "sCT - CT (HU)"
    errors = table_rows(slicer.util.getNodesByClass("vtkMRMLTableViewNode")[0].GetTableNode())["MAE (HU)"]
    assert list(errors) == ["Overall", "Lesion", "Brain"]
    assert f"MAE {errors['Overall']} HU" in ui.summary.text
    for index, ending in ((1, "misclassified"), (2, "uncertainty")):
        ui.shownMap.currentIndex = index
        assert shown_in(VIEWS[3]).GetName().endswith(ending)

    click(ui.lineButton)
    assert slicer.app.applicationLogic().GetSelectionNode().GetActivePlaceNodeID() == ui.line.currentNodeID
    for end in (-80, 80):
        ui.line.currentNode().AddControlPoint(end, 0, 0)
    chart = slicer.util.getNodesByClass("vtkMRMLPlotViewNode")[0].GetPlotChartNode()
    ui.line.currentNode().SetNthControlPointPosition(1, 20, 0, 0)
    distance = slicer.util.arrayFromTableColumn(chart.GetNthPlotSeriesNode(0).GetTableNode(), "Distance (mm)")
    assert distance[-1] == pytest.approx(100)

    ui.ct.setCurrentNode(None)
    run(panel, ui.reviewButton)
    assert [shown_in(view).GetName() for view in VIEWS[:3]] == [names[0], names[2], "Head phantom MR sCT uncertainty"]


def test_training_on_pairs_in_the_scene(panel, tmp_path):
    ui = panel.train.ui
    ui.source.currentIndex, ui.caseCount.value, ui.aligned.checked = 1, 3, True
    ui.model.currentPath = str(tmp_path / "pairs")
    for row in (0, 2):
        panel.train.cells[row, 0].setCurrentNode(load_volume(small_head(row + 1).mr, "MR"))
        assert ui.trainButtonNeeds.text == "Needs a volume in every column of each case."
        panel.train.cells[row, 1].setCurrentNode(load_volume(small_head(row + 1).ct, "CT"))
    ui.preset.currentText = "paper"
    assert panel.train.settings.values("forest")["min_leaf"] == 5
    ui.preset.currentText = "default"
    panel.train.settings.fields["samples"][0].value = 10_000
    panel.train.settings.fields["filter_steps"][0].value = 20
    assert run(panel, ui.trainButton).startswith("Trained on 2 cases")
    card = read_card(tmp_path / "pairs.mr2ct")
    assert (card.settings.samples, card.settings.min_leaf) == (10_000, 20)
    assert f"MAE {card.estimate.mae:.1f} HU" in ui.estimate.text
    assert panel.synthesize.card == card

    ctkMessageBox.answers.append(QtWidgets.QMessageBox.Cancel)
    click(ui.trainButton)
    assert not panel.activity.busy
    assert "Replace" in ctkMessageBox.questions[-1]


@pytest.mark.parametrize("ending", ["cancel", "scene closed", "module unloaded", "worker killed", "launcher killed"])
def test_a_run_that_ends_early_leaves_nothing_behind(widget, panel, scene, cohort, tmp_path, ending):
    before = node_ids()
    launcher, interpreter = processes = start_long_training(panel, cohort, tmp_path)
    assert not panel.synthesize.ui.applyButton.enabled
    {
        "cancel": lambda: click(panel.activity.ui.cancelButton),
        "scene closed": scene.Clear,
        "module unloaded": widget.cleanup,
        "worker killed": interpreter.kill,
        "launcher killed": launcher.kill,
    }[ending]()
    wait_until(lambda: not panel.activity.busy, 5)
    assert panel.activity.ui.statusLabel.text.startswith("The worker ended" if "killed" in ending else "Cancelled")
    assert gone(processes)
    assert not list(tmp_path.iterdir())
    assert len(node_ids()) == len(before)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the worker's memory map")
def test_the_worker_uses_its_private_numpy_and_numba(panel, logic, cohort, tmp_path):
    _, interpreter = start_long_training(panel, cohort, tmp_path)
    loaded = [
        Path(part.path) for part in interpreter.memory_maps() if {"numpy", "llvmlite"} & set(Path(part.path).parts)
    ]
    assert loaded
    assert all(logic.installPackages() in path.parents for path in loaded)


def test_packages_are_installed_only_after_asking(application, panel, monkeypatch, tmp_path):
    monkeypatch.setattr(application, "slicerUserSettingsFilePath", str(tmp_path / "Slicer.ini"))
    ctkMessageBox.answers.append(QtWidgets.QMessageBox.Cancel)
    assert "not installed" in run(panel, panel.samples.ui.modelButton)
    assert str(tmp_path) in ctkMessageBox.questions[-1]
    assert not list(tmp_path.iterdir())

    monkeypatch.setenv("PIP_NO_INDEX", "1")
    ctkMessageBox.answers.append(QtWidgets.QMessageBox.Ok)
    assert "could not be installed" in run(panel, panel.samples.ui.modelButton)
    assert not list((tmp_path / "MRtoCTSynthesis").iterdir())


def test_the_event_loop_stays_free_while_the_worker_runs(application, panel, model_path):
    temporary = Path(application.temporaryPath)
    panel.synthesize.selector(0).setCurrentNode(load_volume(head_phantom(0, (1, 1, 1)).mr, "MR"))
    panel.synthesize.ui.model.currentPath = str(model_path)
    click(panel.synthesize.ui.applyButton)
    longest_turn = wait_until(lambda: any(temporary.glob("*/worker.finished")) or not panel.activity.busy)
    wait_until(lambda: not panel.activity.busy)
    assert panel.activity.ui.statusLabel.text.startswith('"MR sCT" is ready')
    assert longest_turn < 0.2


def test_deleting_the_mr_during_a_run_is_safe(panel, scene, model_path, unseen):
    panel.synthesize.selector(0).setCurrentNode(mr := load_volume(unseen.mr, "MR"))
    panel.synthesize.ui.model.currentPath = str(model_path)
    click(panel.synthesize.ui.applyButton)
    slicer.app.processEvents()
    scene.RemoveNode(mr)
    wait_until(lambda: not panel.activity.busy)
    assert "was deleted" in panel.activity.ui.statusLabel.text
    assert not slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")


def test_choices_and_results_survive_saving_and_reloading(panel, scene, model_path, tmp_path):
    run(panel, panel.samples.ui.loadButton)
    panel.synthesize.ui.model.currentPath = str(model_path)
    train = panel.train
    train.ui.source.currentIndex, train.ui.caseCount.value, train.ui.preset.currentText = 1, 4, "paper"
    train.ui.inputs.text = "t1; <ü>"
    train.cells[3, 1].setCurrentNode(panel.review.ui.ct.currentNode())
    train.settings.fields["trees"][0].value = 7
    run(panel, panel.synthesize.ui.applyButton)
    run(panel, panel.review.ui.reviewButton)
    residual = slicer.util.arrayFromVolume(shown_in(VIEWS[3])).copy()
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))

    scene.Clear()
    assert panel.review.ui.sct.currentNode() is None
    assert (train.ui.preset.currentText, train.settings.values("forest")["trees"]) == ("default", 12)
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert panel.synthesize.selector(0).currentNode().GetName() == "Head phantom MR"
    assert train.cells[3, 1].currentNode().GetName() == "Head phantom CT"
    assert (train.ui.inputs.text, train.ui.preset.currentText) == ("t1; <ü>", "paper")
    assert (train.settings.values("forest")["trees"], train.settings.values("forest")["min_leaf"]) == (7, 5)
    loaded = slicer.util.getNode("Head phantom MR sCT residual")
    assert np.array_equal(slicer.util.arrayFromVolume(loaded), residual)
    assert loaded.GetDisplayNode().GetColorNode().GetLookupTable().GetTableValue(0)[:3] == pytest.approx(
        np.array([170, 225, 255]) / 255, abs=0.01
    )
    volumes = scene.GetNumberOfNodesByClass("vtkMRMLVolumeNode")
    run(panel, panel.review.ui.reviewButton)
    assert shown_in(VIEWS[3]) is loaded
    assert scene.GetNumberOfNodesByClass("vtkMRMLVolumeNode") == volumes
    assert "edited" not in panel.activity.ui.logView.plainText


def test_the_model_is_remembered_and_a_bad_one_is_explained(application, module, panel, scene, model_path):
    panel.synthesize.ui.model.currentPath = str(model_path)
    panel.synthesize.ui.model.currentPath = __file__
    assert "not an mr2ct model" in panel.synthesize.ui.card.text
    scene.Clear()
    later = application.window.show_module(module.MRtoCTSynthesisWidget)
    assert later.panel.synthesize.ui.model.currentPath == str(model_path)


def test_the_panel_fits_450_pixels_with_everything_open(widget, panel, model_path):
    panel.synthesize.ui.model.currentPath = str(model_path)
    panel.train.ui.source.currentIndex = 1
    panel.dose.ui.ct.setCurrentNode(load_volume(small_head(0).ct, "A very long name of a series " * 4))
    window = widget.parent.qt_object
    for box in window.findChildren(QtWidgets.QGroupBox):
        box.blockSignals(True)
        box.setCollapsed(False)
    slicer.app.processEvents()
    assert window.minimumSizeHint().width() <= 450
    assert panel.scroll_area.widget().minimumSizeHint.width() <= 430, "beside its scroll bar"


def test_the_host_refuses_what_pythonqt_would(panel):
    button = panel.synthesize.ui.applyButton
    with pytest.raises(TypeError):
        button.text()
    for mistake in (lambda: button.txet, lambda: setattr(button, "txet", ""), lambda: button.connect("click()", print)):
        with pytest.raises(AttributeError):
            mistake()
