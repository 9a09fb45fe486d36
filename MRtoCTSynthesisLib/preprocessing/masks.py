"""Where a case's mask lies once its target has been aligned to its MR."""

import SimpleITK as sitk

from ..core.geometry import Grid, in_axial_order, resample


def mask_follows_target(mask: sitk.Image, mr: sitk.Image, target: sitk.Image) -> bool:
    """Whether a mask was drawn on the target, and so must move with it.

    That is so if it has the target's voxels and not the MR's, in whatever order or direction its axes are stored.

    Args:
        mask: The mask as the user gave it.
        mr: The MR, or a synthetic image that lies on it.
        target: The true image, before it is aligned.
    """
    of_mask, of_mr, of_target = (Grid.of(in_axial_order(image)) for image in (mask, mr, target))
    return of_mask.matches(of_target) and not of_mask.matches(of_mr)


def place_mask(
    mask: sitk.Image, mr: sitk.Image, target: sitk.Image, grid: Grid, transform: sitk.Transform | None
) -> sitk.Image:
    """Resample a mask, and move it with the target if `mask_follows_target` says so.

    Args:
        mask: The mask as the user gave it.
        mr: The MR, or a synthetic image that lies on it.
        target: The true image, before it is aligned.
        grid: The grid of the result, in the MR's coordinates.
        transform: Takes the MR's points to the target's. None if the target is not moved.

    Returns:
        The mask on `grid`.
    """
    moves = transform is not None and mask_follows_target(mask, mr, target)
    return resample(mask, grid, 0, transform if moves else None, nearest=True)
