"""Reading a synthetic CT with its real one, and deciding whether the real one must be moved."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import AIR_HU, Grid, field_of_view, linear_transform, resample, voxels_of
from ..core.origin import Origin, require_together
from ..core.parallel import parallel_map
from ..io.stamps import origin_of
from ..io.volumes import ImageSource, describe, read_volume
from ..preprocessing.couch import without_couch
from ..preprocessing.hounsfield import why_not_hu
from ..registration.register import Alignment, check_alignment, register

_OFF_MM = 1.0  # A CT that lies closer than this is left where it is, and so is spared a resampling.


def read_ct(source: ImageSource) -> sitk.Image:
    """Read a real or synthetic CT.

    Raises:
        UserError: It cannot be read, or is not in HU.
    """
    image = read_volume(source, "CT")
    if reason := why_not_hu(image):
        raise UserError(f"{describe(source)} is not a CT in HU: {reason}. Check that it is the right image.")
    return image


def read_pair(sct: ImageSource, ct: ImageSource) -> tuple[sitk.Image, sitk.Image]:
    """Read a synthetic CT and the real one, and return them in that order.

    Raises:
        UserError: One is not a CT in HU, or they are of different patients.
    """
    synthetic, real = parallel_map(read_ct, (sct, ct))
    require_together(origins_of_pair(synthetic, real))
    return synthetic, real


def origins_of_pair(synthetic: sitk.Image, real: sitk.Image) -> dict[str, Origin]:
    """The two images' origins, by what a message should call them."""
    return {"CT": origin_of(real), "synthetic CT": origin_of(synthetic)}


def align_for_comparison(synthetic: sitk.Image, real: sitk.Image, kind: str) -> Alignment | None:
    """Find how the real CT lies relative to the synthetic one.

    Args:
        synthetic: The image that stays.
        real: The image that may have to move.
        kind: "auto" moves it rigidly if it is off, and "none" never. "rigid", "affine" and "bspline" always do.

    Returns:
        None for "none". For a CT that was checked and need not move, an alignment of the kind "none".

    Raises:
        UserError: The two cannot be aligned.
    """
    if kind == "none":
        return None
    if kind != "auto":
        return _accepted(register(synthetic, real, kind))

    as_given, apart_mm = check_alignment(synthetic, real)
    if not as_given.failed and apart_mm < _OFF_MM:
        return as_given
    fit = register(synthetic, real, "rigid")
    if fit.shift_mm < _OFF_MM and as_given.score:  # A poor synthetic CT, but in the right place.
        return as_given
    return _accepted(fit)


def moves(fit: Alignment | None) -> bool:
    """Whether a result of `align_for_comparison` moves the CT."""
    return fit is not None and fit.kind != "none"


@dataclass(frozen=True)
class PairOnOneGrid:
    """A CT and its synthetic CT without the couch, on the grid of one of them.

    Attributes:
        images: Under "ct" and "sct", in that order.
        known: The voxels for which both have data.
        moved: The key of the image that was moved, if one was.
        description: How it was moved.
    """

    images: dict[str, sitk.Image]
    known: np.ndarray
    moved: str | None
    description: str

    def moved_images(self) -> dict[str, sitk.Image]:
        """The moved image under its key, with air where it has no data. Empty if none was moved."""
        if self.moved is None:
            return {}
        image = self.images[self.moved]
        return {self.moved: Grid.of(image).image(np.where(self.known, voxels_of(image), AIR_HU))}


def on_one_grid(synthetic: sitk.Image, real: sitk.Image, fit: Alignment | None, still: str) -> PairOnOneGrid:
    """Resample one image of a pair onto the other.

    Args:
        synthetic: The synthetic CT.
        real: The real CT.
        fit: A rigid result of `align_for_comparison`.
        still: Which image stays as it is, "ct" or "sct".
    """
    images = {"ct": without_couch(real), "sct": without_couch(synthetic)}
    grid = Grid.of(images[still])
    other = "sct" if still == "ct" else "ct"
    transform = None
    moved = None
    description = "neither image was moved"
    if fit is not None and moves(fit):
        transform = linear_transform(np.linalg.inv(fit.matrix) if still == "ct" else fit.matrix)
        moved = other
        description = fit.describe()
    known = field_of_view(images[other], grid, transform)
    images[other] = resample(images[other], grid, None, transform)
    return PairOnOneGrid(images, known, moved, description)


def _accepted(fit: Alignment) -> Alignment:
    if fit.failed:
        raise UserError(
            f"The CT could not be aligned to the synthetic CT (score {fit.score:.2f}). Check that both show the same "
            "patient. If you know that they lie on one another, set the alignment to none."
        )
    return fit
