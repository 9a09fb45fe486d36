"""Finding the cases that the user has given, and reading the images of one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import SimpleITK as sitk

from ..core.errors import UserError
from ..io.cohort import Case, Cohort, modality_of, read_cohort
from ..io.volumes import read_mask, read_volume

CohortSource = str | os.PathLike[str] | Sequence[Case]  # A folder, a table of paths, or the cases themselves.
NO_ALIGNMENT = "none"
CASES_AT_ONCE = 4  # So many cases have their whole scans in memory together.


@dataclass(frozen=True)
class Pairing:
    """Which images make up a case, and how its target is brought onto its inputs.

    Attributes:
        inputs: The names of the images to learn from, such as ("t1", "t2").
        target: The name of the image to learn, such as "ct".
        alignment: The kind of registration, or `NO_ALIGNMENT` for pairs that already lie on one another.
    """

    inputs: tuple[str, ...]
    target: str
    alignment: str

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the inputs, and then that of the target."""
        return (*self.inputs, self.target)

    @property
    def target_is_ct(self) -> bool:
        """Whether the target is in HU. Otherwise it is another MR contrast."""
        return modality_of(self.target) == "CT"

    @property
    def already_aligned(self) -> bool:
        """Whether the user has said that each target lies on its MR."""
        return self.alignment == NO_ALIGNMENT


@dataclass(frozen=True)
class CaseImages:
    """The images of one case, as they were read.

    Attributes:
        inputs: An MR for each input.
        target: The image to learn.
        mask: Where the pair can be trusted, if the user has said so.
    """

    inputs: list[sitk.Image]
    target: sitk.Image
    mask: sitk.Image | None

    @property
    def mr(self) -> sitk.Image:
        """The first input, to which everything else is aligned."""
        return self.inputs[0]

    @property
    def scans(self) -> list[sitk.Image]:
        """The inputs and then the target, in the order of `Pairing.names`."""
        return [*self.inputs, self.target]


def find_cases(source: CohortSource, pairing: Pairing, series: Sequence[str], further: Sequence[str]) -> Cohort:
    """List the cases of a cohort, without reading their voxels.

    Args:
        source: The cohort as the user gave it.
        pairing: Names the images that a case needs.
        series: Numbers or parts of descriptions, to choose among a patient's DICOM series.
        further: The names of the other files that are wanted if a case has them, such as "gtv".

    Returns:
        The complete cases, and what the others lack.

    Raises:
        UserError: There are no cases, or their table cannot be read.
    """
    if isinstance(source, str | os.PathLike):
        # The paths must be absolute, because a cluster's workers have working folders of their own.
        return read_cohort(Path(source).absolute(), pairing.inputs, pairing.target, series, further)
    if not source:
        raise UserError("There are no cases to train on.")
    cases = []
    for case in source:
        wanted = {name: case.further[name] for name in further if name in case.further}
        cases.append(replace(case, further=wanted))
    return Cohort(cases)


def read_case(case: Case, pairing: Pairing) -> CaseImages:
    """Read the inputs, the target and the mask of a case.

    Raises:
        UserError: An image is missing or cannot be read. The message is meant to follow the case's name.
    """
    if case.target is None or len(case.inputs) != len(pairing.inputs):
        raise UserError(f"it needs one image for each of {', '.join(pairing.names)}.")
    inputs = [read_volume(source, modality_of(name)) for source, name in zip(case.inputs, pairing.inputs, strict=True)]
    target = read_volume(case.target, modality_of(pairing.target))
    mask = None if case.mask is None else read_mask(case.mask)
    return CaseImages(inputs, target, mask)
