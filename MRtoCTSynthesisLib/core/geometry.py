"""Voxel grids in patient space (LPS, millimetres), and moving images between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import SimpleITK as sitk

AIR_HU = -1000
THICK_MM = 2.0  # Results may skip every second voxel along an axis that is finer than this.

_SAME_PLACE_MM = 0.01  # Grids whose corners agree this well are the same grid.
_ROUND_DOWN_TIES = 1e-3  # In voxels. It keeps rounding error from deciding a size that ends in exactly a half.
_NEARLY_WHOLE = 0.05  # In voxels. A block that is too wide by less than this still counts as fitting.


@dataclass(frozen=True, eq=False)
class Grid:
    """Where an image's voxels lie. As in SimpleITK, vectors run x, y, z; arrays of voxels run z, y, x.

    Attributes:
        size: The number of voxels along each axis.
        spacing: The distance between voxels along each axis, in mm.
        origin: The centre of the first voxel, in mm.
        direction: 3 x 3. Its columns are the directions of the axes.

    Example:
        >>> grid = Grid.centred(size=(4, 3, 2), spacing=(1, 1, 5))
        >>> grid.shape
        (2, 3, 4)
        >>> grid.points(np.array([0, 0, 0])).tolist()
        [-1.5, -1.0, -2.5]
    """

    size: np.ndarray
    spacing: np.ndarray
    origin: np.ndarray
    direction: np.ndarray

    @staticmethod
    def of(image: sitk.Image) -> "Grid":
        """The grid of a 3D image."""
        direction = np.reshape(image.GetDirection(), (3, 3))
        return Grid(np.array(image.GetSize()), np.array(image.GetSpacing()), np.array(image.GetOrigin()), direction)

    @staticmethod
    def around(centre: np.ndarray, size: np.ndarray, spacing: np.ndarray, direction: np.ndarray) -> "Grid":
        """The grid whose middle lies at `centre`, in mm."""
        origin = centre - direction @ ((size - 1) * spacing / 2)
        return Grid(size, spacing, origin, direction)

    @staticmethod
    def centred(size: Sequence[int] | np.ndarray, spacing: Sequence[float] | np.ndarray) -> "Grid":
        """An axial grid around the point (0, 0, 0)."""
        return Grid.around(np.zeros(3), np.array(size), np.array(spacing, float), np.eye(3))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of its voxels: z, y, x."""
        return tuple(int(count) for count in self.size[::-1])

    @property
    def voxel_cc(self) -> float:
        """The volume of one voxel, in cubic centimetres."""
        return float(self.spacing.prod()) / 1000

    @property
    def extent(self) -> np.ndarray:
        """The length of each axis from outer face to outer face, in mm."""
        return self.size * self.spacing

    @property
    def to_index(self) -> np.ndarray:
        """The 4 x 4 matrix that takes patient coordinates to continuous x, y, z indices."""
        to_patient = np.eye(4)
        to_patient[:3, :3] = self.direction * self.spacing
        to_patient[:3, 3] = self.origin
        return np.linalg.inv(to_patient)

    @property
    def centre(self) -> np.ndarray:
        """The middle of the grid, in mm."""
        return self.points((self.size - 1) / 2)

    def points(self, indices: np.ndarray) -> np.ndarray:
        """The patient coordinates, in mm, of (..., 3) continuous x, y, z indices."""
        return np.einsum("ij,...j->...i", self.direction * self.spacing, indices) + self.origin

    def indices(self, points: np.ndarray) -> np.ndarray:
        """The continuous x, y, z indices of (..., 3) patient coordinates."""
        return apply(self.to_index, points)

    def voxel_centres(self) -> np.ndarray:
        """The (n, 3) patient coordinates of all voxels, in the order of a flattened array of them."""
        zyx = np.indices(self.shape).reshape(3, -1).T
        return self.points(zyx[:, ::-1].copy())

    def corners(self) -> np.ndarray:
        """The patient coordinates of the eight outer corners of the outermost voxels."""
        unit_cube = np.array(list(product((0, 1), repeat=3)))
        return self.points(unit_cube * self.size - 0.5)

    def matches(self, other: "Grid") -> bool:
        """Whether both grids have the same voxels, stored in the same order."""
        if not (self.size == other.size).all():
            return False
        return bool(np.abs(self.corners() - other.corners()).max() < _SAME_PLACE_MM)

    def covering(self, spacing: Sequence[float] | np.ndarray, direction: np.ndarray | None = None) -> "Grid":
        """A grid with another spacing in mm, and perhaps other axes, around the same centre and contents."""
        axes = self.direction if direction is None else direction
        steps = np.array(spacing, float)
        lengths = np.ptp(self.corners() @ axes, axis=0)
        size = np.maximum(np.rint(lengths / steps - _ROUND_DOWN_TIES), 1).astype(int)
        return Grid.around(self.centre, size, steps, axes)

    def image(self, voxels: np.ndarray) -> sitk.Image:
        """A copy of z, y, x voxels as an image on this grid. Booleans become uint8; a fourth axis makes vectors."""
        if voxels.dtype == bool:
            voxels = voxels.view(np.uint8)
        image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim > 3)
        image.SetSpacing(self.spacing.tolist())
        image.SetOrigin(self.origin.tolist())
        image.SetDirection(self.direction.ravel().tolist())
        return image


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 matrix to (..., 3) points."""
    return np.einsum("ij,...j->...i", matrix[:3, :3], points) + matrix[:3, 3]


def linear_transform(matrix: np.ndarray) -> sitk.Transform:
    """A 4 x 4 matrix as a SimpleITK transform."""
    return sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())


class _Owner:
    """Lends an image's memory to NumPy, which then holds this object and so the image."""

    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def voxels_of(image: sitk.Image) -> np.ndarray:
    """A read-only z, y, x view of the voxels that, unlike SimpleITK's own, keeps its image alive."""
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
    """Resample an image onto a grid.

    Args:
        image: Any 3D image.
        grid: The grid of the result.
        outside: The value beyond the image. None repeats the nearest voxel.
        transform: Takes points of the grid to points of the image.
        nearest: Take the nearest voxel, as masks need, and do not interpolate linearly.

    Returns:
        The image on `grid` in its own pixel type. If it is there already, it is returned itself.
    """
    if transform is None and grid.matches(Grid.of(image)):
        return image
    # SimpleITK would cut interpolated integers towards zero, and so shift every value by half a unit.
    needs_rounding = not nearest and voxels_of(image).dtype.kind != "f"
    moved = sitk.Resample(
        image,
        grid.size.tolist(),
        transform or sitk.Transform(),
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        outputOrigin=grid.origin.tolist(),
        outputSpacing=grid.spacing.tolist(),
        outputDirection=grid.direction.ravel().tolist(),
        defaultPixelValue=float(outside or 0),
        outputPixelType=sitk.sitkFloat32 if needs_rounding else image.GetPixelID(),
        useNearestNeighborExtrapolator=outside is None,
    )
    if needs_rounding:
        return sitk.Cast(sitk.Round(moved), image.GetPixelID())
    return moved


def shrink(image: sitk.Image, spacing: float | np.ndarray) -> sitk.Image:
    """Average blocks of whole voxels that are at most `spacing` mm wide (one width, or one for x, y and z)."""
    voxels_per_block = np.floor(spacing / np.array(image.GetSpacing()) + _NEARLY_WHOLE)
    factors = np.clip(voxels_per_block, 1, image.GetSize()).astype(int)
    return image if (factors == 1).all() else sitk.BinShrink(image, factors.tolist())


def field_of_view(image: sitk.Image, grid: Grid, transform: sitk.Transform | None = None) -> np.ndarray:
    """Which voxels of `grid` lie inside `image`. `transform` takes points of the grid to points of the image."""
    own = Grid.of(image)
    if transform is None and grid.matches(own):
        return np.ones(grid.shape, bool)
    one_large_voxel = Grid(np.ones(3, int), own.extent, own.centre, own.direction)
    block = one_large_voxel.image(np.ones((1, 1, 1), np.uint8))
    return voxels_of(resample(block, grid, 0, transform, nearest=True)) > 0
