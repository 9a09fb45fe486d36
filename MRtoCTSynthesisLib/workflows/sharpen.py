"""Thin slices from thick ones, guided by a finer scan of another contrast."""

import numpy as np
import SimpleITK as sitk

from ..cohort.checks import INPUTS_APART_MM, check_images
from ..core.errors import UserError
from ..core.findings import refusals
from ..core.geometry import Grid, in_axial_order, resample, voxels_of
from ..core.progress import Progress
from ..io.volumes import ImageSource, read_volume
from ..methods.super_resolution import make_thin_slices
from ..registration.register import check_alignment


def sharpen(fine: ImageSource, thick: ImageSource, progress: Progress | None = None) -> sitk.Image:
    """Give an MR with thick slices the resolution of a finer MR of the same patient.

    Args:
        fine: The finer MR, of any contrast, as a path or an image.
        thick: The MR with thick slices, which are taken to have no gaps. It must lie on `fine`.
        progress: Gets reports, and may cancel the work.

    Returns:
        `thick`, in its own units, as float32 on the grid of `fine`.

    Raises:
        UserError: If the images are not two MRs that lie on one another, the slices of `thick` are not about twice as
            thick as those of `fine` or more, or the result would be too large.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> fine = head_phantom(0, (3, 3, 3)).mr
        >>> thick = sitk.BinShrink(fine, [1, 1, 2])
        >>> sharpen(fine, thick).GetSpacing()
        (3.0, 3.0, 3.0)
    """
    guide, coarse = _read_pair(fine, thick)
    thin = make_thin_slices(coarse, guide, progress or Progress())
    return resample(thin, Grid.of(guide))


def _read_pair(fine: ImageSource, thick: ImageSource) -> tuple[sitk.Image, sitk.Image]:
    images = [read_volume(source, "MR") for source in (fine, thick)]
    findings = check_images(images, ("fine", "thick"))
    objections = [finding.sentence for finding in refusals(findings)]
    guide, coarse = map(_as_finite_floats, images)
    as_given, apart = check_alignment(guide, coarse)
    if as_given.failed or apart > INPUTS_APART_MM / 2:
        objections.append("The images do not lie on one another. Align the fine one to the thick one first.")
    if objections:
        raise UserError(" ".join(objections))
    return guide, in_axial_order(coarse)


def _as_finite_floats(image: sitk.Image) -> sitk.Image:
    return Grid.of(image).image(np.nan_to_num(voxels_of(image).astype(np.float32)))
