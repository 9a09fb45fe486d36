"""Brain images from tissue labels, by the exact signal equations, and ways to deform and to compare them.

Labels are 1 for CSF, 2 for grey matter and 3 for white matter. Signals are given for those three, and times in ms.
"""

import functools

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.phantoms.scanner import Canvas

TISSUES = (1, 2, 3)

# BrainWeb's values at 1.5 T.
PD = np.array([1.0, 0.86, 0.77])
T1 = np.array([2569.0, 833.0, 500.0])
T2 = np.array([329.0, 83.0, 70.0])
T2_STAR = np.array([58.0, 69.0, 61.0])

_WHITE_MATTER_SIGNAL = 1000
_PARTIAL_VOLUME_MM = 0.5
_LANDMARKS = 2000


def spgr(flip, tr=18, te=10):
    """The signals of a spoiled gradient echo with a flip angle in degrees."""
    decay = np.exp(-tr / T1)
    angle = np.radians(flip)
    return PD * np.sin(angle) * (1 - decay) / (1 - np.cos(angle) * decay) * np.exp(-te / T2_STAR)


def mprage(ti=900, tr=2300):
    """The signals of an inversion-prepared gradient echo."""
    return PD * np.abs(1 - 2 * np.exp(-ti / T1) / (1 + np.exp(-tr / T1)))


def spin_echo(tr=4000, te=100):
    """The signals of a spin echo, by default T2-weighted."""
    return PD * (1 - np.exp(-tr / T1)) * np.exp(-te / T2)


def simulate(labels, signals, seed=0, noise=0.03):
    """Simulate a skull-stripped MR with partial volume and Rician noise.

    Args:
        labels: An image of tissue labels.
        signals: Those of the three tissues, in any unit.
        seed: Fixes the noise.
        noise: Its standard deviation, as a share of the white matter's signal.

    Returns:
        A float32 image with white matter at 1000.
    """
    grid = Grid.of(labels)
    tissues = voxels_of(labels)
    signal_of_label = np.float32([0, *signals / signals[2]])
    clean = ndimage.gaussian_filter(signal_of_label[tissues], _PARTIAL_VOLUME_MM / grid.spacing[::-1])
    real, imaginary = noise * np.random.default_rng(seed).standard_normal((2, *grid.shape), np.float32)
    magnitude = _WHITE_MATTER_SIGNAL * np.hypot(clean + real, imaginary)
    return grid.image(np.where(tissues > 0, magnitude, 0))


def brainweb(data):
    """The labels of BrainWeb's brain alone, from the folder of public data. Its glia count as grey matter."""
    labels = sitk.DICOMOrient(sitk.ReadImage(data / "brain" / "brainweb_labels.nii.gz"), "LPS")
    tissue_of_label = np.uint8([0, 1, 2, 3, 0, 0, 0, 0, 2, 0])
    return Grid.of(labels).image(tissue_of_label[voxels_of(labels)])


@functools.cache
def small_brain(seed):
    """The labels of a made-up brain on 2 mm voxels: a rim of CSF, a folded cortex, white matter and two ventricles."""
    canvas = Canvas((150, 170, 130), (2, 2, 2), seed)
    depth = -canvas.ellipsoid((0, 0, 0), (62, 72, 54), 0.03)
    white_matter_depth = 12 + 10 * canvas.waves(40)
    labels = (depth > 0).astype(np.uint8)
    labels += depth > 3
    labels += depth > white_matter_depth
    for side in (-1, 1):
        ventricle = canvas.ellipsoid((12 * side, 0, 4), (7, 24, 10), 0.2) < 0
        labels[ventricle] = 1
    return canvas.grid.image(labels)


def tissue_means(voxels, labels):
    """The mean of an array in each of the three tissues of a label image."""
    return np.array([voxels[voxels_of(labels) == tissue].mean() for tissue in TISSUES])


def correlation(first, second, mask):
    """Pearson's correlation of two images within a mask."""
    inside = voxels_of(mask) > 0
    return np.corrcoef(voxels_of(first)[inside], voxels_of(second)[inside])[0, 1]


def bend(image, seed, millimetres):
    """Deform an image by a random B-spline whose control points move with this standard deviation.

    Returns:
        The deformed image, and the transform from its points to the original's.
    """
    spline = sitk.BSplineTransformInitializer(image, [4, 4, 4])
    spline.SetParameters(np.random.default_rng(seed).normal(0, millimetres, spline.GetNumberOfParameters()))
    # A displacement field on a coarser grid is quicker to apply than the spline.
    coarse = sitk.BinShrink(image, [2, 2, 2])
    field = sitk.TransformToDisplacementField(
        spline, sitk.sitkVectorFloat64, coarse.GetSize(), coarse.GetOrigin(), coarse.GetSpacing(), coarse.GetDirection()
    )
    transform = sitk.DisplacementFieldTransform(field)
    return sitk.Resample(image, transform), transform


def landmark_error(found, applied, mask):
    """The mean distance in mm between points in the mask, and where `found` and then `applied` take them."""
    voxels = np.random.default_rng(0).permutation(np.argwhere(voxels_of(mask)))[:_LANDMARKS]
    points = Grid.of(mask).points(voxels[:, ::-1])
    returned = np.array([applied.TransformPoint(found.TransformPoint(point)) for point in points])
    return np.linalg.norm(returned - points, axis=1).mean()


def thick_slices(image, factor):
    """The mean of every `factor` slices."""
    return sitk.BinShrink(sitk.Cast(image, sitk.sitkFloat32), [1, 1, factor])


def cubic(thick, like):
    """Interpolate an image onto another's grid by a cubic spline."""
    return sitk.Resample(thick, like, sitk.Transform(), sitk.sitkBSpline, 0.0, sitk.sitkFloat32, True)
