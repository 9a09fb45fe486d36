import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.linear_model import Lasso
from support import small_head

from MRtoCTSynthesisLib import Case, Progress, train
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.methods.genesis.mixture import fit_mixtures
from MRtoCTSynthesisLib.methods.patches.lasso import solve_lasso, sparse_weights
from MRtoCTSynthesisLib.methods.patches.layout import Layout, blend, mix
from MRtoCTSynthesisLib.methods.sparse.search import nearest_patches
from MRtoCTSynthesisLib.preprocessing.prepare import PreparedScan


def lasso(atoms, signal, penalty):
    count = atoms.shape[1]
    x, room = np.empty(count), (np.empty((count, count)), np.empty((count, count)), np.empty((3, count)))
    solve_lasso(np.column_stack([atoms, signal]), penalty, x, *room, np.empty(count, np.int64))
    return x


@pytest.mark.parametrize("penalty", [0.001, 0.1, 0.8])
@pytest.mark.parametrize(("count", "common"), [(8, 0), (60, 0), (32, 4)])
def test_the_l1_solver_agrees_with_scikit_learn(penalty, count, common):
    for seed in range(5):
        columns = np.random.default_rng(seed).normal(common, 1, (28, count + 1))
        columns /= np.linalg.norm(columns, axis=0)
        atoms, signal = columns[:, :-1], columns[:, -1]
        peer = Lasso(penalty / (2 * 28), fit_intercept=False, positive=True, tol=1e-13, max_iter=10**6)
        assert lasso(atoms, signal, penalty) == pytest.approx(peer.fit(atoms, signal).coef_, abs=1e-6)


def problem(seed, patches=50, count=8, inputs=27):
    rng = np.random.default_rng(seed)
    entries = rng.normal(500, rng.uniform(1, 200), (patches * count, inputs + 27)).astype(np.int16)
    found = (inputs + 27) * np.arange(patches * count).reshape(patches, count)
    return rng.normal(500, 60, (patches, inputs)).astype(np.int16), entries.ravel(), found, np.arange(inputs)


def test_lifting_tells_patches_apart_that_differ_only_in_brightness():
    values = np.repeat(np.int16([100, 400, 400, 800, 0]), 27)
    found, patches = 27 * np.arange(5)[None], np.full((1, 27), 400, np.int16)
    (weights,) = sparse_weights(patches, values, found, np.arange(27), 0.1)
    assert weights[1] + weights[2] == pytest.approx(1)


@pytest.mark.parametrize("inputs", [27, 54])
def test_the_likelihood_of_the_em_never_falls(inputs):
    for seed in range(10):
        weights, likelihood = fit_mixtures(*problem(seed, inputs=inputs), 20)
        assert np.diff(likelihood).min() > -1e-7
        assert (likelihood[:, -1] - likelihood[:, 0]).mean() > 1e-3
        assert weights.min() >= 0
        assert weights.sum(axis=1) == pytest.approx(1)


def test_a_round_of_the_em_matches_a_slow_version():
    patches, values, found, offsets = problem(0, patches=1, count=5)
    x, (y, v) = patches[0], np.split(values.reshape(5, 54).astype(float), 2, axis=1)
    u, shares, pairs = v.mean(axis=0), np.linspace(0, 1, 20_001)[:, None], np.transpose(np.tril_indices(5, -1))
    f_variance, g_variance = 1 + np.mean((y - x) ** 2), 1 + np.mean((v - u) ** 2)
    logs, blends = [], []
    for j, k in pairs:
        made_x, made_u = (shares * one[j] + (1 - shares) * one[k] for one in (y, v))
        density = (norm.logpdf(x, made_x, f_variance**0.5) + norm.logpdf(u, made_u, g_variance**0.5)).sum(axis=1)
        logs.append(density.max())
        blends.append(made_u[density.argmax()])
    weights, likelihood = fit_mixtures(patches, values, found, offsets, 1)
    assert likelihood[0, 0] == pytest.approx(logsumexp(logs) - np.log(len(pairs)), abs=1e-4)
    assert weights[0] @ v == pytest.approx(np.exp(logs - logsumexp(logs)) @ blends, abs=0.02)


def test_the_search_of_a_window_finds_what_trying_everything_does():
    rng, layout = np.random.default_rng(0), Layout(Grid.centred((40, 9, 6), (1, 1, 1)), (1, 2, 2))
    own, values = (layout.pack(rng.integers(0, 1000, (count, 6, 9, 40), np.int16)) for count in (2, 6))
    positions, offsets = layout.positions(np.argwhere(rng.random((6, 9, 40)) < 0.4)), layout.patch(2)
    starts = (2 * layout.size * np.arange(3)[:, None] + layout.cube((1, 2, 2))).ravel()

    def distances(places):
        return ((values[places[..., None] + offsets] - own[positions[:, None, None] + offsets].astype(float)) ** 2).sum(
            2
        )

    found = nearest_patches(own, values, positions, starts, offsets, 7)
    assert np.sort(distances(found)) == pytest.approx(np.sort(distances(positions[:, None] + starts))[:, :7], rel=1e-5)


@pytest.mark.parametrize("overlap", ["eighth", "half", "all"])
def test_a_volumes_own_patches_blend_back_into_it(overlap):
    rng, grid = np.random.default_rng(0), Grid.centred((8, 7, 6), (1, 1, 3))
    volume, region, layout = rng.integers(-900, 900, grid.shape, np.int16), rng.random(grid.shape) < 0.2, Layout(grid)

    def patches_at(positions):
        return mix(layout.pack([volume]), positions[:, None], layout.patch(), np.ones((len(positions), 1)))

    scan = PreparedScan([], grid.image(region), grid.image(region), np.eye(4))
    result = blend(scan, layout, overlap, -1000, patches_at, Progress())
    assert np.array_equal(voxels_of(result.image), np.where(region, volume, -1000))


def dual_echo(seed):
    """Bone has signal at the first echo and none at the second. Air has none at either."""
    ct, rng = small_head(seed).ct, np.random.default_rng(seed)
    signals = [np.interp(voxels_of(ct), (-1000, -100, 50, 1200), (0, 1000, 800, bone)) for bone in (300, 5)]
    return [
        Grid.of(ct).image(np.hypot(one + rng.normal(0, 25, one.shape), rng.normal(0, 25, one.shape))) for one in signals
    ]


def test_genesis_tells_bone_from_air_with_two_echoes_and_less_well_with_one():
    true, confused = voxels_of(small_head(0).ct), {}
    bone, air = true > 900, (true < -900) & (voxels_of(small_head(0).mask) > 0)
    for inputs in (["echo1", "echo2"], ["echo2"]):
        cases = [Case(str(seed), dual_echo(seed)[-len(inputs) :], small_head(seed).ct) for seed in (1, 2)]
        model = train(cases, method="genesis", inputs=inputs, aligned=True, samples=50_000)
        made = voxels_of(model.predict(dual_echo(0)[-len(inputs) :]))
        confused[len(inputs)] = np.mean(made[bone] < 250), np.mean(made[air] > -400)
    print(confused)
    assert max(confused[2]) < 0.01
    assert sum(confused[1]) > 3 * sum(confused[2])
