"""The joint histogram of two images, as a picture."""

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont

from ..evaluation.contrast import BINS, joint_counts, paired_values
from .pictures import HEAT, paint

_ZOOM = 4
_MARGIN = 64


def joint_histogram(first: sitk.Image, second: sitk.Image, mask: sitk.Image, names: tuple[str, str]) -> Image.Image:
    """The first image runs to the right and the second upwards. Colour is the logarithm of the count."""
    counts, (across, up) = joint_counts(*paired_values(first, second, mask))
    side, logs = BINS * _ZOOM, np.log10(counts.T[::-1] + 1)
    picture = Image.new("RGB", (side + 2 * _MARGIN + 30, side + _MARGIN + 34), (24, 24, 24))
    picture.paste(Image.fromarray(paint(logs, (0, logs.max()), HEAT)).resize((side, side), 0), (_MARGIN, 34))
    picture.paste(Image.fromarray(paint(np.linspace([1] * 12, 0, side), (0, 1), HEAT)), (_MARGIN + side + 14, 34))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    for share in np.linspace(0, 1, 5):
        x, y = _MARGIN + share * side, 34 + (1 - share) * side
        draw.text((x, side + 40), f"{np.interp(share, (0, 1), across):.4g}", font=font, anchor="ma")
        draw.text((_MARGIN - 6, y), f"{np.interp(share, (0, 1), up):.4g}", font=font, anchor="rm")
        draw.text((_MARGIN + side + 32, y), f"{10 ** (share * logs.max()) - 1:.0f}", font=font, anchor="lm")
    draw.text((_MARGIN + side / 2, side + 66), names[0], font=font, anchor="ma")
    draw.text((6, 6), names[1], font=font)
    draw.text((_MARGIN + side + 14, 6), "Voxels", font=font)
    return picture
