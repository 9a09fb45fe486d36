"""Giving one brain scan the intensities of another: by the white matter's peak, the histogram, or a synthetic image."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import Grid, voxels_of
from .brain_tissues import WHITE_MATTER, Tissues, segment

_STANDARD_PEAK = 1000.0  # Where the white matter is put if there is no reference.
_LANDMARK_PERCENTILES = (1, *range(10, 100, 10), 99)  # The deciles, and two ends that leave out the outliers.
_LEAST_LANDMARK = 1e-9  # Prevents a division by zero.
_LESION_BRIGHTNESS = 1.25  # What is this many times as bright as the brightest tissue is none of the three.

# The white matter's peak is read from a smoothed histogram, whose range leaves out the outliers.
_PEAK_BINS = 100
_PEAK_PERCENTILES = (0.5, 99.5)
_PEAK_SMOOTHING_BINS = 4


@dataclass(frozen=True)
class BrainScan:
    """An MR of the head with its segmentation.

    Attributes:
        image: float32, in axial order and in the scanner's units.
        tissues: Its CSF, grey and white matter.
    """

    image: sitk.Image
    tissues: Tissues

    @staticmethod
    def of(mr: sitk.Image) -> "BrainScan":
        """Segment an MR that is in axial order. Values that are not finite become 0.

        Raises:
            UserError: If it shows no brain with three tissues.
        """
        finite = np.nan_to_num(voxels_of(mr).astype(np.float32), posinf=0, neginf=0)
        image = Grid.of(mr).image(finite)
        return BrainScan(image, segment(image))

    def white_matter_peak(self) -> float:
        """The most common intensity of the white matter."""
        values = self.tissues.smoothed[self.tissues.pure(WHITE_MATTER)]
        counts, edges = np.histogram(values, _PEAK_BINS, tuple(np.percentile(values, _PEAK_PERCENTILES)))
        fullest = np.argmax(ndimage.gaussian_filter1d(counts.astype(float), _PEAK_SMOOTHING_BINS))
        return float(edges[fullest : fullest + 2].mean())

    def landmarks(self) -> np.ndarray:
        """The intensities at fixed percentiles of the brain, in rising order."""
        return np.percentile(voxels_of(self.image)[self.tissues.brain], _LANDMARK_PERCENTILES)


def match_white_matter_peak(scan: BrainScan, reference: BrainScan | None) -> sitk.Image:
    """Scale a scan so that its white matter peaks where the reference's does or, without one, at 1000."""
    wanted_peak = _STANDARD_PEAK if reference is None else reference.white_matter_peak()
    gain = wanted_peak / scan.white_matter_peak()
    return _on_grid_of(scan, voxels_of(scan.image) * gain)


def match_histogram(scan: BrainScan, reference: BrainScan) -> sitk.Image:
    """Map a scan's intensities so that the deciles of its brain become the reference's."""
    return _on_grid_of(scan, _map_intensities(voxels_of(scan.image), scan.landmarks(), reference.landmarks()))


def merge_synthetic(scan: BrainScan, reference: BrainScan, synthetic: sitk.Image) -> sitk.Image:
    """Take the brain from a synthetic image, and the rest from the scan itself.

    An atlas of three tissues knows nothing brighter, and would erase an enhancing lesion or the scalp. There the scan
    is only rescaled, by the map that takes its three tissues to the reference's.

    Args:
        scan: The scan to normalise.
        reference: The scan whose intensities it is to get.
        synthetic: The scan in the reference's contrast, on the scan's grid and in any unit.

    Returns:
        float32 on the scan's grid, in the reference's units.
    """
    synthetic_voxels = voxels_of(synthetic)
    reference_white = np.median(voxels_of(reference.image)[reference.tissues.pure(WHITE_MATTER)])
    synthetic_white = np.median(synthetic_voxels[scan.tissues.pure(WHITE_MATTER)])
    in_reference_units = synthetic_voxels * (reference_white / synthetic_white)

    scan_centres = np.sort(scan.tissues.centres)
    rescaled = _map_intensities(voxels_of(scan.image), scan_centres, np.sort(reference.tissues.centres))
    normal_brain = scan.tissues.brain & (scan.tissues.smoothed < _LESION_BRIGHTNESS * scan_centres[-1])
    return _on_grid_of(scan, np.where(normal_brain, in_reference_units, rescaled))


def _map_intensities(voxels: np.ndarray, landmarks: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Take the rising `landmarks` to the `wanted` ones: linearly between them, and in proportion beyond them."""
    gain_below = wanted[0] / max(landmarks[0], _LEAST_LANDMARK)
    gain_above = wanted[-1] / landmarks[-1]
    beyond = np.where(voxels > landmarks[-1], gain_above, gain_below) * voxels
    is_between = (voxels > landmarks[0]) & (voxels <= landmarks[-1])
    return np.where(is_between, np.interp(voxels, landmarks, wanted), beyond)


def _on_grid_of(scan: BrainScan, voxels: np.ndarray) -> sitk.Image:
    return Grid.of(scan.image).image(voxels.astype(np.float32))
