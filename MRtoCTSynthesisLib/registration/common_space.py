"""The space that the patients share: a coarse average, to which each is aligned rigidly."""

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
# Correlations with the template. Heads reach 0.9, and limbs 0.4.
POOR_FIT, _WORTH_TRYING, _WORST_FIT, _USUAL_FIT = 0.6, 0.7, 0.75, 0.85


def find_common_space(scans: Sequence[PreparedScan]) -> tuple[list[PreparedScan], sitk.Image | None]:
    """The scans placed in it and its template or, if they fit one another badly, the scans as they are and None."""
    if len(scans) < LEAST_CASES:
        return list(scans), None
    reach = np.median([np.abs(apply(scan.to_common, scan.grid.corners())).max(axis=0) for scan in scans], axis=0)
    grid = Grid.centred(np.ceil(2 * reach / TEMPLATE_MM).astype(int) + 2, [TEMPLATE_MM] * 3)
    placed, template = list(scans), _average(scans, grid)
    if np.mean([_fit(scan, template) for scan in scans]) < _WORTH_TRYING:
        return placed, None
    for _ in range(2):
        results = parallel_map(partial(place, template=template), placed)
        placed, fits = [scan for scan, _ in results], [fit for _, fit in results]
        template = _average(placed, grid)
    return (placed, template) if min(fits) >= _WORST_FIT and np.median(fits) >= _USUAL_FIT else (list(scans), None)


def place(scan: PreparedScan, template: sitk.Image) -> tuple[PreparedScan, float]:
    """The scan with its way into the common space, and how well it fits there."""
    level = Pair(template, shrink(scan.inputs[0], TEMPLATE_MM / 2)).level(*COARSE)
    placed = replace(scan, to_common=np.linalg.inv(fit_linear(level, np.linalg.inv(scan.to_common))))
    return placed, _fit(placed, template)


def _average(scans: Sequence[PreparedScan], grid: Grid) -> sitk.Image:
    def in_common_space(scan: PreparedScan) -> tuple[np.ndarray, np.ndarray]:
        back, coarse = linear_transform(np.linalg.inv(scan.to_common)), shrink(scan.inputs[0], TEMPLATE_MM)
        return voxels_of(resample(coarse, grid, 0, back)), field_of_view(coarse, grid, back)

    values, seen = (
        np.sum(part, axis=0, dtype=np.float32) for part in zip(*parallel_map(in_common_space, scans), strict=True)
    )
    # Zero where few patients were scanned, so that no part is one patient's alone.
    return grid.image(
        np.where(seen >= max(LEAST_CASES, len(scans) / 2), values / np.maximum(seen, 1), 0).astype(np.float32)
    )


def _fit(scan: PreparedScan, template: sitk.Image) -> float:
    """The correlation of the scan with the template, where both have data."""
    back, grid = linear_transform(np.linalg.inv(scan.to_common)), Grid.of(template)
    own = voxels_of(resample(shrink(scan.inputs[0], TEMPLATE_MM), grid, 0, back))
    both = (own > 0) & (voxels_of(template) > 0)
    first, second = (values[both] - values[both].sum() / max(both.sum(), 1) for values in (own, voxels_of(template)))
    return float((first * second).sum() / max(np.sqrt((first**2).sum() * (second**2).sum()), 1))
