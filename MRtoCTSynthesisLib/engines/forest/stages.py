"""A sequence of forests, each with its features, as the arrays of a model file."""

from collections.abc import Mapping, Sequence

import numpy as np

from .features import FeatureBank
from .trees import Forest


def stages_as_arrays(banks: Sequence[FeatureBank], forests: Sequence[Forest]) -> dict[str, np.ndarray]:
    """Return the arrays of each stage's bank and forest, under names such as "stage1/nodes"."""
    arrays = {}
    for stage, (bank, forest) in enumerate(zip(banks, forests, strict=True)):
        for name, array in (bank.arrays() | forest.arrays()).items():
            arrays[_prefix(stage) + name] = array
    return arrays


def stages_from_arrays(
    arrays: Mapping[str, np.ndarray], stages: int, sources: int
) -> tuple[list[FeatureBank], list[Forest]]:
    """Rebuild and check what `stages_as_arrays` stored.

    Args:
        arrays: The arrays of a model file. Those that belong to no stage are ignored.
        stages: How many stages there must be.
        sources: How many source volumes each stage must read.

    Returns:
        The bank of each stage, and the forest of each stage.

    Raises:
        KeyError: If an array is missing.
        ValueError: If a stage is malformed, or reads another number of sources.
    """
    banks = []
    forests = []
    for stage in range(stages):
        prefix = _prefix(stage)
        of_stage = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        bank = FeatureBank.from_arrays(of_stage)
        forest = Forest.from_arrays(of_stage, len(bank))
        if bank.sources != sources:
            raise ValueError("a stage does not fit the inputs")
        banks.append(bank)
        forests.append(forest)
    return banks, forests


def _prefix(stage: int) -> str:
    return f"stage{stage + 1}/"
