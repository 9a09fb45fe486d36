"""Real patients, from the public data."""

import numpy as np
import pytest

from MRtoCTSynthesisLib import UserError, evaluate


def test_the_default_model_meets_its_accuracy_on_unseen_limbs(limb_model, data):
    scores = []
    for case in sorted((data / "limbs" / "test").iterdir()):
        sct = limb_model.predict(case / "mr.nii.gz")
        scores.append(evaluate(sct, case / "ct.nii.gz", case / "mask.nii.gz"))
    assert len(scores) == 5
    assert np.mean([of_case.mae for of_case in scores]) < 46.4
    assert np.mean([of_case.bone_dice for of_case in scores]) > 0.62


def test_the_limb_model_refuses_the_fat_suppressed_t2(limb_model, data):
    with pytest.raises(UserError, match="unlike the training images"):
        limb_model.predict(data / "dicom" / "oblique_t2")


def test_limbs_get_no_common_space_and_all_pass_quality_control(limb_model):
    assert limb_model.card.cases == 16
    assert not limb_model.card.recipe.common_space
