"""A method's settings are one frozen dataclass. The options, the panel's fields and the card derive from it."""

import dataclasses
from typing import Any

from ..core.errors import UserError


def setting(default: Any, description: str, allowed: tuple[Any, ...] | None = None) -> Any:
    """Declare a field of a `Settings` class.

    Args:
        default: A bool, a str, an int or a float. Its type is the setting's type.
        description: What the command's help and the panel say about it.
        allowed: The least and the greatest value of a number, or the choices for a text. None for a bool.

    Returns:
        The dataclass field, with "help" and "allowed" in its metadata.
    """
    return dataclasses.field(default=default, metadata={"help": description, "allowed": allowed})


@dataclasses.dataclass(frozen=True)
class Settings:
    """The base of each method's settings, whose fields are declared with `setting`.

    Raises:
        UserError: On creation, if a value has the wrong type or is not allowed.
    """

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            _check_value(field, getattr(self, field.name))


def _check_value(field: "dataclasses.Field[Any]", value: Any) -> None:
    allowed = field.metadata["allowed"]
    if isinstance(field.default, bool):
        valid = isinstance(value, bool)
        wanted = "true or false"
    elif isinstance(field.default, str):
        valid = value in allowed
        wanted = "one of " + ", ".join(allowed)
    elif isinstance(field.default, int):
        valid = isinstance(value, int) and allowed[0] <= value <= allowed[1]
        wanted = f"a whole number from {allowed[0]} to {allowed[1]}"
    else:
        valid = isinstance(value, int | float) and allowed[0] <= value <= allowed[1]
        wanted = f"a number from {allowed[0]} to {allowed[1]}"
    if not valid:
        raise UserError(f"The setting {field.name} must be {wanted}, not {value!r}.")
