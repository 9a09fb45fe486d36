"""What a check has found, as a value. Its sentence is made from it last, and nothing decides by that sentence."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum


class Gravity(IntEnum):
    """How much a finding weighs."""

    REMARK = 1  # The user should know.
    NO_PASS = 2  # The result may be used, but no report may pass it.
    REFUSAL = 3  # The job stops. Where the user overrides that, the result gets no pass either.


class Kind(Enum):
    """What was found. Saved images and scenes hold these values, so they must not change."""

    # Of an image as it was read.
    UNEVEN_SLICES = "uneven"
    NOT_DISTORTION_CORRECTED = "distorted"
    # Of a job's inputs, taken together.
    DIFFERENT_PATIENTS = "patients"
    DIFFERENT_FRAMES = "frames"
    CT_AS_INPUT = "ct"
    INPUTS_APART = "apart"
    # Of an input, for a given model.
    TRAINING_PATIENT = "trained"
    BODY_CUT = "cut"
    COARSE_VOXELS = "coarse"
    UNUSUAL_CONTRAST = "unusual"
    UNLIKE_TRAINING = "unlike"
    POOR_FIT = "misfit"
    OVERRIDDEN = "overridden"  # A refusal of which a short stamp has kept no more than this.
    # A remark that the user wants in a report.
    USERS_REMARK = "remark"


_GRAVITIES = {
    Kind.DIFFERENT_PATIENTS: Gravity.REFUSAL,
    Kind.DIFFERENT_FRAMES: Gravity.REFUSAL,
    Kind.CT_AS_INPUT: Gravity.REFUSAL,
    Kind.INPUTS_APART: Gravity.REFUSAL,
    Kind.UNLIKE_TRAINING: Gravity.REFUSAL,
    Kind.POOR_FIT: Gravity.REFUSAL,
    Kind.OVERRIDDEN: Gravity.REFUSAL,
    Kind.TRAINING_PATIENT: Gravity.NO_PASS,
}

# These are filled in from a finding's `names` and `numbers`. `listed` is all its names, with commas.
_SENTENCES = {
    Kind.UNEVEN_SLICES: "Slices are unevenly spaced or missing, and were interpolated.",
    Kind.NOT_DISTORTION_CORRECTED: (
        "The MR is marked as not distortion-corrected, so its outline may be millimetres off."
    ),
    Kind.DIFFERENT_PATIENTS: (
        "The {names[0]} and the {names[1]} belong to different patients, by their DICOM patient IDs."
    ),
    Kind.DIFFERENT_FRAMES: (
        "The {names[0]} is in another frame of reference than the {names[1]}, so their coordinates do not match. "
        "Export both on the same image."
    ),
    Kind.CT_AS_INPUT: "The {names[0]} image is a CT, not an MR.",
    Kind.INPUTS_APART: "The {names[0]} image does not lie on the {names[1]} image: the patient moved, or is another.",
    Kind.TRAINING_PATIENT: (
        "The model was trained on this patient: its scores here are better than a new patient's would be."
    ),
    Kind.BODY_CUT: "The body is cut by the edge of the image ({listed}). No beam should enter there.",
    Kind.COARSE_VOXELS: "The MR's voxels are over twice as coarse as the training images', so thin bone may be lost.",
    Kind.UNUSUAL_CONTRAST: "The {names[0]} image is unusual for this model. Look closely at the result.",
    Kind.UNLIKE_TRAINING: (
        "The {names[0]} image is unlike the training images: another contrast or part of the body "
        "({numbers[0]:.1f} times the limit)."
    ),
    Kind.POOR_FIT: "The MR does not fit the training patients: another part of the body, or another pose.",
    Kind.OVERRIDDEN: "The MR was refused by the model's input checks.",
    Kind.USERS_REMARK: "{names[0]}",
}
# For findings that were read from a short stamp, which has no room for names.
_SENTENCES_WITHOUT_NAMES = {
    Kind.BODY_CUT: "The body is cut by the edge of the image. No beam should enter there.",
    Kind.UNUSUAL_CONTRAST: "The MR is unusual for this model. Look closely at the result.",
}


@dataclass(frozen=True)
class Finding:
    """One thing that a check has found.

    Attributes:
        kind: What it is.
        names: What it concerns, such as the name of an input or the sides at which a body is cut.
        numbers: What was measured.

    Example:
        >>> finding = Finding(Kind.BODY_CUT, ("superior",))
        >>> finding.gravity.name
        'REMARK'
        >>> finding.sentence
        'The body is cut by the edge of the image (superior). No beam should enter there.'
    """

    kind: Kind
    names: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()

    @property
    def gravity(self) -> Gravity:
        """How much it weighs."""
        return _GRAVITIES.get(self.kind, Gravity.REMARK)

    @property
    def sentence(self) -> str:
        """The finding in words."""
        if not self.names and self.kind in _SENTENCES_WITHOUT_NAMES:
            return _SENTENCES_WITHOUT_NAMES[self.kind]
        return _SENTENCES[self.kind].format(names=self.names, numbers=self.numbers, listed=", ".join(self.names))


def merged(*groups: Iterable[Finding]) -> tuple[Finding, ...]:
    """All the findings of several groups, each once, in their order. Findings are only ever added to."""
    return tuple(dict.fromkeys(finding for group in groups for finding in group))


def refusals(findings: Iterable[Finding]) -> list[Finding]:
    """Those that stop a job unless the user overrides them."""
    return [finding for finding in findings if finding.gravity is Gravity.REFUSAL]


def has_kind(findings: Iterable[Finding], kind: Kind) -> bool:
    """Whether one of the findings is of this kind."""
    return any(finding.kind is kind for finding in findings)


def in_words(findings: Iterable[Finding]) -> str:
    """The findings' sentences, as one text."""
    return " ".join(finding.sentence for finding in findings)


def as_flags(findings: Iterable[Finding]) -> list[str]:
    """A sentence for each finding of a finished result. A refusal among those has been overridden, and says so."""
    return [
        f"OVERRIDDEN: {finding.sentence}" if finding.gravity is Gravity.REFUSAL else finding.sentence
        for finding in findings
    ]
