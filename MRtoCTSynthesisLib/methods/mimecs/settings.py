"""The settings of MIMECS."""

from dataclasses import dataclass

from ..patches.settings import DictionarySettings, LassoSettings


@dataclass(frozen=True)
class MimecsSettings(DictionarySettings, LassoSettings):
    """Those of a patch dictionary and of the lasso, and none of its own."""
