"""Registering two images, and judging how well they lie on one another."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from ..core.errors import UserError
from ..core.geometry import Grid, apply, linear_transform
from . import ALIGNMENTS
from .bspline import fit_spline
from .levels import Level, Pair, Resolution
from .linear import COARSE, FINE, LEAST_OVERLAP, MEDIUM, SIX_DIRECTIONS, fit_linear, merit, search_rigid
from .spline import Spline

LEAST_SCORE = 0.12  # True pairs of limbs score above 0.2, and those of different patients below 0.08.
_PROBE_MM = 8.0  # The score is the information that a further shift of this length would lose.
# Even on a rigid pair a spline gains up to 7%, by bending edges that only one image shows. It must do better.
_SPLINE_GAIN = 1.085
_FIELD_MM = 4.0  # The spacing of the displacement field that stands in for a spline.

# Checking images that should lie on one another already.
_CHECK = Resolution(spacing_mm=FINE.spacing_mm, samples=MEDIUM.samples)
_CHECK_ITERATIONS = 15
_CLEARLY_BETTER = 1.08  # A nearby fit counts only with this many times the information.


@dataclass(frozen=True)
class Alignment:
    """Takes points of the fixed image to the moving one: first by the spline, if any, and then by the matrix.

    Attributes:
        kind: "none" for images that were left as they lie, or one of ALIGNMENTS.
        matrix: 4 x 4, in patient coordinates (LPS, mm).
        spline: The deformation. Only the kind "bspline" has one.
        score: The mutual information, in nats, that a further shift would lose. That is what the fit has beyond a
            rough likeness.
        shift_mm: The mean length of the move, over the body.
    """

    kind: str
    matrix: np.ndarray
    spline: Spline | None
    score: float
    shift_mm: float

    @property
    def failed(self) -> bool:
        """Whether the score is too low for two images of one patient that lie on one another."""
        return self.score < LEAST_SCORE

    def transform(self) -> sitk.Transform:
        """The exact transform, as SimpleITK saves and applies it."""
        linear = linear_transform(self.matrix)
        if self.spline is None:
            return linear
        return sitk.CompositeTransform([linear, self.spline.transform()])

    def quick_transform(self, grid: Grid) -> sitk.Transform | None:
        """The transform for resampling the moving image onto `grid`, or None if that image is not moved.

        A spline is turned into a field of displacements, which is several times as quick to apply.
        """
        if self.spline is None:
            return None if self.kind == "none" else self.transform()
        size = np.ceil(grid.extent / _FIELD_MM).astype(int) + 2  # One node beyond each face.
        field = Grid.around(grid.centre, size, np.full(3, _FIELD_MM), grid.direction)
        points = field.voxel_centres()
        displacements = apply(self.matrix, self.spline.move(points)) - points
        return sitk.DisplacementFieldTransform(field.image(displacements.reshape(*field.shape, 3)))

    def describe(self) -> str:
        """The kind, the size of the move and the score, as a phrase for the user."""
        if self.kind == "none":
            return f"none (score {self.score:.2f})"
        degrees = np.degrees(Rotation.from_matrix(self.matrix[:3, :3]).magnitude())
        return f"{self.kind}, by {self.shift_mm:.1f} mm on average and {degrees:.1f} degrees (score {self.score:.2f})"

    def arrays(self) -> dict[str, np.ndarray]:
        """The alignment as named arrays, for the cache."""
        arrays = {name: np.asarray(getattr(self, name)) for name in ("kind", "matrix", "score", "shift_mm")}
        if self.spline is not None:
            arrays |= vars(self.spline.lattice)
            arrays["spline"] = self.spline.coefficients
        return arrays

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Alignment":
        """The inverse of `arrays`."""
        spline = None
        if "spline" in arrays:
            lattice = Grid(arrays["size"], arrays["spacing"], arrays["origin"], arrays["direction"])
            spline = Spline(lattice, arrays["spline"].reshape(*lattice.shape, 3))
        return Alignment(
            kind=str(arrays["kind"]),
            matrix=arrays["matrix"],
            spline=spline,
            score=float(arrays["score"]),
            shift_mm=float(arrays["shift_mm"]),
        )


def register(fixed: sitk.Image, moving: sitk.Image, kind: str) -> Alignment:
    """Register two images by mutual information.

    No starting position is needed: the images may be any distance apart, and turned by about 20 degrees.

    Args:
        fixed: An MR or a CT.
        moving: An MR or a CT of the same patient.
        kind: One of ALIGNMENTS. "bspline" gives a rigid alignment if deforming gains too little.

    Returns:
        The best alignment that was found. Check its `failed`.

    Raises:
        UserError: If `kind` is unknown, or the fixed image shows no body.
    """
    if kind not in ALIGNMENTS:
        raise UserError(f"There is no alignment {kind!r}. Choose from {', '.join(ALIGNMENTS)}.")
    pair = _pair(fixed, moving)
    fine = pair.level(FINE)
    rigid = fit_linear(fine, search_rigid(pair))
    if kind == "affine":
        roughly = fit_linear(pair.level(MEDIUM), rigid, affine=True)
        return _scored("affine", fine, fit_linear(fine, roughly, affine=True))
    if kind == "bspline" and merit(fine, rigid) != 0:  # Without merit, too little overlaps to deform.
        spline = fit_spline(pair, rigid)
        if _gains_enough(fine, rigid, spline):
            return _scored("bspline", fine, rigid, spline)
    return _scored("rigid", fine, rigid)


def check_alignment(fixed: sitk.Image, moving: sitk.Image) -> tuple[Alignment, float]:
    """Judge quickly whether two images lie on one another already.

    Returns:
        The alignment of the kind "none" with its score, and how many mm a nearby, clearly better rigid fit is away.
        That distance is zero if there is no such fit.

    Raises:
        UserError: If the fixed image shows no body.
    """
    pair = _pair(fixed, moving)
    level = pair.level(_CHECK)
    unmoved = np.eye(4)
    roughly = fit_linear(pair.level(COARSE), unmoved, iterations=_CHECK_ITERATIONS)
    nearby = fit_linear(level, roughly, iterations=_CHECK_ITERATIONS)
    as_given = _scored("none", level, unmoved)
    if merit(level, nearby) > _CLEARLY_BETTER * merit(level, unmoved):
        return as_given, _scored("rigid", level, nearby).shift_mm
    return as_given, 0.0


def _pair(fixed: sitk.Image, moving: sitk.Image) -> Pair:
    pair = Pair(fixed, moving)
    if not len(pair):
        raise UserError("The image to align to is empty: no body was found in it. Check that it is the right image.")
    return pair


def _gains_enough(level: Level, matrix: np.ndarray, spline: Spline) -> bool:
    inside = level.overlapping(matrix)
    deformed = inside.information(matrix, spline.move(inside.points)).value
    return deformed > _SPLINE_GAIN * inside.information(matrix).value


def _scored(kind: str, level: Level, matrix: np.ndarray, spline: Spline | None = None) -> Alignment:
    """A fit as an Alignment, with its score and the length of its move."""
    inside = level.overlapping(matrix)
    if len(inside.points) < LEAST_OVERLAP * len(level.points):
        return Alignment(kind, matrix, spline, score=0.0, shift_mm=0.0)
    points = inside.points if spline is None else spline.move(inside.points)
    here = inside.information(matrix, points).value
    shifted = [inside.information(matrix, points + _PROBE_MM * direction).value for direction in SIX_DIRECTIONS]
    score = max(here - float(np.mean(shifted)), 0.0)
    moves = np.linalg.norm(apply(matrix, points) - inside.points, axis=1)
    return Alignment(kind, matrix, spline, score, shift_mm=float(moves.mean()))
