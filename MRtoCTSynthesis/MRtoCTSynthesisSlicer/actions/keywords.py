"""From the keywords of a Logic call to the typed choices of its action.

A keyword is named as a field of the choices, or of a dataclass nested in them, or as a method's setting. The calls also
take the forms of the command line: the option's own name, a number as text, one value in place of a list, and
`no_local=True` for `local=False`. None leaves a keyword out.
"""

import dataclasses
from argparse import ArgumentTypeError
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.dose_options import name_and_number
from MRtoCTSynthesisLib.cli.jobs import without_none
from MRtoCTSynthesisLib.cli.request_options import MethodOptions
from MRtoCTSynthesisLib.methods import setting_fields

from .transfer import absolute

Chosen = TypeVar("Chosen")

# The fields whose option has another name on the command line.
_OPTION_NAMES = {"metrics": "metric", "overrides": "set_density", "tolerances": "tolerance"}


def from_keywords(kind: type[Chosen], keywords: Mapping[str, object]) -> Chosen:
    """Make an action's choices.

    Args:
        kind: The dataclass of the choices.
        keywords: What the caller gave. A field that has no keyword keeps its default.

    Raises:
        UserError: A keyword is unknown, or its value does not fit. The message names it.
    """
    unused = {name.replace("-", "_"): value for name, value in keywords.items()}
    chosen = _take_dataclass(kind, unused)
    if unused:
        message = _("This call has no option {names}. See its help for those that it has.")
        raise UserError(message.format(names=", ".join(unused)))
    return chosen


def converted(name: str, annotation: Any, value: object) -> Any:
    """The value of the keyword `name`, as the type that `annotation` states. None stays None.

    Raises:
        UserError: The value does not fit that type.
    """
    if value is None:
        return None
    try:
        return _as_type(without_none(annotation), value)
    except (ValueError, TypeError, ArgumentTypeError) as error:
        raise UserError(_("The option {name} cannot be {value!r}.").format(name=name, value=value)) from error


def _take_dataclass(kind: type[Chosen], unused: dict[str, object]) -> Chosen:
    """Fill a dataclass, and remove from `unused` the keywords that went into it."""
    fields = {}
    for name, annotation in get_type_hints(kind).items():
        value: object
        if kind is MethodOptions and name == "settings":
            value = _take_settings(unused)
        elif isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
            value = _take_dataclass(annotation, unused)
        else:
            value = _take(name, annotation, unused)
        if value is not None:
            fields[name] = value
    return kind(**fields)


def _take_settings(unused: dict[str, object]) -> dict[str, Any]:
    """The settings of any method. The worker checks that they belong to the chosen one."""
    settings = {}
    for name, of_methods in setting_fields().items():
        default = next(iter(of_methods.values())).default
        value = _take(name, type(default), unused)
        if value is not None:
            settings[name] = value
    return settings


def _take(name: str, annotation: Any, unused: dict[str, object]) -> Any:
    """The value of one field, or None if no keyword sets it."""
    value = converted(name, annotation, unused.pop(name, None))
    if name in _OPTION_NAMES:
        option = _OPTION_NAMES[name]
        of_option = converted(option, annotation, unused.pop(option, None))
        return value or of_option
    if annotation is bool and unused.pop(f"no_{name}", False):
        return False
    return value


def _as_type(kind: Any, value: Any) -> Any:
    if get_origin(kind) is tuple:
        item_type = get_args(kind)[0]
        return tuple(_as_type(item_type, item) for item in _listed(value))
    if get_origin(kind) is dict:
        pairs = value.items() if isinstance(value, Mapping) else [name_and_number(str(text)) for text in _listed(value)]
        return {str(name): float(number) for name, number in pairs}
    if kind is Path:
        return absolute(value) if value else None
    if kind is bool:
        if value not in (True, False):
            raise ValueError("It is neither true nor false.")
        return bool(value)
    if kind in (int, float, str):
        return kind(str(value))  # Through text, so that 2.5 is refused as an int and not cut down to 2.
    return value  # A node.


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
