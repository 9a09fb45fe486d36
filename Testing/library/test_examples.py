"""The examples in the library's docstrings give the results that they show."""

import doctest
import importlib
from pathlib import Path

import pytest

import MRtoCTSynthesisLib

LIBRARY = Path(MRtoCTSynthesisLib.__file__).parent


def name_of(path):
    return ".".join(path.relative_to(LIBRARY.parent).with_suffix("").parts).removesuffix(".__init__")


WITH_EXAMPLES = sorted(name_of(path) for path in LIBRARY.rglob("*.py") if ">>> " in path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_of_a_module(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(importlib.import_module(name))
    assert outcome.attempted > 0
    assert outcome.failed == 0
