"""Dividing the brain in an MR into CSF, grey matter and white matter, by fuzzy c-means."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from .brain import find_brain

CSF = 1
GREY_MATTER = 2
WHITE_MATTER = 3
BRAIN_TISSUES = (CSF, GREY_MATTER, WHITE_MATTER)

_SMOOTHING_MM = 0.7  # The standard deviation of the Gaussian that lessens the noise before clustering.
_SAMPLES = 100_000  # The clusters are fitted to at most this many voxels.
_FEWEST_PURE_VOXELS = 21  # A tissue with fewer pure voxels is measured on all of its voxels.

# Fuzzy c-means runs on a histogram, whose range leaves out the outliers.
_HISTOGRAM_BINS = 256
_HISTOGRAM_PERCENTILES = (0.1, 99.5)
_START_PERCENTILES = (3, 93)  # The darkest and the brightest cluster start here.
_LEAST_START_RANGE = 1e-3  # Keeps the clusters apart in an image of one value.
_LEAST_SQUARED_DISTANCE = 1e-12  # Prevents a division by zero where a bin lies on a cluster's centre.
_ITERATIONS = 100


@dataclass(frozen=True)
class Tissues:
    """The segmentation of one brain.

    Attributes:
        labels: uint8 volume of `CSF`, `GREY_MATTER` and `WHITE_MATTER`, and 0 outside the brain.
        centres: The intensities at the centres of those three clusters, in that order.
        smoothed: The slightly smoothed image that was clustered.
        bright_csf: Whether CSF is the brightest tissue, as in a T2-weighted scan, or else the darkest.
    """

    labels: np.ndarray
    centres: np.ndarray
    smoothed: np.ndarray
    bright_csf: bool

    @property
    def brain(self) -> np.ndarray:
        """The mask of all three tissues."""
        return self.labels > 0

    def shares(self) -> np.ndarray:
        """Estimate partial volume: a voxel between two clusters' centres is a mixture of those two tissues.

        Returns:
            (3, voxels of the brain) shares of CSF, grey and white matter. Each column adds up to 1.
        """
        values = self.smoothed[self.brain]
        rising = np.argsort(self.centres)
        shares = [np.interp(values, self.centres[rising], at_centres[rising]) for at_centres in np.eye(3)]
        return np.array(shares, np.float32)

    def pure(self, tissue: int) -> np.ndarray:
        """The mask on which to measure a tissue's intensity. See `pure_voxels`."""
        return pure_voxels(self.labels, tissue, _FEWEST_PURE_VOXELS)


def pure_voxels(labels: np.ndarray, tissue: int, fewest: int) -> np.ndarray:
    """Find a tissue's voxels that touch no other tissue in their slice, and so have little partial volume.

    Args:
        labels: A volume of tissue labels.
        tissue: The label to look for.
        fewest: If fewer voxels than this are pure, all of the tissue's voxels are returned.

    Returns:
        A boolean array of the labels' shape.
    """
    whole = labels == tissue
    inner = ndimage.minimum_filter(whole, (1, 3, 3))
    return inner if np.count_nonzero(inner) >= fewest else whole


def segment(image: sitk.Image, brain: np.ndarray | None = None, bright_csf: bool | None = None) -> Tissues:
    """Divide a brain into three tissues by its intensities.

    Args:
        image: An MR of the head, in axial order.
        brain: A boolean mask of the brain. By default it is found in the image.
        bright_csf: Whether CSF is the brightest tissue or the darkest. By default it is whichever of the two has the
            smaller volume.

    Returns:
        The labels, and what they were derived from.

    Raises:
        UserError: If no brain is found, or it does not show three tissues.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> tissues = segment(head_phantom(0, (3, 3, 3)).mr)
        >>> np.unique(tissues.labels).tolist()
        [0, 1, 2, 3]
    """
    if brain is None:
        brain = find_brain(image)
    sigma = _SMOOTHING_MM / Grid.of(image).spacing[::-1]
    smoothed = ndimage.gaussian_filter(voxels_of(image), sigma, output=np.float32, mode="nearest", truncate=2)
    values = smoothed[brain]
    interior = ndimage.minimum_filter(brain, 3)  # The rim would be a fourth tissue.
    samples = _thinned(smoothed[interior]) if interior.any() else values
    centres = _fuzzy_c_means(samples)
    clusters = np.searchsorted(_midpoints(centres), values)  # 0 for the darkest, 2 for the brightest.
    if len(np.unique(_thinned(clusters))) < len(BRAIN_TISSUES):
        raise UserError("The brain in the MR does not show three tissues. Check that it is the right image.")
    if bright_csf is None:
        darkest_size, _, brightest_size = np.bincount(clusters[interior[brain]], minlength=3)
        bright_csf = bool(brightest_size < darkest_size)
    labels = np.zeros(brain.shape, np.uint8)
    if bright_csf:
        labels[brain] = WHITE_MATTER - clusters
        centres = centres[::-1]
    else:
        labels[brain] = CSF + clusters
    return Tissues(labels, centres, smoothed, bright_csf)


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _SAMPLES]


def _midpoints(values: np.ndarray) -> np.ndarray:
    return (values[1:] + values[:-1]) / 2


def _fuzzy_c_means(values: np.ndarray) -> np.ndarray:
    """The centres of three clusters, in rising order. The fuzziness exponent is 2."""
    counts, edges = np.histogram(values, _HISTOGRAM_BINS, tuple(np.percentile(values, _HISTOGRAM_PERCENTILES)))
    levels = _midpoints(edges)
    low, high = np.percentile(values, _START_PERCENTILES)
    centres = np.linspace(low, high + _LEAST_START_RANGE, len(BRAIN_TISSUES))
    for _ in range(_ITERATIONS):
        closeness = 1 / ((levels - centres[:, None]) ** 2 + _LEAST_SQUARED_DISTANCE)
        memberships = closeness / closeness.sum(axis=0)
        weights = counts * memberships**2
        centres = (weights * levels).sum(axis=1) / weights.sum(axis=1)
    return np.sort(centres)
