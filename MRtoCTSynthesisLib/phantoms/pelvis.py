"""A male pelvis, cut above and below as a scan is."""

from collections.abc import Sequence

import numpy as np

from .scanner import Canvas, Phantom


def pelvis_phantom(seed: int, spacing: Sequence[float] = (2.5, 2.5, 3)) -> Phantom:
    canvas = Canvas((400, 280, 168), spacing, seed)
    skin = canvas.ellipsoid((0, 0, 0), (168, 112, 2000), 0.06)
    canvas.paint("muscle", skin)
    canvas.paint("fat", skin + 2)
    canvas.paint("muscle", skin + canvas.rng.uniform(14, 26) + 6 * canvas.waves(120))
    canvas.paint("fat", canvas.ellipsoid((0, 5, 15), (52, 68, 90)))

    structures = {}
    for side, name in ((1, "left"), (-1, "right")):
        head = canvas.ellipsoid((88 * side, 0, 8), (23, 23, 23))
        shaft = canvas.ellipsoid((112 * side, 6, -52), (16, 16, 62))
        hip = np.maximum(canvas.ellipsoid((68 * side, 4, 32), (15, 46, 58)), 3 - head)
        canvas.paint_bone(hip, 3)
        canvas.paint_bone(np.minimum(head, shaft), 3.5)
        canvas.paint_bone(canvas.ellipsoid((24 * side, -56, -16), (22, 9, 14)), 3)
        structures[f"Femoral head {name}"] = head
    canvas.paint_bone(canvas.ellipsoid((0, 74, 46), (30, 11, 44)), 3)

    bladder = canvas.ellipsoid((0, -22, 32), (32, 27, 25), 0.2)
    prostate = canvas.ellipsoid((0, -4, -16), (21, 18, 19), 0.15)
    rectum = canvas.ellipsoid((0, 34, -5), (14, 14, 66), 0.15)
    canvas.paint("muscle", bladder)
    canvas.paint("fluid", bladder + 3)
    canvas.paint("gland", prostate)
    canvas.paint("muscle", rectum)
    canvas.paint("air", np.maximum(rectum + 5, 12 * canvas.waves(110)))
    return canvas.scan(skin, {"Prostate": prostate, "Bladder": bladder, "Rectum": rectum, **structures})
