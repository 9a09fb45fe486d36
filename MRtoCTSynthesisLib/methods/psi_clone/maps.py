"""An atlas's PD, T1 and T2 maps: the user's, or made from tissue labels, or from a segmentation of its input."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ...core.errors import UserError
from ...core.geometry import voxels_of
from ...preprocessing.brain_tissues import BRAIN_TISSUES, WHITE_MATTER, segment
from ...preprocessing.prepare import PreparedCase
from ..stored_scans import StoredScan
from .physics import TISSUE_PARAMETERS
from .settings import MAP_FILES

PD_UNITS = 1000  # Stored maps are whole numbers, so PD is multiplied by this.
_LARGEST_STORED = 30_000  # Fits int16.
_SHORTEST_MS = 1  # A shorter T1 or T2 means that the map has no value there.
# White matter outside these ranges means that a map is in another unit, or misplaced.
_WHITE_MATTER_T1_MS = (200, 3000)
_WHITE_MATTER_T2_MS = (15, 200)


class AtlasVolumes(NamedTuple):
    """The volumes of a stored atlas, in their order in the model file. The maps are 0 where they are not known.

    Attributes:
        input: The atlas's own MR.
        target: The image that is to be learned.
        mask: Where the pair can be trusted.
        pd: Proton density, in `PD_UNITS`.
        t1: In ms.
        t2: In ms.
        labels: CSF, grey and white matter, and 0 elsewhere.
    """

    input: np.ndarray
    target: np.ndarray
    mask: np.ndarray
    pd: np.ndarray
    t1: np.ndarray
    t2: np.ndarray
    labels: np.ndarray


def make_atlas(case: PreparedCase) -> StoredScan:
    """Store a case with its tissue maps.

    Args:
        case: It has one input. Its further files may be "labels", all three of `MAP_FILES`, or both.

    Returns:
        A scan whose volumes are those of `AtlasVolumes`.

    Raises:
        UserError: If the labels or the maps make no sense, or are needed and cannot be derived from the input.
    """
    given = {name: np.nan_to_num(voxels_of(image), posinf=0, neginf=0) for name, image in case.further.items()}
    has_maps = _has_all_maps(given)
    if "labels" in given:
        labels = given["labels"]
        maps = _maps_from_labels(labels)
    else:
        labels, maps = _maps_from_segmentation(case.scan.inputs[0])
    if has_maps:
        maps = _users_maps(given, white_matter=labels == WHITE_MATTER)

    pd, t1, t2 = maps
    known = (pd > 0) & (t1 >= _SHORTEST_MS) & (t2 >= _SHORTEST_MS)
    if not has_brain_tissues(labels[known]):
        raise UserError("A case's maps do not cover CSF, grey and white matter. Check that they lie on its MR.")
    stored_maps = [np.where(known, np.rint(values.clip(0, _LARGEST_STORED)), 0) for values in (pd * PD_UNITS, t1, t2)]
    brain_labels = np.where(known & (labels <= WHITE_MATTER), labels, 0)
    return StoredScan.of(case.scan, [voxels_of(case.target), voxels_of(case.mask), *stored_maps, brain_labels])


def has_brain_tissues(labels: np.ndarray) -> bool:
    """Whether CSF, grey matter and white matter all occur among the labels."""
    return bool(np.isin(BRAIN_TISSUES, labels).all())


def _has_all_maps(given: Mapping[str, np.ndarray]) -> bool:
    missing = [name for name in MAP_FILES if name not in given]
    if 0 < len(missing) < len(MAP_FILES):
        raise UserError(f"A case has some of {', '.join(MAP_FILES)}, but no {missing[0]}. Give all three, or none.")
    return not missing


def _maps_from_labels(labels: np.ndarray) -> np.ndarray:
    """(3, z, y, x): the PD, T1 and T2 of each voxel's label."""
    all_known = np.isin(labels, range(len(TISSUE_PARAMETERS))).all()
    if not (all_known and has_brain_tissues(labels)):
        raise UserError("A case's labels must be 1 for CSF, 2 for grey and 3 for white matter, and at most 9.")
    return TISSUE_PARAMETERS.T.astype(np.float32)[:, labels.astype(np.uint8)]


def _maps_from_segmentation(image: sitk.Image) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and (3, z, y, x) maps of PD, T1 and T2. In a mixture of tissues, densities and rates add."""
    tissues = segment(image)
    pure_pd, pure_t1, pure_t2 = TISSUE_PARAMETERS[list(BRAIN_TISSUES)].T
    pd, t1_rate, t2_rate = np.einsum("pt,tn->pn", [pure_pd, 1 / pure_t1, 1 / pure_t2], tissues.shares())
    maps = np.zeros((3, *tissues.labels.shape), np.float32)
    maps[:, tissues.brain] = np.array([pd, 1 / t1_rate, 1 / t2_rate])
    return tissues.labels, maps


def _users_maps(given: Mapping[str, np.ndarray], white_matter: np.ndarray) -> np.ndarray:
    """(3, z, y, x), checked. The unit of a PD map is arbitrary, so it is scaled to BrainWeb's white matter."""
    maps = np.array([given[name] for name in MAP_FILES], np.float32)
    pd, t1, t2 = np.median(maps[:, white_matter], axis=1)
    t1_is_plausible = _WHITE_MATTER_T1_MS[0] <= t1 <= _WHITE_MATTER_T1_MS[1]
    t2_is_plausible = _WHITE_MATTER_T2_MS[0] <= t2 < _WHITE_MATTER_T2_MS[1]
    if not (pd > 0 and t1_is_plausible and t2_is_plausible):
        raise UserError(
            f"A case's maps give white matter a PD of {pd:.3g}, a T1 of {t1:.3g} and a T2 of {t2:.3g}. "
            "Give T1 and T2 in milliseconds, and check that the maps lie on the MR."
        )
    maps[0] *= TISSUE_PARAMETERS[WHITE_MATTER, 0] / pd
    return maps
