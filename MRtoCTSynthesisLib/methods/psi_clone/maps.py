"""An atlas's PD, T1 and T2 maps: the user's, or made from tissue labels, or from a segmentation of its input."""

import numpy as np

from ...core.errors import UserError
from ...core.geometry import voxels_of
from ...preprocessing.brain import CSF, GREY_MATTER, WHITE_MATTER, find_brain, has_bright_csf, segment
from ...preprocessing.prepare import PreparedCase
from .physics import TISSUE_PARAMETERS
from .settings import MAP_FILES

PD_UNITS = 1000  # Stored maps are whole numbers.
_BRAIN = [CSF, GREY_MATTER, WHITE_MATTER]


def tissue_maps(case: PreparedCase) -> list[np.ndarray]:
    """PD, T1, T2, and the labels of the brain's three tissues."""
    given = {name: np.nan_to_num(voxels_of(image), posinf=0, neginf=0) for name, image in case.further.items()}
    labels, missing = given.get("labels"), [name for name in MAP_FILES if name not in given]
    if 0 < len(missing) < len(MAP_FILES):
        raise UserError(f"A case has some of {', '.join(MAP_FILES)}, but no {missing[0]}. Give all three, or none.")
    if labels is None:
        image, brain = case.scan.inputs[0], find_brain(case.scan.inputs[0])
        tissues = segment(image, has_bright_csf(image, brain), brain)
        labels, maps = tissues.labels, np.zeros((3, *brain.shape), np.float32)
        maps[:, brain] = _mixed(tissues.shares())
    elif np.isin(labels, range(len(TISSUE_PARAMETERS))).all() and np.isin(_BRAIN, labels).all():
        maps = TISSUE_PARAMETERS.T.astype(np.float32)[:, labels.astype(np.uint8)]
    else:
        raise UserError("A case's labels must be 1 for CSF, 2 for grey and 3 for white matter, and at most 9.")
    if not missing:
        maps = _checked(np.array([given[name] for name in MAP_FILES], np.float32), labels == WHITE_MATTER)
    known = (maps[0] > 0) & (maps[1:] >= 1).all(axis=0)
    if not np.isin(_BRAIN, labels[known]).all():
        raise UserError("A case's maps do not cover CSF, grey and white matter. Check that they lie on its MR.")
    maps[0] *= PD_UNITS
    return [*np.rint(maps.clip(0, 30_000)) * known, labels * (known & (labels <= WHITE_MATTER))]


def _mixed(shares: np.ndarray) -> np.ndarray:
    """Densities and relaxation rates add."""
    pd, t1, t2 = TISSUE_PARAMETERS[_BRAIN].T
    mixed = np.einsum("pt,tn->pn", [pd, 1 / t1, 1 / t2], shares)
    return np.array([mixed[0], 1 / mixed[1], 1 / mixed[2]])


def _checked(maps: np.ndarray, white: np.ndarray) -> np.ndarray:
    pd, t1, t2 = np.median(maps[:, white], axis=1)
    if not (pd > 0 and 200 <= t1 <= 3000 and 15 <= t2 < 200):
        raise UserError(
            f"A case's maps give white matter a PD of {pd:.3g}, a T1 of {t1:.3g} and a T2 of {t2:.3g}. "
            "Give T1 and T2 in milliseconds, and check that the maps lie on the MR."
        )
    maps[0] *= TISSUE_PARAMETERS[WHITE_MATTER, 0] / pd  # Its unit is arbitrary.
    return maps
