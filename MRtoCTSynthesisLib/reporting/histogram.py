"""The joint histogram of two images, as a picture."""

import numpy as np
import SimpleITK as sitk
from PIL import Image

from ..evaluation.contrast import joint_counts, paired_values
from .pictures import HEAT, paint

# All in pixels.
_PLOT_LEFT = 80
_PLOT_TOP = 34
_PLOT_SIDE = 512
_BELOW_PLOT = 54
_BAR_GAP = 20
_BAR_WIDTH = 12
_RIGHT_OF_BAR = 86


def joint_histogram(first: sitk.Image, second: sitk.Image, mask: sitk.Image, names: tuple[str, str]) -> Image.Image:
    """Draw how often each pair of intensities occurs, with the logarithm of the count as colour.

    Args:
        first: Its intensities run to the right.
        second: Its intensities run upwards. It has the first image's grid.
        mask: The voxels to count, on the same grid.
        names: The titles of the two axes.

    Raises:
        UserError: An image is empty inside the mask.
    """
    from .canvas import DARK, Box, Canvas

    counts, (x_range, y_range) = joint_counts(*paired_values(first, second, mask))
    log_counts = _logarithm(counts.T)
    window = (0, float(log_counts.max()))

    bar_left = _PLOT_LEFT + _PLOT_SIDE + _BAR_GAP
    canvas = Canvas(bar_left + _BAR_WIDTH + _RIGHT_OF_BAR, _PLOT_TOP + _PLOT_SIDE + _BELOW_PLOT, DARK)
    axes = canvas.add_axes(Box(_PLOT_LEFT, _PLOT_TOP, _PLOT_SIDE, _PLOT_SIDE), *names)
    extent = (*_with_width(x_range), *_with_width(y_range))
    axes.imshow(paint(log_counts, window, HEAT), origin="lower", extent=extent, aspect="auto", interpolation="nearest")

    bar = canvas.add_colour_bar(Box(bar_left, _PLOT_TOP, _BAR_WIDTH, _PLOT_SIDE), window, HEAT)
    powers_of_ten = 10 ** np.arange(int(np.log10(counts.max())) + 1)
    marked_counts = np.array([0, *powers_of_ten])
    bar.set_ticks(_logarithm(marked_counts).tolist(), labels=[str(count) for count in marked_counts])
    bar.set_label("Voxels", color=DARK.ink)
    return canvas.as_image()


def _logarithm(counts: np.ndarray) -> np.ndarray:
    """Zero for an empty bin."""
    return np.log10(counts + 1)


def _with_width(value_range: np.ndarray) -> tuple[float, float]:
    """An axis needs a width, and the range of an image that is nearly constant has none."""
    low, high = value_range
    return (low, high) if high > low else (low, low + 1)
