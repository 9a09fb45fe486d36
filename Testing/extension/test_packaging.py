"""The extension as CMake installs it."""

import json
import re
import shutil

import pytest
from support import ROOT

MODULE, LIBRARY = ROOT / "MRtoCTSynthesis", ROOT / "MRtoCTSynthesisLib"

LOAD = """
assert "SimpleITK" not in sys.modules, "start-up must stay light"
logic = application.select_module("MRtoCTSynthesis").logic
print(logic.review(logic.loadSampleData().ct, logic.loadSampleData().ct).scores["mae"])
assert not {"numba", "sklearn"} & set(sys.modules)
print(sys.modules["MRtoCTSynthesisLib"].__file__)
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
def test_the_module_and_its_worker_find_their_library_without_numba_in_slicer(after_start_up, tmp_path, layout):
    module_folder = tmp_path / ("MRtoCTSynthesis" if layout == "checkout" else "qt-scripted-modules")
    library_folder = (tmp_path if layout == "checkout" else module_folder) / LIBRARY.name
    for source, destination in ((MODULE, module_folder), (LIBRARY, library_folder)):
        for name in listed(source):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, destination / name)
    assert after_start_up(LOAD, module_folder).splitlines()[-2:] == ["0.0", str(library_folder / "__init__.py")]
    assert not list(library_folder.rglob("*.nb[ic]")), "Numba's machine code would be packaged with the extension"


def test_the_catalogue_entry_has_the_required_fields():
    assert {"category", "scm_url"} <= set(json.loads((ROOT / "Resources" / "MRtoCTSynthesis.json").read_text()))
