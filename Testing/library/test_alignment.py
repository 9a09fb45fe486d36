"""Registration: its kernels against obvious versions, known moves recovered, and what `evaluate` does with it."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from support import changed, mae, moved, points_of, rigid, run

from MRtoCTSynthesisLib import UserError, align, compare, evaluate
from MRtoCTSynthesisLib.core.geometry import Grid, apply, resample, voxels_of
from MRtoCTSynthesisLib.phantoms import head_phantom, pelvis_phantom
from MRtoCTSynthesisLib.registration.levels import Level
from MRtoCTSynthesisLib.registration.penalties import bending_energy, strain_energy
from MRtoCTSynthesisLib.registration.register import register
from MRtoCTSynthesisLib.registration.spline import Spline, spline_move


def with_couch(ct):
    """The CT with two thin plates behind the patient."""
    grid = Grid.of(ct)
    voxels = np.pad(voxels_of(ct), ((0, 0), (0, 12), (0, 0)), constant_values=-1000)
    voxels[:, [-9, -2], 5:-5] = 300
    return Grid(np.array(voxels.shape[::-1]), grid.spacing, grid.origin, grid.direction).image(voxels)


def obvious_mutual_information(level, matrix):
    indices = level.grid.indices(apply(matrix, level.points))
    values = ndimage.map_coordinates(level.moving.astype(float), indices.T[::-1], order=1)
    distance_to_bins = np.abs(values[:, None] + 1 - np.arange(35))
    cubic_window = ((2 - distance_to_bins).clip(0) ** 3 - 4 * (1 - distance_to_bins).clip(0) ** 3) / 6
    joint = np.eye(32)[level.fixed_bins].T @ cubic_window / len(values)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    used = joint > 1e-12
    return (joint[used] * np.log(joint[used] / independent[used])).sum()


def test_mutual_information_and_its_gradient_match_the_obvious_versions():
    rng = np.random.default_rng(0)
    moving = ndimage.gaussian_filter(rng.uniform(-80, 110, (12, 13, 14)), 1.5).clip(0, 31).astype(np.float32)
    points = rng.uniform(-4, 4, (900, 3))
    fixed_bins = rng.integers(0, 32, 900).astype(np.uint8)
    level = Level(points, fixed_bins, moving, Grid.centred((14, 13, 12), (1, 2, 3)))
    matrix = rigid((3, 4, 5), 0.5)
    information = level.information(matrix)
    assert information.value == pytest.approx(obvious_mutual_information(level, matrix), abs=1e-6)
    for row, column in np.ndindex(3, 4):
        nudged = matrix.copy()
        nudged[row, column] += 1e-6
        finite_difference = (level.information(nudged).value - information.value) / 1e-6
        assert information.matrix_gradient[row, column] == pytest.approx(finite_difference, abs=2e-3)


def test_the_spline_is_simpleitks_and_its_transpose_and_penalties_have_the_right_gradients():
    rng = np.random.default_rng(0)
    lattice = Grid.centred((7, 8, 9), (10, 12, 14))
    spline = Spline(lattice, rng.normal(size=(9, 8, 7, 3)))
    points = rng.uniform(-18, 18, (50, 3))
    by_simpleitk = np.array([spline.transform().TransformPoint(point) for point in points])
    assert spline.move(points) == pytest.approx(by_simpleitk)

    # The forces do the same work on the points as their transpose does on the nodes.
    forces = rng.normal(size=(50, 3))
    on_nodes = np.zeros_like(spline.coefficients)
    spline_move(points, lattice.indices(points).copy(order="C"), on_nodes, forces, transposed=True)
    assert (on_nodes * spline.coefficients).sum() == pytest.approx((forces * (spline.move(points) - points)).sum())

    # The gradient of a quadratic form, times its argument, is twice its value.
    for penalty, weight in ((bending_energy, 5.0), (strain_energy, rng.random((8, 7, 6)))):
        gradient = np.zeros_like(spline.coefficients)
        energy = penalty(spline.coefficients, lattice.spacing, weight, gradient)
        assert (gradient * spline.coefficients).sum() == pytest.approx(2 * energy)


@pytest.mark.parametrize("seed", range(4))
def test_a_rigid_move_is_recovered_from_far_away(unseen, seed):
    rng = np.random.default_rng(seed)
    matrix = rigid(rng.uniform(-10, 10, 3), rng.uniform(-300, 300, 3))
    found = align(unseen.mr, moved(with_couch(unseen.ct), matrix), "rigid").alignment.matrix
    points = rng.uniform(-60, 60, (100, 3))
    assert np.linalg.norm(apply(found, points) - apply(matrix, points), axis=1).mean() < 1


def test_an_affine_change_of_scale_is_recovered(unseen):
    larger = sitk.Image(unseen.ct)
    larger.SetSpacing((3.18, 3, 2.88))
    assert np.diag(register(unseen.mr, larger, "affine").matrix)[:3] == pytest.approx((1.06, 1, 0.96), abs=0.01)


@pytest.mark.parametrize(("make", "seed"), [(head_phantom, 0), (head_phantom, 1), (pelvis_phantom, 2)])
def test_a_smooth_deformation_is_recovered_without_folds_and_bone_keeps_its_volume(make, seed):
    phantom = make(0)
    rng = np.random.default_rng(seed)
    grid = Grid.of(phantom.mr)
    points = points_of(grid)
    field = np.stack([4 * np.sin(points @ rng.normal(0, 1 / 60, 3) + rng.uniform(0, 6)) for _ in range(3)], axis=-1)
    truth = sitk.DisplacementFieldTransform(grid.image(field))
    alignment = register(resample(phantom.mr, grid, None, truth), phantom.ct, "bspline")
    ct = voxels_of(resample(phantom.ct, grid, -1000, truth))
    body = ct > -500
    bone = ct > 250
    error = apply(alignment.matrix, alignment.spline.move(points[body])) - (points + field)[body]
    assert np.linalg.norm(field[body], axis=1).mean() > 3.5
    assert np.linalg.norm(error, axis=1).mean() < 1.5
    assert alignment.spline.jacobians(points[::2, ::2, ::2].reshape(-1, 3)).min() > 0.3
    assert alignment.spline.jacobians(points[bone]).mean() == pytest.approx(1, abs=0.1)


def test_the_command_writes_the_image_and_a_transform_that_makes_it(unseen, unseen_folder, tmp_path, capsys):
    ct = moved(unseen.ct, rigid((5, 0, -7), 20))
    sitk.WriteImage(ct, tmp_path / "ct.nrrd")
    outputs = ["-o", tmp_path / "out.nrrd", "--transform", tmp_path / "t.tfm", "--json"]
    assert run("register", unseen_folder / "mr.nii.gz", tmp_path / "ct.nrrd", *outputs) == 0
    assert json.loads(capsys.readouterr().out)["shift_mm"] == pytest.approx(36, abs=3)
    result = sitk.ReadImage(tmp_path / "out.nrrd")
    assert mae(result, unseen.ct, unseen.mask) < 30
    by_transform = resample(ct, Grid.of(result), -1000, sitk.ReadTransform(tmp_path / "t.tfm"))
    assert mae(result, by_transform, unseen.mask) < 1


@pytest.mark.parametrize("shift", [2, 6, 150])
def test_evaluate_moves_a_ct_that_is_off_says_so_and_leaves_out_the_couch(model, unseen, shift):
    sct = model.predict(unseen.mr)
    aligned = evaluate(sct, unseen.ct)
    off = evaluate(sct, moved(with_couch(unseen.ct), rigid((0, 0, 0), (shift, 0, 0))))
    assert aligned.alignment == "checked; the CT was not moved"
    assert off.alignment.startswith("the CT was moved: rigid")
    assert np.array(off.transform)[:3, 3] == pytest.approx((shift, 0, 0), abs=0.7)
    assert off.mae == pytest.approx(aligned.mae, rel=0.15)
    assert off.voxels == pytest.approx(aligned.voxels, rel=0.01)


def test_a_mask_on_the_cts_own_grid_moves_with_it(model, unseen):
    matrix = rigid((0, 0, 0), 30)
    comparison = compare(model.predict(unseen.mr), moved(unseen.ct, matrix), moved(unseen.mask, matrix))
    assert comparison.mask_used == "the given mask, moved with the CT"
    assert mae(comparison.mask, unseen.mask) < 0.005


def test_evaluate_refuses_what_is_not_this_patients_ct(unseen):
    with pytest.raises(UserError, match="could not be aligned"):
        evaluate(unseen.ct, pelvis_phantom(0, (4, 4, 4)).ct)
    for wrong in (unseen.mr, unseen.ct + 1024, changed(unseen.ct, lambda hu: hu / 1000)):
        with pytest.raises(UserError, match="not a CT in HU"):
            evaluate(unseen.ct, wrong)
