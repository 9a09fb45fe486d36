"""The user's choices in a request, with their defaults. Like the requests, they need nothing heavy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..registration import ALIGNMENTS

SCORING_ALIGNMENTS = ("auto", "none", *ALIGNMENTS)
DOSE_ALIGNMENTS = ("auto", "none", "rigid")


def check_alignment(alignment: str, allowed: tuple[str, ...]) -> None:
    """Raise UserError unless the alignment is one of those allowed."""
    if alignment not in allowed:
        raise UserError(f"The alignment cannot be {alignment!r} here. Choose from {', '.join(allowed)}.")


@dataclass(frozen=True)
class CohortOptions:
    """How the cases of a cohort are read and aligned.

    Attributes:
        inputs: The names of a case's input images.
        target: The name of the image to learn.
        aligned: Whether each target already lies on its first input.
        alignment: Otherwise, how it is aligned: "rigid", "affine" or "bspline".
        seed: Of the random numbers.
        series: Numbers or parts of descriptions, to choose among a patient's DICOM series.
    """

    inputs: tuple[str, ...] = ("mr",)
    target: str = "ct"
    aligned: bool = False
    alignment: str = "bspline"
    seed: int = 0
    series: tuple[str, ...] = ()


@dataclass(frozen=True)
class MethodOptions:
    """A method and its settings.

    Attributes:
        method: One of `methods.METHODS`.
        preset: One of that method's presets.
        settings: Changes to the preset, by the name of the setting. `make_settings` checks them.
    """

    method: str = "forest"
    preset: str = "default"
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class CrossvalOptions:
    """How the folds of a cross-validation are made and run.

    Attributes:
        folds: How many there are. By default, each patient is left out in turn.
        structure: The name of the mask in a case in which doses are compared, or "" for none.
        scheduler: The address of a Dask cluster to work on.
    """

    folds: int | None = None
    structure: str = "gtv"
    scheduler: str | None = None


@dataclass(frozen=True)
class PredictOptions:
    """How the inputs of a prediction are chosen and checked.

    Attributes:
        override: Whether to accept an input that the checks refuse.
        series: Numbers or parts of descriptions, to choose among a patient's DICOM series.
        scheduler: The address of a Dask cluster that shares out the cases of a cohort.
    """

    override: bool = False
    series: tuple[str, ...] = ()
    scheduler: str | None = None


@dataclass(frozen=True)
class ExportOptions:
    """What goes into a DICOM export besides the image. An MR that is not DICOM needs all three patient fields.

    Attributes:
        structures: To be written beside the series as an RTSTRUCT.
        patient_name: Written as Family^Given.
        patient_id: The DICOM patient ID.
        patient_position: HFS, FFS, HFP, FFP and so on.
    """

    structures: Path | None = None
    patient_name: str = ""
    patient_id: str = ""
    patient_position: str = ""


@dataclass(frozen=True)
class GammaOptions:
    """The criteria of the gamma index.

    Attributes:
        percent: The dose criterion.
        distance: The distance criterion, in mm.
        threshold: Voxels under this percentage of the maximum dose are not tested.
        local: Whether the dose criterion is relative to each voxel's own dose, and not to the maximum.
    """

    percent: float = 2.0
    distance: float = 2.0
    threshold: float = 10.0
    local: bool = False


@dataclass(frozen=True)
class DvhOptions:
    """How doses are compared.

    Attributes:
        metrics: Further ones besides the usual, such as "D2cc" or "V20Gy".
        gamma: The criteria of the gamma index.
    """

    metrics: tuple[str, ...] = ()
    gamma: GammaOptions = GammaOptions()


@dataclass(frozen=True)
class RecalculationOptions:
    """The beams and the densities of a dose calculation.

    Attributes:
        target: The name of the structure that gets the prescription.
        plan: An RTPLAN. Without one, beams are fitted to the target.
        prescription: In Gy. By default, the plan's.
        energy: Of fitted beams, in MV.
        densities: A table with the columns hu and density, in place of the usual one.
        overrides: A density relative to water for all of a structure, by its name.
        drawn_on: "ct" or "sct": where the structures and the plan lie, if their files do not say.
        alignment: "auto" moves the CT rigidly if it is off, "none" never, and "rigid" always.
    """

    target: str | None = None
    plan: Path | None = None
    prescription: float | None = None
    energy: int = 6
    densities: Path | None = None
    overrides: dict[str, float] = field(default_factory=dict)
    drawn_on: str | None = None
    alignment: str = "auto"

    def __post_init__(self) -> None:
        check_alignment(self.alignment, DOSE_ALIGNMENTS)


@dataclass(frozen=True)
class ReportOptions:
    """The tolerances of a report, and what else it shows and checks.

    Attributes:
        tolerances: Limits for "mae" (HU), "dose" (percent, in the target) and "gamma" (percent passing).
        scale: Gy for each unit of a given dose that is not in Gy.
        mr: An MR to show as well.
        model: The images are checked against this model's training patients.
    """

    tolerances: dict[str, float] = field(default_factory=dict)
    scale: float | None = None
    mr: Path | None = None
    model: Path | None = None
