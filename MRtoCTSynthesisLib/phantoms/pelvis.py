"""A male pelvis, cut above and below as a scan is. All lengths are in mm."""

from collections.abc import Sequence

import numpy as np

from .scanner import Canvas, Phantom

_SIDES = {"left": 1, "right": -1}  # The sign of x.


def pelvis_phantom(seed: int, spacing: Sequence[float] = (2.5, 2.5, 3)) -> Phantom:
    """Generate the MR and CT of a male pelvis.

    Args:
        seed: Each seed gives another patient.
        spacing: The voxel size along x, y and z, in mm.

    Returns:
        The patient, with the structures "Prostate", "Bladder", "Rectum", "Femoral head left" and
        "Femoral head right".
    """
    canvas = Canvas(extent=(400, 280, 168), spacing=spacing, seed=seed)
    skin = canvas.ellipsoid(centre=(0, 0, 0), radii=(168, 112, 2000), vary=0.06)  # So long that it is a cylinder.
    _paint_fat_and_muscle(canvas, skin)
    femoral_heads = _paint_bones(canvas)
    organs = _paint_organs(canvas)
    return canvas.scan(skin, organs | femoral_heads)


def _paint_fat_and_muscle(canvas: Canvas, skin: np.ndarray) -> None:
    muscle_depth = canvas.rng.uniform(14, 26)
    canvas.paint("muscle", skin)  # It stands in for the skin.
    canvas.paint("fat", skin + 2)
    canvas.paint("muscle", skin + muscle_depth + 6 * canvas.waves(wavelength=120))
    pelvic_fat = canvas.ellipsoid(centre=(0, 5, 15), radii=(52, 68, 90))
    canvas.paint("fat", pelvic_fat)


def _paint_bones(canvas: Canvas) -> dict[str, np.ndarray]:
    """Paint the skeleton, and return the shapes of the femoral heads by name."""
    femoral_heads = {}
    for name, side in _SIDES.items():
        head = canvas.ellipsoid(centre=(88 * side, 0, 8), radii=(23, 23, 23))
        shaft = canvas.ellipsoid(centre=(112 * side, 6, -52), radii=(16, 16, 62))
        hip = canvas.ellipsoid(centre=(68 * side, 4, 32), radii=(15, 46, 58))
        pubis = canvas.ellipsoid(centre=(24 * side, -56, -16), radii=(22, 9, 14))
        outside_joint = 3 - head  # All that is over 3 mm from the head.
        canvas.paint_bone(np.maximum(hip, outside_joint), cortex_mm=3)
        canvas.paint_bone(np.minimum(head, shaft), cortex_mm=3.5)
        canvas.paint_bone(pubis, cortex_mm=3)
        femoral_heads[f"Femoral head {name}"] = head
    sacrum = canvas.ellipsoid(centre=(0, 74, 46), radii=(30, 11, 44))
    canvas.paint_bone(sacrum, cortex_mm=3)
    return femoral_heads


def _paint_organs(canvas: Canvas) -> dict[str, np.ndarray]:
    """Paint the organs, and return their shapes by name."""
    bladder = canvas.ellipsoid(centre=(0, -22, 32), radii=(32, 27, 25), vary=0.2)
    prostate = canvas.ellipsoid(centre=(0, -4, -16), radii=(21, 18, 19), vary=0.15)
    rectum = canvas.ellipsoid(centre=(0, 34, -5), radii=(14, 14, 66), vary=0.15)
    gas_pockets = np.maximum(rectum + 5, 12 * canvas.waves(wavelength=110))
    canvas.paint("muscle", bladder)
    canvas.paint("fluid", bladder + 3)
    canvas.paint("gland", prostate)
    canvas.paint("muscle", rectum)
    canvas.paint("air", gas_pockets)
    return {"Prostate": prostate, "Bladder": bladder, "Rectum": rectum}
