"""Voxel grids in patient space (LPS, millimetres), and moving images between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import SimpleITK as sitk

AIR_HU = -1000
THICK_MM = 2.0  # Results may skip every second voxel along an axis that is finer than this.


@dataclass(frozen=True, eq=False)
class Grid:
    """Where an image's voxels lie. As in SimpleITK, vectors run x, y, z; arrays of voxels run z, y, x."""

    size: np.ndarray
    spacing: np.ndarray
    origin: np.ndarray
    direction: np.ndarray  # Columns are the directions of the axes.

    @staticmethod
    def of(image: sitk.Image) -> "Grid":
        direction = np.reshape(image.GetDirection(), (3, 3))
        return Grid(np.array(image.GetSize()), np.array(image.GetSpacing()), np.array(image.GetOrigin()), direction)

    @staticmethod
    def centred(size: Sequence[int] | np.ndarray, spacing: Sequence[float] | np.ndarray) -> "Grid":
        """An axial grid around the origin."""
        counts, steps = np.array(size), np.array(spacing, float)
        return Grid(counts, steps, -(counts - 1) * steps / 2, np.eye(3))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(n) for n in self.size[::-1])

    @property
    def voxel_cc(self) -> float:
        return float(self.spacing.prod()) / 1000

    @property
    def extent(self) -> np.ndarray:
        return self.size * self.spacing

    @property
    def to_index(self) -> np.ndarray:
        """4 x 4, from patient coordinates."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.direction * self.spacing, self.origin
        return np.linalg.inv(matrix)

    @property
    def centre(self) -> np.ndarray:
        return self.points((self.size - 1) / 2)

    def points(self, indices: np.ndarray) -> np.ndarray:
        """Patient coordinates of (..., 3) continuous indices."""
        return np.einsum("ij,...j->...i", self.direction * self.spacing, indices) + self.origin

    def indices(self, points: np.ndarray) -> np.ndarray:
        return apply(self.to_index, points)

    def corners(self) -> np.ndarray:
        """The eight outer corners of the outermost voxels."""
        return self.points(np.array(list(product((0, 1), repeat=3))) * self.size - 0.5)

    def matches(self, other: "Grid") -> bool:
        return bool((self.size == other.size).all() and np.abs(self.corners() - other.corners()).max() < 0.01)

    def covering(self, spacing: Sequence[float] | np.ndarray, direction: np.ndarray | None = None) -> "Grid":
        """A grid with another spacing, and perhaps other axes, around the same centre and contents."""
        axes = self.direction if direction is None else direction
        steps = np.array(spacing, float)
        size = np.maximum(np.rint(np.ptp(self.corners() @ axes, axis=0) / steps - 1e-3), 1).astype(int)
        return Grid(size, steps, self.centre - axes @ ((size - 1) * steps / 2), axes)

    def image(self, voxels: np.ndarray) -> sitk.Image:
        image = sitk.GetImageFromArray(
            voxels.view(np.uint8) if voxels.dtype == bool else voxels, isVector=voxels.ndim > 3
        )
        image.SetSpacing(self.spacing.tolist())
        image.SetOrigin(self.origin.tolist())
        image.SetDirection(self.direction.ravel().tolist())
        return image


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A 4 x 4 matrix on (..., 3) points."""
    return np.einsum("ij,...j->...i", matrix[:3, :3], points) + matrix[:3, 3]


def linear_transform(matrix: np.ndarray) -> sitk.Transform:
    return sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())


class _Owner:
    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def voxels_of(image: sitk.Image) -> np.ndarray:
    """A read-only view that, unlike SimpleITK's own, keeps its image alive."""
    return np.asarray(_Owner(image))


def in_axial_order(image: sitk.Image) -> sitk.Image:
    """The same voxels with the axes flipped and swapped to run most nearly left, posterior and superior."""
    orientation = sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(image.GetDirection())
    return image if orientation == "LPS" else sitk.DICOMOrient(image, "LPS")


def resample(
    image: sitk.Image,
    grid: Grid,
    outside: float | None = 0,
    transform: sitk.Transform | None = None,
    nearest: bool = False,
) -> sitk.Image:
    """`image` on `grid`, in its own pixel type. `transform` maps points of the grid to points of the image.

    Beyond the image the value is `outside` or, if that is None, the nearest voxel's.
    """
    if transform is None and grid.matches(Grid.of(image)):
        return image
    whole_numbers = not nearest and voxels_of(image).dtype.kind != "f"
    moved = sitk.Resample(
        image, grid.size.tolist(), transform or sitk.Transform(),
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        grid.origin.tolist(), grid.spacing.tolist(), grid.direction.ravel().tolist(),
        float(outside or 0), sitk.sitkFloat32 if whole_numbers else image.GetPixelID(), outside is None,
    )  # fmt: skip
    # SimpleITK would cut towards zero, and so shift every value by half a unit.
    return sitk.Cast(sitk.Round(moved), image.GetPixelID()) if whole_numbers else moved


def shrink(image: sitk.Image, spacing: float | np.ndarray) -> sitk.Image:
    """Means over blocks of whole voxels that are at most `spacing` wide."""
    factors = np.clip(np.floor(spacing / np.array(image.GetSpacing()) + 0.05), 1, image.GetSize()).astype(int)
    return image if (factors == 1).all() else sitk.BinShrink(image, factors.tolist())


def field_of_view(image: sitk.Image, grid: Grid, transform: sitk.Transform | None = None) -> np.ndarray:
    """Which voxels of `grid` lie inside `image`."""
    own = Grid.of(image)
    block = Grid(np.ones(3, int), own.extent, own.centre, own.direction)  # One voxel as large as the whole image.
    if transform is None and grid.matches(own):
        return np.ones(grid.shape, bool)
    return voxels_of(resample(block.image(np.ones((1, 1, 1), np.uint8)), grid, 0, transform, nearest=True)) > 0
