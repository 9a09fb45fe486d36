"""The methods by name. Their settings can be read without importing a compiler."""

import dataclasses
import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from ..errors import UserError
from .forest.settings import PRESETS as FOREST_PRESETS
from .settings import Settings

if TYPE_CHECKING:
    from .protocol import Method

PRESETS: dict[str, Mapping[str, Settings]] = {"forest": FOREST_PRESETS}


def make_settings(method: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Settings:
    if method not in PRESETS:
        raise UserError(f"There is no method {method!r} in this version of mr2ct. Choose from {', '.join(PRESETS)}.")
    if preset not in PRESETS[method]:
        raise UserError(f"The method {method} has no preset {preset!r}. Choose from {', '.join(PRESETS[method])}.")
    settings = PRESETS[method][preset]
    names = [field.name for field in dataclasses.fields(settings)]
    if unknown := sorted(set(changes or {}) - set(names)):
        raise UserError(f"The method {method} has no setting {', '.join(unknown)}. It has {', '.join(names)}.")
    return dataclasses.replace(settings, **(changes or {}))


def load_method(name: str) -> "Method":
    return cast("Method", importlib.import_module(f"{__name__}.{name.replace('-', '_')}.method"))
