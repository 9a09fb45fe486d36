"""What prediction accepts, what it refuses, and what must not change its result."""

import errno
import resource
import signal

import numpy as np
import pytest
import SimpleITK as sitk
from dicom_files import write_series
from support import QUICK, changed, mae, moved, points_of, rigid, run, small_head

from MRtoCTSynthesisLib import Case, UserError, train
from MRtoCTSynthesisLib.core.geometry import Grid, resample, voxels_of
from MRtoCTSynthesisLib.io import atomic
from MRtoCTSynthesisLib.io.volumes import read_volume, write_volume


@pytest.fixture(params=["phantom", pytest.param("limb", marks=pytest.mark.public_data)])
def subject(request):
    if request.param == "phantom":
        unseen = request.getfixturevalue("unseen")
        return request.getfixturevalue("model"), unseen.mr, unseen.ct, unseen.mask
    case = request.getfixturevalue("data") / "limbs" / "test" / "STS_010"
    return request.getfixturevalue("limb_model"), *(
        sitk.ReadImage(case / f"{name}.nii.gz") for name in ("mr", "ct", "mask")
    )


@pytest.mark.parametrize("seed", range(3))
def test_how_the_mr_is_stored_does_not_matter(subject, seed):
    model, mr, _, mask = subject
    rng = np.random.default_rng(seed)
    background = (voxels_of(mask) == 0) & (voxels_of(mr) < 0.1 * np.percentile(voxels_of(mr), 99))
    stored = changed(mr, lambda values: np.where(background & (seed > 0), np.nan, values * (0.01, 30, 1)[seed]))
    stored = sitk.DICOMOrient(stored, "".join(rng.choice(list(ends)) for ends in rng.permutation(["LR", "AP", "SI"])))
    sct = model.predict(stored)
    assert Grid.of(sct).matches(Grid.of(stored))
    assert mae(sitk.DICOMOrient(sct), model.predict(mr), mask) < 3


@pytest.mark.parametrize("seed", range(3))
def test_a_bias_field_of_30_percent_costs_little(subject, seed):
    model, mr, ct, mask = subject
    rng, grid = np.random.default_rng(seed), Grid.of(mr)
    wave = np.sin((points_of(grid) - grid.centre) @ (rng.uniform(-2, 2, 3) / grid.extent) + rng.uniform(0, 6))
    body = wave[voxels_of(mask) > 0]
    biased = changed(mr, lambda values: values * (0.7 + 0.6 * (wave - body.min()) / np.ptp(body)).clip(0.7, 1.3))
    assert mae(model.predict(biased), ct, mask) < 1.1 * mae(model.predict(mr), ct, mask)


@pytest.mark.parametrize("seed", range(3))
def test_an_oblique_grid_costs_little(limb_model, data, seed):
    # Not the phantom: its skull is two voxels thick, and the test's own resampling would smear it.
    case, model = data / "limbs" / "test" / "STS_010", limb_model
    mr, ct, mask = (sitk.ReadImage(case / f"{name}.nii.gz") for name in ("mr", "ct", "mask"))
    grid, tilt = Grid.of(mr), rigid(np.random.default_rng(seed).uniform(-1, 1, 3) * 10 * (1 + seed))[:3, :3]
    # Fine enough that storing the scan, and reading its sCT back, do not blur it themselves.
    oblique = resample(mr, grid.covering([grid.spacing.min()] * 3, tilt))
    sct = resample(model.predict(oblique), grid, None)
    assert mae(sct, ct, mask) < 1.1 * mae(model.predict(mr), ct, mask)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda one: one.ct, "is a CT"),
        (lambda one: one.ct + 1024, "unlike the training images"),
        (lambda one: changed(one.mr, lambda mr: np.where(mr > 0.1 * mr.max(), 1.1 * mr.max() - mr, mr)), "unlike"),
    ],
)
def test_another_contrast_is_refused_unless_overridden(model, unseen, change, reason):
    with pytest.raises(UserError, match=reason):
        model.predict(change(unseen))
    assert model.synthesize(change(unseen), override=True).flags[0].startswith("OVERRIDDEN")


@pytest.mark.parametrize("fill", [0, np.nan, 7, "noise"])
def test_an_empty_image_is_refused(model, unseen, fill):
    blank = changed(
        unseen.mr, lambda mr: np.random.default_rng(0).rayleigh(20, mr.shape) if fill == "noise" else mr * 0 + fill
    )
    with pytest.raises(UserError, match=r"empty|unlike"):
        model.predict(blank)


def test_inputs_of_different_patients_or_places_are_refused(unseen, tmp_path):
    def second(phantom):
        return sitk.Clamp(phantom.ct + 1000, sitk.sitkInt16, 0, 1200)

    cases = [Case(str(seed), [(one := small_head(seed)).mr, second(one)], one.ct) for seed in (1, 2)]
    model = train(cases, inputs="t1,ute", **QUICK)
    with pytest.raises(UserError, match="different patients"):
        model.predict(
            write_series(tmp_path / "a", unseen.mr), write_series(tmp_path / "b", second(unseen), PatientID="P2")
        )
    with pytest.raises(UserError, match="ute image does not lie on the t1"):
        model.predict(unseen.mr, moved(second(unseen), rigid((0, 0, 0), (0, 5, 0))))


def test_a_cut_body_is_accepted_and_flagged_by_its_faces(model, unseen):
    assert model.synthesize(unseen.mr).flags == []
    (flag,) = model.synthesize(sitk.DICOMOrient(unseen.mr[:52, :, 14:], "RAI")).flags
    assert "cut by the edge of the image (inferior, left)" in flag


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (sitk.Image([9, 9], sitk.sitkInt16), "2-D"),
        (sitk.Image([9, 9, 1], sitk.sitkInt16), "2-D"),
        (sitk.Image([9, 9, 9, 2], sitk.sitkInt16), "several volumes"),
        (sitk.Image([9, 9, 9], sitk.sitkVectorUInt8, 3), "colour"),
    ],
)
def test_images_of_the_wrong_shape_are_named(tmp_path, image, message):
    sitk.WriteImage(image, tmp_path / "image.nii.gz")
    for source in (image, tmp_path / "image.nii.gz"):
        with pytest.raises(UserError, match=message):
            read_volume(source)


def test_a_huge_header_is_refused_before_its_voxels_are_read(tmp_path):
    (tmp_path / "huge.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 2000 2000 2000\nendian: little\nencoding: raw\n\n"
    )
    with pytest.raises(UserError, match="past the limit"):
        read_volume(tmp_path / "huge.nrrd")


@pytest.mark.parametrize("name", ["sct.nii.gz", "sct.nii", "sct.nrrd", "sct.mha", "model.mr2ct"])
def test_a_full_disk_keeps_the_earlier_file(model, unseen, tmp_path, name):
    (tmp_path / name).write_text("earlier")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(UserError, match=r"Cannot write.*free space"):
            model.save(tmp_path / name) if name.endswith("mr2ct") else write_volume(unseen.mr, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "earlier")]


def test_a_read_only_folder_is_reported_before_the_work(cohort, tmp_path, capsys, monkeypatch):
    def refuse(**_):  # File modes do not bind the administrator that CI runs as.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(atomic.tempfile, "mkdtemp", refuse)
    assert run("train", tmp_path / "no cohort", "-o", tmp_path / "model.mr2ct") == 2
    assert "Permission denied. Choose a writable folder" in capsys.readouterr().err
