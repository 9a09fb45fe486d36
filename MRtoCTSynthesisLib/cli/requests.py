"""What can be asked of the worker: one request for each job, which the `mr2ct` command builds too.

Slicer and `mr2ct --help` import this module, so it needs nothing heavy.
"""

from dataclasses import dataclass, field
from pathlib import Path

from .request_options import (
    SCORING_ALIGNMENTS,
    CohortOptions,
    CrossvalOptions,
    DvhOptions,
    ExportOptions,
    MethodOptions,
    PredictOptions,
    RecalculationOptions,
    ReportOptions,
    check_alignment,
)


@dataclass(frozen=True)
class DemoRequest:
    """Train and predict on phantoms.

    Attributes:
        folder: Gets the phantoms, the model and the results.
        site: "head" or "pelvis".
    """

    folder: Path
    site: str


@dataclass(frozen=True)
class TrainRequest:
    """Train a model.

    Attributes:
        cohort: A folder of cases, a folder of DICOM exports, or a CSV file of paths.
        output: The model file to write.
        qc: The folder for each case's picture. By default it lies beside the model.
        cohort_options: How the cases are read and aligned.
        method_options: The method and its settings.
    """

    cohort: Path
    output: Path
    qc: Path | None
    cohort_options: CohortOptions
    method_options: MethodOptions


@dataclass(frozen=True)
class CrossvalRequest:
    """Compare methods on patients that they never saw.

    Attributes:
        cohort: A folder of cases, a folder of DICOM exports, or a CSV file of paths.
        output: The folder for the results. Finished folds in it are used again.
        methods: Each is written [LABEL=]METHOD[:PRESET,setting=value,...].
        cohort_options: How the cases are read and aligned.
        options: How the folds are made and run.
    """

    cohort: Path
    output: Path
    methods: tuple[str, ...]
    cohort_options: CohortOptions
    options: CrossvalOptions


@dataclass(frozen=True)
class PredictRequest:
    """Make the synthetic image of one patient, or of each case of a cohort.

    Attributes:
        model: The model file.
        inputs: An image for each of the model's inputs, or one cohort.
        output: The image file to write. For DICOM or a cohort it is a folder.
        uncertainty: The file for the uncertainty map, if one is wanted.
        options: How the inputs are chosen and checked.
        dicom: Whether to write a DICOM CT series.
        export: What else goes into that series.
    """

    model: Path
    inputs: tuple[Path, ...]
    output: Path
    uncertainty: Path | None
    options: PredictOptions
    dicom: bool = False
    export: ExportOptions = field(default_factory=ExportOptions)


@dataclass(frozen=True)
class ExportRequest:
    """Write a synthetic CT as a DICOM series.

    Attributes:
        sct: The synthetic CT.
        output: A new or empty folder.
        source: The DICOM MR that it was made from, if there is one.
        options: What else goes into the series.
    """

    sct: Path
    output: Path
    source: Path | None
    options: ExportOptions


@dataclass(frozen=True)
class EvaluateRequest:
    """Score a synthetic CT against the real one.

    Attributes:
        sct: The synthetic CT.
        ct: The real CT.
        alignment: "auto", "none", "rigid", "affine" or "bspline".
        mask: Where to score. By default, in the CT's body.
        structures: Each of these gets scores of its own.
        residual: The file for the sCT less the CT, if it is wanted.
        misclassification: The file for the map of wrong tissue classes, if it is wanted.
        aligned_ct: The file for the CT as it was compared, if it is wanted.
        picture: The PNG file for slices of both images and the residual, if it is wanted.
    """

    sct: Path
    ct: Path
    alignment: str
    mask: Path | None = None
    structures: Path | None = None
    residual: Path | None = None
    misclassification: Path | None = None
    aligned_ct: Path | None = None
    picture: Path | None = None

    def __post_init__(self) -> None:
        check_alignment(self.alignment, SCORING_ALIGNMENTS)


@dataclass(frozen=True)
class DvhRequest:
    """Make the dose-volume histograms of one dose, or compare two.

    Attributes:
        dose: The dose, or of two the one on the CT.
        against: The dose on the synthetic CT, if there is one.
        structures: An RTSTRUCT, a label map or a folder of masks.
        output: The folder for the tables, curves and maps, if they are wanted.
        scale: Gy for each unit of a dose that is not in Gy.
        dvh: The metrics and the gamma criteria.
    """

    dose: Path
    against: Path | None
    structures: Path
    output: Path | None
    scale: float | None
    dvh: DvhOptions


@dataclass(frozen=True)
class PatientFiles:
    """What a dose is calculated on.

    Attributes:
        sct: The synthetic CT.
        ct: The real CT.
        structures: An RTSTRUCT, a label map or a folder of masks, if there are any.
    """

    sct: Path
    ct: Path
    structures: Path | None


@dataclass(frozen=True)
class DoseRequest:
    """Calculate the same beams on a CT and on its synthetic CT.

    Attributes:
        patient: The images and the structures.
        output: The folder for the doses, tables, curves and maps, if they are wanted.
        recalculation: The beams and the densities.
        dvh: The metrics and the gamma criteria.
    """

    patient: PatientFiles
    output: Path | None
    recalculation: RecalculationOptions
    dvh: DvhOptions


@dataclass(frozen=True)
class ReportRequest:
    """Write one patient's results against tolerances, as an HTML page.

    Attributes:
        patient: The images and the structures.
        output: The page to write.
        doses: A planning system's doses on the CT and on the synthetic CT. With them, none is calculated.
        recalculation: The target and, if the doses are to be calculated, the beams and the densities.
        dvh: The metrics and the gamma criteria.
        options: The tolerances, and what else the page shows and checks.
    """

    patient: PatientFiles
    output: Path
    doses: tuple[Path, ...]
    recalculation: RecalculationOptions
    dvh: DvhOptions
    options: ReportOptions


@dataclass(frozen=True)
class AttenuationRequest:
    """Make the 511 keV attenuation map for PET.

    Attributes:
        sct: The synthetic CT.
        against: The real CT, if the error in the correction factors is wanted.
        output: The file for the map, if it is wanted.
        kvp: The tube voltage of the training CTs, in kilovolts. By default, what the synthetic CT states.
    """

    sct: Path
    against: Path | None
    output: Path | None
    kvp: float | None


Request = (
    DemoRequest
    | TrainRequest
    | CrossvalRequest
    | PredictRequest
    | ExportRequest
    | EvaluateRequest
    | DvhRequest
    | DoseRequest
    | ReportRequest
    | AttenuationRequest
)
