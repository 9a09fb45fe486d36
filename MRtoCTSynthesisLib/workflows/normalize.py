"""A brain scan with the intensities of another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.errors import UserError
from ..core.geometry import Grid, in_axial_order, resample, voxels_of
from ..core.parallel import parallel_map
from ..core.progress import Progress
from ..io.cohort import Case
from ..io.volumes import ImageSource, describe, read_volume
from ..preprocessing.brain import WHITE_MATTER, Tissues, find_brain, has_bright_csf, segment
from ..preprocessing.hounsfield import looks_like_ct
from .train import train

NORMALIZATIONS = ("psi-clone", "white-matter-peak", "histogram")
_PEAK = 1000.0
_LANDMARKS = (1, *range(10, 100, 10), 99)


@dataclass(frozen=True)
class _Brain:
    image: sitk.Image
    tissues: Tissues
    bright_csf: bool

    @staticmethod
    def of(source: ImageSource) -> "_Brain":
        image = in_axial_order(read_volume(source, "MR"))
        if looks_like_ct(image):
            raise UserError(f"{describe(source)} is a CT. Only MR scans are normalised.")
        image = Grid.of(image).image(np.nan_to_num(voxels_of(image).astype(np.float32), posinf=0, neginf=0))
        brain = find_brain(image)
        bright_csf = has_bright_csf(image, brain)
        return _Brain(image, segment(image, bright_csf, brain), bright_csf)

    @property
    def values(self) -> np.ndarray:
        return voxels_of(self.image)[self.tissues.labels > 0]

    def peak(self) -> float:
        """The most common intensity of the white matter."""
        values = self.tissues.smoothed[self.tissues.pure(WHITE_MATTER)]
        counts, edges = np.histogram(values, 100, tuple(np.percentile(values, (0.5, 99.5))))
        return float(edges[np.argmax(ndimage.gaussian_filter1d(counts.astype(float), 4)) :][:2].mean())


def normalize(
    scan: ImageSource,
    like: ImageSource | None = None,
    method: str = "psi-clone",
    sequence: str | None = None,
    progress: Progress | None = None,
) -> sitk.Image:
    """float32 on the scan's grid, in the units of `like`. Without `like`, the white-matter peak is put at 1000."""
    if method not in NORMALIZATIONS:
        raise UserError(f"There is no normalisation {method!r}. Choose from {', '.join(NORMALIZATIONS)}.")
    if like is None and method != "white-matter-peak":
        raise UserError(f"{method} needs a scan to be like. Give one, or choose white-matter-peak.")
    scan = read_volume(scan, "MR")
    own, *others = parallel_map(_Brain.of, [scan] if like is None else [scan, like])
    if others and own.bright_csf != others[0].bright_csf:
        raise UserError("CSF is bright in one scan and dark in the other. To change the contrast, use a model.")
    voxels = voxels_of(own.image)
    if method == "white-matter-peak":
        result = voxels * ((others[0].peak() if others else _PEAK) / own.peak())
    elif method == "histogram":
        result = _mapped(voxels, *(np.percentile(one.values, _LANDMARKS) for one in (own, others[0])))
    else:
        result = _cloned(own, others[0], sequence or ("t2" if own.bright_csf else "spgr"), progress or Progress())
    return resample(Grid.of(own.image).image(result.astype(np.float32)), Grid.of(scan), nearest=True)


def _mapped(voxels: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Linear between the rising landmarks, and in proportion beyond them."""
    beyond = np.where(voxels > ours[-1], theirs[-1] / ours[-1], theirs[0] / max(ours[0], 1e-9)) * voxels
    return np.where((voxels > ours[0]) & (voxels <= ours[-1]), np.interp(voxels, ours, theirs), beyond)


def _cloned(own: _Brain, like: _Brain, sequence: str, progress: Progress) -> np.ndarray:
    options: dict[str, Any] = {
        "inputs": ["scan"],
        "target": "scan",
        "aligned": True,
        "sequence": sequence,
        "samples": 150_000,
        "scales": 1,
    }
    atlas = [Case("reference", [like.image], like.image)]
    model = train(atlas, method="psi-clone", progress=progress.part(0.2), **options)
    synthetic = voxels_of(model.predict(own.image, progress=progress.part(0.8).silent()))
    white = np.median(voxels_of(like.image)[like.tissues.pure(WHITE_MATTER)])
    synthetic = synthetic * (white / np.median(synthetic[own.tissues.pure(WHITE_MATTER)]))
    # An atlas of three tissues knows nothing brighter, and would erase an enhancing lesion or the scalp.
    ours, theirs = (np.sort(one.tissues.centres) for one in (own, like))
    known = (own.tissues.labels > 0) & (own.tissues.smoothed < 1.25 * ours[-1])
    return np.where(known, synthetic, _mapped(voxels_of(own.image), ours, theirs))
