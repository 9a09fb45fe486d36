"""A dictionary of training patches, and synthesis from the ones that are nearest to each patch of a scan."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError
from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.patches.blending import blend_patches, mix_candidates
from ...engines.patches.layout import PATCH_VOXELS, Layout
from ...engines.patches.tree_search import PatchTree
from ...preprocessing.prepare import PreparedCase, PreparedScan
from ...preprocessing.recipe import Recipe
from ..protocol import Synthesis
from .settings import DictionarySettings

# Takes the first four arguments of `sparse_weights`: patches, values, candidates and offsets. Returns the weights.
Weigh = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Dictionary:
    """Pairs of input and target patches, and a rule by which they are mixed.

    Attributes:
        entries: int16 (patches, voxels). Each row holds a patch of every input, and then the target's.
        recipe: How the training scans were prepared.
        settings: The settings of the search and of the blending.
        weigh: Gives each of a patch's candidates its weight. MIMECS and GENESIS differ in this alone.
    """

    entries: np.ndarray
    recipe: Recipe
    settings: DictionarySettings
    weigh: Weigh

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """Mix the targets of each patch's nearest entries. The uncertainty is the spread among those targets."""
        grid = scan.grid
        layout = Layout(grid.shape)
        scan_values = layout.pack([voxels_of(image) for image in scan.inputs])
        scan_offsets = layout.patch_offsets(len(scan.inputs))

        values = self.entries.ravel()
        entry_length = self.entries.shape[1]
        input_length = len(scan_offsets)
        input_offsets = np.arange(input_length)
        target_offsets = np.arange(input_length, entry_length)
        tree = PatchTree(self.entries[:, :input_length])

        def predict_patches(positions: np.ndarray) -> np.ndarray:
            patches = scan_values[positions[:, None] + scan_offsets]
            candidates = entry_length * tree.nearest(patches, self.settings.neighbours)
            weights = self.weigh(patches, values, candidates, input_offsets)
            return mix_candidates(values, candidates, target_offsets, weights)

        region = voxels_of(scan.region)
        background = self.recipe.background
        matching = progress.part(1, "Matching patches")
        image, spread = blend_patches(region, layout, self.settings.overlap, background, predict_patches, matching)
        return Synthesis(grid.image(image), grid.image(spread))

    def arrays(self) -> dict[str, np.ndarray]:
        """The patches, for the model file."""
        return {"patches": self.entries}


def collect_patches(
    cases: Sequence[PreparedCase], settings: DictionarySettings, seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    """Draw equally many patches from the trusted voxels of each case, or all that it has.

    Args:
        cases: The training pairs.
        settings: They give the number of patches over all cases.
        seed: Fixes the draw.
        progress: Advanced after each case.

    Returns:
        The arrays that `restore_dictionary` takes.

    Raises:
        UserError: If there are fewer patches than each search is to find.
    """
    per_case = math.ceil(settings.samples / len(cases))
    rngs = np.random.default_rng(seed).spawn(len(cases))

    def draw(number: int) -> np.ndarray:
        return _draw_entries(cases[number], per_case, rngs[number])

    entries = np.concatenate(parallel_map(draw, range(len(cases)), progress.part(1, "Collecting patches")))
    if len(entries) < settings.neighbours:
        raise UserError(f"There are {len(entries)} training patches for {settings.neighbours} neighbours. Add samples.")
    # Sorted by brightness: neighbours then lie close in memory, and the order tells nothing of patient or place.
    brightness = entries[:, :PATCH_VOXELS].sum(axis=1)
    return {"patches": entries[np.argsort(brightness, kind="stable")]}


def _draw_entries(case: PreparedCase, count: int, rng: np.random.Generator) -> np.ndarray:
    shape = case.scan.grid.shape
    trusted = np.flatnonzero(voxels_of(case.mask))
    chosen = rng.choice(trusted, min(len(trusted), count), replace=False)
    layout = Layout(shape)
    positions = layout.positions(np.stack(np.unravel_index(chosen, shape), axis=1))
    volumes = [voxels_of(image) for image in (*case.scan.inputs, case.target)]
    return layout.pack(volumes)[positions[:, None] + layout.patch_offsets(len(volumes))]


def restore_dictionary(
    arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: DictionarySettings, weigh: Weigh
) -> Dictionary:
    """Make a `Dictionary` from the arrays of `collect_patches` or of a model file.

    Raises:
        KeyError: If the patches are missing.
        ValueError: If they do not fit the recipe and the settings.
    """
    entries = arrays["patches"]
    entry_length = PATCH_VOXELS * (len(recipe.inputs) + 1)
    if entries.dtype != np.int16 or entries.shape[1:] != (entry_length,) or len(entries) < settings.neighbours:
        raise ValueError("its patches are not valid")
    return Dictionary(np.ascontiguousarray(entries), recipe, settings, weigh)
