"""Brain images from tissue labels, by the exact signal equations."""

import functools

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.phantoms.scanner import Canvas

# BrainWeb at 1.5 T. PD, T1, T2 and T2* of CSF, grey and white matter.
PD, T1, T2, T2_STAR = np.transpose([(1.0, 2569, 329, 58), (0.86, 833, 83, 69), (0.77, 500, 70, 61)])


def spgr(flip, tr=18, te=10):
    relaxed, angle = np.exp(-tr / T1), np.radians(flip)
    return PD * np.sin(angle) * (1 - relaxed) / (1 - np.cos(angle) * relaxed) * np.exp(-te / T2_STAR)


def mprage(ti=900, tr=2300):
    return PD * np.abs(1 - 2 * np.exp(-ti / T1) / (1 + np.exp(-tr / T1)))


def spin_echo(tr=4000, te=100):
    return PD * (1 - np.exp(-tr / T1)) * np.exp(-te / T2)


def simulate(labels, signals, seed=0, noise=0.03):
    """Skull-stripped, with partial volume, and Rician noise as a share of the white matter's signal."""
    grid, classes, rng = Grid.of(labels), voxels_of(labels), np.random.default_rng(seed)
    clean = ndimage.gaussian_filter(np.float32([0, *signals / signals[2]])[classes], 0.5 / grid.spacing[::-1])
    real, imaginary = noise * rng.standard_normal((2, *grid.shape), np.float32)
    return grid.image(1000 * np.hypot(clean + real, imaginary) * (classes > 0))


def brainweb(data):
    """Its brain alone, with the glia as grey matter."""
    labels = sitk.DICOMOrient(sitk.ReadImage(data / "brain" / "brainweb_labels.nii.gz"), "LPS")
    return Grid.of(labels).image(np.uint8([0, 1, 2, 3, 0, 0, 0, 0, 2, 0])[voxels_of(labels)])


@functools.cache
def small_brain(seed):
    canvas = Canvas((150, 170, 130), (2, 2, 2), seed)
    outline = canvas.ellipsoid((0, 0, 0), (62, 72, 54), 0.03)
    labels = (outline < 0).astype(np.uint8) + (outline < -3) + (outline < -12 - 10 * canvas.waves(40))
    for side in (-1, 1):
        labels[canvas.ellipsoid((12 * side, 0, 4), (7, 24, 10), 0.2) < 0] = 1
    return canvas.grid.image(labels)


def correlation(first, second, mask):
    inside = voxels_of(mask) > 0
    return np.corrcoef(voxels_of(first)[inside], voxels_of(second)[inside])[0, 1]


def bend(image, seed, millimetres):
    """The image read through a known smooth transform, and that transform."""
    transform = sitk.BSplineTransformInitializer(image, [4, 4, 4])
    transform.SetParameters(np.random.default_rng(seed).normal(0, millimetres, transform.GetNumberOfParameters()))
    field = sitk.TransformToDisplacementField(
        transform, sitk.sitkVectorFloat64, *_geometry(sitk.BinShrink(image, [2] * 3))
    )
    quick = sitk.DisplacementFieldTransform(field)
    return sitk.Resample(image, quick), quick


def _geometry(image):
    return image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection()


def landmark_error(found, applied, mask):
    """Millimetres between points in the mask, and where `found` and then `applied` take them."""
    voxels = np.random.default_rng(0).permutation(np.argwhere(voxels_of(mask)))[:2000]
    points = Grid.of(mask).points(voxels[:, ::-1])
    return np.mean([np.linalg.norm(applied.TransformPoint(found.TransformPoint(point)) - point) for point in points])


def thick_slices(image, factor):
    return sitk.BinShrink(sitk.Cast(image, sitk.sitkFloat32), [1, 1, factor])


def cubic(thick, like):
    return sitk.Resample(thick, like, sitk.Transform(), sitk.sitkBSpline, 0.0, sitk.sitkFloat32, True)
