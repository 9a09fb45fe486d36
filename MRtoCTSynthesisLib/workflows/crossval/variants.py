"""A method with its preset and settings, as the user writes it: [LABEL=]METHOD[:PRESET,setting=value,...]."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import UserError
from ...methods import make_settings
from ...methods.settings import Settings

_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class Variant:
    """One of the things that a cross-validation compares.

    Attributes:
        label: Its name in the tables. Unless the user gave one, it is their whole text.
        method: The name of the method.
        preset: The name of the preset that the settings started from.
        settings: The preset with the user's changes.
    """

    label: str
    method: str
    preset: str
    settings: Settings

    def describe(self) -> str:
        """Put the method and all its settings on one line."""
        values = ", ".join(f"{name}={value}" for name, value in dataclasses.asdict(self.settings).items())
        return f"{self.method}: {values}"


def parse_variants(texts: Sequence[str]) -> list[Variant]:
    """Read the methods to compare. Spaces do not matter, nor does letter case outside a label.

    Args:
        texts: One for each method. A single text need not be in a list.

    Returns:
        The variants, in that order.

    Raises:
        UserError: There is none, two have the same label, or a method, preset or setting is wrong.

    Example:
        >>> (variant,) = parse_variants(["few=forest:paper,trees=5"])
        >>> variant.label, variant.method, variant.preset, variant.settings.trees
        ('few', 'forest', 'paper', 5)
    """
    if isinstance(texts, str):
        texts = [texts]
    variants = [_parse_variant(text.strip()) for text in texts]
    labels = {variant.label for variant in variants}
    if not variants or len(labels) < len(variants):
        raise UserError("Give one or more methods, each once and under a label of its own.")
    return variants


def _parse_variant(text: str) -> Variant:
    label_and_method, _, options = text.partition(":")
    label, _, method = label_and_method.rpartition("=")
    method = method.strip().lower()

    presets, assignments = _split_options(options.lower())
    value_texts = dict(assignments)
    if len(presets) > 1 or len(value_texts) < len(assignments):
        raise UserError(f"{text!r} names two presets, or a setting twice. Write it as in forest:paper,trees=30.")
    preset = presets[0] if presets else "default"

    defaults = make_settings(method, preset)
    changes = {name: _convert(value, getattr(defaults, name, "")) for name, value in value_texts.items()}
    return Variant(label.strip() or text, method, preset, make_settings(method, preset, changes))


def _split_options(options: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Split a text such as "paper,min-leaf=7" into its presets, and the name and value of each setting."""
    presets = []
    assignments = []
    for option in options.split(","):
        name, equals_sign, value = option.partition("=")
        name = name.strip()
        if equals_sign:
            assignments.append((name.replace("-", "_"), value.strip()))
        elif name:
            presets.append(name)
    return presets, assignments


def _convert(text: str, default: Any) -> object:
    """Give a value the type of its setting's default. Text that does not fit stays text, for the settings to refuse."""
    if isinstance(default, bool):
        return _BOOLEANS.get(text, text)
    try:
        return type(default)(text)
    except ValueError:
        return text
