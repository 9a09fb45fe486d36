"""Training and predicting through the public names, on phantoms."""

import dataclasses

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage, stats
from support import QUICK, QUICK_TREES, head_cases, mae, small_head

from MRtoCTSynthesisLib import Cancelled, Case, Progress, UserError, evaluate, load_model, train
from MRtoCTSynthesisLib.core.geometry import Grid, resample, voxels_of
from MRtoCTSynthesisLib.methods import make_settings
from MRtoCTSynthesisLib.phantoms import head_phantom, pelvis_phantom


def water_mae(phantom):
    """The error of taking the whole body for water, which a model must beat."""
    ct = voxels_of(phantom.ct)
    water_and_air = np.where(ct > -500, 0, -1000)
    inside = voxels_of(phantom.mask) > 0
    return np.abs(ct - water_and_air)[inside].mean()


def mae_on(model, phantom):
    return mae(model.predict(phantom.mr), phantom.ct, phantom.mask)


def test_bone_and_air_are_equally_dark_in_the_phantom_and_apart_in_its_sct(model, unseen):
    predicted = model.predict(unseen.mr)
    mr = voxels_of(unseen.mr)
    ct = voxels_of(unseen.ct)
    sct = voxels_of(predicted)
    bone = ct > 1100
    sinus = (ct < -970) & ndimage.binary_fill_holes(ct > -970)
    assert np.median(mr[bone]) == pytest.approx(np.median(mr[sinus]), abs=0.03 * mr.max())
    assert np.median(sct[bone]) > 700
    assert np.median(sct[sinus]) < -700
    assert evaluate(predicted, unseen.ct, unseen.mask).mae < 0.4 * water_mae(unseen)


def test_the_pelvis_phantom_has_its_structures_in_the_right_places():
    phantom = pelvis_phantom(0, (4, 4, 4))
    hu = {name: np.median(voxels_of(phantom.ct)[voxels_of(mask) > 0]) for name, mask in phantom.structures.items()}
    assert min(hu["Femoral head left"], hu["Femoral head right"]) > 250
    assert hu["Prostate"] == pytest.approx(38, abs=5)
    assert hu["Bladder"] == pytest.approx(10, abs=15)
    front_to_back = {name: np.argwhere(voxels_of(mask))[:, 1].mean() for name, mask in phantom.structures.items()}
    assert front_to_back["Bladder"] < front_to_back["Prostate"] < front_to_back["Rectum"]


@pytest.mark.parametrize("spacing", [(3, 3, 3), (1.4, 1.4, 2), (3.2, 3.2, 4)])
def test_the_sct_is_int16_on_the_grid_of_the_mr_with_air_around_it(model, spacing):
    phantom = head_phantom(0, spacing)
    sct = model.predict(phantom.mr)
    assert sct.GetPixelID() == sitk.sitkInt16
    assert Grid.of(sct).matches(Grid.of(phantom.mr))
    far = ndimage.distance_transform_edt(voxels_of(phantom.mask) == 0, spacing[::-1]) > 12
    assert (voxels_of(sct)[far] == -1000).all()
    assert mae(sct, phantom.ct, phantom.mask) < 0.75 * water_mae(phantom)


def test_a_cut_face_of_the_body_does_not_turn_into_air(model):
    cut = head_phantom(0, (1.4, 1.4, 1.1)).mr[:, :, 80:121]
    middle = voxels_of(model.predict(cut))[:, 60:100, 45:85]
    assert middle.min() > -100


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_same_seed_gives_the_same_file_at_any_thread_count(tmp_path, unseen, preset):
    options = {"aligned": True, "preset": preset, "samples": 3000, "trees": 4, "stages": 2, "every_voxel": False}
    if preset == "default":
        options["filter_steps"] = 20
    files = []
    images = []
    for threads, seed in ((1, 5), (3, 5), (3, 6)):
        model = train(head_cases(2), threads=threads, seed=seed, **options)
        model.save(tmp_path / "model.mr2ct")
        files.append((tmp_path / "model.mr2ct").read_bytes())
        images.append(model.predict(unseen.mr, threads=threads))
    assert files[0] == files[1]
    assert mae(images[0], images[1]) == 0
    assert mae(images[0], images[2]) > 0


def test_a_saved_model_predicts_the_same(model, model_path, unseen, unseen_folder):
    loaded = load_model(model_path)
    assert loaded.card == model.card
    assert mae(loaded.predict(unseen_folder / "mr.nii.gz"), model.predict(unseen.mr)) == 0


def test_the_paper_preset_has_the_papers_values():
    paper = {"trees": 20, "max_depth": 19, "min_leaf": 5, "stages": 3, "components": 10, "every_voxel": True}
    paper |= {"features": "paper", "coordinates": "always", "structured": True, "ensemble": "median-of-means"}
    assert paper.items() <= dataclasses.asdict(make_settings("forest", "paper")).items()


@pytest.mark.parametrize("structured", [True, False])
@pytest.mark.parametrize("ensemble", ["mean", "median-of-means", "median-of-medians"])
def test_each_variant_of_the_forest_learns(unseen, structured, ensemble):
    model = train(head_cases(3), **{**QUICK_TREES, "stages": 1}, structured=structured, ensemble=ensemble)
    bound = 0.8 if ensemble == "mean" else 0.55
    assert mae_on(model, unseen) < bound * water_mae(unseen)


def test_a_second_contrast_is_used(unseen):
    def inputs(phantom):
        return [phantom.mr, sitk.Clamp(phantom.ct + 1000, sitk.sitkInt16, 0, 1200)]

    heads = {str(seed): small_head(seed) for seed in (1, 2, 3)}
    cases = [Case(name, inputs(head), head.ct, head.mask) for name, head in heads.items()]
    t1_alone = train(head_cases(3), **QUICK)
    both = train(cases, inputs=["t1", "ute"], **QUICK)

    tissue = voxels_of(unseen.ct) > -700
    sinuses = Grid.of(unseen.ct).image(ndimage.binary_fill_holes(tissue) & ~tissue)
    error_of_t1 = mae(t1_alone.predict(unseen.mr), unseen.ct, sinuses)
    error_of_both = mae(both.predict(inputs(unseen)), unseen.ct, sinuses)
    assert error_of_both < 0.9 * error_of_t1
    with pytest.raises(UserError, match=r"takes 2 image.*t1, ute"):
        both.predict(unseen.mr)
    with pytest.raises(UserError, match="ute image covers only"):
        both.predict(unseen.mr, inputs(unseen)[1][:, :, :40])


def test_the_trees_estimate_is_near_the_error_on_a_new_patient_and_not_the_training_error():
    model = train(head_cases(4), **{**QUICK_TREES, "samples": 200_000}, min_leaf=2)
    training_error = np.mean([mae_on(model, small_head(seed)) for seed in (1, 2, 3, 4)])
    new_error = np.mean([mae_on(model, small_head(seed)) for seed in (7, 8, 9)])
    assert training_error < new_error < model.card.estimate.mae < 1.4 * new_error


def test_one_case_gives_a_model_without_an_estimate(unseen):
    model = train(head_cases(1), aligned=True, samples=20_000, filter_steps=300)
    assert model.card.estimated_error.startswith("not estimated")
    assert mae_on(model, unseen) < 0.6 * water_mae(unseen)


def test_uncertainty_is_high_where_the_error_is(model, unseen):
    result = model.synthesize(unseen.mr, uncertainty=True)
    inside = voxels_of(unseen.mask) > 0
    error = np.abs(voxels_of(result.image) - voxels_of(unseen.ct))
    assert stats.spearmanr(voxels_of(result.uncertainty)[inside], error[inside]).statistic > 0.5
    assert 0.85 < np.mean((error <= voxels_of(result.uncertainty))[inside]) < 0.96
    assert model.card.estimate.mae == pytest.approx(error[inside].mean(), rel=0.4)


def test_a_training_patient_is_recognised_however_it_is_stored(model, unseen):
    stored = sitk.DICOMOrient(sitk.Cast(small_head(2).mr, sitk.sitkFloat32), "ASR")
    assert model.synthesize(stored).training_patient
    assert model.card.was_trained_on(small_head(2).ct)
    assert not model.synthesize(unseen.mr).training_patient


def test_a_target_on_another_grid_is_resampled(unseen):
    def on_other_grid(case):
        finer = Grid.of(case.target).covering((2, 2, 2))
        return dataclasses.replace(case, target=resample(case.target, finer, -1000))

    model = train([on_other_grid(case) for case in head_cases(3)], **QUICK)
    assert mae_on(model, unseen) < 0.6 * water_mae(unseen)


def test_progress_rises_to_one_and_can_cancel():
    seen = []
    train(head_cases(2), progress=Progress(lambda done, _: seen.append(done)), **QUICK)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)
    assert np.diff(seen).max() < 0.25

    def cancel_part_way(done, step):
        if done > 0.3:
            progress.cancel()

    progress = Progress(cancel_part_way)
    with pytest.raises(Cancelled):
        train(head_cases(2), progress=progress, **QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trees": 0}, "trees must be a whole number from 1"),
        ({"tress": 3}, "no setting tress"),
        ({"ensemble": "mode"}, "one of mean"),
        ({"method": "magic"}, "no method 'magic'"),
        ({"threads": 0}, "threads must be"),
        ({"target": "mr"}, "name of their own"),
        ({"inputs": "t1"}, "patient1. It has no t1 image"),
    ],
)
def test_wrong_options_are_named(cohort, options, message):
    with pytest.raises(UserError, match=message):
        train(cohort, aligned=True, **options)
