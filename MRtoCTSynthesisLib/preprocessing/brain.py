"""The brain in an MR, with or without the skull, and its three tissues."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.errors import UserError
from ..core.geometry import Grid, resample, shrink, voxels_of
from .body import fill_slices, tissue_mask

CSF, GREY_MATTER, WHITE_MATTER = 1, 2, 3
_CELL_MM = 2.2
_CORE_MM = 28.0  # Deeper than any scalp and skull.
_SCALP_MM = 8.0
_BRIDGE_MM = 6.0  # Half the width of what may join the brain to the scalp.
_BLUR_MM = 0.7
_LARGEST_BRAIN_CC = 2200
_SAMPLES = 100_000


@dataclass(frozen=True)
class Tissues:
    labels: np.ndarray  # uint8: 0 outside the brain
    centres: np.ndarray  # Of the clusters of CSF, grey and white matter.
    smoothed: np.ndarray

    def shares(self) -> np.ndarray:
        """(3, voxels of the brain): between two centres, a voxel is a mixture of those two tissues."""
        values, order = self.smoothed[self.labels > 0], np.argsort(self.centres)
        return np.array([np.interp(values, self.centres[order], row[order]) for row in np.eye(3)], np.float32)

    def pure(self, tissue: int) -> np.ndarray:
        """Its voxels that touch no other tissue in their slice, and so have little partial volume."""
        own = self.labels == tissue
        inner = ndimage.minimum_filter(own, (1, 3, 3))
        return inner if np.count_nonzero(inner) > 20 else own


def find_brain(image: sitk.Image) -> np.ndarray:
    """All of a skull-stripped scan. In a head, what is joined to its core by more than a thin bridge."""
    whole = tissue_mask(image)
    coarse = shrink(sitk.Cast(image, sitk.sitkFloat32), _CELL_MM)
    grid, values = Grid.of(coarse), voxels_of(coarse)

    def depth(mask: np.ndarray) -> np.ndarray:
        return ndimage.distance_transform_edt(mask, grid.spacing[::-1])

    below_skin = depth(voxels_of(resample(whole, grid, nearest=True)))
    core = values[below_skin > _CORE_MM]
    if not core.size or (level := np.median(core)) <= 0:
        raise UserError("No brain was found in the MR. This step is for scans of the head.")
    closed = ndimage.grey_closing((values > 0.25 * level) & (below_skin > 0), (1, 5, 5))  # Finer than the body's mask.
    small = np.count_nonzero(below_skin) * grid.voxel_cc < _LARGEST_BRAIN_CC
    if small and not _has_skull(values / level, depth(fill_slices(closed))):
        return voxels_of(whole) > 0
    # The scalp's fat, or a rim of bright CSF, helps to part the two.
    alike = (values > 0.6 * level) & ((values < 1.4 * level) | (below_skin > 0.7 * _CORE_MM)) & (below_skin > _SCALP_MM)
    pieces, _ = ndimage.label(depth(alike | (below_skin > _CORE_MM)) > _BRIDGE_MM)
    largest = pieces == 1 + np.argmax(np.bincount(pieces.ravel(), minlength=2)[1:])
    # Grown back, and further, then shrunk: that closes the sulci.
    brain = fill_slices(depth(depth(~largest) < 2 * _BRIDGE_MM) > _BRIDGE_MM + 1)
    return voxels_of(resample(grid.image(brain), Grid.of(image), None, nearest=True)) > 0


def _has_skull(values: np.ndarray, below_skin: np.ndarray) -> bool:
    """A dark layer under a brighter one. `values` are relative to the core's."""
    layers = (values[(below_skin > depth) & (below_skin <= depth + 3)] for depth in range(0, 21, 2))
    dark = np.array([np.percentile(layer, 25) for layer in layers if layer.size])
    return bool(((dark < 0.6) & (1.25 * dark < np.maximum.accumulate(dark))).any())


def segment(image: sitk.Image, bright_csf: bool, brain: np.ndarray | None = None) -> Tissues:
    """Fuzzy c-means on the slightly smoothed intensities. CSF is the darkest of the three, or the brightest."""
    brain = find_brain(image) if brain is None else brain
    blur = _BLUR_MM / Grid.of(image).spacing[::-1]
    smoothed = ndimage.gaussian_filter(voxels_of(image), blur, output=np.float32, mode="nearest", truncate=2)
    values, inner = smoothed[brain], smoothed[ndimage.minimum_filter(brain, 3)]  # The rim would be a fourth tissue.
    some = (inner if inner.size else values)[:: 1 + len(inner) // _SAMPLES]
    low, high = np.percentile(some, (3, 93))
    counts, edges = np.histogram(some, 256, tuple(np.percentile(some, (0.1, 99.5))))
    levels, centres = (edges[1:] + edges[:-1]) / 2, np.linspace(low, high + 1e-3, 3)
    for _ in range(100):
        closeness = 1 / ((levels - centres[:, None]) ** 2 + 1e-12)
        weights = counts * (closeness / closeness.sum(axis=0)) ** 2
        centres = (weights * levels).sum(axis=1) / weights.sum(axis=1)
    centres.sort()
    classes = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
    if len(np.unique(classes[:: 1 + len(values) // _SAMPLES])) < 3:
        raise UserError("The brain in the MR does not show three tissues. Check that it is the right image.")
    labels = np.zeros(brain.shape, np.uint8)
    labels[brain] = 3 - classes if bright_csf else 1 + classes
    return Tissues(labels, centres[::-1] if bright_csf else centres, smoothed)


def has_bright_csf(image: sitk.Image, brain: np.ndarray) -> bool:
    """CSF is the smallest of the three tissues."""
    sizes = np.bincount(segment(image, False, brain).labels[ndimage.minimum_filter(brain, 3)], minlength=4)
    return bool(sizes[3] < sizes[1])
