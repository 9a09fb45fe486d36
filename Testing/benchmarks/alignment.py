"""Alignment of the two unaligned limb CTs, beside elastix and the pairs that it made.

python Testing/benchmarks/alignment.py MODEL [PYTHON_WITH_ELASTIX]
"""

import sys
from functools import partial

import numpy as np
import SimpleITK as sitk
from measure import DATA, peer, report, timed
from scipy.spatial.transform import Rotation
from sklearn.metrics import mutual_info_score

from MRtoCTSynthesisLib import align, load_model
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.core.parallel import using_threads

CASES = ("STS_016", "STS_046")
FURTHER_MOVES = 3
MOVE_MM = 30
MOVE_DEGREES = 10
HISTOGRAM_BINS = 64


def displaced(image, rng):
    """The same voxels, turned about their centre and shifted, in random directions."""
    grid = Grid.of(image)
    axis, direction = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    rotation = Rotation.from_rotvec(np.radians(MOVE_DEGREES) * axis).as_matrix()
    origin = grid.centre + rotation @ (grid.origin - grid.centre) + MOVE_MM * direction
    return Grid(grid.size, grid.spacing, origin, rotation @ grid.direction).image(voxels_of(image))


def quality(mr, sct, ct, inside):
    """How well an aligned CT fits the MR and the sCT, in words."""
    mr_values, ct_hu, sct_hu = (voxels_of(image)[inside].astype(float) for image in (mr, ct, sct))
    joint, _, _ = np.histogram2d(mr_values, ct_hu, HISTOGRAM_BINS)
    information = mutual_info_score(None, None, contingency=joint)
    return f"MI {information:.3f}, MAE against the sCT {np.abs(ct_hu - sct_hu).mean():.1f} HU"


def measure_case(name, model, rng, elastix_python):
    """Report elastix's alignment of one case, and then ours from several starts."""
    folder = DATA / "limbs" / "test" / name
    unaligned_path = DATA / "registration" / f"{name}_ct.nii.gz"
    mr, by_elastix, mask = (sitk.ReadImage(folder / f"{part}.nii.gz") for part in ("mr", "ct", "mask"))
    unaligned = sitk.ReadImage(unaligned_path)
    sct = model.predict(mr)
    inside = voxels_of(mask) > 0

    line = quality(mr, sct, by_elastix, inside)
    if elastix_python is not None:
        seconds = float(peer("elastix", folder / "mr.nii.gz", unaligned_path, python=elastix_python).output)
        line += f"; {seconds} s"
    report(f"{name}, elastix", line)

    align(mr, unaligned)  # Loads the kernels before anything is timed.
    starts = [("as it is", unaligned)]
    for _ in range(FURTHER_MOVES):
        starts.append((f"after {MOVE_MM} mm and {MOVE_DEGREES} degrees", displaced(unaligned, rng)))
    for label, moving in starts:
        with using_threads(1):
            result, cpu_seconds, _ = timed(partial(align, mr, moving))
        report(f"{name}, {label}", f"{quality(mr, sct, result.image, inside)}; {cpu_seconds:.1f} s")


def main(model_path, elastix_python=None):
    """Measure every case."""
    model = load_model(model_path)
    rng = np.random.default_rng(0)
    for name in CASES:
        measure_case(name, model, rng, elastix_python)


if __name__ == "__main__":
    main(*sys.argv[1:])
