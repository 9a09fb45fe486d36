"""Synthetic CT from MR. Research software, not a medical device."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import Cancelled, UserError
from .progress import Progress

if TYPE_CHECKING:
    from .io.cohort import Case
    from .io.dicom.identity import NewPatient
    from .io.structures import read_structures
    from .workflows.batch import predict_cohort
    from .workflows.comparison import compare, evaluate
    from .workflows.model import Model, load_model
    from .workflows.registration import align
    from .workflows.training import train

__version__ = "0.1.0"
__all__ = [
    "Cancelled",
    "Case",
    "Model",
    "NewPatient",
    "Progress",
    "UserError",
    "align",
    "compare",
    "evaluate",
    "load_model",
    "predict_cohort",
    "read_structures",
    "train",
]

# Imported on first use, so that the command's help and Slicer's start-up do not wait for them.
_HOMES = {
    "Case": "io.cohort",
    "Model": "workflows.model",
    "NewPatient": "io.dicom.identity",
    "align": "workflows.registration",
    "predict_cohort": "workflows.batch",
    "read_structures": "io.structures",
    "compare": "workflows.comparison",
    "evaluate": "workflows.comparison",
    "load_model": "workflows.model",
    "train": "workflows.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
