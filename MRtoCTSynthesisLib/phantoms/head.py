"""A head: scalp, a skull with marrow, sinuses, and a brain with a lesion."""

from collections.abc import Sequence

import numpy as np

from .scanner import Canvas, Phantom


def head_phantom(seed: int, spacing: Sequence[float] = (2, 2, 2)) -> Phantom:
    canvas = Canvas((184, 224, 200), spacing, seed)
    cranium = canvas.ellipsoid((0, 6, 10), (72, 88, 70), 0.05)
    face = canvas.ellipsoid((0, -42, -38), (48, 48, 44), 0.05)
    skin = np.minimum(cranium, face)
    canvas.paint("muscle", skin)
    canvas.paint("fat", skin + 1.5)
    canvas.paint("muscle", skin + canvas.rng.uniform(4, 6))

    outer_table = cranium + 7
    inner_table = outer_table + canvas.rng.uniform(9, 11) + 3 * canvas.waves(90)
    canvas.paint_bone(outer_table, 3.5)
    canvas.paint("bone", inner_table - 3)
    canvas.paint("fluid", inner_table)
    brain = inner_table + 2.5
    canvas.paint("grey matter", brain)
    canvas.paint("white matter", brain + 8 + 9 * canvas.waves(28))
    for side in (-1, 1):
        canvas.paint("fluid", canvas.ellipsoid((11 * side, 4, 16), (6, 24, 9), 0.25))
    lesion = canvas.ellipsoid((30 * float(canvas.rng.choice([-1, 1])), 22, 24), (13, 13, 13), 0.2)
    canvas.paint("gland", lesion)

    sinuses = [canvas.ellipsoid((18 * side, -56, -48), (11, 14, 13), 0.2) for side in (-1, 1)]
    sinuses.append(canvas.ellipsoid((0, -70, 6), (16, 5, 9), 0.2))
    for sinus in sinuses:
        canvas.paint("bone", sinus - 2.5)
        canvas.paint("air", sinus)
    return canvas.scan(skin, {"Lesion": lesion, "Brain": brain})
