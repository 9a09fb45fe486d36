"""The Slicer side of MRtoCTSynthesis. Importing it makes the library that came with it importable."""

import importlib.util
import sys
from pathlib import Path

MODULE_FOLDER = Path(__file__).resolve().parents[1]
RESOURCES = MODULE_FOLDER / "Resources"
LIBRARY = "MRtoCTSynthesisLib"
# Beside the module in a built extension; one folder up in a source checkout.
LIBRARY_PARENT = MODULE_FOLDER if (MODULE_FOLDER / LIBRARY).is_dir() else MODULE_FOLDER.parent


def _import_library() -> None:
    """By its path, so that neither the rest of a checkout nor a copy installed with pip gets in the way."""
    spec = importlib.util.spec_from_file_location(LIBRARY, LIBRARY_PARENT / LIBRARY / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[LIBRARY] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[LIBRARY])


if LIBRARY not in sys.modules:
    _import_library()
