"""What the user chooses for an action, besides its nodes and files. The panel and the Logic both make these."""

from dataclasses import dataclass, field

from MRtoCTSynthesisLib.cli.request_options import (
    CohortOptions,
    CrossvalOptions,
    DvhOptions,
    MethodOptions,
    PredictOptions,
    RecalculationOptions,
    ReportOptions,
)

from ..scene.images import Node


@dataclass(frozen=True)
class Choices:
    """What can be chosen for each of the actions below.

    Attributes:
        threads: How many the worker may use. By default, one for each core.
    """

    threads: int | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class TrainingChoices(Choices):
    """For training a model.

    Attributes:
        cohort: How the cases are read and aligned.
        method: The method and its settings.
    """

    cohort: CohortOptions
    method: MethodOptions


@dataclass(frozen=True)
class CrossvalChoices(Choices):
    """For a cross-validation.

    Attributes:
        cohort: How the cases are read and aligned.
        crossval: How the folds are made and run.
    """

    cohort: CohortOptions
    crossval: CrossvalOptions


@dataclass(frozen=True)
class SynthesisChoices(Choices):
    """For making a synthetic image.

    Attributes:
        predict: How the inputs are checked.
    """

    predict: PredictOptions


@dataclass(frozen=True)
class GivenDoseChoices(Choices):
    """For comparing doses that are already in the scene.

    Attributes:
        dvh: The metrics and the gamma criteria.
        scale: Gy for each unit of a dose that is not in Gy.
        target: The name of the segment on which the views are centred.
        ct: Shown under the dose on the CT, unless it is known to be in another frame of reference.
        sct: Likewise shown under the dose on the synthetic CT.
    """

    dvh: DvhOptions
    scale: float | None = None
    target: str | None = None
    ct: Node | None = None
    sct: Node | None = None


@dataclass(frozen=True)
class RecalculationChoices(Choices):
    """For calculating the same beams on both images.

    Attributes:
        recalculation: The beams and the densities.
        dvh: The metrics and the gamma criteria.
    """

    recalculation: RecalculationOptions
    dvh: DvhOptions


@dataclass(frozen=True)
class ReportChoices(Choices):
    """For a report.

    Attributes:
        recalculation: The target and, if the doses are to be calculated, the beams and the densities.
        dvh: The metrics and the gamma criteria.
        report: The tolerances, and what else the page shows and checks.
        doses: A planning system's doses on the CT and on the synthetic CT. With them, none is calculated.
    """

    recalculation: RecalculationOptions
    dvh: DvhOptions
    report: ReportOptions
    doses: tuple[Node, ...] = ()
