"""The module's own test, in the real application. The variable SLICER names its launcher."""

import os
import subprocess

import pytest
from support import ROOT

RUN_THE_TEST = "import slicer.testing; slicer.testing.runUnitTest([], 'MRtoCTSynthesis')"


@pytest.mark.skipif("SLICER" not in os.environ, reason="set SLICER to the path of the Slicer application")
@pytest.mark.parametrize("window", [[], ["--no-main-window"]], ids=["with a main window", "without one"])
def test_the_modules_own_test_passes_in_the_application(window):
    options = ["--no-splash", "--testing", *window, "--additional-module-path", ROOT / "MRtoCTSynthesis"]
    # The test host's settings must not reach the application, which has its own Qt and its own PythonSlicer.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QT_")}
    command = [os.environ["SLICER"], *options, "--python-code", RUN_THE_TEST]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    assert "test_whole_workflow" in done.stdout
