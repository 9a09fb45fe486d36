"""The comparisons of Huynh et al., redone by cross-validation. It resumes from FOLDER.

python Testing/benchmarks/comparison.py FOLDER [limbs] [phantoms]
"""

import sys
from pathlib import Path

from measure import DATA

from MRtoCTSynthesisLib import Case, crossval
from MRtoCTSynthesisLib.phantoms import head_phantom

VARIANTS = [
    f"{kind}-{name}=forest:trees,stages=1,agreement=0,structured={kind == 'S'},ensemble={ensemble}"
    for name, ensemble in (("M", "mean"), ("MM", "median-of-means"))
    for kind in "CS"
]
METHODS = ["trees=forest:trees", *VARIANTS, "atlas", "sparse", "paper=forest:paper"]


def phantoms():
    made = {f"head{seed}": head_phantom(seed) for seed in range(1, 9)}
    return [Case(name, [one.mr], one.ct, one.mask, {"gtv": one.structures["Lesion"]}) for name, one in made.items()]


if __name__ == "__main__":
    for part in sys.argv[2:] or ("limbs", "phantoms"):
        cohort = DATA / "limbs" / "train" if part == "limbs" else phantoms()
        outcome = crossval(
            cohort, Path(sys.argv[1]) / part, METHODS + ["default=forest"] * (part == "limbs"), folds=4, aligned=True
        )
        names = ["MAE (HU)", "MAE in soft tissue (HU)", "PSNR, peak of the images (dB)", "Tissue accuracy", "Bone Dice"]
        for table in (outcome.summary(names), outcome.paired_tests(names[:1]), outcome.stages(names[:1])):
            print(part, *(" | ".join(row) for row in table), sep="\n")
