"""Real patients, from the public data."""

import numpy as np

from MRtoCTSynthesisLib import evaluate


def test_the_default_model_meets_its_accuracy_on_unseen_limbs(limb_model, data):
    cases = sorted((data / "limbs" / "test").iterdir())
    scores = [
        evaluate(limb_model.predict(case / "mr.nii.gz"), case / "ct.nii.gz", case / "mask.nii.gz") for case in cases
    ]
    assert len(scores) == 5
    assert np.mean([one.mae for one in scores]) <= 49
    assert np.mean([one.bone_dice for one in scores]) >= 0.55
