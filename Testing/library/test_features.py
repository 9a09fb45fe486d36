"""The feature kernels against slow, obvious versions."""

import numpy as np
import pytest
from scipy import fft, ndimage

from MRtoCTSynthesisLib.engines.forest.features import BOX, DIRECTIONS, View
from MRtoCTSynthesisLib.engines.forest.filters import lowest_frequencies
from MRtoCTSynthesisLib.engines.forest.sampling import draw_samples
from MRtoCTSynthesisLib.engines.forest.stack import Stack
from MRtoCTSynthesisLib.methods.forest.banks import Sources, make_banks

SHAPE = (11, 23, 19)


def filled(kind, spacing=(1, 1, 3), shape=SHAPE):
    rng = np.random.default_rng(0)
    bank = make_banks(kind, 2, spacing, Sources(1, False), rng)[1]
    stack = Stack([bank], shape)
    for source in range(2):
        stack.set_source(source, rng.integers(-1000, 3000, shape))
    return bank, stack, np.unravel_index(rng.choice(np.prod(shape), 70, replace=False), shape)


def nearest(volume, z, y, x):
    return volume[tuple(np.clip(index, 0, n - 1) for index, n in zip((z, y, x), volume.shape, strict=True))].astype(int)


def channel(stack, number):
    return stack.inner(stack.channel(number))


def test_the_paper_has_1803_features_and_as_many_again_from_context():
    first, second = make_banks("paper", 2, (1, 1, 1), Sources(1, True), np.random.default_rng(0))
    assert (len(first), first.dct_count, len(second)) == (1803, 600, 3603)


@pytest.mark.parametrize("kind", ["steered", "paper"])
def test_smoothed_channels_match_scipy(kind):
    bank, stack, _ = filled(kind)
    for number, (parent, shape, taps, steps) in enumerate(bank.smoothings, 1 + bank.sources):
        expected = channel(stack, parent).astype(float)
        for axis, (count, step) in enumerate(zip(taps, steps, strict=True)):
            half = np.ones(count // 2 + 1)
            weights = np.zeros((count - 1) * step + 1)
            weights[::step] = 1 if shape == BOX else np.convolve(half, half)
            expected = ndimage.correlate1d(expected, weights / weights.sum(), axis, mode="nearest")
        assert np.abs(channel(stack, number) - expected).max() < 0.51
        padded = np.pad(channel(stack, number), [(pad, pad) for pad in stack.pad], "edge")
        assert np.array_equal(stack.channel(number), padded)


@pytest.mark.parametrize("kind", ["steered", "paper"])
def test_pairs_are_differences_of_two_reads_turned_by_the_gradient(kind):
    bank, stack, voxels = filled(kind)
    features, _ = draw_samples(bank, stack, channel(stack, 1).copy(), voxels, 3, View())
    z, y, x = voxels
    guide = channel(stack, bank.guide)
    slope = [nearest(guide, z, y + a, x + b) - nearest(guide, z, y - a, x - b) for a, b in ((2, 0), (0, 2))]
    turn = np.exp(2j * np.pi * np.rint(np.arctan2(*slope) / (2 * np.pi) * DIRECTIONS) / DIRECTIONS)
    for column, (channels, offsets, steered) in enumerate(bank.pairs):
        reads = []
        for number, (along_z, along_y, along_x) in zip(channels, offsets.astype(float), strict=True):
            across = complex(along_x, along_y) * (turn if steered else np.ones(len(z)))
            moved = np.rint([z + along_z / 3, y + across.imag, x + across.real]).astype(int)
            reads.append(nearest(channel(stack, number), *moved))
        assert np.array_equal(features[:, column], reads[0] - reads[1])


def test_dct_features_match_scipy():
    bank, stack, voxels = filled("paper")
    features, _ = draw_samples(bank, stack, channel(stack, 1).copy(), voxels, 3, View())
    wanted = tuple(lowest_frequencies(15, 200).T)
    for sample, centre in enumerate(zip(*voxels, strict=True)):
        expected = []
        for number, _, step, _ in bank.dcts:
            patch = nearest(channel(stack, number), *np.ix_(*(at + step * np.arange(-7, 8) for at in centre)))
            expected.extend(fft.dctn(patch, norm="ortho")[wanted] / 15**1.5)
        assert np.abs(features[sample, len(bank.pairs) :] - expected).max() < 0.51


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
    bank, stack, voxels = filled("steered", shape=shape)
    target = channel(stack, 2).copy()
    seen = draw_samples(bank, stack, target, voxels, 3, view)
    changed = Stack([bank], shape)
    for source in range(2):
        changed.set_source(source, change(channel(stack, 1 + source)))
    new_places = np.argsort(change(np.arange(np.prod(shape)).reshape(shape)).ravel())
    moved = np.unravel_index(new_places[np.ravel_multi_index(voxels, shape)], shape)
    expected = draw_samples(bank, changed, change(target).copy(), moved, 3, View())
    steered = bank.pairs["steered"]
    # A flat guide has no direction, and a tie between two turns of the patch may fall either way.
    assert (seen[0][:, steered] == expected[0][:, steered]).all(axis=1).mean() > 0.95
    assert (seen[1] == expected[1]).all(axis=1).mean() > 0.8


def test_a_gain_scales_the_features_of_its_source_only():
    bank, stack, voxels = filled("steered")
    plain, doubled = (
        draw_samples(bank, stack, channel(stack, 1).copy(), voxels, 3, View(gains=g))[0] for g in ((), (2,))
    )
    assert np.array_equal(doubled, plain * np.repeat([2, 1], [192, 128]))


def test_target_patches_hold_the_27_neighbours():
    bank, stack, voxels = filled("steered")
    target = np.arange(np.prod(SHAPE), dtype=np.int16).reshape(SHAPE)
    _, patches = draw_samples(bank, stack, target, voxels, 3, View())
    for patch, centre in zip(patches, zip(*voxels, strict=True), strict=True):
        assert sorted(patch[:27]) == sorted(nearest(target, *np.ix_(*(at + np.arange(-1, 2) for at in centre))).ravel())
