"""The forest's accuracy, speed and memory on the limbs, beside a U-Net and scikit-learn's forest.

python Testing/benchmarks/forest.py [accuracy] [phantoms] [unet] [peer] [paper]
"""

import functools
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from measure import DATA, mr2ct, peer, report, timed
from scipy import stats

from MRtoCTSynthesisLib import Case, load_model
from MRtoCTSynthesisLib import train as train_model
from MRtoCTSynthesisLib.core.geometry import voxels_of
from MRtoCTSynthesisLib.evaluation.scores import score
from MRtoCTSynthesisLib.phantoms import SITES

TRAIN = DATA / "limbs" / "train"
TEST = [
    [sitk.ReadImage(case / f"{name}.nii.gz") for name in ("mr", "ct", "mask")]
    for case in sorted((DATA / "limbs" / "test").iterdir())
]


def train(model, *options):
    return mr2ct("train", TRAIN, "-o", model, "--aligned", *options)


@functools.cache
def trained(path, preset):
    return (file := path.with_stem(preset)), train(file, "--preset", preset)


def scores_of(model):
    scores = [score(model.predict(mr), ct, mask) for mr, ct, mask in TEST]
    means = [np.mean([getattr(one, name) for one in scores]) for name in ("mae", "bone_dice", "psnr", "ssim")]
    return "MAE {:.1f} HU, bone Dice {:.3f}, PSNR {:.1f} dB, SSIM {:.3f}".format(*means)


def prediction_seconds(model):
    """CPU seconds for a million voxels of the mask, preprocessing included. Other voxels count as free."""
    model.predict(TEST[0][0])
    _, cpu, _ = timed(lambda: [model.predict(mr, threads=1) for mr, _, _ in TEST])
    return cpu / sum(np.count_nonzero(voxels_of(mask)) for _, _, mask in TEST) * 1e6


def accuracy(path):
    for preset in ("trees", "default"):
        file, training = trained(path, preset)
        model = load_model(file)
        report(
            f"Preset {preset}: training", f"{training.cpu:.0f} s, {training.wall:.0f} s wall, {training.peak_gb:.1f} GB"
        )
        report(
            f"Preset {preset}: file; its estimate", f"{file.stat().st_size / 1e6:.1f} MB; {model.card.estimated_error}"
        )
        report(f"Preset {preset}: test cases", scores_of(model))
    ranks, within = [], []
    for mr, ct, mask in TEST:
        result, inside = model.synthesize(mr, uncertainty=True), voxels_of(mask) > 0
        error, spread = np.abs(voxels_of(result.image) - voxels_of(ct))[inside], voxels_of(result.uncertainty)[inside]
        ranks.append(stats.spearmanr(error, spread).statistic)
        covered = error <= spread
        within.append([covered.mean(), covered[voxels_of(ct)[inside] > 250].mean()])
    report("Uncertainty: rank correlation with the error", np.round(ranks, 2))
    report("Uncertainty: errors within it, everywhere and in bone", np.round(within, 3).T.tolist())


def phantoms(_):
    for preset in ("trees", "default"):
        report(f"Preset {preset}: head and pelvis phantoms", ", ".join(phantom_mae(site, preset) for site in SITES))


def phantom_mae(site, preset):
    made = [SITES[site](seed) for seed in range(1, 10)]
    cases = [Case(str(number), [one.mr], one.ct, one.mask) for number, one in enumerate(made[:6])]
    model = train_model(cases, aligned=True, preset=preset)
    return f"{np.mean([score(model.predict(one.mr), one.ct, one.mask).mae for one in made[6:]]):.1f} HU"


def beside_unet(path):
    """UNET_PYTHON names a Python that has PyTorch. A U-Net predicts equally fast however long it was trained."""
    model, python = load_model(trained(path, "default")[0]), os.environ.get("UNET_PYTHON", sys.executable)
    wall = timed(lambda: [model.predict(mr) for mr, _, _ in TEST], 3)[2]
    report("Predicting a test case on all threads, wall", f"{wall / len(TEST):.2f} s")
    for _ in range(3):
        theirs = float(peer("unet_prediction", DATA / "limbs" / "test", python=python).output)
        ours = timed(lambda: [model.predict(mr, threads=1) for mr, _, _ in TEST], 3)[1]
        report("Predicting the test cases: ours; the U-Net", f"{ours:.2f} s; {theirs:.2f} s: {theirs / ours:.2f} times")


def beside_peer(path):
    output = peer("sklearn_forest", TRAIN, 192_000, 1).output
    peer_training, peer_prediction = map(float, re.findall(r": (\d+) s", output))
    report("Peer, one stage: training; a million voxels", f"{peer_training:.0f} s; {peer_prediction:.0f} s")
    for name, options, stages in (
        ("Preset trees", ["--preset=trees"], 3),
        ("Paper preset, one stage", ["--preset=paper", "--stages=1"], 1),
    ):
        cpu = train(path, *options).cpu
        report(f"{name}: training", f"{cpu:.1f} s, {stages * peer_training / cpu:.1f} times as fast")
        cpu = prediction_seconds(load_model(path))
        report(f"{name}: a million voxels", f"{cpu:.2f} s, {stages * peer_prediction / cpu:.0f} times as fast")


def paper(path):
    training = train(path, "--preset=paper")
    model = load_model(path)
    report("Paper preset, three stages: training", f"{training.cpu:.0f} s, {training.peak_gb:.1f} GB")
    report("Paper preset, three stages: a million voxels", f"{prediction_seconds(model):.1f} s")
    report("Paper preset, three stages: test cases", scores_of(model))


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "phantoms": phantoms, "unet": beside_unet, "peer": beside_peer, "paper": paper}
    with tempfile.TemporaryDirectory() as folder:
        model_path = Path(folder) / "model.mr2ct"
        for preset in ("default", "paper"):  # Compile everything before anything is timed.
            train(model_path, "--preset", preset, "--stages=1", "--samples=1000", "--trees=2", "--filter-steps=2")
        for part in sys.argv[1:] or parts:
            parts[part](model_path)
