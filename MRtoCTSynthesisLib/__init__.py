"""Synthetic CT from MR. Research software, not a medical device."""

import importlib
from typing import TYPE_CHECKING, Any

from .core.errors import Cancelled, UserError
from .core.progress import Progress

if TYPE_CHECKING:
    from .io.cohort import Case
    from .io.dicom.identity import NewPatient
    from .io.structures import read_structures
    from .model.model import Model, load_model
    from .workflows.attenuation import attenuation
    from .workflows.crossval.run import crossval
    from .workflows.dose import recalculate
    from .workflows.dvh import dvh, gamma
    from .workflows.evaluate import compare, evaluate
    from .workflows.histogram import compare_contrasts
    from .workflows.normalize import normalize
    from .workflows.predict import predict_cohort
    from .workflows.register import align
    from .workflows.report import write_report
    from .workflows.sharpen import sharpen
    from .workflows.train import train

__version__ = "0.2.0"
__all__ = [
    "Cancelled",
    "Case",
    "Model",
    "NewPatient",
    "Progress",
    "UserError",
    "align",
    "attenuation",
    "compare",
    "compare_contrasts",
    "crossval",
    "dvh",
    "evaluate",
    "gamma",
    "load_model",
    "normalize",
    "predict_cohort",
    "read_structures",
    "recalculate",
    "sharpen",
    "train",
    "write_report",
]

# Imported on first use, so that the command's help and Slicer's start-up do not wait for them.
_HOMES = {
    "Case": "io.cohort",
    "Model": "model.model",
    "NewPatient": "io.dicom.identity",
    "attenuation": "workflows.attenuation",
    "crossval": "workflows.crossval.run",
    "compare_contrasts": "workflows.histogram",
    "normalize": "workflows.normalize",
    "sharpen": "workflows.sharpen",
    "dvh": "workflows.dvh",
    "gamma": "workflows.dvh",
    "recalculate": "workflows.dose",
    "write_report": "workflows.report",
    "align": "workflows.register",
    "predict_cohort": "workflows.predict",
    "read_structures": "io.structures",
    "compare": "workflows.evaluate",
    "evaluate": "workflows.evaluate",
    "load_model": "model.model",
    "train": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
