"""The methods and applications that work between MR contrasts, on the public brains.

python Testing/benchmarks/brain.py [contrasts] [peer] [speed] [skull] [cloning] [rescan] [sharpening] [registration]
"""

import dataclasses
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import SimpleITK as sitk
from measure import DATA, HERE, mr2ct, peer, report, timed
from scipy import ndimage

sys.path.append(str(HERE.parent))
import brains

from MRtoCTSynthesisLib import Case, Progress, align, compare_contrasts, normalize, sharpen, train
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.engines.forest.features import View
from MRtoCTSynthesisLib.engines.forest.sampling import draw_samples
from MRtoCTSynthesisLib.methods.psi_clone.rendering import measure_contrast, render
from MRtoCTSynthesisLib.methods.replica import training
from MRtoCTSynthesisLib.preprocessing.brain import find_brain
from MRtoCTSynthesisLib.preprocessing.brain_tissues import WHITE_MATTER, segment
from MRtoCTSynthesisLib.preprocessing.prepare import prepare_scan

TRAIN = DATA / "brain/ms/train"
TEST = DATA / "brain/ms/test/patient26"
HEADS = DATA / "brain/heads"
METHODS = ("replica", "mimecs", "genesis")
TASKS = (("t1", "t2"), ("t1,t2", "flair"))  # Inputs and target.
FURTHER_REPLICA_TASKS = (("t1", "flair"), ("t2", "flair"))
NORMALIZATIONS = ("histogram", "psi-clone")
FLIP_ANGLES = (15, 20, 30, 45, 60, 90)


def read(case, name):
    """One image of a case's folder."""
    return sitk.ReadImage(case / f"{name}.nii.gz")


def train_t1_to_t2(**options):
    """REPLICA on the skull-stripped brains."""
    return train(TRAIN, method="replica", inputs=["t1"], target="t2", aligned=True, **options)


def contrasts(folder):
    """Each method's accuracy, time and memory, through the command."""
    for method in METHODS:
        tasks = TASKS + FURTHER_REPLICA_TASKS if method == "replica" else TASKS
        for inputs, target in tasks:
            _report_task(folder, method, inputs, target)


def _report_task(folder, method, inputs, target):
    model = folder / "model.mr2ct"
    synthetic = folder / "out.nii"
    options = ["--method", method, "--inputs", inputs, "--target", target, "--aligned"]
    trained = mr2ct("train", TRAIN, "-o", model, *options)
    input_files = [TEST / f"{name}.nii.gz" for name in inputs.split(",")]
    predicted = mr2ct("predict", model, *input_files, "-o", synthetic)
    masks = ["--mask", TEST / "t1.nii.gz", "--lesions", TEST / "lesion.nii.gz"]
    scores = json.loads(mr2ct("histogram", synthetic, TEST / f"{target}.nii.gz", *masks, "--json").output)
    lesions = ", ".join(f"{seen['contrast_percent']:+.0f}% {seen['auc']:.3f}" for seen in scores["lesions"].values())
    costs = f"trained {trained.wall:.1f} s, predicted {predicted.wall:.1f} s, {predicted.peak_gb:.2f} GB"
    report(f"{method}, {inputs} to {target}", f"{scores['correlation']:.3f}; {costs}; lesions {lesions}")


def beside_peer(_):
    """The accuracy of scikit-learn's forest on plain patches."""
    for inputs, target in TASKS:
        report(f"Patch forest, {inputs} to {target}", peer("patch_forest", TRAIN, TEST, inputs, target).output.strip())


def speed(folder):
    """REPLICA beside scikit-learn, which gets the very same samples and features free. Our times include them."""
    t1 = read(TEST, "t1")
    model = _save_replicas_samples(folder, t1)
    settings = model.card.settings
    peer_output = peer("replica_sklearn", folder, settings.trees, settings.min_leaf).output
    peer_training, peer_prediction = map(float, peer_output.split())
    _, our_training, _ = timed(partial(train_t1_to_t2, threads=1))
    _, our_prediction, _ = timed(partial(model.predict, t1, threads=1), 2)
    _report_speed("Training", our_training, peer_training)
    _report_speed("Prediction", our_prediction, peer_prediction)
    for method in METHODS:
        model = train(TRAIN, method=method, inputs=["t1", "t2"], target="flair", aligned=True)
        _, _, wall = timed(partial(model.predict, [t1, read(TEST, "t2")]), 2)
        report(f"{method}: FLAIR on two threads, wall", f"{wall:.1f} s")


def _report_speed(step, ours, theirs):
    report(f"{step}: replica; scikit-learn", f"{ours:.1f} s; {theirs:.1f} s: {theirs / ours:.1f} times")


def _save_replicas_samples(folder, t1):
    """Train REPLICA, and save each scale's training samples and its features of `t1`. Returns the model."""
    learn_forest = training.learn_forest
    samples_by_scale = []

    def record_and_learn(samples, *arguments):
        samples_by_scale.append([np.concatenate(part) for part in zip(*samples, strict=True)])
        return learn_forest(samples, *arguments)

    with mock.patch.object(training, "learn_forest", record_and_learn):
        model = train_t1_to_t2(threads=1)
    cascade = model.synthesizer
    scan = prepare_scan([t1], model.card.recipe)
    coarser = None
    for scale, (features, targets) in enumerate(samples_by_scale):
        stack, region = cascade.stack(scale, scan, coarser)
        voxels = np.nonzero(voxels_of(region))
        no_target = np.zeros(stack.shape, np.int16)
        unseen, _ = draw_samples(cascade.banks[scale], stack, no_target, voxels, 1, View())
        np.savez(folder / f"scale{scale}.npz", x=features, y=targets[:, 0], unseen=unseen)
        coarser = cascade.run_scale(scale, cascade.forests[scale], stack, region, Progress()).image
    return model


def skull(_):
    """T2 from T1 of a whole head."""
    cases = [Case(path.name, [read(path, "t1")], read(path, "t2")) for path in sorted(HEADS.glob("patient0*"))]
    t1 = read(HEADS / "patient12_study1", "t1")
    t2 = read(HEADS / "patient12_study1", "t2")
    for method, changes in (("replica", {}), ("replica", {"scales": 1}), ("mimecs", {}), ("forest", {})):
        model = train(cases, method=method, inputs=["t1"], target="t2", aligned=True, **changes)
        scores = compare_contrasts(model.predict(t1), t2).scores()
        report(f"T2 with the skull: {method} {changes or ''}", dataclasses.asdict(scores))


def white_matter_percent(image, brain, bright_csf=False):
    """How much of the brain the segmentation takes for white matter."""
    labels = segment(image, brain, bright_csf).labels
    return 100 * np.mean(labels[brain] == WHITE_MATTER)


def cloning(_):
    """Psi-CLONE on simulated scans of BrainWeb's labels."""
    labels = brains.brainweb(DATA)
    reference = brains.simulate(labels, brains.spgr(30), 99)
    atlas = Case("atlas", [reference], reference, further={"labels": labels})
    model = train([atlas], method="psi-clone", inputs=["t1"], target="t1", aligned=True)
    _report_rendering(model, labels)
    normalizers = {"none": lambda scan: scan, "psi-clone with the labels": model.predict}
    for method in NORMALIZATIONS:
        normalizers[method] = partial(normalize, like=reference, method=method)
    _report_white_matter(normalizers, labels)


def _report_rendering(model, labels):
    """How closely the rendered atlas has each subject's contrast."""
    subjects = [(f"SPGR {flip}", "spgr", brains.spgr(flip)) for flip in (15, 30, 60)]
    subjects += [("MPRAGE", "mprage", brains.mprage()), ("T2", "t2", brains.spin_echo())]
    for name, sequence, signals in subjects:
        (image,) = prepare_scan([brains.simulate(labels, signals)], model.card.recipe).inputs
        contrast = measure_contrast(image, sequence)
        rendered = render(model.synthesizer.atlases[0], contrast, sequence, np.random.default_rng(0))
        true_means = brains.tissue_means(voxels_of(image), labels)
        errors = 100 * (brains.tissue_means(rendered, labels) - true_means) / true_means[2]
        listed = ", ".join(f"{error:+.1f}" for error in errors)
        report(f"{name}: rendered less true, % of white matter", f"{listed} in CSF, grey and white matter")


def _report_white_matter(normalizers, labels):
    """How steady the white matter's volume is over flip angles, and how much of an atrophy is still found."""
    tissues = voxels_of(labels)
    brain = tissues > 0
    white_matter = tissues == WHITE_MATTER
    report("True white matter", f"{100 * white_matter[brain].mean():.2f}% of the brain")
    lost = white_matter & ~ndimage.binary_erosion(white_matter, np.ones((1, 1, 3)))
    report("True change by atrophy", f"{-100 * lost[brain].mean():.2f}")
    atrophied_labels = Grid.of(labels).image(tissues - lost)  # What is lost becomes grey matter.
    atrophied = brains.simulate(atrophied_labels, brains.spgr(30), 30)
    scans = [brains.simulate(labels, brains.spgr(flip), flip) for flip in FLIP_ANGLES]
    for name, normalizer in normalizers.items():
        percents = [white_matter_percent(normalizer(scan), brain) for scan in scans]
        atrophy = white_matter_percent(normalizer(atrophied), brain) - percents[FLIP_ANGLES.index(30)]
        report(f"White matter after {name}", f"{_with_deviation(percents)}; atrophy {atrophy:+.2f}")


def _with_deviation(percents):
    return f"{np.round(percents, 2)}: s.d. {np.std(percents, ddof=1):.3f}"


def rescan(_):
    """Patient 12's two scans, each made like patient 3's. Both are measured in the brain that they share."""
    studies = [HEADS / "patient12_study1", HEADS / "patient12_study2"]
    masks = _shared_brain(read(studies[0], "t2"), read(studies[1], "t2"))
    for name in ("t1", "t2"):
        reference = read(HEADS / "patient03_study2", name)
        for method in ("none", *NORMALIZATIONS):
            percents = []
            for study, brain in zip(studies, masks, strict=True):
                scan = read(study, name)
                image = scan if method == "none" else normalize(scan, reference, method)
                percents.append(white_matter_percent(image, brain, bright_csf=name == "t2"))
            report(f"Patient 12, {name}, after {method}", _with_deviation(percents))


def _shared_brain(first, second):
    """What is brain in both scans, as a mask on each."""
    transform = align(first, second, "rigid").alignment.transform()
    first_brain = Grid.of(first).image(find_brain(first))
    second_brain = Grid.of(second).image(find_brain(second))
    on_first = first_brain * sitk.Resample(second_brain, first, transform, sitk.sitkNearestNeighbor)
    on_second = sitk.Resample(on_first, second, transform.GetInverse(), sitk.sitkNearestNeighbor)
    return voxels_of(on_first) > 0, voxels_of(on_second) > 0


def sharpening(_):
    """The T2 from thick slices of itself, beside cubic interpolation."""
    t1 = read(TEST, "t1")
    t2 = read(TEST, "t2")
    inside = voxels_of(t1) > 0
    true = voxels_of(t2).astype(float)

    def psnr(image):
        squared_error = np.mean((voxels_of(image) - true)[inside] ** 2)
        return 10 * np.log10(true.max() ** 2 / squared_error)

    for factor in (3, 5):
        thick = brains.thick_slices(t2, factor)
        sharpened = psnr(sharpen(t1, thick))
        interpolated = psnr(brains.cubic(thick, t1))
        report(f"PSNR from {factor} mm slices: sharpen; cubic", f"{sharpened:.2f}; {interpolated:.2f} dB")


def registration(_):
    """How much of a known deformation of the T2 is left after its registration to the T1."""
    t1 = read(TEST, "t1")
    t2 = read(TEST, "t2")
    brain = t1 > 0
    models = {"mutual information": None, "synthesis": train_t1_to_t2()}
    for millimetres in (4, 8, 14):
        deformations = [brains.bend(t2, seed, millimetres) for seed in range(3)]
        before = [brains.landmark_error(sitk.Transform(), applied, brain) for _, applied in deformations]
        report("Error before, mm", np.round(before, 2))
        for name, model in models.items():
            errors = []
            for bent, applied in deformations:
                found = align(t1, bent, model=model).alignment.transform()
                errors.append(brains.landmark_error(found, applied, brain))
            report(f"Error after {name}, mm", np.round(errors, 2))


# Each part is given a scratch folder.
PARTS = {
    "contrasts": contrasts,
    "speed": speed,
    "skull": skull,
    "cloning": cloning,
    "rescan": rescan,
    "sharpening": sharpening,
    "registration": registration,
    "peer": beside_peer,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
