"""Training patches, and synthesis from the ones that are nearest to each patch of a scan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...core.errors import UserError
from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.forest.targets import principal_axes
from ...preprocessing.prepare import PreparedCase, PreparedScan
from ...preprocessing.recipe import Recipe
from ..protocol import Synthesis
from .layout import PATCH_VOXELS, Layout, blend, mix
from .settings import DictionarySettings

_SEARCHED_AXES = 10  # A kd-tree is quick in few dimensions only. The weights then judge the whole patches.
_SLACK = 5.0  # A neighbour may be this much farther, relatively, than the true one.

# Weights from a scan's patches, the dictionary's values, where the candidates start, and their inputs' offsets.
Weigh = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Dictionary:
    entries: np.ndarray  # int16. Each row holds a patch of every input, and then the target's.
    recipe: Recipe
    settings: DictionarySettings
    weigh: Weigh

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        layout, width = Layout(scan.grid), self.entries.shape[1]
        packed, offsets = layout.pack([voxels_of(image) for image in scan.inputs]), layout.patch(len(scan.inputs))
        inputs, values = self.entries[:, : len(offsets)], self.entries.ravel()
        axes = principal_axes(inputs)[1][:, :_SEARCHED_AXES].astype(np.float32)
        tree = KDTree(np.einsum("ni,ij->nj", inputs.astype(np.float32), axes), 32, balanced_tree=False)
        of_inputs, of_target = np.split(np.arange(width), [len(offsets)])

        def patches_at(positions: np.ndarray) -> np.ndarray:
            patches = packed[positions[:, None] + offsets]
            places = np.einsum("ni,ij->nj", patches.astype(np.float32), axes)
            found = width * tree.query(places, self.settings.neighbours, eps=_SLACK)[1]
            return mix(values, found, of_target, self.weigh(patches, values, found, of_inputs))

        part = progress.part(1, "Matching patches")
        return blend(scan, layout, self.settings.overlap, self.recipe.background, patches_at, part)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"patches": self.entries}


def collect_patches(
    cases: Sequence[PreparedCase], settings: DictionarySettings, seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)

    def collect(job: tuple[PreparedCase, np.random.Generator]) -> np.ndarray:
        case, own = job
        layout, volumes = Layout(case.scan.grid), [voxels_of(image) for image in (*case.scan.inputs, case.target)]
        trusted = np.flatnonzero(voxels_of(case.mask))
        chosen = own.choice(trusted, min(len(trusted), -(-settings.samples // len(cases))), replace=False)
        positions = layout.positions(np.stack(np.unravel_index(chosen, case.scan.grid.shape), axis=1))
        return layout.pack(volumes)[positions[:, None] + layout.patch(len(volumes))]

    jobs = zip(cases, rng.spawn(len(cases)), strict=True)
    entries = np.concatenate(parallel_map(collect, jobs, progress.part(1, "Collecting patches")))
    if len(entries) < settings.neighbours:
        raise UserError(f"There are {len(entries)} training patches for {settings.neighbours} neighbours. Add samples.")
    # Sorted by brightness: neighbours then lie close in memory, and the order tells nothing of patient or place.
    return {"patches": entries[np.argsort(entries[:, :PATCH_VOXELS].sum(axis=1), kind="stable")]}


def restore_dictionary(
    arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: DictionarySettings, weigh: Weigh
) -> Dictionary:
    entries, width = arrays["patches"], PATCH_VOXELS * (len(recipe.inputs) + 1)
    if entries.dtype != np.int16 or entries.shape[1:] != (width,) or len(entries) < settings.neighbours:
        raise ValueError("its patches are not valid")
    return Dictionary(np.ascontiguousarray(entries), recipe, settings, weigh)
