"""DVHs, gamma and the photon engine, beside their peers. Each peer needs a Python of its own.

python Testing/benchmarks/dose.py dvh PYTHON | gamma PYTHON | engine PYTHON | plan - | limbs MODEL  ...
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from measure import DATA, peer, report, timed
from scipy import ndimage

import MRtoCTSynthesisLib as mr2ct
from MRtoCTSynthesisLib.core.geometry import Grid, resample, voxels_of
from MRtoCTSynthesisLib.core.parallel import using_threads
from MRtoCTSynthesisLib.dose.density import DensityTable
from MRtoCTSynthesisLib.dose.engine import calculate, square_field
from MRtoCTSynthesisLib.dose.patient import Patient
from MRtoCTSynthesisLib.io.dicom.rtplan import read_rtplan
from MRtoCTSynthesisLib.io.doses import read_dose

BREAST = DATA / "dvh" / "breast"
PEER_DENSITIES = DensityTable((-999, -90, -45, 0, 100, 350, 3000), (0.001, 0.95, 0.99, 1, 1.095, 1.199, 2.505))


def dvh(python):
    files = BREAST / "rtdose.dcm", BREAST / "rtss.dcm"
    theirs, (_, ours, _) = float(peer("dicompyler", *files, python=python).output), timed(lambda: mr2ct.dvh(*files), 2)
    report(
        "Breast DVHs, reading included: dicompyler-core, ours", f"{theirs} s, {ours:.2f} s: {theirs / ours:.1f} times"
    )


def gamma(python):
    reference = read_dose(BREAST / "rtdose.dcm").image
    grid, values = Grid.of(reference), voxels_of(reference)
    shifted = 1.025 * ndimage.shift(values, (0.4, 0.5, 0.3), order=1)
    np.savez(FOLDER / "doses.npz", reference=values, evaluated=shifted, spacing=grid.spacing[::-1])
    seconds, rate = map(float, peer("pymedphys_gamma", FOLDER / "doses.npz", python=python).output.split()[-2:])
    result, ours, _ = timed(lambda: mr2ct.gamma(reference, grid.image(shifted)), 2)
    report(
        f"Gamma on {result.voxels} voxels: pymedphys, ours",
        f"{rate:.2f}% in {seconds} s, {result.pass_rate:.2f}% in {ours:.2f} s",
    )


def engine(python):
    grid = Grid.centred((96, 136, 96), (2.5, 2.5, 2.5))
    depth = grid.origin[1] + 2.5 * np.arange(136) + 150

    def both(change, isocentre, *angles):
        hu = np.full(grid.shape, -1000, np.float32)
        hu[4:-4, (depth > 0) & (depth < 300), 4:-4] = 0
        change(hu)
        sitk.WriteImage(grid.image(hu), FOLDER / "ct.nrrd")
        output = peer(
            "pyradplan", FOLDER / "ct.nrrd", FOLDER / "dose.nrrd", isocentre, 100, *angles, python=python
        ).output
        beams = [square_field(6, 100, (0, isocentre, 0), angle) for angle in angles]
        (ours,), seconds, _ = timed(lambda: calculate(Patient.of([grid.image(PEER_DENSITIES(hu))]), beams), 2)
        images = sitk.ReadImage(FOLDER / "dose.nrrd"), ours
        curves = [voxels_of(resample(image, grid))[46:50, :, 46:50].mean(axis=(0, 2)) for image in images]
        return np.array(curves), float(output.split()[-1]), seconds

    def slab(hu_value, low, high):
        return lambda hu: hu[4:-4, :, 4:-4].__setitem__((slice(None), (depth > low) & (depth < high)), hu_value)

    water, deep = both(lambda _: None, -50, 0)[0], (depth >= 20) & (depth <= 250)
    shapes = water / water.max(axis=1, keepdims=True)
    report(
        "Depth dose, 2 to 25 cm: largest local difference",
        f"{100 * np.abs(shapes[1] / shapes[0] - 1)[deep].max():.1f}%",
    )
    target = np.abs(depth - 100) < 10
    for name, change in (
        ("bone slab", slab(1000, 30, 50)),
        ("air gap", slab(-1000, 30, 50)),
        ("+100 HU", slab(100, 0, 300)),
    ):
        theirs, ours = 100 * (both(change, -50, 0)[0][:, target].mean(axis=1) / water[:, target].mean(axis=1) - 1)
        report(f"Change at 10 cm from {name}: pyRadPlan, ours", f"{theirs:+.2f}%, {ours:+.2f}%")
    report(
        "Five beams: pyRadPlan, ours", "{:.1f} s, {:.2f} s".format(*both(lambda _: None, 0, 0, 72, 144, 216, 288)[1:])
    )


def plan(_):
    folder = DATA / "plans" / "brain"
    reference = read_dose(folder / "rtdose.dcm").image
    (body,) = (one for one in mr2ct.read_structures(folder / "rtss.dcm") if one.name == "BODY")
    beams = read_rtplan(folder / "rtplan.dcm").beams
    water = sitk.Cast(body.on(body.own_grid()), sitk.sitkFloat32)
    (dose,), seconds, _ = timed(lambda: calculate(Patient.of([water]), beams))
    ours, theirs = voxels_of(resample(dose, Grid.of(reference))), voxels_of(reference)
    high = theirs > 0.2 * theirs.max()
    scale = float((ours * theirs)[high].sum() / (ours * ours)[high].sum())
    rate = mr2ct.gamma(reference, dose * scale, percent=5, distance=3, threshold=20).pass_rate
    report("VMAT brain plan against RayStation, 5%/3 mm", f"{rate:.1f}% pass; scale {scale:.3f}; {seconds:.0f} s")


def limbs(model_path):
    model = mr2ct.load_model(model_path)
    for case in sorted((DATA / "limbs" / "test").iterdir()):
        sct, ct = model.predict(case / "mr.nii.gz"), sitk.ReadImage(case / "ct.nii.gz")
        water = Grid.of(sct).image(np.where(voxels_of(sct) > -500, 0, -1000).astype(np.int16))
        for name, image in (("sCT", sct), ("water", water)):
            result = mr2ct.recalculate(image, ct, case / "gtv.nii.gz", target="gtv", prescription=50, alignment="none")
            changes = ", ".join(
                f"{one} {result.change(result.dvhs[0], one)[1]:+.2f}%" for one in ("Dmean", "D98", "D2")
            )
            angles = " ".join(part.split()[-1] for part in dict(result.notes)["Beams"].split(";"))
            report(f"{case.name}, {name}; gantry {angles}", f"{changes}; gamma {result.gamma.pass_rate:.1f}%")


with tempfile.TemporaryDirectory() as temporary, using_threads(1):
    FOLDER = Path(temporary)
    for part, argument in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        {"dvh": dvh, "gamma": gamma, "engine": engine, "plan": plan, "limbs": limbs}[part](argument)
