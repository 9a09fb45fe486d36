"""Measuring a scan's contrast, and rendering an atlas as the same pulse sequence would show it."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...core.errors import UserError
from ...core.geometry import voxels_of
from ...preprocessing.brain_tissues import BRAIN_TISSUES, pure_voxels, segment
from ...preprocessing.recipe import MAX_VALUE
from ..stored_scans import StoredScan
from .maps import PD_UNITS, AtlasVolumes
from .physics import estimate_sequence, signal

_MEAN_STEP_PER_SIGMA = 1.13  # Two samples of Gaussian noise differ, on average, by 2 / sqrt(pi) standard deviations.
_PARTIAL_VOLUME_MM = 0.5  # Labels lack partial volume, so a Gaussian with this standard deviation adds it.


@dataclass(frozen=True)
class Contrast:
    """How a scan shows the brain, in the scan's units.

    Attributes:
        signals: The median intensities of CSF, grey and white matter.
        noise: The standard deviation of the noise in white matter.
    """

    signals: np.ndarray
    noise: float


def measure_contrast(image: sitk.Image, sequence: str) -> Contrast:
    """Segment a scan's brain, and measure its three tissues and its noise.

    Args:
        image: The prepared MR.
        sequence: The kind of pulse sequence that it must be of.

    Returns:
        The scan's contrast.

    Raises:
        UserError: If no brain is found, or the brightness of its CSF does not fit the sequence.
    """
    tissues = segment(image)
    if tissues.bright_csf != (sequence == "t2"):
        appearance = "bright" if tissues.bright_csf else "dark"
        raise UserError(
            f"The scan has {appearance} CSF, but the model is for the sequence {sequence}. "
            "Give it such a scan, or train a model with another sequence."
        )
    voxels = voxels_of(image)
    csf, grey_matter, white_matter = (tissues.pure(tissue) for tissue in BRAIN_TISSUES)
    signals = np.array([np.median(voxels[mask]) for mask in (csf, grey_matter, white_matter)])
    steps_along_x = np.diff(voxels, axis=2)[white_matter[..., 1:]]
    noise = np.abs(steps_along_x).mean() / _MEAN_STEP_PER_SIGMA
    return Contrast(signals, float(noise))


def render(atlas: StoredScan, contrast: Contrast, sequence: str, rng: np.random.Generator) -> np.ndarray:
    """Simulate a scan of an atlas. Where the atlas has no maps, as in the scalp, its own input stands in.

    Args:
        atlas: From `maps.make_atlas`.
        contrast: What the simulated scan is to look like.
        sequence: The kind of pulse sequence, whose equation is fitted to that contrast.
        rng: The source of the noise.

    Returns:
        An int16 volume on the atlas's grid.
    """
    volumes = AtlasVolumes(*atlas.volumes)
    csf, grey_matter, white_matter = (pure_voxels(volumes.labels, tissue, fewest=1) for tissue in BRAIN_TISSUES)
    parameters = np.array([_median_parameters(volumes, mask) for mask in (csf, grey_matter, white_matter)])
    coefficients = estimate_sequence(sequence, parameters, contrast.signals)

    image = volumes.input.astype(np.float32)
    image *= contrast.signals[-1] / np.median(volumes.input[white_matter])
    known = volumes.pd > 0
    pd, t1, t2 = (values[known].astype(np.float32) for values in (volumes.pd, volumes.t1, volumes.t2))
    image[known] = signal(sequence, coefficients, pd / PD_UNITS, t1, t2).clip(0, MAX_VALUE)
    image = ndimage.gaussian_filter(image, _PARTIAL_VOLUME_MM / atlas.grid.spacing[::-1], truncate=2)
    image[known] += contrast.noise * rng.standard_normal(len(pd), np.float32)
    return np.rint(image.clip(0, MAX_VALUE)).astype(np.int16)


def _median_parameters(volumes: AtlasVolumes, mask: np.ndarray) -> list[float]:
    """The PD, T1 and T2 of one tissue."""
    return [np.median(volumes.pd[mask]) / PD_UNITS, np.median(volumes.t1[mask]), np.median(volumes.t2[mask])]
