"""Psi-CLONE behind the methods' protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...preprocessing.prepare import PreparedCase, PreparedScan
from ...preprocessing.recipe import Recipe
from ..protocol import Fit, Synthesis
from ..replica import method as replica
from ..stored_scans import StoredScan, scans_as_arrays, scans_from_arrays
from .maps import AtlasVolumes, has_brain_tissues, make_atlas
from .rendering import Contrast, measure_contrast, render
from .settings import PsiCloneSettings

_SEED_LIMIT = 2**62  # The model file keeps the seed as an int64.


@dataclass(frozen=True)
class Cloner:
    """Atlases with tissue maps, from which a forest is trained for each new scan.

    Attributes:
        atlases: The training patients. Their volumes are those of `AtlasVolumes`.
        recipe: How they were prepared.
        settings: The kind of pulse sequence, and REPLICA's settings.
        seed: Fixes the simulated noise and the forest.
    """

    atlases: list[StoredScan]
    recipe: Recipe
    settings: PsiCloneSettings
    seed: int

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """Render the atlases in the scan's contrast, train REPLICA on them, and apply it to the scan.

        Raises:
            UserError: If the scan shows no brain, or not with the weighting of the model's sequence.
        """
        contrast = measure_contrast(scan.inputs[0], self.settings.sequence)
        rngs = np.random.default_rng(self.seed).spawn(len(self.atlases))

        def render_atlas(number: int) -> PreparedCase:
            return self._rendered_case(self.atlases[number], contrast, rngs[number])

        cases = parallel_map(render_atlas, range(len(self.atlases)), progress.part(0.15, "Rendering the atlas"))
        cascade = replica.fit(cases, self.recipe, self.settings, self.seed, progress.part(0.65)).synthesizer
        return cascade.predict(scan, uncertainty, progress.part(0.2))

    def _rendered_case(self, atlas: StoredScan, contrast: Contrast, rng: np.random.Generator) -> PreparedCase:
        volumes = AtlasVolumes(*atlas.volumes)
        image = atlas.grid.image(render(atlas, contrast, self.settings.sequence, rng))
        mask = atlas.grid.image(volumes.mask > 0)
        scan = PreparedScan([image], body=mask, region=mask, to_common=np.eye(4))  # It is in the common space already.
        return PreparedCase(scan, atlas.grid.image(volumes.target), mask)

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole atlases and the seed, for the model file."""
        return scans_as_arrays(self.atlases) | {"seed": np.array(self.seed)}


def fit(
    cases: Sequence[PreparedCase], recipe: Recipe, settings: PsiCloneSettings, seed: int, progress: Progress
) -> Fit:
    """Keep the cases as atlases with tissue maps. The learning waits for a scan. See `protocol.Method.fit`.

    Raises:
        UserError: If there is more than one input, or a case's labels or maps make no sense.
    """
    if len(recipe.inputs) > 1:
        raise UserError(f"psi-clone takes one input, not {', '.join(recipe.inputs)}. Choose one, or use replica.")
    atlases = parallel_map(make_atlas, cases, progress.part(1, "Making tissue maps"))
    return Fit(Cloner(atlases, recipe, settings, seed % _SEED_LIMIT))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: PsiCloneSettings) -> Cloner:
    """Read the atlases from a model file. See `protocol.Method.restore`."""
    atlases = scans_from_arrays(arrays, volume_count=len(AtlasVolumes._fields))
    if len(recipe.inputs) > 1 or not all(_can_be_learned_from(atlas) for atlas in atlases):
        raise ValueError("its atlas is not valid")
    return Cloner(atlases, recipe, settings, abs(int(arrays["seed"])))


def _can_be_learned_from(atlas: StoredScan) -> bool:
    volumes = AtlasVolumes(*atlas.volumes)
    return has_brain_tissues(volumes.labels) and bool(volumes.mask.any())
