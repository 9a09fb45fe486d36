"""Psi-CLONE behind the methods' protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...core.errors import UserError
from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...preprocessing.brain import CSF, GREY_MATTER, WHITE_MATTER, find_brain, has_bright_csf, segment
from ...preprocessing.prepare import PreparedCase, PreparedScan
from ...preprocessing.recipe import MAX_VALUE, Recipe
from ..protocol import Fit, Synthesis
from ..replica import method as replica
from ..stored_scans import StoredScan, as_arrays, from_arrays
from .maps import PD_UNITS, tissue_maps
from .physics import estimate_sequence, signal
from .settings import PsiCloneSettings

_VOLUMES = ("input", "target", "mask", "pd", "t1", "t2", "labels")
_BRAIN = (CSF, GREY_MATTER, WHITE_MATTER)


@dataclass(frozen=True)
class Contrast:
    signals: np.ndarray  # Of CSF, grey and white matter.
    noise: float


def measure_contrast(image: sitk.Image, sequence: str) -> Contrast:
    brain, voxels = find_brain(image), voxels_of(image)
    if (bright_csf := has_bright_csf(image, brain)) != (sequence == "t2"):
        raise UserError(
            f"The scan has {'bright' if bright_csf else 'dark'} CSF, but the model is for the sequence {sequence}. "
            "Give it such a scan, or train a model with another sequence."
        )
    tissues = segment(image, bright_csf, brain)
    pure = [tissues.pure(tissue) for tissue in _BRAIN]
    steps = np.diff(voxels, axis=2)[pure[-1][..., 1:]]
    return Contrast(np.array([np.median(voxels[one]) for one in pure]), float(np.abs(steps).mean() / 1.13))


def render(atlas: StoredScan, contrast: Contrast, sequence: str, rng: np.random.Generator) -> np.ndarray:
    """The atlas as the scan's pulse sequence would show it. Where it has no maps, its own input stands in."""
    own, _, _, *maps, labels = atlas.volumes
    known, image = maps[0] > 0, own.astype(np.float32)
    inner = [ndimage.minimum_filter(labels == tissue, (1, 3, 3)) for tissue in _BRAIN]
    pure = [one if one.any() else labels == tissue for one, tissue in zip(inner, _BRAIN, strict=True)]
    tissues = np.array([[np.median(values[one]) for values in maps] for one in pure]) / [PD_UNITS, 1, 1]
    coefficients = estimate_sequence(sequence, tissues, contrast.signals)
    pd, t1, t2 = (values[known].astype(np.float32) for values in maps)
    image *= contrast.signals[-1] / np.median(own[pure[-1]])
    image[known] = signal(sequence, coefficients, pd / PD_UNITS, t1, t2).clip(0, MAX_VALUE)
    image = ndimage.gaussian_filter(image, 0.5 / atlas.grid.spacing[::-1], truncate=2)  # Labels lack partial volume.
    image[known] += contrast.noise * rng.standard_normal(len(pd), np.float32)
    return np.rint(image.clip(0, MAX_VALUE)).astype(np.int16)


@dataclass(frozen=True)
class Cloner:
    atlases: list[StoredScan]
    recipe: Recipe
    settings: PsiCloneSettings
    seed: int

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        sequence = self.settings.sequence
        contrast = measure_contrast(scan.inputs[0], sequence)

        def as_case(job: tuple[StoredScan, np.random.Generator]) -> PreparedCase:
            atlas, rng = job
            _, target, mask, *_ = atlas.volumes
            image, region = atlas.grid.image(render(atlas, contrast, sequence, rng)), atlas.grid.image(mask > 0)
            return PreparedCase(PreparedScan([image], region, region, np.eye(4)), atlas.grid.image(target), region)

        jobs = zip(self.atlases, np.random.default_rng(self.seed).spawn(len(self.atlases)), strict=True)
        cases = parallel_map(as_case, jobs, progress.part(0.15, "Rendering the atlas"))
        cascade = replica.fit(cases, self.recipe, self.settings, self.seed, progress.part(0.65)).synthesizer
        return cascade.predict(scan, uncertainty, progress.part(0.2))

    def arrays(self) -> dict[str, np.ndarray]:
        return as_arrays(self.atlases) | {"seed": np.array(self.seed)}


def fit(
    cases: Sequence[PreparedCase], recipe: Recipe, settings: PsiCloneSettings, seed: int, progress: Progress
) -> Fit:
    if len(recipe.inputs) > 1:
        raise UserError(f"psi-clone takes one input, not {', '.join(recipe.inputs)}. Choose one, or use replica.")

    def store(case: PreparedCase) -> StoredScan:
        return StoredScan.of(case.scan, [voxels_of(case.target), voxels_of(case.mask), *tissue_maps(case)])

    return Fit(
        Cloner(parallel_map(store, cases, progress.part(1, "Making tissue maps")), recipe, settings, seed % 2**62)
    )


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: PsiCloneSettings) -> Cloner:
    atlases = from_arrays(arrays, len(_VOLUMES))
    if len(recipe.inputs) > 1 or not all(
        np.isin(_BRAIN, one.volumes[-1]).all() and one.volumes[2].any() for one in atlases
    ):
        raise ValueError("its atlas is not valid")
    return Cloner(atlases, recipe, settings, abs(int(arrays["seed"])))
