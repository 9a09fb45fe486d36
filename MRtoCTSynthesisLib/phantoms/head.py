"""A head: scalp, a skull with marrow, sinuses, and a brain with a lesion. All lengths are in mm."""

from collections.abc import Sequence

import numpy as np

from .scanner import Canvas, Phantom

_SIDES = (-1, 1)  # The sign of x on the patient's right and left.


def head_phantom(seed: int, spacing: Sequence[float] = (2, 2, 2)) -> Phantom:
    """Generate the MR and CT of a head.

    Args:
        seed: Each seed gives another patient.
        spacing: The voxel size along x, y and z, in mm.

    Returns:
        The patient, with the structures "Lesion" and "Brain".

    Example:
        >>> head_phantom(seed=0, spacing=(4, 4, 4)).ct.GetSize()
        (46, 56, 50)
    """
    canvas = Canvas(extent=(184, 224, 200), spacing=spacing, seed=seed)
    cranium = canvas.ellipsoid(centre=(0, 6, 10), radii=(72, 88, 70), vary=0.05)
    face = canvas.ellipsoid(centre=(0, -42, -38), radii=(48, 48, 44), vary=0.05)
    skin = np.minimum(cranium, face)
    _paint_scalp(canvas, skin)
    inside_skull = _paint_skull(canvas, cranium)
    brain = _paint_brain(canvas, inside_skull)
    lesion = _paint_lesion(canvas)
    _paint_sinuses(canvas)
    return canvas.scan(skin, {"Lesion": lesion, "Brain": brain})


def _paint_scalp(canvas: Canvas, skin: np.ndarray) -> None:
    muscle_depth = canvas.rng.uniform(4, 6)
    canvas.paint("muscle", skin)  # It stands in for the skin.
    canvas.paint("fat", skin + 1.5)
    canvas.paint("muscle", skin + muscle_depth)


def _paint_skull(canvas: Canvas, cranium: np.ndarray) -> np.ndarray:
    """Paint two tables of bone with marrow between them, and return the shape that they enclose."""
    outer_surface = cranium + 7
    thickness = canvas.rng.uniform(9, 11)
    inner_surface = outer_surface + thickness + 3 * canvas.waves(wavelength=90)
    canvas.paint_bone(outer_surface, cortex_mm=3.5)
    canvas.paint("bone", inner_surface - 3)
    canvas.paint("fluid", inner_surface)
    return inner_surface


def _paint_brain(canvas: Canvas, inside_skull: np.ndarray) -> np.ndarray:
    brain = inside_skull + 2.5
    folds = 9 * canvas.waves(wavelength=28)
    canvas.paint("grey matter", brain)
    canvas.paint("white matter", brain + 8 + folds)
    for side in _SIDES:
        ventricle = canvas.ellipsoid(centre=(11 * side, 4, 16), radii=(6, 24, 9), vary=0.25)
        canvas.paint("fluid", ventricle)
    return brain


def _paint_lesion(canvas: Canvas) -> np.ndarray:
    side = float(canvas.rng.choice(_SIDES))
    lesion = canvas.ellipsoid(centre=(30 * side, 22, 24), radii=(13, 13, 13), vary=0.2)
    canvas.paint("gland", lesion)
    return lesion


def _paint_sinuses(canvas: Canvas) -> None:
    maxillary = [canvas.ellipsoid(centre=(18 * side, -56, -48), radii=(11, 14, 13), vary=0.2) for side in _SIDES]
    frontal = canvas.ellipsoid(centre=(0, -70, 6), radii=(16, 5, 9), vary=0.2)
    for sinus in (*maxillary, frontal):
        canvas.paint("bone", sinus - 2.5)
        canvas.paint("air", sinus)
