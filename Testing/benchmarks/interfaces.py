"""Wall seconds of every feature through the command, the API and the Slicer Logic, on phantoms.

python Testing/benchmarks/interfaces.py [small] [head] [pelvis] [methods] [cohort] [cold]

The command and the Logic include starting Python, and reading and writing the volumes. The API starts from files too,
and returns images. Training has a tenth of the default steps, because a step's time does not depend on the input.
"""

import os
import sys
import tempfile
from itertools import count
from pathlib import Path

import SimpleITK as sitk
from measure import DATA, HERE, mr2ct, report, run, timed

sys.path.append(str(HERE.parent))
from slicer_host import Application
from slicer_host.driving import load_volume

import MRtoCTSynthesisLib as api
from MRtoCTSynthesisLib.core.geometry import Grid, resample
from MRtoCTSynthesisLib.methods import METHODS
from MRtoCTSynthesisLib.model.prediction import Prediction
from MRtoCTSynthesisLib.phantoms import head_phantom, pelvis_phantom

STEPS = 1000
PATIENT = api.NewPatient("Phantom^One", "1", "HFS")
NAMED = "--patient-name", PATIENT.name, "--patient-id", "1", "--patient-position", "HFS"
SIZES = {
    "small": (lambda seed: head_phantom(seed), None),
    "head": (lambda seed: head_phantom(seed, (1, 1, 1)), None),
    "pelvis": (lambda seed: pelvis_phantom(seed, (1.5, 1.5, 1.5)), Grid.centred((512, 512, 200), (0.98, 0.98, 0.84))),
}


def write_phantoms(folder, size):
    make, grid = SIZES[size]
    for seed, place in enumerate(("new", "cohort/a", "cohort/b", "cohort/c")):
        (folder / place).mkdir(parents=True, exist_ok=True)
        one = make(seed)
        for name, image in {"mr": one.mr, "ct": one.ct, "target": next(iter(one.structures.values()))}.items():
            resized = resample(image, grid or Grid.of(image), -1000 * (name == "ct"))
            sitk.WriteImage(resized, folder / place / f"{name}.nii")


def features(folder, size, logic):
    from MRtoCTSynthesisSlicer.scene.segments import place_on, set_segment

    write_phantoms(folder, size)
    mr, ct, target, sct = (folder / "new" / f"{name}.nii" for name in ("mr", "ct", "target", "sct"))
    cohort, model, fresh = folder / "cohort", folder / "model.mr2ct", (folder / str(number) for number in count())
    nodes = {name: load_volume(sitk.ReadImage(path), name) for name, path in (("mr", mr), ("ct", ct))}
    segments = nodes["mr"].GetScene().AddNewNodeByClass("vtkMRMLSegmentationNode")
    place_on(segments, nodes["mr"])
    set_segment(segments, "target", "target", (1, 0, 0), sitk.ReadImage(target))
    beams, beam_options = {"target": "target", "prescription": 60}, ("--target=target", "--prescription=60")
    training = {"aligned": True, "filter_steps": STEPS}
    table = {
        "train": (
            ("train", cohort, "-o", model, "--aligned", "--filter-steps", STEPS),
            lambda: api.train(cohort, **training).save(model),
            lambda: logic.train(cohort, model, **training),
        ),
        "predict": (
            ("predict", model, mr, "-o", sct, "--uncertainty", folder / "spread.nii"),
            lambda: api.load_model(model).synthesize(mr, uncertainty=True),
            lambda: nodes.update(sct=logic.synthesize(model, nodes["mr"])),
        ),
        "evaluate": (
            ("evaluate", sct, ct),
            lambda: api.evaluate(sct, ct),
            lambda: logic.review(nodes["sct"], nodes["ct"]),
        ),
        "register": (("register", mr, ct, "-o", folder / "moved.nii"), lambda: api.align(mr, ct), None),
        "dose": (
            ("dose", sct, ct, "--structures", target, *beam_options),
            lambda: api.recalculate(sct, ct, target, **beams),
            lambda: logic.recalculateDose(nodes["sct"], nodes["ct"], segments, **beams),
        ),
        "report": (
            ("report", sct, ct, "-o", folder / "r.html", "--structures", target, *beam_options),
            lambda: api.write_report(
                folder / "r.html", api.compare(sct, ct), api.recalculate(sct, ct, target, **beams)
            ),
            lambda: logic.writeReport(folder / "r.html", nodes["sct"], nodes["ct"], segments, **beams),
        ),
        "attenuation": (
            ("attenuation", sct, "-o", folder / "mu.nii"),
            lambda: api.attenuation(sct),
            lambda: logic.attenuationMap(nodes["sct"]),
        ),
        "export": (
            ("export", sct, "-o", next(fresh), *NAMED),
            lambda: Prediction(sitk.ReadImage(sct)).export_dicom(next(fresh), PATIENT),
            lambda: logic.exportDicom(nodes["sct"], next(fresh), patient=PATIENT),
        ),
    }
    for name, (arguments, *calls) in table.items():
        command, others = mr2ct(*arguments), [f"{timed(call)[2]:.1f}" if call else "-" for call in calls]
        report(f"{size}, {name}: command, API, Logic", f"{command.wall:.1f}, {', '.join(others)}")
    nodes["mr"].GetScene().Clear()


def methods(folder):
    write_phantoms(folder, "head")
    for method in list(METHODS)[1:]:
        trained = mr2ct("train", folder / "cohort", "-o", folder / "m", "--aligned", "--method", method)
        done = mr2ct("predict", folder / "m", folder / "new/mr.nii", "-o", folder / "sct.nii")
        report(f"head, {method}: train, predict", f"{trained.wall:.1f}, {done.wall:.1f}")


def cohort(folder):
    for copies in (1, 10):
        (cases := folder / f"times{copies}").mkdir()
        for copy in range(copies):
            for case in (DATA / "limbs" / "train").iterdir():
                (cases / f"{case.name}_{copy}").symlink_to(case.resolve())
        runs = (
            mr2ct("train", cases, "-o", folder / "m", "--aligned", "--filter-steps", STEPS),
            mr2ct("predict", folder / "m", cases, "-o", folder / f"out{copies}"),
        )
        report(
            f"{16 * copies} limbs: train, predict", ", ".join(f"{one.wall:.1f} ({one.peak_gb:.1f} GB)" for one in runs)
        )


def cold(folder):
    command, environment = (sys.executable, "-m", "MRtoCTSynthesisLib"), {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    first, second = (run(*command, "demo", folder / "demo", environment=environment).wall for _ in range(2))
    report("demo: compiling, compiled; --help", f"{first:.1f}, {second:.1f}; {run(*command, '--help').wall:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # A child's peak memory is at least its parent's, so the cohort comes before the large scenes.
        parts = sys.argv[1:] or ("cohort", "methods", "cold", *SIZES)
        if set(parts) & set(SIZES):
            (home := Path(scratch) / "slicer").mkdir()
            module = Application(home).open_module(HERE.parents[1] / "MRtoCTSynthesis", "MRtoCTSynthesis")
            slicer_logic = module.MRtoCTSynthesisLogic()
            slicer_logic.installPackages()
            slicer_logic.trainDemoModel()  # The worker's own Numba compiles anew.
        for part in parts:
            with tempfile.TemporaryDirectory() as place:
                if part in SIZES:
                    features(Path(place), part, slicer_logic)
                else:
                    {"methods": methods, "cohort": cohort, "cold": cold}[part](Path(place))
    os._exit(0)  # VTK crashes when Python tears it down.
