"""The settings of GENESIS."""

from dataclasses import dataclass

from ..patches.settings import DictionarySettings
from ..settings import setting


@dataclass(frozen=True)
class GenesisSettings(DictionarySettings):
    """The settings of a patch dictionary, and of the mixture. The work grows with the square of `neighbours`."""

    neighbours: int = setting(10, "The most alike training patches that are considered", (2, 128))
    iterations: int = setting(3, "Rounds of expectation and maximisation", (1, 100))
