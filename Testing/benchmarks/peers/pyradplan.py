"""The peer for the photon engine: 6 MV square fields on a CT, centred on the origin. Needs pyRadPlan.

python pyradplan.py CT OUTPUT ISOCENTRE_Y FIELD_MM GANTRY...
"""

import sys
import time

import numpy as np
import SimpleITK as sitk
from pyRadPlan import PhotonPlan, calc_dose_forward, generate_stf
from pyRadPlan.cst import create_cst, create_voi
from pyRadPlan.ct import create_ct

image, isocentre, side, angles = (
    sitk.ReadImage(sys.argv[1], sitk.sitkFloat32),
    float(sys.argv[3]),
    float(sys.argv[4]),
    sys.argv[5:],
)
ct = create_ct(cube_hu=image)
body = image > -2000
cst = create_cst(
    [
        create_voi(name=name, voi_type=kind, ct_image=ct, mask=body)
        for name, kind in (("PTV", "TARGET"), ("BODY", "EXTERNAL"))
    ],
    ct=ct,
)
plan = PhotonPlan(machine="Generic")
plan.prop_stf = {
    "generator": "photonOpenFields",
    "gantry_angles": [float(angle) for angle in angles],
    "couch_angles": [0.0] * len(angles),
    "bixel_width": side,
    "iso_center": np.array([0, isocentre, 0]),
}
plan.prop_dose_calc = {"dose_grid": {"resolution": dict.fromkeys("xyz", 2.5)}}
start = time.process_time()
result = calc_dose_forward(ct, cst, generate_stf(ct, cst, plan), plan, np.ones(len(angles)))
print(f"{time.process_time() - start:.2f}")
sitk.WriteImage(result["physical_dose"].values, sys.argv[2])
