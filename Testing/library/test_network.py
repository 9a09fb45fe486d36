"""The U-Net's kernels against slow, obvious versions, and its training on a problem with a known answer."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from MRtoCTSynthesisLib import Progress
from MRtoCTSynthesisLib.engines.network.architecture import NO_SKIP, Architecture, LayerSpec
from MRtoCTSynthesisLib.engines.network.config import DEFAULT_LAYERS, default_config
from MRtoCTSynthesisLib.engines.network.crops import TrainingCase
from MRtoCTSynthesisLib.engines.network.encoding import Encoding
from MRtoCTSynthesisLib.engines.network.inference import predict_slices
from MRtoCTSynthesisLib.engines.network.loss import NO_BONE
from MRtoCTSynthesisLib.engines.network.optimizer import Optimizer, orthogonalized
from MRtoCTSynthesisLib.engines.network.passes import backward, forward
from MRtoCTSynthesisLib.engines.network.training import UNetTrainer
from MRtoCTSynthesisLib.engines.network.workspace import Workspace

# It has what the default lacks: a layer at full resolution, a fourth level, and ReLUs after 1 x 1 windows.
OTHER_LAYERS = (
    LayerSpec(level=0, window=3, channels=32),
    LayerSpec(level=1, window=4, channels=64),
    LayerSpec(level=2, window=2, channels=32),
    LayerSpec(level=3, window=2, channels=32),
    LayerSpec(level=4, window=4, channels=96),
    LayerSpec(level=3, window=1, channels=32, skip=3),
    LayerSpec(level=2, window=1, channels=32),
    LayerSpec(level=1, window=1, channels=64, skip=1),
    LayerSpec(level=1, window=3, channels=32, relu=False),
)


def slow_forward(architecture, weights, network_input):
    """The forward pass in float64, on an input that has its border."""
    outputs = []
    feature_map = network_input[1:-1, 1:-1]
    for layer in architecture.layers:
        spec = layer.spec
        if spec.window > 2:
            feature_map = np.pad(feature_map, [(1, 1), (1, 1), (0, 0)]) if outputs else network_input
        if spec.level < layer.input_level:
            feature_map = feature_map.repeat(2, axis=0).repeat(2, axis=1)
        stride = 2 if spec.level > layer.input_level else 1
        windows = sliding_window_view(feature_map, (spec.window, spec.window), axis=(0, 1))[::stride, ::stride]
        windows = windows.transpose(0, 1, 3, 4, 2).reshape(*windows.shape[:2], -1)
        feature_map = windows @ layer.matrix(weights).astype(float)
        feature_map += weights[layer.bias_start : layer.stop] if spec.skip == NO_SKIP else outputs[spec.skip]
        if spec.relu:
            feature_map = np.maximum(feature_map, 0)
        outputs.append(feature_map)
    return feature_map


def run_random_network(architecture, height, width):
    """The workspace after a forward pass on noise, and the weights."""
    rng = np.random.default_rng(0)
    workspace = Workspace(architecture, height, width)
    weights = architecture.initial_weights(rng)
    weights += rng.normal(0, 0.03, len(weights))
    workspace.input[:] = rng.normal(size=workspace.input.shape)
    forward(workspace.tables, weights, workspace.activations)
    return workspace, weights


@pytest.mark.parametrize(
    ("layers", "input_channels", "height", "width"),
    [(DEFAULT_LAYERS, 5, 8, 8), (DEFAULT_LAYERS, 5, 24, 40), (DEFAULT_LAYERS, 15, 64, 16), (OTHER_LAYERS, 8, 16, 48)],
)
def test_the_forward_pass_matches_a_slow_version(layers, input_channels, height, width):
    architecture = Architecture(layers, input_channels)
    workspace, weights = run_random_network(architecture, height, width)
    expected = slow_forward(architecture, weights, workspace.input)
    assert workspace.output[1:-1, 1:-1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("layers", "input_channels", "width"), [(DEFAULT_LAYERS, 10, 48), (OTHER_LAYERS, 8, 64)])
def test_the_gradient_of_every_layer_matches_finite_differences(layers, input_channels, width):
    architecture = Architecture(layers, input_channels)
    workspace, weights = run_random_network(architecture, 32, width)
    rng = np.random.default_rng(1)
    output_gradient = rng.normal(size=workspace.output[1:-1, 1:-1].shape)
    activation_gradients = np.zeros_like(workspace.activations)
    workspace.output_in(activation_gradients)[1:-1, 1:-1] = output_gradient
    gradient = np.zeros_like(weights)
    transposed_weights = Optimizer(architecture, weights).transposed_weights
    backward(workspace.tables, transposed_weights, workspace.activations, activation_gradients, gradient)

    for layer in architecture.layers:
        for part in (slice(layer.start, layer.bias_start), slice(layer.bias_start, layer.stop)):
            nudge = np.zeros(len(weights))
            nudge[part] = rng.normal(0, 1e-8, part.stop - part.start)
            above = slow_forward(architecture, weights + nudge, workspace.input)
            below = slow_forward(architecture, weights - nudge, workspace.input)
            expected = ((above - below) / 2 * output_gradient).sum()
            assert gradient @ nudge == pytest.approx(expected, rel=2e-3, abs=1e-12)


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, {"level": -1}, "level from 0"),
        (0, {"level": 0, "window": 3}, "values in its window"),
        (2, {"level": 3}, "does not fit the layer before"),
        (1, {"window": 5}, "does not fit the layer before"),
        (7, {"window": 3}, "does not fit the layer before"),
        (4, {"channels": 48}, "multiple of 32 channels"),
        (7, {"skip": 7}, "no earlier layer"),
        (7, {"skip": 1}, "another size"),
        (11, {"relu": True}, "output layer"),
        (11, {"level": 0}, "output layer"),
    ],
)
def test_layers_that_the_kernels_cannot_run_are_refused(index, change, message):
    layers = list(DEFAULT_LAYERS)
    layers[index] = layers[index]._replace(**change)
    with pytest.raises(ValueError, match=message):
        Architecture(layers, input_channels=5)


def test_the_input_has_the_encodings_slices_and_units_and_repeats_the_volumes_edge():
    volumes = np.random.default_rng(0).integers(0, 1000, (2, 3, 8, 8), np.int16)
    encoding = Encoding(slice_offsets=(-2, 0, 1), input_unit=250.0, input_shift=0.5, target_unit=1.0)
    network_input = np.empty((10, 10, 6), np.float32)
    encoding.fill_input(volumes, (-1, 1, 2), np.eye(2, 3), [1.0, 2.0], network_input)
    channels = np.concatenate([volumes[0], 2 * volumes[1]]).transpose(1, 2, 0)
    expected = np.pad(channels, [(1, 1), (1, 1), (0, 0)], "edge") / 250 - 0.5
    assert network_input == pytest.approx(expected, abs=1e-5)


def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_their_values():
    matrix = np.random.default_rng(0).normal(size=(80, 32)) * np.linspace(100, 500, 32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    between = left.T @ orthogonalized(matrix.astype(np.float32).ravel(), 32).reshape(80, 32) @ right.T
    assert between == pytest.approx(np.diag(np.diag(between)), abs=1e-3)
    assert 0.65 < np.diag(between).min() < np.diag(between).max() < 1.25


def test_it_learns_a_known_mapping_and_the_bound_of_its_noise_and_ignores_what_is_not_trusted():
    rng = np.random.default_rng(0)

    def random_case():
        blocks = np.kron(rng.integers(0, 2, (6, 9, 7)), np.ones((1, 7, 7), np.int16))
        trusted = rng.random(blocks.shape) < 0.4
        noise = rng.normal(0, 100, blocks.shape) * blocks
        target = np.where(trusted, 700 * blocks - 400 + noise, 3000)
        return TrainingCase([(800 * blocks).astype(np.int16)], target.astype(np.int16), trusted.view(np.uint8))

    cases = [random_case() for _ in range(8)]
    trainer = UNetTrainer(default_config(1, slice_spacing=3), cases, (1, 1, 3), NO_BONE, 300, rng)
    new_case = random_case()
    trainer.train(range(8), 300, Progress())
    values, bounds = np.zeros((2, 6, 63, 49))

    def store_slice(z, slice_values, log_bounds):
        values[z] = slice_values
        bounds[z] = np.exp(log_bounds)

    predict_slices(trainer.unet(), new_case.inputs, np.ones(values.shape, np.uint8), store_slice, Progress())
    bright = new_case.inputs[0] > 0
    assert np.abs(values - (700 * bright - 400)).mean() < 25
    assert np.median(bounds[bright]) == pytest.approx(164, rel=0.15)  # 90% of a normal distribution.
    assert np.median(bounds[~bright]) < 60
