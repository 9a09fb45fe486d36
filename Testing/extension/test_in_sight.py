"""Progress, Cancel, results and errors can be seen without scrolling, on a screen of 1920 x 1080."""

import pytest
from slicer_host.driving import click, in_sight, run, settle, start_long_training, wait_until


def progress_is_in_sight(panel):
    settle()
    ui = panel.activity.ui
    return all(in_sight(widget) for widget in (ui.progressBar, ui.cancelButton, ui.statusLabel))


def test_in_train_with_everything_open(panel, cohort, tmp_path):
    panel.train.ui.advanced.collapsed = panel.train.ui.validation.collapsed = False
    start_long_training(panel, cohort, tmp_path)
    assert progress_is_in_sight(panel)


def test_in_dose_with_its_summary_whole(synthesized):
    ui = synthesized.dose.ui
    ui.advanced.collapsed = False
    ui.target.currentText, ui.prescription.value = "Lesion", 50
    click(ui.compareButton)
    assert progress_is_in_sight(synthesized)
    wait_until(lambda: not synthesized.activity.busy)
    settle()
    assert in_sight(ui.summary)
    assert in_sight(synthesized.activity.ui.statusLabel)
    assert all(one.height >= one.minimumSizeHint.height() for one in (ui.sct, ui.ct, ui.segmentation, ui.target))


def test_a_long_result_wraps_and_does_not_widen_the_panel(panel):
    panel.open(panel.dose)
    settle()
    width = panel.dose.widget.width
    panel.dose.show_result(panel.dose.ui.summary, "A long result, with many notes. " * 200)
    settle()
    assert panel.dose.widget.width <= width


@pytest.mark.parametrize("length", [1, 300])
def test_an_error_of_cross_validation_however_long(panel, cohort, tmp_path, length):
    ui = panel.train.ui
    ui.advanced.collapsed = False
    ui.cohort.currentPath, ui.results.currentPath = str(cohort), str(tmp_path)
    ui.compared.text = (unknown := "no-such-method/" * length)
    assert "no-such-method" in run(panel, ui.compareButton)
    assert in_sight(panel.activity.ui.statusLabel)
    assert unknown in panel.activity.ui.logView.plainText
