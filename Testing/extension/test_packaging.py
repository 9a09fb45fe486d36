"""The extension as CMake installs it."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT

MODULE, LIBRARY = ROOT / "MRtoCTSynthesis", ROOT / "MRtoCTSynthesisLib"

LOAD = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
from slicer_host import Application
application = Application(pathlib.Path(sys.argv[2]))
module = application.open_module(sys.argv[3], "MRtoCTSynthesis")
assert "SimpleITK" not in sys.modules, "start-up must stay light"
widget = application.show_widget(module.MRtoCTSynthesisWidget)
application.slicerUserSettingsFilePath = sys.argv[4]
sample = widget.logic.loadSampleData()
print(widget.logic.review(sample.ct, widget.logic.loadSampleData().ct).scores["mae"])
assert not {"numba", "sklearn"} & set(sys.modules)
print(sys.modules["MRtoCTSynthesisLib"].__file__, flush=True)
import os; os._exit(0)
"""


def listed(folder):
    text = (folder / "CMakeLists.txt").read_text().replace("${MODULE_NAME}", "MRtoCTSynthesis")
    return {
        name for block in re.findall(r"set\(\w+_(?:SCRIPTS|RESOURCES)\n(.*?)\)", text, re.S) for name in block.split()
    }


@pytest.mark.parametrize("folder", [MODULE, LIBRARY])
def test_the_cmake_lists_name_every_shipped_file(folder):
    files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    assert listed(folder) == {path.as_posix() for path in files if "__pycache__" not in path.parts} - {"CMakeLists.txt"}
    assert f"add_subdirectory({folder.name})" in (ROOT / "CMakeLists.txt").read_text()


@pytest.mark.parametrize("layout", ["checkout", "installed"])
def test_the_module_and_its_worker_find_their_library_without_numba_in_slicer(application, module, tmp_path, layout):
    module_folder = tmp_path / ("MRtoCTSynthesis" if layout == "checkout" else "qt-scripted-modules")
    library_folder = (tmp_path if layout == "checkout" else module_folder) / LIBRARY.name
    for source, destination in ((MODULE, module_folder), (LIBRARY, library_folder)):
        for name in listed(source):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, destination / name)
    (home := tmp_path / "home").mkdir()
    arguments = [ROOT / "Testing", home, module_folder, application.slicerUserSettingsFilePath]
    output = subprocess.check_output([sys.executable, "-c", LOAD, *arguments], cwd=home, text=True)
    assert output.splitlines()[-2:] == ["0.0", str(library_folder / "__init__.py")]


def test_the_catalogue_entry_has_the_required_fields():
    assert {"category", "scm_url"} <= set(json.loads((ROOT / "Resources" / "MRtoCTSynthesis.json").read_text()))
