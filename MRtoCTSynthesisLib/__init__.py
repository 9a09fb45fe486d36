"""Synthetic CT from MR. Research software, not a medical device.

The names in `__all__` are the public ones, and docs/python.md introduces them.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .core.errors import Cancelled, UserError
from .core.findings import Finding, Gravity, Kind
from .core.progress import Progress

if TYPE_CHECKING:
    from .io.cohort import Case
    from .io.dicom.identity import NewPatient
    from .io.stamps import origin_of, set_origin
    from .io.structures import read_structures
    from .io.volumes import write_volume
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

__version__ = "0.3.0"
__all__ = [
    "Cancelled",
    "Case",
    "Finding",
    "Gravity",
    "Kind",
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
    "origin_of",
    "predict_cohort",
    "read_structures",
    "recalculate",
    "set_origin",
    "sharpen",
    "train",
    "write_report",
    "write_volume",
]

# Imported on first use, so that the command's help and Slicer's start-up do not wait for them.
_HOMES = {
    "Case": "io.cohort",
    "Model": "model.model",
    "NewPatient": "io.dicom.identity",
    "align": "workflows.register",
    "attenuation": "workflows.attenuation",
    "compare": "workflows.evaluate",
    "compare_contrasts": "workflows.histogram",
    "crossval": "workflows.crossval.run",
    "dvh": "workflows.dvh",
    "evaluate": "workflows.evaluate",
    "gamma": "workflows.dvh",
    "load_model": "model.model",
    "normalize": "workflows.normalize",
    "origin_of": "io.stamps",
    "predict_cohort": "workflows.predict",
    "read_structures": "io.structures",
    "recalculate": "workflows.dose",
    "set_origin": "io.stamps",
    "sharpen": "workflows.sharpen",
    "train": "workflows.train",
    "write_report": "workflows.report",
    "write_volume": "io.volumes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
