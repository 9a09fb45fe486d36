"""The worker process that is kept running between jobs."""

import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from PyQt5 import QtWidgets
from slicer_host.driving import click, gone, load_volume, run, start_long_training, wait_until, workers
from slicer_host.widgets import ctkMessageBox

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.jobs import Job
from MRtoCTSynthesisLib.phantoms import head_phantom


def test_one_worker_serves_click_after_click_and_outlives_a_refusal(synthesized, logic, model_path, unseen):
    first = workers()
    run(synthesized, synthesized.review.ui.reviewButton)
    with pytest.raises(UserError, match="is empty"):
        logic.synthesize(model_path, load_volume(unseen.mr * 0, "Blank"))
    assert len(first) == 2
    assert workers() == first


@pytest.mark.parametrize("ending", ["cancelled", "killed at work", "killed while idle", "failed"])
def test_a_worker_that_has_ended_is_replaced(synthesized, logic, cohort, model_path, tmp_path, monkeypatch, ending):
    old = workers()
    if ending == "failed":
        with monkeypatch.context() as patch:  # As if the module had a bug: no check expects a text as the threads.
            patch.setattr("MRtoCTSynthesisSlicer.worker.Job", lambda request, scratch, _: Job(request, scratch, "all"))
            with pytest.raises(UserError, match=r"ended unexpectedly \(exit code 1\).*TypeError"):
                logic.synthesize(model_path, synthesized.review.ui.mr.currentNode())
    elif ending == "killed while idle":
        old[1].kill()
    else:
        start_long_training(synthesized, cohort, tmp_path)
        click(synthesized.activity.ui.cancelButton) if ending == "cancelled" else old[1].kill()
        wait_until(lambda: not synthesized.activity.busy)
    assert gone(old)
    assert run(synthesized, synthesized.synthesize.ui.applyButton).endswith("is ready.")


@pytest.mark.skipif(sys.platform != "linux", reason="counts on glibc's allocator")
def test_between_jobs_the_worker_holds_no_image_and_no_file(application, logic, model_path, unseen):
    logic.synthesize(model_path, load_volume(unseen.mr, "Small"))
    interpreter = workers()[1]
    wait_until(lambda: interpreter.cpu_percent(0.3) == 0)
    before = interpreter.memory_info().rss
    large = head_phantom(0, (0.8, 0.8, 0.8)).mr
    logic.synthesize(model_path, load_volume(large, "Large"))
    wait_until(lambda: interpreter.cpu_percent(0.3) == 0)
    assert interpreter.memory_info().rss - before < large.GetNumberOfPixels() * 2, "one copy of its voxels"
    assert not [file for file in interpreter.open_files() if application.temporaryPath in file.path]


def test_an_idle_worker_ends_after_a_while(logic, model_path, unseen, monkeypatch):
    monkeypatch.setattr("MRtoCTSynthesisSlicer.warm_worker.IDLE_SECONDS", 0.5)
    logic.synthesize(model_path, load_volume(unseen.mr, "MR"))
    assert len(idle := workers()) == 2
    assert gone(idle)


@pytest.mark.parametrize("ending", ["application.quit()", "pass  # The process ends as if it had crashed."])
def test_the_worker_ends_with_slicer(after_start_up, ending):
    numbers = after_start_up(f"""
        from slicer_host.driving import wait_until, workers
        application.select_module("MRtoCTSynthesis")
        wait_until(lambda: len(workers()) == 2)
        print(*(process.pid for process in workers()))
        {ending}
    """).split()
    assert len(numbers) == 2
    assert gone([process for process in psutil.process_iter() if str(process.pid) in numbers])


def test_cancelling_the_install_leaves_no_temporary_files(application, panel, monkeypatch, tmp_path):
    (system_temporary := tmp_path / "system").mkdir()
    monkeypatch.setenv("TMPDIR", str(system_temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(system_temporary))
    monkeypatch.setattr(application, "slicerUserSettingsFilePath", str(tmp_path / "Slicer.ini"))

    def of_pip():
        return [*system_temporary.glob("pip-*"), *Path(application.temporaryPath).glob("*/pip-*")]

    ctkMessageBox.answers.append(QtWidgets.QMessageBox.Ok)
    click(panel.samples.ui.modelButton)
    wait_until(of_pip)
    click(panel.activity.ui.cancelButton)
    wait_until(lambda: not of_pip(), 5)
    assert not list((tmp_path / "MRtoCTSynthesis").iterdir())
