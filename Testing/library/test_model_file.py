"""What a model file holds, how damage is refused, and that older files predict as they did."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import head_cases, mae, rewritten

from MRtoCTSynthesisLib import UserError, load_model, train
from MRtoCTSynthesisLib.core.geometry import voxels_of
from MRtoCTSynthesisLib.engines.network import config
from MRtoCTSynthesisLib.engines.network.architecture import LayerSpec
from MRtoCTSynthesisLib.io.model_file import read_arrays, read_card_entry
from MRtoCTSynthesisLib.methods.forest import chain, hybrid, hybrid_training
from MRtoCTSynthesisLib.phantoms import head_phantom

FORMAT_1 = Path(__file__).with_name("format1.mr2ct")

# Trained and saved at commit 66d73b7, on the head phantoms 1 and 2 at FORMAT_2_SPACING, with aligned=True,
# samples=2000, trees=2, filter_steps=300 and coordinates="always". Before saving, the U-Net's weights were rounded to
# multiples of 1/32 so that the file is small, and the widening was set to 1.25 so that it has an effect.
FORMAT_2 = Path(__file__).with_name("format2.mr2ct")
FORMAT_2_SPACING = (3, 3, 1.25)
# What that commit predicted from it for head phantom 0, at these voxels.
FORMAT_2_PREDICTION = Path(__file__).with_name("format2-prediction.npz")
RECORDED_VOXELS = np.s_[::7, ::3, ::3]

OTHER_LAYERS = (
    LayerSpec(level=1, window=4, channels=64),
    LayerSpec(level=2, window=2, channels=32),
    LayerSpec(level=1, window=1, channels=64, skip=0),
    LayerSpec(level=1, window=3, channels=32, relu=False),
)
OTHER_BLEND = hybrid.Blend(
    max_value=900,
    max_log_bound=6.0,
    widening=1.0,
    unsure_bound=30.0,
    tree_weight=0.6,
    max_difference=500,
    disagreement_weight=0.1,
)


def as_npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def image_and_bound(model, mr):
    prediction = model.synthesize(mr, uncertainty=True)
    return np.array([voxels_of(prediction.image), voxels_of(prediction.uncertainty)])


def change_every_default(monkeypatch):
    monkeypatch.setattr(config, "DEFAULT_LAYERS", OTHER_LAYERS)
    monkeypatch.setattr(config, "DEFAULT_INPUT_UNIT", 300.0)
    monkeypatch.setattr(config, "DEFAULT_INPUT_SHIFT", 1.5)
    monkeypatch.setattr(config, "DEFAULT_TARGET_UNIT", 700.0)
    monkeypatch.setattr(config, "DEFAULT_REACH_MM", 12.0)
    monkeypatch.setattr(config, "DEFAULT_SLAB_SLICES", 5)
    monkeypatch.setattr(config, "DEFAULT_MARGIN", 7)
    monkeypatch.setattr(chain, "DEFAULT_COORDINATE_UNITS_PER_MM", 2.0)
    monkeypatch.setattr(chain, "THICK_MM", 4.0)
    monkeypatch.setattr(hybrid, "DEFAULT_BLEND", OTHER_BLEND)
    monkeypatch.setattr(hybrid_training, "DEFAULT_BLEND", OTHER_BLEND)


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
    [
        ("unet/weights", np.zeros(100, np.float32)),
        ("unet/weights", np.array(1.0)),
        ("unet/layers", np.array(OTHER_LAYERS, np.int64)),
        ("unet/layers", np.array(config.DEFAULT_LAYERS, float)),
        ("unet/layers", np.zeros((0, 5), np.int64)),
        ("unet/layers", np.full((12, 5), 2**62)),
        ("unet/slice_offsets", np.array([-1, 0, 1])),
        ("unet/slice_offsets", np.array([-(2**63), -1, 0, 1, 2])),
        ("unet/input_unit", np.array(0.0)),
        ("unet/input_shift", np.array("1")),
        ("unet/target_unit", np.array([500.0, 500.0])),
        ("unet/slab_slices", np.array(0)),
        ("unet/margin", np.array(2.5)),
        ("blend/widening", np.array(np.nan)),
        ("blend/max_log_bound", np.array(20.0)),
        ("blend/max_difference", np.array(2**20)),
        ("blend/tree_weight", np.array(-1.0)),
        ("chain/coordinate_units_per_mm", np.array(np.inf)),
    ],
)
def test_a_unet_or_a_number_that_is_not_valid_is_refused(model_path, tmp_path, entry, array):
    with pytest.raises(UserError, match="damaged"):
        load_model(rewritten(model_path, tmp_path / "m", f"{entry}.npy", lambda _: as_npy(array)))


@pytest.mark.parametrize(
    ("entry", "array"),
    [("filters", np.zeros(100, np.float32)), ("filters", np.array(1.0)), ("widening", np.array(np.nan))],
)
def test_a_damaged_unet_of_format_2_is_refused(tmp_path, entry, array):
    with pytest.raises(UserError, match="damaged"):
        load_model(rewritten(FORMAT_2, tmp_path / "m", f"{entry}.npy", lambda _: as_npy(array)))


def test_a_missing_number_is_not_replaced_by_its_default(model_path, tmp_path):
    with zipfile.ZipFile(model_path) as whole, zipfile.ZipFile(tmp_path / "m", "w") as damaged:
        for name in set(whole.namelist()) - {"unet/input_unit.npy"}:
            damaged.writestr(name, whole.read(name))
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path / "m")


def test_other_defaults_do_not_change_what_a_saved_model_predicts(model_path, unseen, monkeypatch):
    paths = [model_path, FORMAT_2, FORMAT_1]
    before = [image_and_bound(load_model(path), unseen.mr) for path in paths]
    change_every_default(monkeypatch)
    for path, expected in zip(paths, before, strict=True):
        assert np.array_equal(image_and_bound(load_model(path), unseen.mr), expected)


def test_a_model_of_another_shape_and_other_units_is_saved_with_them(unseen, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        change_every_default(patch)
        model = train(head_cases(2), aligned=True, samples=3000, trees=2, filter_steps=200, coordinates="always")
        expected = image_and_bound(model, unseen.mr)
        model.save(tmp_path / "other.mr2ct")

    loaded = load_model(tmp_path / "other.mr2ct")
    unet = loaded.synthesizer.unet
    assert tuple(layer.spec for layer in unet.config.architecture.layers) == OTHER_LAYERS
    assert unet.config.encoding.slice_offsets == (-4, -1, 0, 1, 4)
    assert loaded.synthesizer.blend.tree_weight == OTHER_BLEND.tree_weight
    assert np.array_equal(image_and_bound(loaded, unseen.mr), expected)

    truth = voxels_of(unseen.ct)
    inside = voxels_of(unseen.mask) > 0
    water_error = np.abs(truth)[inside].mean()
    assert np.abs(expected[0] - truth)[inside].mean() < 0.6 * water_error


def test_a_model_of_format_1_opens_and_predicts_as_it_did(unseen):
    made = load_model(FORMAT_1).predict(unseen.mr)
    assert mae(made, unseen.ct, unseen.mask) == pytest.approx(119.5, abs=0.05)


def test_a_card_of_format_1_of_another_method_gets_no_setting_of_the_forest(tmp_path):
    change = {"method": "atlas", "settings": {}}
    path = rewritten(FORMAT_1, tmp_path / "m", "card.json", lambda text: json.dumps(json.loads(text) | change))
    assert read_card_entry(path)["settings"] == {}


def test_a_model_of_format_2_opens_and_predicts_as_it_did():
    image, bound = image_and_bound(load_model(FORMAT_2), head_phantom(0, FORMAT_2_SPACING).mr)
    with np.load(FORMAT_2_PREDICTION) as recorded:
        for made, expected in ((image, recorded["image"]), (bound, recorded["uncertainty"])):
            # Another processor rounds differently. That moves some voxels by 1 HU, and may tip a rare one over the
            # bound at which the trees are asked.
            difference = np.abs(made[RECORDED_VOXELS] - expected)
            assert np.mean(difference > 0) < 0.01
            assert np.mean(difference > 1) < 0.001


def test_format_2_keeps_the_numbers_that_hardly_affect_the_recorded_prediction():
    arrays = read_arrays(FORMAT_2)
    assert arrays["blend/max_value"] == 8000
    assert arrays["blend/max_log_bound"] == 8
    assert arrays["blend/unsure_bound"] == 80
    assert arrays["chain/coordinate_units_per_mm"] == 4
    assert arrays["chain/thick_mm"] == 2


def test_a_model_of_format_2_is_saved_again_as_format_3_without_loss(tmp_path):
    load_model(FORMAT_2).save(tmp_path / "again.mr2ct")
    with zipfile.ZipFile(tmp_path / "again.mr2ct") as file:
        assert json.loads(file.read("card.json"))["format_version"] == 3
    np.testing.assert_equal(read_arrays(tmp_path / "again.mr2ct"), read_arrays(FORMAT_2))
