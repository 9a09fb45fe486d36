"""A sequence of forests, each with its features, as the arrays of a model file."""

from collections.abc import Mapping, Sequence

import numpy as np

from .features import FeatureBank
from .trees import Forest


def stages_as_arrays(banks: Sequence[FeatureBank], forests: Sequence[Forest]) -> dict[str, np.ndarray]:
    return {
        f"stage{stage + 1}/{name}": array
        for stage, (bank, forest) in enumerate(zip(banks, forests, strict=True))
        for name, array in (bank.arrays() | forest.arrays()).items()
    }


def stages_from_arrays(
    arrays: Mapping[str, np.ndarray], stages: int, sources: int
) -> tuple[list[FeatureBank], list[Forest]]:
    banks, forests = [], []
    for stage in range(stages):
        prefix = f"stage{stage + 1}/"
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        banks.append(FeatureBank.from_arrays(own))
        forests.append(Forest.from_arrays(own, len(banks[-1])))
        if banks[-1].sources != sources:
            raise ValueError("a stage does not fit the inputs")
    return banks, forests
