"""Helpers that several test files share."""

import functools
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from MRtoCTSynthesisLib import Case
from MRtoCTSynthesisLib.cli.main import main
from MRtoCTSynthesisLib.core.findings import Finding, Kind
from MRtoCTSynthesisLib.core.geometry import Grid, apply, voxels_of
from MRtoCTSynthesisLib.core.origin import Origin
from MRtoCTSynthesisLib.phantoms import head_phantom

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "MRtoCTSynthesisLib"]
# Options of `train`: the default method, trees with the U-Net, cut short.
QUICK = {"aligned": True, "samples": 20_000, "trees": 8, "filter_steps": 200}
# For the tests that are about the trees or their stages.
QUICK_TREES = {"aligned": True, "preset": "trees", "samples": 20_000, "trees": 8, "stages": 2}
# With every kind of finding, and with names that a header could trip over.
FULL_ORIGIN = replace(
    Origin.of_identifiers("Secret-ID-4711", "1.2.3.5", "1.2.3.6"),
    model='Zoë\'s "80 kVp" \\ = 100%\n model.mr2ct (forest, 4 cases, id 0123abcd)',
    kvp=80.0,
    findings=tuple(Finding(kind, ("t1 <ü>", "t2"), (1.25, 3.0)) for kind in Kind),
)


@functools.cache
def small_head(seed):
    """A head phantom with voxels of 3 mm. Tests share it, so do not change it."""
    return head_phantom(seed, (3, 3, 3))


def head_cases(count):
    """The cases head1, head2 and so on. Seed 0 is kept for the unseen patient."""
    cases = []
    for seed in range(1, count + 1):
        head = small_head(seed)
        cases.append(Case(f"head{seed}", [head.mr], head.ct, head.mask))
    return cases


def write_case(folder, phantom):
    """Write a phantom's MR, CT and mask into a folder, and return that."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("mr", "ct", "mask"):
        sitk.WriteImage(getattr(phantom, name), folder / f"{name}.nii.gz")
    return folder


def mae(first, second, mask=None):
    """The mean absolute difference of two images, inside a mask if there is one."""
    error = np.abs(voxels_of(first).astype(float) - voxels_of(second))
    return error.mean() if mask is None else error[voxels_of(mask) > 0].mean()


def rigid(degrees, shift=0, around=(0, 0, 0)):
    """The 4 x 4 matrix that turns about x, y and z around a point, and then shifts by so many mm."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = np.add(shift, around) - matrix[:3, :3] @ around
    return matrix


def moved(image, matrix):
    """The same voxels, somewhere else."""
    grid = Grid.of(image)
    origin = apply(matrix, grid.origin)
    direction = matrix[:3, :3] @ grid.direction
    return Grid(grid.size, grid.spacing, origin, direction).image(voxels_of(image))


def changed(image, function):
    """An image of floats in the same place, whose voxels are `function` of the array of the old ones."""
    voxels = function(voxels_of(image).astype(np.float32))
    return Grid.of(image).image(voxels.astype(np.float32))


def points_of(grid):
    """The position of every voxel in mm, as an array of shape (z, y, x, 3)."""
    return grid.points(np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))


def rewritten(source, path, entry, change):
    """Copy a model file to `path`, with the bytes of one entry passed through `change`."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == entry else old.read(name))
    return path


def run(*arguments):
    """Run the command in this process, and return its exit status."""
    return main([str(argument) for argument in arguments])
