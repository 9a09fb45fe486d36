"""`mr2ct evaluate`: a synthetic CT against the real one."""

from pathlib import Path

import SimpleITK as sitk

from ..evaluation.comparison import ComparedImages, Evaluation
from ..evaluation.pairs import align_for_comparison, read_pair
from ..io.volumes import ImageSource


class Comparison(ComparedImages):
    """What `compare` returns: the two images on one grid, with their scores, their maps and their picture."""

    def save_picture(self, path: str | Path, title: str = "", mr: sitk.Image | None = None) -> None:
        """Save slices of both images and of the residual as a PNG file, under `title`, and beside `mr` if given."""
        from ..reporting.comparison import save_comparison  # Scores alone do not wait for this import.

        save_comparison(path, self, title, mr)


def compare(sct: ImageSource, ct: ImageSource, mask: ImageSource | None = None, alignment: str = "auto") -> Comparison:
    """Bring a real CT onto its synthetic CT, ready for scores, maps and a report.

    Args:
        sct: The synthetic CT in HU, as a path or an image.
        ct: The real CT in HU.
        mask: Where to compare them. By default, in the real CT's body.
        alignment: "auto" moves the CT rigidly if it is off, "none" never, and "rigid", "affine" or "bspline" always.

    Returns:
        The comparison.

    Raises:
        UserError: An image is not in HU, the two are of different patients, or they cannot be aligned.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> ct = head_phantom(0, (4, 4, 4)).ct
        >>> comparison = compare(ct + 10, ct, alignment="none")
        >>> comparison.residual()[23, 28, 25]
        10.0
    """
    synthetic, real = read_pair(sct, ct)
    return Comparison.of(synthetic, real, mask, align_for_comparison(synthetic, real, alignment))


def evaluate(sct: ImageSource, ct: ImageSource, mask: ImageSource | None = None, alignment: str = "auto") -> Evaluation:
    """Score a synthetic CT against the real one. The arguments and the errors are those of `compare`.

    Returns:
        The scores, such as `mae` in HU and `bone_dice`, with the mask and the alignment in words.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> ct = head_phantom(0, (4, 4, 4)).ct
        >>> round(evaluate(ct + 10, ct, alignment="none").mae)
        10
    """
    return compare(sct, ct, mask, alignment).scores()
