"""The patch kernels against slow or independent versions, and GENESIS on two echoes."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.linear_model import Lasso
from support import small_head

from MRtoCTSynthesisLib import Case, Progress, train
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.engines.patches.blending import blend_patches, mix_candidates
from MRtoCTSynthesisLib.engines.patches.lasso import make_workspace, solve_lasso, sparse_weights
from MRtoCTSynthesisLib.engines.patches.layout import PATCH_VOXELS, Layout
from MRtoCTSynthesisLib.engines.patches.mixture import fit_mixtures
from MRtoCTSynthesisLib.engines.patches.window_search import nearest_in_window


@pytest.mark.parametrize("penalty", [0.001, 0.1, 0.8])
@pytest.mark.parametrize(("count", "common_mean"), [(8, 0), (60, 0), (32, 4)])
def test_the_l1_solver_agrees_with_scikit_learn(penalty, count, common_mean):
    """A common mean makes the columns nearly parallel, as similar patches are."""
    rows = PATCH_VOXELS + 1
    for seed in range(5):
        columns = np.random.default_rng(seed).normal(common_mean, 1, (rows, count + 1))
        columns /= np.linalg.norm(columns, axis=0)
        weights = np.empty(count)
        solve_lasso(columns, penalty, weights, make_workspace(count))
        peer = Lasso(penalty / (2 * rows), fit_intercept=False, positive=True, tol=1e-13, max_iter=10**6)
        peer.fit(columns[:, :-1], columns[:, -1])
        assert weights == pytest.approx(peer.coef_, abs=1e-6)


def test_lifting_tells_patches_apart_that_differ_only_in_brightness():
    values = np.repeat(np.int16([100, 400, 400, 800, 0]), PATCH_VOXELS)
    candidates = PATCH_VOXELS * np.arange(5)[None]
    patches = np.full((1, PATCH_VOXELS), 400, np.int16)
    (weights,) = sparse_weights(patches, values, candidates, np.arange(PATCH_VOXELS), 0.1)
    assert weights[1] + weights[2] == pytest.approx(1)


def random_problem(seed, patch_count=50, candidate_count=8, input_voxels=PATCH_VOXELS):
    """The patches, values, candidates and offsets that `fit_mixtures` takes."""
    rng = np.random.default_rng(seed)
    entry_count = patch_count * candidate_count
    entry_length = input_voxels + PATCH_VOXELS
    entries = rng.normal(500, rng.uniform(1, 200), (entry_count, entry_length)).astype(np.int16)
    candidates = entry_length * np.arange(entry_count).reshape(patch_count, candidate_count)
    patches = rng.normal(500, 60, (patch_count, input_voxels)).astype(np.int16)
    return patches, entries.ravel(), candidates, np.arange(input_voxels)


@pytest.mark.parametrize("input_voxels", [27, 54])
def test_the_likelihood_of_the_em_never_falls(input_voxels):
    for seed in range(10):
        weights, likelihood = fit_mixtures(*random_problem(seed, input_voxels=input_voxels), 20)
        assert np.diff(likelihood).min() > -1e-7
        assert (likelihood[:, -1] - likelihood[:, 0]).mean() > 1e-3
        assert weights.min() >= 0
        assert weights.sum(axis=1) == pytest.approx(1)


def test_a_round_of_the_em_matches_a_slow_version():
    """The slow version finds each pair's share by trying 20,001 of them."""
    patches, values, candidates, offsets = random_problem(0, patch_count=1, candidate_count=5)
    (patch,) = patches
    inputs, targets = np.split(values.reshape(5, 2 * PATCH_VOXELS).astype(float), 2, axis=1)
    first_guess = targets.mean(axis=0)
    input_sigma = np.sqrt(1 + np.mean((inputs - patch) ** 2))
    target_sigma = np.sqrt(1 + np.mean((targets - first_guess) ** 2))
    shares = np.linspace(0, 1, 20_001)[:, None]
    pairs = np.transpose(np.tril_indices(5, -1))
    log_densities = []
    best_blends = []
    for j, k in pairs:
        input_blends = shares * inputs[j] + (1 - shares) * inputs[k]
        target_blends = shares * targets[j] + (1 - shares) * targets[k]
        log_density = norm.logpdf(patch, input_blends, input_sigma).sum(axis=1)
        log_density += norm.logpdf(first_guess, target_blends, target_sigma).sum(axis=1)
        log_densities.append(log_density.max())
        best_blends.append(target_blends[log_density.argmax()])
    responsibilities = np.exp(log_densities - logsumexp(log_densities))

    weights, likelihood = fit_mixtures(patches, values, candidates, offsets, 1)
    assert likelihood[0, 0] == pytest.approx(logsumexp(log_densities) - np.log(len(pairs)), abs=1e-4)
    assert weights[0] @ targets == pytest.approx(responsibilities @ best_blends, abs=0.02)


def test_the_search_of_a_window_finds_what_trying_everything_does():
    rng = np.random.default_rng(0)
    shape = (6, 9, 40)
    window_radii = (1, 2, 2)
    input_count = 2
    atlas_count = 3
    layout = Layout(shape, reach=window_radii)
    scan = layout.pack(rng.integers(0, 1000, (input_count, *shape), np.int16))
    atlases = layout.pack(rng.integers(0, 1000, (atlas_count * input_count, *shape), np.int16))
    positions = layout.positions(np.argwhere(rng.random(shape) < 0.4))
    offsets = layout.patch_offsets(input_count)
    atlas_starts = input_count * layout.size * np.arange(atlas_count)
    shifts = (atlas_starts[:, None] + layout.box_offsets(window_radii)).ravel()

    def sorted_distances(candidates):
        patches = scan[positions[:, None, None] + offsets].astype(float)
        differences = atlases[candidates[..., None] + offsets] - patches
        return np.sort((differences**2).sum(axis=2))

    found = nearest_in_window(scan, atlases, positions, shifts, offsets, 7)
    everything = positions[:, None] + shifts
    assert sorted_distances(found) == pytest.approx(sorted_distances(everything)[:, :7], rel=1e-5)


@pytest.mark.parametrize("overlap", ["eighth", "half", "all"])
def test_a_volumes_own_patches_blend_back_into_it(overlap):
    rng = np.random.default_rng(0)
    volume = rng.integers(-900, 900, (6, 7, 8), np.int16)
    region = (rng.random(volume.shape) < 0.2).astype(np.uint8)
    layout = Layout(volume.shape)

    def own_patches(positions):
        weights = np.ones((len(positions), 1))
        return mix_candidates(layout.pack([volume]), positions[:, None], layout.patch_offsets(), weights)

    result, _ = blend_patches(region, layout, overlap, -1000, own_patches, Progress())
    assert np.array_equal(result, np.where(region, volume, -1000))


def dual_echo(seed):
    """Two MRs by name. Bone has signal at the first echo and none at the second. Air has none at either."""
    ct = small_head(seed).ct
    rng = np.random.default_rng(seed)
    echoes = {}
    for name, bone_signal in (("echo1", 300), ("echo2", 5)):
        clean = np.interp(voxels_of(ct), (-1000, -100, 50, 1200), (0, 1000, 800, bone_signal))
        real = clean + rng.normal(0, 25, clean.shape)
        imaginary = rng.normal(0, 25, clean.shape)
        echoes[name] = Grid.of(ct).image(np.hypot(real, imaginary))
    return echoes


def confusion_of_genesis(inputs):
    """The shares of bone and of air that GENESIS misses from these echoes."""

    def images(seed):
        echoes = dual_echo(seed)
        return [echoes[name] for name in inputs]

    cases = [Case(str(seed), images(seed), small_head(seed).ct) for seed in (1, 2)]
    model = train(cases, method="genesis", inputs=inputs, aligned=True, samples=50_000)
    synthetic = voxels_of(model.predict(images(0)))
    true = voxels_of(small_head(0).ct)
    bone = true > 900
    air = (true < -900) & (voxels_of(small_head(0).mask) > 0)
    return np.mean(synthetic[bone] < 250), np.mean(synthetic[air] > -400)


def test_genesis_tells_bone_from_air_with_two_echoes_and_less_well_with_one():
    with_two = confusion_of_genesis(["echo1", "echo2"])
    with_one = confusion_of_genesis(["echo2"])
    assert max(with_two) < 0.01
    assert sum(with_one) > 3 * sum(with_two)
