import os
from pathlib import Path

import pytest
from support import small_head, write_case

from MRtoCTSynthesisLib import train


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MR2CT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("MR2CT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the public data is not in {folder}; set MR2CT_DATA")
    return folder


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for seed in range(1, 5):
        write_case(folder / f"patient{seed}", small_head(seed))
    return folder


@pytest.fixture(scope="session")
def unseen():
    return small_head(0)


@pytest.fixture(scope="session")
def unseen_folder(unseen, tmp_path_factory):
    return write_case(tmp_path_factory.mktemp("unseen"), unseen)


@pytest.fixture(scope="session")
def model(cohort):
    return train(cohort, aligned=True, samples=20_000, trees=8, filter_steps=800)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "head.mr2ct"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def limb_model(data):
    return train(data / "limbs" / "train", aligned=True)


def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.public_data)
