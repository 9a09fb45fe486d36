"""The methods and applications that work between MR contrasts, on the public brains.

python Testing/benchmarks/brain.py [contrasts] [peer] [speed] [skull] [cloning] [rescan] [sharpening] [registration]
"""

import dataclasses
import json
import sys
import tempfile
from pathlib import Path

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
from MRtoCTSynthesisLib.methods.psi_clone.method import measure_contrast, render
from MRtoCTSynthesisLib.methods.replica import training
from MRtoCTSynthesisLib.preprocessing.brain import WHITE_MATTER, find_brain, segment
from MRtoCTSynthesisLib.preprocessing.prepare import prepare_scan

TRAIN, TEST, HEADS = (DATA / "brain" / part for part in ("ms/train", "ms/test/patient26", "heads"))
TASKS = (("t1", "t2"), ("t1,t2", "flair"))
NORMALIZATIONS = ("white-matter-peak", "histogram", "psi-clone")


def read(case, name):
    return sitk.ReadImage(case / f"{name}.nii.gz")


def contrasts(folder):
    model, out = folder / "model.mr2ct", folder / "out.nii"
    for method in ("replica", "mimecs", "genesis"):
        for inputs, target in (*TASKS, *[("t1", "flair"), ("t2", "flair")] * (method == "replica")):
            options = "--method", method, "--inputs", inputs, "--target", target, "--aligned"
            trained = mr2ct("train", TRAIN, "-o", model, *options)
            run = mr2ct("predict", model, *(TEST / f"{name}.nii.gz" for name in inputs.split(",")), "-o", out)
            marks = "--mask", TEST / "t1.nii.gz", "--lesions", TEST / "lesion.nii.gz", "--json"
            scores = json.loads(mr2ct("histogram", out, TEST / f"{target}.nii.gz", *marks).output)
            seen = ", ".join(f"{one['contrast_percent']:+.0f}% {one['auc']:.3f}" for one in scores["lesions"].values())
            times = f"trained {trained.wall:.1f} s, predicted {run.wall:.1f} s, {run.peak_gb:.2f} GB"
            report(f"{method}, {inputs} to {target}", f"{scores['correlation']:.3f}; {times}; lesions {seen}")


def beside_peer(_):
    for inputs, target in TASKS:
        report(f"Patch forest, {inputs} to {target}", peer("patch_forest", TRAIN, TEST, inputs, target).output.strip())


def speed(folder):
    """The peer gets REPLICA's very samples and features for free. Our times include making them."""
    learn, scales = training.learn_forest, []

    def spy(drawn, *others):
        scales.append([np.concatenate(part) for part in zip(*drawn, strict=True)])
        return learn(drawn, *others)

    def fit():
        return train(TRAIN, method="replica", inputs=["t1"], target="t2", aligned=True, threads=1)

    training.learn_forest = spy
    model, t1, coarser = fit(), read(TEST, "t1"), None
    training.learn_forest = learn
    cascade, scan = model.synthesizer, prepare_scan([t1], model.card.recipe)
    for scale, (x, y) in enumerate(scales):
        stack, region = cascade.stack(scale, scan, coarser)
        voxels = np.nonzero(voxels_of(region))
        unseen, _ = draw_samples(cascade.banks[scale], stack, np.zeros(stack.shape, np.int16), voxels, 1, View())
        np.savez(folder / f"scale{scale}.npz", x=x, y=y[:, 0], unseen=unseen)
        (coarser,) = cascade.run_scale(scale, cascade.forests[scale], stack, region, Progress())
    settings = model.card.settings
    theirs = map(float, peer("replica_sklearn", folder, settings.trees, settings.min_leaf).output.split())
    ours = timed(fit)[1], timed(lambda: model.predict(t1, threads=1), 2)[1]
    for name, own, other in zip(("Training", "Prediction"), ours, theirs, strict=True):
        report(f"{name}: replica; scikit-learn", f"{own:.1f} s; {other:.1f} s: {other / own:.1f} times")
    for method in ("replica", "mimecs", "genesis"):
        model = train(TRAIN, method=method, inputs=["t1", "t2"], target="flair", aligned=True)
        images = [t1, read(TEST, "t2")]
        report(f"{method}: FLAIR on two threads, wall", f"{timed(lambda m=model, i=images: m.predict(i), 2)[2]:.1f} s")


def skull(_):
    cases = [Case(path.name, [read(path, "t1")], read(path, "t2")) for path in sorted(HEADS.glob("patient0*"))]
    t1, t2 = (read(HEADS / "patient12_study1", name) for name in ("t1", "t2"))
    for method, changes in (("replica", {}), ("replica", {"scales": 1}), ("mimecs", {}), ("forest", {})):
        model = train(cases, method=method, inputs=["t1"], target="t2", aligned=True, **changes)
        scores = compare_contrasts(model.predict(t1), t2).scores()
        report(f"T2 with the skull: {method} {changes or ''}", dataclasses.asdict(scores))


def white_matter(image, brain, bright_csf=False):
    return segment(image, bright_csf, brain).labels == WHITE_MATTER


def cloning(_):
    labels = brains.brainweb(DATA)
    classes, brain = voxels_of(labels), voxels_of(labels) > 0
    reference = brains.simulate(labels, brains.spgr(30), 99)
    atlas = [Case("atlas", [reference], reference, further={"labels": labels})]
    model = train(atlas, method="psi-clone", inputs=["t1"], target="t1", aligned=True)
    subjects = [(f"SPGR {flip}", "spgr", brains.spgr(flip)) for flip in (15, 30, 60)]
    for name, sequence, signals in (*subjects, ("MPRAGE", "mprage", brains.mprage()), ("T2", "t2", brains.spin_echo())):
        (image,) = prepare_scan([brains.simulate(labels, signals)], model.card.recipe).inputs
        rng, stored = np.random.default_rng(0), model.synthesizer.atlases[0]
        clone = render(stored, measure_contrast(image, sequence), sequence, rng)
        means = np.array([[one[classes == tissue].mean() for tissue in (1, 2, 3)] for one in (clone, voxels_of(image))])
        errors = ", ".join(f"{error:+.1f}" for error in 100 * (means[0] - means[1]) / means[1, 2])
        report(f"{name}: rendered less true, % of white matter", f"{errors} in CSF, grey and white matter")
    scans = [brains.simulate(labels, brains.spgr(flip), flip) for flip in (15, 20, 30, 45, 60, 90)]
    ways = {"none": lambda scan: scan, "psi-clone with the labels": model.predict}
    ways |= {method: lambda scan, m=method: normalize(scan, reference, m) for method in NORMALIZATIONS[1:]}
    report("True white matter", f"{100 * np.mean(classes[brain] == 3):.2f}% of the brain")
    lost = (classes == 3) & ~ndimage.binary_erosion(classes == 3, np.ones((1, 1, 3)))
    atrophied = brains.simulate(Grid.of(labels).image(classes - lost), brains.spgr(30), 30)
    report("True change by atrophy", f"{-100 * lost[brain].mean():.2f}")
    for name, way in ways.items():
        *shares, after = (100 * white_matter(way(scan), brain)[brain].mean() for scan in (*scans, atrophied))
        figures = f"{np.round(shares, 2)}: s.d. {np.std(shares, ddof=1):.3f}; atrophy {after - shares[2]:+.2f}"
        report(f"White matter after {name}", figures)


def rescan(_):
    """Patient 12's two scans, each made like patient 3's. Both are measured in the brain that they share."""
    for name in ("t1", "t2"):
        like = read(HEADS / "patient03_study2", name)
        first, second = (read(HEADS / f"patient12_study{study}", name) for study in (1, 2))
        one, two = (read(HEADS / f"patient12_study{study}", "t2") for study in (1, 2))
        move = align(one, two, "rigid").alignment.transform()
        masks = [Grid.of(image).image(find_brain(image)) for image in (one, two)]
        shared = masks[0] * sitk.Resample(masks[1], one, move, sitk.sitkNearestNeighbor)
        both = [shared, sitk.Resample(shared, two, move.GetInverse(), sitk.sitkNearestNeighbor)]
        for method in ("none", *NORMALIZATIONS[1:]):
            images = [scan if method == "none" else normalize(scan, like, method) for scan in (first, second)]
            pairs = zip(images, (voxels_of(mask) > 0 for mask in both), strict=True)
            shares = [100 * white_matter(image, brain, name == "t2")[brain].mean() for image, brain in pairs]
            report(f"Patient 12, {name}, after {method}", f"{np.round(shares, 2)}: s.d. {np.std(shares, ddof=1):.3f}")


def sharpening(_):
    t1, t2 = read(TEST, "t1"), read(TEST, "t2")
    inside, true = voxels_of(t1) > 0, voxels_of(t2).astype(float)
    for factor in (3, 5):
        thick = brains.thick_slices(t2, factor)
        result = sharpen(t1, thick)
        errors = [np.mean((voxels_of(one) - true)[inside] ** 2) for one in (result, brains.cubic(thick, t1))]
        ours, cubic = 10 * np.log10(true.max() ** 2 / np.array(errors))
        report(f"PSNR from {factor} mm slices: sharpen; cubic", f"{ours:.2f}; {cubic:.2f} dB")


def registration(_):
    t1, t2 = read(TEST, "t1"), read(TEST, "t2")
    ways = {
        "mutual information": None,
        "synthesis": train(TRAIN, method="replica", inputs=["t1"], target="t2", aligned=True),
    }
    for size in (4, 8, 14):
        bent = [brains.bend(t2, seed, size) for seed in range(3)]
        before = [brains.landmark_error(sitk.Transform(), applied, t1 > 0) for _, applied in bent]
        report("Error before, mm", np.round(before, 2))
        for name, way in ways.items():
            found = [align(t1, image, model=way).alignment for image, _ in bent]
            errors = [brains.landmark_error(a.transform(), b[1], t1 > 0) for a, b in zip(found, bent, strict=True)]
            report(f"Error after {name}, mm", np.round(errors, 2))


if __name__ == "__main__":
    parts = {one.__name__: one for one in (contrasts, speed, skull, cloning, rescan, sharpening, registration)}
    parts["peer"] = beside_peer
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
