"""Tissue parameters, and the approximate signal equations that are fitted to a scan.

Each kind of pulse sequence has an equation for the signal S, with three coefficients a, b and c:

    spgr      log S = log PD + a + b / T1 + c / T2
    mprage    log S = log PD + a + b T1 + c T1^2
    t2        log S = log PD + a + b T1 + c / T2
"""

import numpy as np

# PD, T1 and T2 in milliseconds at 1.5 T, by BrainWeb's label (Collins et al. 1998). A PD of zero means unknown.
TISSUE_PARAMETERS = np.array(
    [
        (0, 1, 1),  # background
        (1.0, 2569, 329),  # CSF
        (0.86, 833, 83),  # grey matter
        (0.77, 500, 70),  # white matter
        (1.0, 350, 70),  # fat
        (1.0, 900, 47),  # muscle
        (1.0, 2569, 329),  # skin
        (0, 1, 1),  # skull
        (0.86, 833, 83),  # glia
        (0.77, 500, 70),  # connective tissue
    ]
)

_LARGEST_EXPONENT = 20  # Prevents an overflow in tissues that are far from the three that were fitted.
# The terms differ by many orders of magnitude, so a singular value counts as zero only if it is this much smaller.
_SINGULAR_RATIO = 1e-14


def estimate_sequence(sequence: str, tissues: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Solve a sequence's equation for the signals of three tissues.

    Args:
        sequence: "spgr", "mprage" or "t2".
        tissues: (3, 3), with a row for each tissue: its PD, its T1 in ms and its T2 in ms.
        signals: The three tissues' intensities in the scan.

    Returns:
        The coefficients a, b and c.

    Example:
        >>> tissues = TISSUE_PARAMETERS[1:4]
        >>> coefficients = estimate_sequence("spgr", tissues, np.array([200, 700, 1000]))
        >>> signal("spgr", coefficients, *tissues.T).round().tolist()
        [200.0, 700.0, 1000.0]
    """
    pd, t1, t2 = tissues.T.astype(float)
    terms = np.transpose(_terms(sequence, t1, t2))
    coefficients, *_ = np.linalg.lstsq(terms, np.log(signals / pd), rcond=_SINGULAR_RATIO)
    return coefficients


def signal(sequence: str, coefficients: np.ndarray, pd: np.ndarray, t1: np.ndarray, t2: np.ndarray) -> np.ndarray:
    """Evaluate a sequence's equation.

    Args:
        sequence: "spgr", "mprage" or "t2".
        coefficients: From `estimate_sequence`.
        pd: Proton densities, relative to CSF's.
        t1: T1 at the same voxels, in ms.
        t2: T2 at the same voxels, in ms.

    Returns:
        The signal at each voxel, in the units of the scan that was fitted.
    """
    terms = _terms(sequence, t1, t2)
    exponent = sum(coefficient * term for coefficient, term in zip(coefficients.tolist(), terms, strict=True))
    return pd * np.exp(np.minimum(exponent, _LARGEST_EXPONENT))


def _terms(sequence: str, t1: np.ndarray, t2: np.ndarray) -> list[np.ndarray]:
    """What the coefficients a, b and c are multiplied by."""
    constant = np.ones_like(t1)
    if sequence == "spgr":
        return [constant, 1 / t1, 1 / t2]
    if sequence == "mprage":
        return [constant, t1, t1 * t1]
    if sequence == "t2":
        return [constant, t1, 1 / t2]
    raise ValueError(f"there is no equation for the sequence {sequence!r}")
