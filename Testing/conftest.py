"""Fixtures that several test files share. Each is made once for the whole run."""

import os
from pathlib import Path

import pytest
from support import QUICK, small_head, write_case

from MRtoCTSynthesisLib import train


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's own cache of alignments."""
    os.environ["MR2CT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    """The folder of the public data. Tests that need it are skipped without it."""
    folder = Path(os.environ.get("MR2CT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the public data is not in {folder}; set MR2CT_DATA")
    return folder


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """A folder of four aligned head phantoms, patient1 to patient4."""
    folder = tmp_path_factory.mktemp("cohort")
    for seed in range(1, 5):
        write_case(folder / f"patient{seed}", small_head(seed))
    return folder


@pytest.fixture(scope="session")
def unseen():
    """A head phantom that no model is trained on."""
    return small_head(0)


@pytest.fixture(scope="session")
def unseen_folder(unseen, tmp_path_factory):
    """The files of `unseen`."""
    return write_case(tmp_path_factory.mktemp("unseen"), unseen)


@pytest.fixture(scope="session")
def model(cohort):
    """The default method, trained on `cohort` for long enough that tests can judge its accuracy."""
    return train(cohort, **{**QUICK, "filter_steps": 800})


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    """The file of `model`."""
    path = tmp_path_factory.mktemp("model") / "head.mr2ct"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def limb_model(data):
    """The default method in full, trained on real patients."""
    return train(data / "limbs" / "train", aligned=True)


def pytest_collection_modifyitems(items):
    """Mark the tests that use the public data, so that they can be deselected."""
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.public_data)
