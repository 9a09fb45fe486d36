"""The feature kernels against slow, obvious versions."""

import numpy as np
import pytest
from scipy import fft, ndimage

from MRtoCTSynthesisLib.engines.forest.builder import BankBuilder
from MRtoCTSynthesisLib.engines.forest.dct import lowest_frequencies
from MRtoCTSynthesisLib.engines.forest.features import BOX, DIRECTIONS, View
from MRtoCTSynthesisLib.engines.forest.sampling import draw_samples
from MRtoCTSynthesisLib.engines.forest.stack import Stack
from MRtoCTSynthesisLib.methods.forest.banks import Sources, make_banks

SHAPE = (11, 23, 19)
SLICE_MM = 3  # The pixels have 1 mm.
PATCH_SIZE = 3


def random_patient(kind, shape=SHAPE):
    """A second stage's bank, a stack whose input and context are noise, and some of its voxels."""
    rng = np.random.default_rng(0)
    _, bank = make_banks(kind, 2, (1, 1, SLICE_MM), Sources(1, False), rng)
    stack = Stack([bank], shape)
    for source in range(2):
        stack.set_source(source, rng.integers(-1000, 3000, shape))
    voxels = np.unravel_index(rng.choice(np.prod(shape), 70, replace=False), shape)
    return bank, stack, voxels


def read_nearest(volume, z, y, x):
    """The values at some indices. One beyond the volume gives the nearest voxel."""
    inside = tuple(np.clip(index, 0, length - 1) for index, length in zip((z, y, x), volume.shape, strict=True))
    return volume[inside].astype(int)


def read_cube(volume, centre, radius, step=1):
    offsets = step * np.arange(-radius, radius + 1)
    return read_nearest(volume, *np.ix_(*(index + offsets for index in centre)))


def channel(stack, number):
    return stack.inner(stack.channel(number))


def features_at(bank, stack, voxels, view):
    features, _ = draw_samples(bank, stack, np.zeros(stack.shape, np.int16), voxels, PATCH_SIZE, view)
    return features


def gradient_turns(guide, z, y, x):
    """The gradient's direction at some voxels, rounded to one of DIRECTIONS, as complex numbers of length 1."""
    along_y = read_nearest(guide, z, y + 2, x) - read_nearest(guide, z, y - 2, x)
    along_x = read_nearest(guide, z, y, x + 2) - read_nearest(guide, z, y, x - 2)
    direction = np.rint(np.arctan2(along_y, along_x) / (2 * np.pi) * DIRECTIONS)
    return np.exp(2j * np.pi * direction / DIRECTIONS)


def test_the_paper_has_1803_features_and_as_many_again_from_context():
    first, second = make_banks("paper", 2, (1, 1, 1), Sources(1, True), np.random.default_rng(0))
    assert len(first) == 1803
    assert first.dct_count == 600
    assert len(second) == 3603


@pytest.mark.parametrize("kind", ["steered", "paper"])
def test_smoothed_channels_match_scipy(kind):
    bank, stack, _ = random_patient(kind)
    for number, (parent, shape, taps, steps) in enumerate(bank.smoothings, 1 + bank.sources):
        expected = channel(stack, parent).astype(float)
        for axis, (count, step) in enumerate(zip(taps, steps, strict=True)):
            half_box = np.ones(count // 2 + 1)
            weights = np.zeros((count - 1) * step + 1)
            weights[::step] = 1 if shape == BOX else np.convolve(half_box, half_box)
            expected = ndimage.correlate1d(expected, weights / weights.sum(), axis, mode="nearest")
        assert np.abs(channel(stack, number) - expected).max() < 0.51
        padded = np.pad(channel(stack, number), [(pad, pad) for pad in stack.pad], "edge")
        assert np.array_equal(stack.channel(number), padded)


@pytest.mark.parametrize("kind", ["steered", "paper"])
def test_pairs_are_differences_of_two_reads_turned_by_the_gradient(kind):
    bank, stack, voxels = random_patient(kind)
    features = features_at(bank, stack, voxels, View())
    z, y, x = voxels
    steered_turns = gradient_turns(channel(stack, bank.guide), z, y, x)
    for column, (channels, offsets, steered) in enumerate(bank.pairs):
        turns = steered_turns if steered else np.ones(len(z))
        reads = []
        for number, (along_z, along_y, along_x) in zip(channels, offsets.astype(float), strict=True):
            in_plane = complex(along_x, along_y) * turns
            moved = np.rint([z + along_z / SLICE_MM, y + in_plane.imag, x + in_plane.real]).astype(int)
            reads.append(read_nearest(channel(stack, number), *moved))
        assert np.array_equal(features[:, column], reads[0] - reads[1])


def test_dct_features_match_scipy():
    bank, stack, voxels = random_patient("paper")
    dct_features = features_at(bank, stack, voxels, View())[:, len(bank.pairs) :]
    wanted = tuple(lowest_frequencies(size=15, count=200).T)
    for sample, centre in enumerate(zip(*voxels, strict=True)):
        expected = []
        for dct in bank.dcts:
            cube = read_cube(channel(stack, dct["channel"]), centre, radius=7, step=dct["step"])
            expected.extend(fft.dctn(cube, norm="ortho")[wanted] / np.sqrt(cube.size))
        assert np.abs(dct_features[sample] - expected).max() < 0.51


@pytest.mark.parametrize(
    ("view", "change"),
    [
        (View(mirror=True), lambda volume: volume[:, :, ::-1]),
        (View(upside_down=True), lambda volume: volume[::-1]),
        (View(), lambda volume: np.rot90(volume, axes=(1, 2))),
    ],
    ids=["mirrored", "upside down", "turned"],
)
def test_steered_samples_of_a_view_are_those_of_the_changed_patient(view, change):
    shape = (9, 21, 21)
    bank, stack, voxels = random_patient("steered", shape)
    target = channel(stack, 2).copy()
    features, patches = draw_samples(bank, stack, target, voxels, PATCH_SIZE, view)

    changed_stack = Stack([bank], shape)
    for source in range(2):
        changed_stack.set_source(source, change(channel(stack, 1 + source)))
    voxel_numbers = np.arange(np.prod(shape)).reshape(shape)
    new_places = np.argsort(change(voxel_numbers).ravel())
    moved_voxels = np.unravel_index(new_places[voxel_numbers[voxels]], shape)
    expected_features, expected_patches = draw_samples(
        bank, changed_stack, change(target).copy(), moved_voxels, PATCH_SIZE, View()
    )

    steered = bank.pairs["steered"]
    # A flat guide has no direction, and a tie between two turns of the patch may fall either way.
    assert (features[:, steered] == expected_features[:, steered]).all(axis=1).mean() > 0.95
    assert (patches == expected_patches).all(axis=1).mean() > 0.8


def test_a_gain_scales_the_features_of_its_source_only():
    bank, stack, voxels = random_patient("steered")
    plain = features_at(bank, stack, voxels, View())
    doubled = features_at(bank, stack, voxels, View(gains=(2,)))
    factors = np.repeat([2, 1], [192, 128])  # The pairs of the input, and then those of the context.
    assert np.array_equal(doubled, plain * factors)


def test_target_patches_hold_the_27_neighbours():
    bank, stack, voxels = random_patient("steered")
    target = np.arange(np.prod(SHAPE), dtype=np.int16).reshape(SHAPE)
    _, patches = draw_samples(bank, stack, target, voxels, PATCH_SIZE, View())
    for patch, centre in zip(patches, zip(*voxels, strict=True), strict=True):
        assert sorted(patch[:27]) == sorted(read_cube(target, centre, radius=1).ravel())


def test_a_centre_just_beyond_the_image_reads_no_foreign_memory():
    builder = BankBuilder(spacing=np.ones(3), sources=1)
    builder.pair(1, (5, 5, 5))
    bank = builder.bank()
    stack = Stack([bank], (4, 4, 4))
    farthest_read = stack.positions(np.array([[4], [4], [4]]))[0] + stack.offset_table(bank, View()).max()
    assert bank.channel_count * stack.channel_size <= farthest_read < stack.bands_start
