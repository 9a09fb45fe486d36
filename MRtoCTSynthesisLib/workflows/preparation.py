"""Preparing a whole cohort for training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..geometry import in_axial_order
from ..io.cohort import Case
from ..io.volumes import read_mask, read_volume
from ..parallel import parallel_map
from ..preprocessing.prepare import PreparedCase, prepare_case
from ..preprocessing.recipe import Recipe
from ..progress import Progress
from .card import image_digest

_FINEST_MM = 0.95


@dataclass(frozen=True)
class PreparedCohort:
    recipe: Recipe
    cases: list[PreparedCase]
    digests: list[str]


def prepare_cohort(
    cases: Sequence[Case], inputs: tuple[str, ...], target: str, aligned: bool, progress: Progress
) -> PreparedCohort:
    if not aligned:
        raise UserError("The CT of each case must be aligned to its MR. Align them, and say so with --aligned.")
    spacings = parallel_map(lambda case: in_axial_order(read_volume(case.inputs[0])).GetSpacing(), cases)
    recipe = Recipe(inputs, target, tuple(np.maximum(np.median(spacings, axis=0), _FINEST_MM).round(3).tolist()))

    def prepare(case: Case) -> tuple[PreparedCase, list[str]]:
        images = [read_volume(source) for source in (*case.inputs, case.target)]
        mask = None if case.mask is None else read_mask(case.mask)
        return prepare_case(images[:-1], images[-1], mask, recipe), [image_digest(image) for image in images]

    prepared = parallel_map(prepare, cases, progress)
    return PreparedCohort(recipe, [case for case, _ in prepared], [one for _, digests in prepared for one in digests])
