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
    from .workflows.contrasts import compare_contrasts
    from .workflows.crossval.run import crossval
    from .workflows.dose_comparison import dvh, gamma
    from .workflows.model import Model, load_model
    from .workflows.normalization import normalize
    from .workflows.pet import attenuation
    from .workflows.recalculation import recalculate
    from .workflows.registration import align
    from .workflows.report import write_report
    from .workflows.sharpening import sharpen
    from .workflows.training import train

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
    "Model": "workflows.model",
    "NewPatient": "io.dicom.identity",
    "attenuation": "workflows.pet",
    "crossval": "workflows.crossval.run",
    "compare_contrasts": "workflows.contrasts",
    "normalize": "workflows.normalization",
    "sharpen": "workflows.sharpening",
    "dvh": "workflows.dose_comparison",
    "gamma": "workflows.dose_comparison",
    "recalculate": "workflows.recalculation",
    "write_report": "workflows.report",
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
