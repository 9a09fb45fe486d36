"""A method with its preset and settings, as the user writes it: [LABEL=]METHOD[:PRESET,setting=value,...]."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import UserError
from ...methods import make_settings
from ...methods.settings import Settings

_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class Variant:
    label: str
    method: str
    preset: str
    settings: Settings

    def describe(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in dataclasses.asdict(self.settings).items())
        return f"{self.method}: {values}"


def parse_variants(texts: Sequence[str]) -> list[Variant]:
    variants = [_parse(text.strip()) for text in ([texts] if isinstance(texts, str) else texts)]
    if not variants or len({variant.label for variant in variants}) < len(variants):
        raise UserError("Give one or more methods, each once and under a label of its own.")
    return variants


def _parse(text: str) -> Variant:
    head, _, tail = text.partition(":")
    label, _, method = (part.strip() for part in head.rpartition("="))
    parts = [[side.strip() for side in part.split("=", 1)] for part in tail.lower().split(",") if part.strip()]
    *presets, preset = ["default", *(part[0] for part in parts if len(part) == 1)]
    given = {part[0].replace("-", "_"): part[1] for part in parts if len(part) == 2}
    if len(presets) > 1 or len(presets) + len(given) < len(parts):
        raise UserError(f"{text!r} names two presets, or a setting twice. Write it as in forest:paper,trees=30.")
    defaults = make_settings(method.lower(), preset)
    changes = {name: _value(value, getattr(defaults, name, "")) for name, value in given.items()}
    return Variant(label or text, method.lower(), preset, make_settings(method.lower(), preset, changes))


def _value(text: str, default: Any) -> object:
    """Text that does not fit stays text, and the settings then say what they want."""
    if isinstance(default, bool):
        return _TRUTHS.get(text, text)
    try:
        return type(default)(text)
    except ValueError:
        return text
