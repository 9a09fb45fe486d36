"""The settings of MIMECS."""

from dataclasses import dataclass

from ..patches.settings import DictionarySettings, LassoSettings


@dataclass(frozen=True)
class MimecsSettings(DictionarySettings, LassoSettings):
    """The settings of a patch dictionary and of the lasso. MIMECS adds none of its own."""
