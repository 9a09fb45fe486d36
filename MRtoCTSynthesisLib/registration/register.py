"""Aligning two images, and judging how well they lie on one another."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from ..core.errors import UserError
from ..core.geometry import Grid, apply, linear_transform
from ..registration import ALIGNMENTS
from .bspline import Spline, fit_spline
from .levels import Level, Pair
from .linear import COARSE, FINE, LEAST_OVERLAP, MEDIUM, fit_linear, merit, search_rigid

LEAST_SCORE = 0.12  # True pairs of limbs score above 0.2, and those of different patients below 0.08.
# Even on a rigid pair a spline gains up to 7%, by bending edges that only one image shows. It must do better.
_SPLINE_GAIN = 1.085
_PROBE_MM = 8.0
_FIELD_MM = 4.0


@dataclass(frozen=True)
class Alignment:
    """Takes points of the fixed image to the moving one: first the spline, if any, and then the matrix."""

    kind: str  # "none", or one of ALIGNMENTS
    matrix: np.ndarray
    spline: Spline | None
    score: float
    shift_mm: float  # The mean length of the move, over the body.

    @property
    def failed(self) -> bool:
        return self.score < LEAST_SCORE

    def transform(self) -> sitk.Transform:
        linear = linear_transform(self.matrix)
        return linear if self.spline is None else sitk.CompositeTransform([linear, self.spline.transform()])

    def quick_transform(self, grid: Grid) -> sitk.Transform | None:
        """For resampling onto `grid`. A field of displacements is several times as quick as the spline itself."""
        if self.spline is None:
            return None if self.kind == "none" else self.transform()
        size = np.ceil(grid.extent / _FIELD_MM).astype(int) + 2
        field = Grid(
            size, np.full(3, _FIELD_MM), grid.centre - grid.direction @ ((size - 1) * _FIELD_MM / 2), grid.direction
        )
        points = field.points(np.indices(field.shape).reshape(3, -1).T[:, ::-1].copy())
        displacement = apply(self.matrix, self.spline.move(points)) - points
        return sitk.DisplacementFieldTransform(field.image(displacement.reshape(*field.shape, 3)))

    def describe(self) -> str:
        if self.kind == "none":
            return f"none (score {self.score:.2f})"
        degrees = np.degrees(Rotation.from_matrix(self.matrix[:3, :3]).magnitude())
        return f"{self.kind}, by {self.shift_mm:.1f} mm on average and {degrees:.1f} degrees (score {self.score:.2f})"

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: np.asarray(getattr(self, name)) for name in ("kind", "matrix", "score", "shift_mm")}
        return (
            arrays if self.spline is None else arrays | vars(self.spline.lattice) | {"spline": self.spline.coefficients}
        )

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Alignment":
        spline = None
        if "spline" in arrays:
            lattice = Grid(*(arrays[name] for name in ("size", "spacing", "origin", "direction")))
            spline = Spline(lattice, arrays["spline"].reshape(*lattice.shape, 3))
        return Alignment(
            str(arrays["kind"]), arrays["matrix"], spline, float(arrays["score"]), float(arrays["shift_mm"])
        )


def register(fixed: sitk.Image, moving: sitk.Image, kind: str) -> Alignment:
    """Needs no starting position: the images may be any distance apart, and turned by about 20 degrees."""
    if kind not in ALIGNMENTS:
        raise UserError(f"There is no alignment {kind!r}. Choose from {', '.join(ALIGNMENTS)}.")
    pair = _pair(fixed, moving)
    fine = pair.level(*FINE)
    matrix = fit_linear(fine, search_rigid(pair))
    if kind == "affine":
        matrix = fit_linear(fine, fit_linear(pair.level(*MEDIUM), matrix, affine=True), affine=True)
    if kind == "bspline" and merit(fine, matrix):
        spline, inside = fit_spline(pair, matrix), fine.overlapping(matrix)
        if inside.information(matrix, spline.move(inside.points))[0] > _SPLINE_GAIN * inside.information(matrix)[0]:
            return _judged(kind, fine, matrix, spline)
    return _judged("affine" if kind == "affine" else "rigid", fine, matrix, None)


def check_alignment(fixed: sitk.Image, moving: sitk.Image) -> tuple[Alignment, float]:
    """The images as they lie, and how many millimetres a nearby, clearly better rigid fit is away. Zero without one."""
    pair = _pair(fixed, moving)
    level, unmoved = pair.level(FINE[0], MEDIUM[1]), np.eye(4)
    nearby = fit_linear(level, fit_linear(pair.level(*COARSE), unmoved, iterations=15), iterations=15)
    better = merit(level, nearby) > 1.08 * merit(level, unmoved)
    return _judged("none", level, unmoved, None), _judged("rigid", level, nearby, None).shift_mm * better


def _pair(fixed: sitk.Image, moving: sitk.Image) -> Pair:
    pair = Pair(fixed, moving)
    if not len(pair):
        raise UserError("The image to align to is empty: no body was found in it. Check that it is the right image.")
    return pair


def _judged(kind: str, level: Level, matrix: np.ndarray, spline: Spline | None) -> Alignment:
    """The score is the information that a further shift would lose: what the fit has beyond a rough likeness."""
    inside = level.overlapping(matrix)
    if len(inside.points) < LEAST_OVERLAP * len(level.points):
        return Alignment(kind, matrix, spline, 0.0, 0.0)
    points = inside.points if spline is None else spline.move(inside.points)
    here = inside.information(matrix, points)[0]
    around = np.mean([inside.information(matrix, points + _PROBE_MM * step)[0] for step in (*np.eye(3), *-np.eye(3))])
    shift = np.linalg.norm(apply(matrix, points) - inside.points, axis=1).mean()
    return Alignment(kind, matrix, spline, float(max(here - around, 0)), float(shift))
