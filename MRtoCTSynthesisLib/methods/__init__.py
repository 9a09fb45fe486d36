"""The methods by name. Their settings can be read without importing a compiler.

To add a method, give it a folder with a `settings.py` and a `method.py` that follows `protocol.Method`, and enter it
in `METHODS`.
"""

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
class MethodInfo:
    """What is known of a method without loading it.

    Attributes:
        presets: Its settings by the name of the preset. There is always a "default".
        stores: What its model file holds of the training patients' images, in words. Empty if nothing.
        further_files: The names of a case's files that it reads if they are there, beside the inputs and the target.
        adapts: Whether it fits itself to each scan's contrast. Such a method can also learn an image from itself.
    """

    presets: Mapping[str, Settings]
    stores: str = ""
    further_files: tuple[str, ...] = ()
    adapts: bool = False


_WHOLE_SCANS = "the whole training scans, faces included"
_PATCHES = "3 x 3 x 3 patches of the training scans"

METHODS = {
    "forest": MethodInfo(FOREST_PRESETS),
    "replica": MethodInfo(REPLICA_PRESETS),
    "mimecs": MethodInfo({"default": MimecsSettings()}, stores=_PATCHES),
    "genesis": MethodInfo({"default": GenesisSettings()}, stores=_PATCHES),
    "psi-clone": MethodInfo(
        {"default": PsiCloneSettings()}, stores=_WHOLE_SCANS, further_files=TISSUE_FILES, adapts=True
    ),
    "atlas": MethodInfo({"default": AtlasSettings()}, stores=_WHOLE_SCANS),
    "sparse": MethodInfo({"default": SparseSettings()}, stores=_WHOLE_SCANS),
}


def setting_fields() -> dict[str, dict[str, "dataclasses.Field[Any]"]]:
    """List every setting of every method.

    Returns:
        For the name of each setting, its field in each method that has it. One name has one type and one range.
    """
    fields: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for method, info in METHODS.items():
        for field in dataclasses.fields(info.presets["default"]):
            fields.setdefault(field.name, {})[method] = field
    return fields


def make_settings(method: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Settings:
    """Take a method's preset and change single settings of it.

    Args:
        method: A name in `METHODS`.
        preset: The name of one of the method's presets.
        changes: New values by the name of the setting.

    Returns:
        The method's own kind of settings.

    Raises:
        UserError: If the method, the preset or a setting does not exist, or a value is not allowed.

    Example:
        >>> settings = make_settings("replica", "paper", {"trees": 30})
        >>> settings.trees, settings.min_leaf
        (30, 5)
    """
    changes = changes or {}
    if method not in METHODS:
        raise UserError(f"There is no method {method!r} in this version of mr2ct. Choose from {', '.join(METHODS)}.")
    presets = METHODS[method].presets
    if preset not in presets:
        raise UserError(f"The method {method} has no preset {preset!r}. Choose from {', '.join(presets)}.")
    names = [field.name for field in dataclasses.fields(presets[preset])]
    unknown = sorted(set(changes) - set(names))
    if unknown:
        raise UserError(f"The method {method} has no setting {', '.join(unknown)}. It has {', '.join(names)}.")
    return dataclasses.replace(presets[preset], **changes)


def load_method(name: str) -> "Method":
    """Import the module that trains and restores the method with this name in `METHODS`."""
    folder = name.replace("-", "_")
    return cast("Method", importlib.import_module(f"{__name__}.{folder}.method"))
