"""The scores of a synthetic CT, against sums on paper and against scikit-image."""

import numpy as np
import pytest
import SimpleITK as sitk
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.geometry import voxels_of
from MRtoCTSynthesisLib.evaluation.scores import score
from MRtoCTSynthesisLib.evaluation.tissues import misclassification_map, residual_map


def images(*arrays):
    return [sitk.GetImageFromArray(array) for array in arrays]


def slabs(values, dtype=np.int16):
    """A slice of 8 x 8 voxels for each value."""
    return np.repeat(np.array(values, dtype), 64).reshape(-1, 8, 8)


def as_in_synthrad(hu, mask):
    return np.where(mask, hu.clip(-1024, 3000), -1024) + 1024


CT = slabs([-1000, -100, 40, 40, 1000, 1000, 3500])
SCT = slabs([-990, -80, 40, 340, 900, 100, 0])
MASK = slabs([1, 1, 1, 1, 1, 1, 0], np.uint8)


def test_scores_of_slabs_are_those_worked_out_on_paper():
    scores = score(*images(SCT, CT, MASK))
    assert scores.mae == pytest.approx(1330 / 6)
    assert scores.me == pytest.approx(-670 / 6)
    assert scores.mae_by_tissue == {"air": 10, "fat": 20, "soft tissue": 150, "bone": 500}
    assert scores.bone_dice == 0.5
    assert scores.tissue_accuracy == pytest.approx(4 / 6)
    assert scores.psnr_paper == pytest.approx(10 * np.log10(1000**2 / (910_500 / 6)))


def test_the_maps_show_signed_errors_and_the_true_class():
    assert voxels_of(residual_map(*images(SCT, CT, MASK)))[:, 0, 0].tolist() == [10, 20, 0, 300, -100, -900, 0]
    assert voxels_of(misclassification_map(*images(SCT, CT, MASK)))[:, 0, 0].tolist() == [0, 0, 0, 3, 0, 4, 0]


@pytest.mark.parametrize("seed", range(3))
def test_ssim_and_psnr_match_scikit_image(seed):
    rng = np.random.default_rng(seed)
    ct = rng.normal(500, 1200, (75, 20, 24))
    sct = ct + rng.normal(0, 400, ct.shape)
    mask = np.zeros(ct.shape, np.uint8)
    mask[seed * 4 :, 5:16, : 20 + seed] = 1
    scores = score(*images(sct, ct, mask))
    synthetic = as_in_synthrad(sct, mask)
    real = as_in_synthrad(ct, mask)
    _, similarity = structural_similarity(synthetic, real, data_range=4024, full=True)
    inner = (slice(3, -3),) * 3
    assert scores.ssim == pytest.approx(similarity[inner][mask[inner] > 0].mean(), abs=1e-5)
    psnr = peak_signal_noise_ratio(real[mask > 0], synthetic[mask > 0], data_range=4024)
    assert scores.psnr == pytest.approx(psnr, abs=1e-4)


def test_scores_without_a_value_are_none():
    water = slabs([0] * 8)
    scores = score(*images(water, water, slabs([1] * 8, np.uint8)))
    assert scores.mae == 0
    assert scores.ssim == pytest.approx(1)
    assert scores.psnr is scores.bone_dice is scores.mae_by_tissue["bone"] is None


def test_an_empty_mask_is_refused():
    with pytest.raises(UserError, match="mask holds no voxel"):
        score(*images(SCT, CT, np.zeros_like(MASK)))
