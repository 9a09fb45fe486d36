"""The space that the patients share: a coarse average, the template, to which each is registered rigidly."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, apply, field_of_view, linear_transform, resample, shrink, voxels_of
from ..core.parallel import parallel_map
from ..preprocessing.prepare import PreparedScan
from .levels import Pair
from .linear import COARSE, fit_linear

TEMPLATE_MM = 7.0
LEAST_CASES = 3  # An average of fewer would be close to one patient's likeness.
_ROUNDS = 2  # Of registering all scans to the template, and averaging them anew.

# Correlations with the template. Heads reach 0.9, and limbs 0.4.
POOR_FIT = 0.6  # A new patient below this does not fit a model's common space.
_WORTH_TRYING = 0.7  # The mean that the scans need, merely centred, to be registered at all.
_WORST_FIT = 0.75  # What every scan must reach in the end,
_MEDIAN_FIT = 0.85  # and what their median must.


def find_common_space(scans: Sequence[PreparedScan]) -> tuple[list[PreparedScan], sitk.Image | None]:
    """Build a template from the training scans, and register each to it.

    Returns:
        The scans with their new `to_common`, and the template. If they are too few or fit one another badly, the
        scans as they were and None.
    """
    if len(scans) < LEAST_CASES:
        return list(scans), None
    grid = _template_grid(scans)
    template = _average(scans, grid)
    if np.mean([_correlation(scan, template) for scan in scans]) < _WORTH_TRYING:
        return list(scans), None

    placed = list(scans)
    for _ in range(_ROUNDS):
        results = parallel_map(partial(place, template=template), placed)
        placed = [scan for scan, _ in results]
        correlations = [correlation for _, correlation in results]
        template = _average(placed, grid)
    if min(correlations) >= _WORST_FIT and np.median(correlations) >= _MEDIAN_FIT:
        return placed, template
    return list(scans), None


def place(scan: PreparedScan, template: sitk.Image) -> tuple[PreparedScan, float]:
    """Register a scan rigidly to the template, starting from its `to_common`.

    Returns:
        The scan with its new `to_common`, and its correlation with the template there.
    """
    level = Pair(template, shrink(scan.inputs[0], TEMPLATE_MM / 2)).level(COARSE)
    to_patient = fit_linear(level, start=np.linalg.inv(scan.to_common))
    placed = replace(scan, to_common=np.linalg.inv(to_patient))
    return placed, _correlation(placed, template)


def _template_grid(scans: Sequence[PreparedScan]) -> Grid:
    """A grid around the origin that holds the median scan, with a voxel to spare at each face."""
    reaches = [np.abs(apply(scan.to_common, scan.grid.corners())).max(axis=0) for scan in scans]
    size = np.ceil(2 * np.median(reaches, axis=0) / TEMPLATE_MM).astype(int) + 2
    return Grid.centred(size, [TEMPLATE_MM] * 3)


def _coarse_with_transform(scan: PreparedScan) -> tuple[sitk.Image, sitk.Transform]:
    """The first input at the template's resolution, and the transform from the common space to it."""
    return shrink(scan.inputs[0], TEMPLATE_MM), linear_transform(np.linalg.inv(scan.to_common))


def _average(scans: Sequence[PreparedScan], grid: Grid) -> sitk.Image:
    """The mean of the scans in the common space. It is zero where few were scanned, so no part is one patient's."""

    def values_and_coverage(scan: PreparedScan) -> tuple[np.ndarray, np.ndarray]:
        coarse, to_patient = _coarse_with_transform(scan)
        return voxels_of(resample(coarse, grid, 0, to_patient)), field_of_view(coarse, grid, to_patient)

    values, coverages = zip(*parallel_map(values_and_coverage, scans), strict=True)
    total = np.sum(values, axis=0, dtype=np.float32)
    count = np.sum(coverages, axis=0, dtype=np.float32)
    enough = count >= max(LEAST_CASES, len(scans) / 2)
    mean = np.where(enough, total / np.maximum(count, 1), 0)
    return grid.image(mean.astype(np.float32))


def _correlation(scan: PreparedScan, template: sitk.Image) -> float:
    """Pearson's correlation of the scan with the template, where both have data. It is zero if that is nowhere."""
    coarse, to_patient = _coarse_with_transform(scan)
    scan_values = voxels_of(resample(coarse, Grid.of(template), 0, to_patient))
    template_values = voxels_of(template)
    both = (scan_values > 0) & (template_values > 0)
    count = max(both.sum(), 1)
    first, second = (values[both] - values[both].sum() / count for values in (scan_values, template_values))
    norms = np.sqrt((first**2).sum() * (second**2).sum())
    return float((first * second).sum() / max(norms, 1))
