"""Tissue parameters, and the approximate signal equations that are fitted to a scan."""

import numpy as np

# PD, T1 and T2 in milliseconds at 1.5 T, by BrainWeb's label (Collins et al. 1998). A PD of zero means unknown.
TISSUE_PARAMETERS = np.array([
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
])  # fmt: skip


def _terms(sequence: str, t1: np.ndarray, t2: np.ndarray) -> list[np.ndarray]:
    """log S - log PD is linear in these."""
    second, third = {"spgr": (1 / t1, 1 / t2), "mprage": (t1, t1 * t1), "t2": (t1, 1 / t2)}[sequence]
    return [np.ones_like(t1), second, third]


def estimate_sequence(sequence: str, tissues: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """The three coefficients that give these `signals` of three `tissues`, whose columns are PD, T1 and T2."""
    pd, t1, t2 = tissues.T.astype(float)
    return np.linalg.lstsq(np.transpose(_terms(sequence, t1, t2)), np.log(signals / pd), rcond=1e-14)[0]


def signal(sequence: str, coefficients: np.ndarray, pd: np.ndarray, t1: np.ndarray, t2: np.ndarray) -> np.ndarray:
    exponent = sum(weight * term for weight, term in zip(coefficients.tolist(), _terms(sequence, t1, t2), strict=True))
    return pd * np.exp(np.minimum(exponent, 20))
