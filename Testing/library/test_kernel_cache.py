"""Machine code is reused while the library's sources stay the same, and never once they have changed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import MRtoCTSynthesisLib

HELPER = """
from .jit import inline

@inline
def scaled(value):
    return {factor} * value
"""

KERNEL = """
from .jit import kernel
from .probe_helper import scaled

@kernel
def probe(value):
    return scaled(value)
"""

SCRIPT = """
import json, pathlib
from MRtoCTSynthesisLib.core.probe_kernel import probe
{after_import}
print(json.dumps({{"result": probe(10), "from_cache": bool(probe.stats.cache_hits)}}))
"""


class Install:
    """A copy of the library with one more kernel, which inlines a helper from another file."""

    def __init__(self, folder):
        self.folder = folder
        library = folder / "MRtoCTSynthesisLib"
        shutil.copytree(Path(MRtoCTSynthesisLib.__file__).parent, library, ignore=shutil.ignore_patterns("__pycache__"))
        self.core = library / "core"
        (self.core / "probe_kernel.py").write_text(KERNEL)
        self.set_factor(2)
        self.home = folder / "home"
        self.environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        self.environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(self.home))

    def set_factor(self, factor):
        (self.core / "probe_helper.py").write_text(HELPER.format(factor=factor))

    def run(self, after_import=""):
        """Call the kernel in a new process. -B: Python's own cache can miss two edits within one second."""
        command = [sys.executable, "-B", "-c", SCRIPT.format(after_import=after_import)]
        return json.loads(subprocess.check_output(command, cwd=self.folder, env=self.environment))

    def cache_files(self):
        return set(self.folder.rglob("*.nb[ic]"))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


@pytest.mark.parametrize("place", ["beside the source", "NUMBA_CACHE_DIR", "the user's cache"])
def test_a_changed_helper_takes_effect_and_replaces_the_old_code(install, place):
    cache_folder = install.core / "__pycache__"
    if place == "NUMBA_CACHE_DIR":
        cache_folder = install.folder / "kernels"
        install.environment["NUMBA_CACHE_DIR"] = str(cache_folder)
    elif place == "the user's cache":
        cache_folder.touch()  # A file in the way stops even an administrator from writing there.
        cache_folder = install.home

    assert install.run() == {"result": 20, "from_cache": False}
    assert install.run() == {"result": 20, "from_cache": True}
    old_files = install.cache_files()

    install.set_factor(3)
    assert install.run() == {"result": 30, "from_cache": False}
    new_files = install.cache_files()
    assert len(new_files) == len(old_files)
    assert all(path.is_relative_to(cache_folder) for path in new_files)


def test_code_of_a_kernel_that_no_longer_exists_is_removed_and_other_files_stay(install):
    cache_folder = install.core / "__pycache__"
    cache_folder.mkdir()
    for name in ("gone.kernel-7.py311.nbi", "gone.kernel-7.py311.1.nbc", "gone.cpython-311.pyc"):
        (cache_folder / name).touch()
    install.run()
    assert [path.name for path in cache_folder.glob("gone.*")] == ["gone.cpython-311.pyc"]


def test_a_process_stores_nothing_once_the_sources_have_changed_under_it(install):
    upgrade = "pathlib.Path('MRtoCTSynthesisLib/core/new_module.py').touch()"
    assert install.run(after_import=upgrade) == {"result": 20, "from_cache": False}
    assert not install.cache_files()


def test_kernels_run_where_no_cache_can_be_written(install):
    (install.core / "__pycache__").touch()
    install.home.touch()
    assert install.run() == {"result": 20, "from_cache": False}
    assert not install.cache_files()
