"""Alignment of the two unaligned limb CTs, beside elastix and the pairs that it made.

python Testing/benchmarks/alignment.py MODEL [PYTHON_WITH_ELASTIX]
"""

import sys

import numpy as np
import SimpleITK as sitk
from measure import DATA, peer, report, timed
from scipy.spatial.transform import Rotation
from sklearn.metrics import mutual_info_score

from MRtoCTSynthesisLib import align, load_model
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.core.parallel import using_threads


def displaced(image, rng):
    """By 30 mm and 10 degrees, in random directions."""
    grid, (axis, way) = Grid.of(image), (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    turn = Rotation.from_rotvec(np.radians(10) * axis).as_matrix()
    origin = grid.centre + turn @ (grid.origin - grid.centre) + 30 * way
    return Grid(grid.size, grid.spacing, origin, turn @ grid.direction).image(voxels_of(image))


def quality(mr, sct, ct, inside):
    a, b, c = (voxels_of(image)[inside].astype(float) for image in (mr, ct, sct))
    information = mutual_info_score(None, None, contingency=np.histogram2d(a, b, 64)[0])
    return f"MI {information:.3f}, MAE against the sCT {np.abs(b - c).mean():.1f} HU"


model, rng = load_model(sys.argv[1]), np.random.default_rng(0)
for name in ("STS_016", "STS_046"):
    case, path = DATA / "limbs" / "test" / name, DATA / "registration" / f"{name}_ct.nii.gz"
    mr, given, mask = (sitk.ReadImage(case / f"{part}.nii.gz") for part in ("mr", "ct", "mask"))
    sct, inside, ct = model.predict(mr), voxels_of(mask) > 0, sitk.ReadImage(path)
    seconds = (
        f"; {float(peer('elastix', case / 'mr.nii.gz', path, python=sys.argv[2]).output)} s" if sys.argv[2:] else ""
    )
    report(f"{name}, elastix", quality(mr, sct, given, inside) + seconds)
    align(mr, ct)
    for label, moving in [("as it is", ct), *(("after 30 mm and 10 degrees", displaced(ct, rng)) for _ in range(3))]:
        with using_threads(1):
            result, cpu, _ = timed(lambda mr=mr, moving=moving: align(mr, moving))
        report(f"{name}, {label}", f"{quality(mr, sct, result.image, inside)}; {cpu:.1f} s")
