import numpy as np
import pytest
import SimpleITK as sitk
from brains import PD, T1, T2, correlation, mprage, simulate, small_brain, spgr, spin_echo
from support import changed, run

from MRtoCTSynthesisLib import Case, UserError, load_model, normalize, train
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.methods.psi_clone.method import measure_contrast, render
from MRtoCTSynthesisLib.methods.psi_clone.physics import estimate_sequence, signal
from MRtoCTSynthesisLib.preprocessing.brain import find_brain, has_bright_csf, segment
from MRtoCTSynthesisLib.preprocessing.prepare import prepare_scan
from MRtoCTSynthesisLib.preprocessing.recipe import Recipe

QUICK = {"method": "psi-clone", "inputs": ["t1"], "target": "t2", "aligned": True, "samples": 20_000, "trees": 8}


def maps_of(labels, unit=1):
    columns = {"pd_map": 700 * PD, "t1_map": T1 * unit, "t2_map": T2 * unit}
    return {name: Grid.of(labels).image(np.float32([0, *one])[voxels_of(labels)]) for name, one in columns.items()}


def atlas(further):
    labels = small_brain(1)
    return [Case("atlas", [simulate(labels, spgr(30))], simulate(labels, spin_echo(), 1), further=further)]


def tissue_means(voxels, labels):
    return np.array([voxels[voxels_of(labels) == tissue].mean() for tissue in (1, 2, 3)])


def test_the_t2_weighted_equation_is_recovered_from_three_tissues():
    exact = 900 * PD * np.exp(-100 / T2)  # With a long TR, the approximate form is exact.
    coefficients = estimate_sequence("t2", np.transpose([PD, T1, T2]), exact)
    assert coefficients == pytest.approx([np.log(900), 0, -100], abs=1e-6)
    assert signal("t2", coefficients, *np.array([[0.8], [750.0], [237.0]])) == pytest.approx(720 * np.exp(-100 / 237))


@pytest.mark.parametrize(
    ("sequence", "signals"), [("spgr", spgr(15)), ("spgr", spgr(60)), ("mprage", mprage()), ("t2", spin_echo())]
)
def test_the_rendered_atlas_has_the_subjects_contrast(sequence, signals):
    model = train(atlas({"labels": small_brain(1)}), **QUICK, sequence=sequence)
    (subject,) = prepare_scan([simulate(small_brain(0), signals)], model.card.recipe).inputs
    clone = render(
        model.synthesizer.atlases[0], measure_contrast(subject, sequence), sequence, np.random.default_rng(0)
    )
    ours, theirs = tissue_means(clone, small_brain(1)), tissue_means(voxels_of(subject), small_brain(0))
    assert ours == pytest.approx(theirs, abs=0.05 * theirs[2])


@pytest.mark.parametrize("further", [{}, {"labels": small_brain(1)}, maps_of(small_brain(1))])
def test_t2_comes_from_a_t1_of_another_flip_angle_with_labels_maps_or_neither(further):
    made = train(atlas(further), **QUICK).predict(simulate(small_brain(0), spgr(12)))
    assert correlation(made, simulate(small_brain(0), spin_echo(), noise=0), small_brain(0)) > 0.92


def test_the_command_finds_the_labels_and_the_model_refuses_the_other_weighting(tmp_path):
    (case,), folder = atlas({}), tmp_path / "cohort" / "atlas"
    folder.mkdir(parents=True)
    for name, image in {"t1": case.inputs[0], "labels": small_brain(1)}.items():
        sitk.WriteImage(image, folder / f"{name}.nrrd")
    options = "--method", "psi-clone", "--inputs", "t1", "--target", "t1", "--aligned"
    assert run("train", folder.parent, "-o", tmp_path / "m", *options) == 0
    model = load_model(tmp_path / "m")
    assert set(np.unique(model.synthesizer.atlases[0].volumes[4])) == {0, *T1}
    with pytest.raises(UserError, match="has bright CSF, but the model is for the sequence spgr"):
        model.predict(case.target)


@pytest.mark.parametrize(
    ("further", "message"),
    [
        (maps_of(small_brain(1), unit=1e-3), "in milliseconds"),
        ({"t1_map": small_brain(1)}, "no pd_map"),
        ({"labels": small_brain(1) * 40}, "1 for CSF"),
    ],
)
def test_maps_that_make_no_sense_are_refused(further, message):
    with pytest.raises(UserError, match=message):
        train(atlas(further), **QUICK)


def test_the_segmentation_finds_the_labels_of_a_brain_and_the_brain_in_a_head(unseen):
    labels = small_brain(0)
    for signals, bright_csf in ((spgr(30), False), (spin_echo(), True)):
        found = segment(simulate(labels, signals), bright_csf).labels
        assert np.mean((found == voxels_of(labels))[voxels_of(labels) > 0]) > 0.93
    found, true = find_brain(unseen.mr), voxels_of(unseen.structures["Brain"]) > 0
    assert 2 * (found & true).sum() / (found.sum() + true.sum()) > 0.85


def test_real_brains_are_found_with_or_without_their_skull_and_their_weighting_is_told(data):
    for path in data.glob("brain/**/t[12].nii.gz"):
        scan = sitk.DICOMOrient(sitk.ReadImage(path), "LPS")
        for image in (scan, *prepare_scan([scan], Recipe(("a",), "b", (1, 1, 3), between_mrs=True)).inputs):
            brain = find_brain(image)
            assert 1000 < brain.sum() * Grid.of(image).voxel_cc < 1750, path
            assert has_bright_csf(image, brain) == (path.name == "t2.nii.gz"), path
    assert brain.any()


@pytest.mark.parametrize("bias", [0, 0.3])
def test_a_bias_field_is_removed_and_a_faint_cortex_is_not(bias):
    clean, labels = simulate(small_brain(0), spgr(15)), voxels_of(small_brain(0))
    biased = changed(clean, lambda voxels: voxels * np.exp(bias * np.linspace(-1, 1, voxels.shape[2])))
    (prepared,) = prepare_scan([biased], Recipe(("t1",), "t2", (2, 2, 2), between_mrs=True)).inputs
    ratios = voxels_of(prepared)[labels > 1] / voxels_of(clean)[labels > 1]
    assert ratios.std() < 0.025 * ratios.mean()


@pytest.mark.parametrize(("method", "tissues"), [("psi-clone", 3), ("histogram", 3), ("white-matter-peak", 1)])
def test_a_normalised_scan_has_the_references_intensities_and_keeps_a_bright_lesion(method, tissues):
    labels, reference = small_brain(0), simulate(small_brain(1), spgr(40), 1)
    lesion = np.zeros(voxels_of(labels).shape, bool)
    lesion[30:34, 40:44, 18:22] = True
    scan = changed(simulate(labels, spgr(15)), lambda voxels: 0.3 * np.where(lesion, 1800, voxels))
    result = voxels_of(normalize(scan, reference, method))
    wanted = tissue_means(voxels_of(reference), small_brain(1))
    assert tissue_means(result, labels)[-tissues:] == pytest.approx(wanted[-tissues:], abs=45)
    assert np.median(result[lesion]) > 1600


def test_normalising_refuses_what_it_cannot_do(unseen, tmp_path, capsys):
    t1, t2 = (simulate(small_brain(0), signals) for signals in (spgr(30), spin_echo()))
    for arguments, message in (((t1, t2), "bright in one scan"), ((unseen.ct, t1), "is a CT"), ((t1,), "needs a scan")):
        with pytest.raises(UserError, match=message):
            normalize(*arguments)
    sitk.WriteImage(t1 * 0.2, tmp_path / "t1.nii")
    assert run("normalize", tmp_path / "t1.nii", "-o", tmp_path / "out.nii", "--method", "white-matter-peak") == 0
    assert tissue_means(voxels_of(sitk.ReadImage(tmp_path / "out.nii")), small_brain(0))[2] == pytest.approx(
        1000, abs=20
    )
