import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from MRtoCTSynthesisLib import Progress
from MRtoCTSynthesisLib.engines.network.layers import NO_SKIP, Workspace, initial_weights, layers_for
from MRtoCTSynthesisLib.engines.network.learning import Example, Learner
from MRtoCTSynthesisLib.engines.network.optimizer import Optimizer, orthogonalized
from MRtoCTSynthesisLib.engines.network.passes import backward, forward
from MRtoCTSynthesisLib.engines.network.running import run_network


def slow_network(weights, given, images):
    """In float64, on an input that has its border."""
    results, level = [], 0
    for layer in layers_for(images):
        x = np.pad(results[-1], [(1, 1), (1, 1), (0, 0)] if layer.window == 3 else 0) if results else given
        x = x.repeat(2, 0).repeat(2, 1) if layer.level < level else x
        step, level = 2 if layer.level > level else 1, layer.level
        windows = sliding_window_view(x, (layer.window,) * 2, (0, 1))[::step, ::step].transpose(0, 1, 3, 4, 2)
        y = windows.reshape(*windows.shape[:2], -1) @ layer.filters(weights).astype(float)
        y += weights[layer.stop - layer.width : layer.stop] if layer.skip == NO_SKIP else results[layer.skip]
        results.append(np.maximum(y, 0) if layer.rectified else y)
    return results[-1]


def random_network(images, height, width):
    rng, space = np.random.default_rng(0), Workspace(images, height, width)
    weights = initial_weights(images, rng)
    weights += rng.normal(0, 0.03, len(weights))
    given, result = space.ends(space.values)
    given[:] = rng.normal(size=given.shape)
    forward(space.tables, weights, space.values)
    return space, weights, given, result[1:-1, 1:-1]


@pytest.mark.parametrize(("images", "height", "width"), [(1, 8, 8), (1, 24, 40), (3, 64, 16)])
def test_the_forward_pass_matches_a_slow_version(images, height, width):
    _, weights, given, result = random_network(images, height, width)
    assert result == pytest.approx(slow_network(weights, given, images), abs=1e-3)


def test_the_gradient_of_every_layer_matches_finite_differences():
    (space, weights, given, result), rng = random_network(2, 32, 48), np.random.default_rng(1)
    slopes, gradient, pull = np.zeros_like(space.values), np.zeros_like(weights), rng.normal(size=result.shape)
    space.ends(slopes)[1][1:-1, 1:-1] = pull
    backward(space.tables, Optimizer(weights, 2).turned, space.values, slopes, gradient)
    for layer in layers_for(2):
        for part in (slice(layer.start, layer.stop - layer.width), slice(layer.stop - layer.width, layer.stop)):
            nudge = np.zeros(len(weights))
            nudge[part] = rng.normal(0, 1e-8, part.stop - part.start)
            change = (slow_network(weights + nudge, given, 2) - slow_network(weights - nudge, given, 2)) / 2
            assert gradient @ nudge == pytest.approx((change * pull).sum(), rel=2e-3, abs=1e-12)


def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_their_values():
    x = np.random.default_rng(0).normal(size=(80, 32)) * np.linspace(100, 500, 32)
    u, _, v = np.linalg.svd(x, full_matrices=False)
    between = u.T @ orthogonalized(x.astype(np.float32).ravel(), 32).reshape(80, 32) @ v.T
    assert between == pytest.approx(np.diag(np.diag(between)), abs=1e-3)
    assert 0.65 < np.diag(between).min() < np.diag(between).max() < 1.25


def test_it_learns_a_known_mapping_and_the_bound_of_its_noise_and_ignores_what_is_not_trusted():
    rng = np.random.default_rng(0)

    def example():
        blocks = np.kron(rng.integers(0, 2, (6, 9, 7)), np.ones((1, 7, 7), np.int16))
        trusted = rng.random(blocks.shape) < 0.4
        target = np.where(trusted, 700 * blocks - 400 + rng.normal(0, 100, blocks.shape) * blocks, 3000)
        return Example([(800 * blocks).astype(np.int16)], target.astype(np.int16), trusted.view(np.uint8))

    learner, new = Learner([example() for _ in range(8)], (1, 1, 3), np.inf, 300, rng), example()
    learner.learn(range(8), 300, Progress())
    found = np.zeros((6, 2, 63, 49))

    def take(z, *planes):
        found[z] = planes

    run_network(learner.optimizer.weights, new.inputs, 3, np.ones((6, 63, 49), np.uint8), take, Progress())
    bright = new.inputs[0] > 0
    assert np.abs(found[:, 0] - (700 * bright - 400)).mean() < 25
    assert np.median(np.exp(found[:, 1][bright])) == pytest.approx(164, rel=0.15)  # 90% of a normal distribution.
    assert np.median(np.exp(found[:, 1][~bright])) < 60
