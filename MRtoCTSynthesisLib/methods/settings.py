"""A method's settings are one frozen dataclass. The options, the panel's fields and the card derive from it."""

import dataclasses
from typing import Any

from ..core.errors import UserError


def setting(default: Any, description: str, allowed: tuple[Any, ...] | None = None) -> Any:
    """`allowed` is (least, most) for a number and the choices for a text."""
    return dataclasses.field(default=default, metadata={"help": description, "allowed": allowed})


@dataclasses.dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, allowed = getattr(self, field.name), field.metadata["allowed"]
            if isinstance(field.default, bool):
                valid, wanted = isinstance(value, bool), "true or false"
            elif isinstance(field.default, str):
                valid, wanted = value in allowed, "one of " + ", ".join(allowed)
            else:
                whole = isinstance(field.default, int)
                valid = isinstance(value, int if whole else int | float) and allowed[0] <= value <= allowed[1]
                wanted = f"a {'whole ' * whole}number from {allowed[0]} to {allowed[1]}"
            if not valid:
                raise UserError(f"The setting {field.name} must be {wanted}, not {value!r}.")
