"""Recognising a case and its patient again, and dividing the patients into the folds of a cross-validation."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..io.dicom.files import patient_of
from ..io.dicom.volume import source_header
from .cases import CaseImages
from .digests import digest_of_values
from .survey import Survey

FEWEST_FOLDS = 2  # One to train on, and one to test on.


@dataclass(frozen=True)
class Fingerprint:
    """What a cross-validation needs to know of a case's images.

    Attributes:
        content: A hash of all that the case holds. A finished fold stays valid while none of these changes.
        patient_marks: Its DICOM patient IDs and the digests of its scans. Cases that share one are one patient.
    """

    content: str
    patient_marks: frozenset[str]


def take_fingerprint(survey: Survey, images: CaseImages, further: Mapping[str, sitk.Image]) -> Fingerprint:
    """Make the fingerprint of a case from its survey, its images, and its further files by name."""
    hashes = [_content_of(image) for image in (*images.scans, images.mask, *further.values()) if image is not None]
    content = digest_of_values(survey.case.name, list(further), hashes)

    marks = set(survey.digests)
    for scan in images.scans:
        header = source_header(scan)
        if header is not None and patient_of(header):
            marks.add(patient_of(header))
    return Fingerprint(content, frozenset(marks))


def assign_folds(fingerprints: Sequence[Fingerprint], folds: int | None, seed: int) -> list[int]:
    """Say in which fold each case is held out. The cases of one patient are held out together.

    Args:
        fingerprints: One for each case.
        folds: How many folds to deal the patients into, at random. With None, each patient is a fold.
        seed: Of that random order.

    Returns:
        The fold of each case, counted from 1.

    Raises:
        UserError: There are fewer patients than folds.

    Example:
        >>> cases = [Fingerprint("", frozenset({patient_id})) for patient_id in ("A", "B", "A", "C")]
        >>> assign_folds(cases, folds=None, seed=0)
        [1, 2, 1, 3]
    """
    patient_of_case = _number_patients(fingerprints)
    patients = len(set(patient_of_case))
    needed = FEWEST_FOLDS if folds is None else folds
    if patients < needed:
        raise UserError(f"{needed} folds need as many patients, and {patients} can be used.")
    if folds is None:
        return [patient + 1 for patient in patient_of_case]
    fold_of_patient = np.random.default_rng(seed).permutation(patients) % folds
    return [int(fold_of_patient[patient]) + 1 for patient in patient_of_case]


def _content_of(image: sitk.Image) -> tuple[str, list[list[float]]]:
    """A hash of every voxel, and where the image lies."""
    return hashlib.sha256(voxels_of(image).data).hexdigest(), Grid.of(image).corners().round(3).tolist()


def _number_patients(fingerprints: Sequence[Fingerprint]) -> list[int]:
    """Give each case the number of its patient, from 0. Cases that are linked through a third are one patient too."""
    # A group of linked cases goes by the index of its first case.
    group_of_case = list(range(len(fingerprints)))
    for case, fingerprint in enumerate(fingerprints):
        linked = {group_of_case[case]}
        for earlier in range(case):
            if fingerprint.patient_marks & fingerprints[earlier].patient_marks:
                linked.add(group_of_case[earlier])
        group_of_case = [min(linked) if group in linked else group for group in group_of_case]
    groups = sorted(set(group_of_case))
    return [groups.index(group) for group in group_of_case]
