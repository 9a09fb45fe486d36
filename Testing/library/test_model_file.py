import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import mae, rewritten

from MRtoCTSynthesisLib import UserError, load_model


def as_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_the_file_is_json_and_arrays_and_names_no_patient(model_path, cohort):
    with zipfile.ZipFile(model_path) as file:
        card = file.read("card.json").decode()
        arrays = [np.load(file.open(name), allow_pickle=False) for name in file.namelist() if name != "card.json"]
    assert all(array.dtype.kind not in "OSU" for array in arrays)
    assert "patient1" not in card
    assert cohort.name not in card
    assert json.loads(card)["cases"] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer mr2ct"),
        ({"format": "other"}, "not an mr2ct model"),
        ({"recipe": {"inputs": ["mr"], "target": "ct", "spacing": [0, 0, 0]}}, "damaged"),
        ({"versions": 3}, "damaged"),
        ({"method": "future"}, "no method 'future'"),
    ],
)
def test_a_card_from_elsewhere_is_refused(model_path, tmp_path, change, message):
    path = rewritten(model_path, tmp_path / "m", "card.json", lambda text: json.dumps(json.loads(text) | change))
    with pytest.raises(UserError, match=message):
        load_model(path)


@pytest.mark.parametrize(
    ("entry", "field", "value"),
    [
        ("nodes", "child", 2**30),
        ("nodes", "child", 0),
        ("nodes", "child", -(2**30)),
        ("nodes", "feature", 60_000),
        ("roots", ..., 2**31),
        ("pairs", "channels", 200),
        ("pairs", "channels", -1),
        ("pairs", "offsets", 900),
        ("pairs", "offsets", np.nan),
        ("smoothings", "steps", 2**30),
        ("smoothings", "parent", 9),
        ("guide", ..., 99),
    ],
)
def test_an_index_that_leads_outside_is_refused_before_a_kernel_follows_it(model_path, tmp_path, entry, field, value):
    def damage(content):
        array = np.load(io.BytesIO(content))
        array[field] = value
        return as_npy(array)

    with pytest.raises(UserError, match="damaged"):
        load_model(rewritten(model_path, tmp_path / "m", f"stage1/{entry}.npy", damage))


def test_a_header_that_claims_a_huge_array_is_refused_without_allocating(model_path, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<i2", "fortran_order": False, "shape": (10**12, 32)})
    with pytest.raises(UserError, match="shorter than its header"):
        load_model(rewritten(model_path, tmp_path / "m", "stage1/leaves.npy", lambda _: header.getvalue()))


def test_a_pickle_is_never_loaded(model_path, tmp_path):
    with pytest.raises(UserError, match="damaged"):
        load_model(rewritten(model_path, tmp_path / "m", "stage1/roots.npy", lambda _: as_npy(np.array([{}]))))


@pytest.mark.parametrize(
    ("entry", "array"),
    [("filters", np.zeros(100, np.float32)), ("filters", np.array(1.0)), ("widening", np.array(np.nan))],
)
def test_filters_that_do_not_fit_the_layers_are_refused(model_path, tmp_path, entry, array):
    with pytest.raises(UserError, match="damaged"):
        load_model(rewritten(model_path, tmp_path / "m", f"{entry}.npy", lambda _: as_npy(array)))


def test_a_model_of_format_1_opens_and_predicts_as_it_did(unseen):
    made = load_model(Path(__file__).with_name("format1.mr2ct")).predict(unseen.mr)
    assert mae(made, unseen.ct, unseen.mask) == pytest.approx(119.5, abs=0.05)
