"""The methods by name. Their settings can be read without importing a compiler."""

import dataclasses
import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from ..core.errors import UserError
from .atlas.settings import AtlasSettings
from .forest.settings import PRESETS as FOREST_PRESETS
from .genesis.settings import GenesisSettings
from .mimecs.settings import MimecsSettings
from .psi_clone.settings import TISSUE_FILES, PsiCloneSettings
from .replica.settings import PRESETS as REPLICA_PRESETS
from .settings import Settings
from .sparse.settings import SparseSettings

if TYPE_CHECKING:
    from .protocol import Method


@dataclasses.dataclass(frozen=True)
class About:
    presets: Mapping[str, Settings]
    stores: str = ""  # What the model file holds of its training patients' images.
    further_files: tuple[str, ...] = ()  # Of a case, read if they are there.
    adapts: bool = False  # It fits itself to each scan's contrast, so it can also learn an image from itself.


_SCANS, _PATCHES = "the whole training scans, faces included", "3 x 3 x 3 patches of the training scans"
METHODS = {
    "forest": About(FOREST_PRESETS),
    "replica": About(REPLICA_PRESETS),
    "mimecs": About({"default": MimecsSettings()}, _PATCHES),
    "genesis": About({"default": GenesisSettings()}, _PATCHES),
    "psi-clone": About({"default": PsiCloneSettings()}, _SCANS, TISSUE_FILES, adapts=True),
    "atlas": About({"default": AtlasSettings()}, _SCANS),
    "sparse": About({"default": SparseSettings()}, _SCANS),
}


def setting_fields() -> dict[str, dict[str, "dataclasses.Field[Any]"]]:
    """For the name of each setting, the methods that have it. One name has one type and range."""
    fields: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for method, about in METHODS.items():
        for field in dataclasses.fields(about.presets["default"]):
            fields.setdefault(field.name, {})[method] = field
    return fields


def make_settings(method: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Settings:
    if method not in METHODS:
        raise UserError(f"There is no method {method!r} in this version of mr2ct. Choose from {', '.join(METHODS)}.")
    presets = METHODS[method].presets
    if preset not in presets:
        raise UserError(f"The method {method} has no preset {preset!r}. Choose from {', '.join(presets)}.")
    names = [field.name for field in dataclasses.fields(presets[preset])]
    if unknown := sorted(set(changes or {}) - set(names)):
        raise UserError(f"The method {method} has no setting {', '.join(unknown)}. It has {', '.join(names)}.")
    return dataclasses.replace(presets[preset], **(changes or {}))


def load_method(name: str) -> "Method":
    return cast("Method", importlib.import_module(f"{__name__}.{name.replace('-', '_')}.method"))
