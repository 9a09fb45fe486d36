"""The commands that work between MR contrasts: synthesis, comparison, sharpening and registration."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from brains import bend, cubic, landmark_error, simulate, small_brain, spgr, spin_echo, thick_slices
from PIL import Image
from sklearn.metrics import mutual_info_score, roc_auc_score
from support import mae, moved, rigid, run

from MRtoCTSynthesisLib import UserError, align, compare_contrasts, sharpen, train
from MRtoCTSynthesisLib.core.geometry import Grid, linear_transform, voxels_of


def t1_and_t2(seed):
    labels = small_brain(seed)
    return simulate(labels, spgr(30), seed), simulate(labels, spin_echo(), 100 + seed)


@pytest.fixture(scope="module")
def brains(tmp_path_factory):
    """A folder with a cohort of two cases, and a new patient."""
    folder = tmp_path_factory.mktemp("brains")
    for seed, place in enumerate(("new", "cohort/a", "cohort/b")):
        (folder / place).mkdir(parents=True)
        for name, image in zip(("t1", "t2"), t1_and_t2(seed), strict=True):
            sitk.WriteImage(image, folder / place / f"{name}.nii")
    return folder


def test_scores_and_the_visibility_of_a_lesion_match_other_tools():
    rng = np.random.default_rng(0)
    grid = Grid.centred((30, 30, 30), (2, 2, 2))
    lesion = np.zeros(grid.shape, bool)
    lesion[14:17, 14:17, 14:17] = True
    first = rng.integers(1, 5, grid.shape).astype(float)
    second = first + rng.integers(0, 3, grid.shape) + lesion
    comparison = compare_contrasts(grid.image(first), grid.image(second), grid.image(first > 0))
    expected_information = mutual_info_score(first.ravel().astype(int), second.ravel().astype(int))
    assert comparison.scores().mutual_information == pytest.approx(expected_information, abs=1e-3)

    shell = np.zeros_like(lesion)
    shell[11:20, 11:20, 11:20] = True
    shell[13:18, 13:18, 13:18] = False
    expected_auc = roc_auc_score(lesion[lesion | shell], second[lesion | shell])
    assert comparison.lesions(grid.image(lesion))[1].auc == pytest.approx(expected_auc)

    same = compare_contrasts(grid.image(first), grid.image(7 * first), grid.image(first > 0)).scores()
    assert (same.correlation, same.mae_percent) == pytest.approx((1, 0))


def test_one_command_makes_a_contrast_and_another_draws_the_joint_histogram(brains, tmp_path, capsys):
    t1 = brains / "new/t1.nii"
    t2 = brains / "new/t2.nii"
    out = tmp_path / "t2.nii"
    ventricles = tmp_path / "lesions.nii"
    sitk.WriteImage(sitk.BinaryErode(small_brain(0) == 1), ventricles)
    scoring = "--against", t2, "--lesions", ventricles, "--json"
    assert run("contrast", brains / "cohort", t1, "-o", out, "--aligned", *scoring) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["correlation"] > 0.93
    assert result["lesions"]["synthetic"]["auc"] > 0.95
    assert not voxels_of(sitk.ReadImage(out))[voxels_of(small_brain(0)) == 0].any()
    assert run("histogram", t1, t2, "-o", tmp_path / "joint.png", "--json") == 0
    assert json.loads(capsys.readouterr().out)["correlation"] < -0.8
    plot = np.asarray(Image.open(tmp_path / "joint.png"), float)[34:546, 64:576].sum(axis=2)
    assert plot[256:, 256:].sum() > 10 * plot[:256, 256:].sum()  # White matter is bright in T1 and dark in T2.
    assert run("export", out, "-o", tmp_path / "dicom") == 2


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_sharpening_beats_cubic_interpolation_whichever_way_the_slices_lie(order):
    t1, t2 = (sitk.PermuteAxes(image, order) for image in t1_and_t2(0))
    thick = thick_slices(t2, 3)
    brain = t1 > 0
    result = sharpen(t1, thick)
    assert mae(result, t2, brain) < 0.8 * mae(cubic(thick, t1), t2, brain)
    assert mae(thick_slices(result, 3), thick) < 0.005 * voxels_of(thick).max()


def test_sharpening_refuses_swapped_or_shifted_images(brains, tmp_path, capsys):
    t1, t2 = t1_and_t2(0)
    with pytest.raises(UserError, match="do not lie on one another"):
        sharpen(t1, moved(thick_slices(t2, 3), rigid((0, 0, 0), (5, 0, 0))))
    sitk.WriteImage(thick_slices(t2, 3), tmp_path / "thick.nii")
    assert run("sharpen", tmp_path / "thick.nii", brains / "new/t1.nii", "-o", tmp_path / "out.nii") == 2
    assert "Give the fine image first" in capsys.readouterr().err


def test_registration_through_synthesis_undoes_a_known_deformation(brains, tmp_path):
    settings = {"inputs": ["t1"], "target": "t2", "aligned": True, "samples": 20_000, "trees": 8}
    train(brains / "cohort", method="replica", **settings).save(tmp_path / "model")
    _, t2 = t1_and_t2(0)
    bent, applied = bend(t2, 0, 6)
    away = rigid((0, 0, 8), (20, 0, -9))
    sitk.WriteImage(moved(bent, away), tmp_path / "moving.nii")
    options = "--model", tmp_path / "model", "-o", tmp_path / "out.nii", "--transform", tmp_path / "found.h5"
    assert run("register", brains / "new/t1.nii", tmp_path / "moving.nii", *options) == 0
    truth = sitk.CompositeTransform([applied, linear_transform(np.linalg.inv(away))])
    assert landmark_error(sitk.Transform(), applied, small_brain(0)) > 2.5
    assert landmark_error(sitk.ReadTransform(str(tmp_path / "found.h5")), truth, small_brain(0)) < 1


def test_a_ct_is_registered_to_the_synthetic_ct_and_an_mr_is_not(model, unseen):
    away = rigid((0, 4, 8), (20, 0, -9))
    found = align(unseen.mr, moved(unseen.ct, away), model=model).alignment
    assert landmark_error(found.transform(), linear_transform(np.linalg.inv(away)), unseen.mask) < 1
    with pytest.raises(UserError, match="must be the kind of the moving image"):
        align(unseen.mr, unseen.mr, model=model)
