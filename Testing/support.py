"""Helpers that several test files share."""

import functools
import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from MRtoCTSynthesisLib import Case
from MRtoCTSynthesisLib.geometry import voxels_of
from MRtoCTSynthesisLib.phantoms import head_phantom

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "MRtoCTSynthesisLib"]
QUICK = {"aligned": True, "samples": 20_000, "trees": 8, "stages": 2}


@functools.cache
def small_head(seed):
    return head_phantom(seed, (3, 3, 3))


def head_cases(count):
    return [Case(f"head{seed}", [(one := small_head(seed)).mr], one.ct, one.mask) for seed in range(1, count + 1)]


def write_case(folder, phantom):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("mr", "ct", "mask"):
        sitk.WriteImage(getattr(phantom, name), folder / f"{name}.nii.gz")
    return folder


def mae(first, second, mask=None):
    error = np.abs(voxels_of(first).astype(float) - voxels_of(second))
    return error.mean() if mask is None else error[voxels_of(mask) > 0].mean()
