"""Psi-CLONE, the segmentation of the brain that it rests on, and the normalisation of intensities."""

import numpy as np
import pytest
import SimpleITK as sitk
from brains import PD, T1, T2, correlation, mprage, simulate, small_brain, spgr, spin_echo, tissue_means
from support import changed, run

from MRtoCTSynthesisLib import Case, UserError, load_model, normalize, train
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.methods.psi_clone.maps import AtlasVolumes
from MRtoCTSynthesisLib.methods.psi_clone.physics import estimate_sequence, signal
from MRtoCTSynthesisLib.methods.psi_clone.rendering import measure_contrast, render
from MRtoCTSynthesisLib.preprocessing.brain import find_brain
from MRtoCTSynthesisLib.preprocessing.brain_tissues import segment
from MRtoCTSynthesisLib.preprocessing.prepare import prepare_scan
from MRtoCTSynthesisLib.preprocessing.recipe import Recipe

QUICK = {"method": "psi-clone", "inputs": ["t1"], "target": "t2", "aligned": True, "samples": 20_000, "trees": 8}


def maps_of(labels, time_unit=1):
    """PD in an arbitrary unit, and T1 and T2 in milliseconds times `time_unit`, by the names of their files."""
    tissue_values = {"pd_map": 700 * PD, "t1_map": T1 * time_unit, "t2_map": T2 * time_unit}
    maps = {}
    for name, values in tissue_values.items():
        value_of_label = np.float32([0, *values])
        maps[name] = Grid.of(labels).image(value_of_label[voxels_of(labels)])
    return maps


def atlas(further):
    """A cohort of one case, with a T1 as its input, a T2 as its target, and these further images."""
    labels = small_brain(1)
    return [Case("atlas", [simulate(labels, spgr(30))], simulate(labels, spin_echo(), 1), further=further)]


def test_the_t2_weighted_equation_is_recovered_from_three_tissues():
    exact = 900 * PD * np.exp(-100 / T2)  # With a long TR, the approximate form is exact.
    coefficients = estimate_sequence("t2", np.transpose([PD, T1, T2]), exact)
    assert coefficients == pytest.approx([np.log(900), 0, -100], abs=1e-6)
    other_tissue = signal("t2", coefficients, pd=np.array([0.8]), t1=np.array([750.0]), t2=np.array([237.0]))
    assert other_tissue == pytest.approx(720 * np.exp(-100 / 237))


@pytest.mark.parametrize(
    ("sequence", "signals"), [("spgr", spgr(15)), ("spgr", spgr(60)), ("mprage", mprage()), ("t2", spin_echo())]
)
def test_the_rendered_atlas_has_the_subjects_contrast(sequence, signals):
    model = train(atlas({"labels": small_brain(1)}), **QUICK, sequence=sequence)
    (subject,) = prepare_scan([simulate(small_brain(0), signals)], model.card.recipe).inputs
    contrast = measure_contrast(subject, sequence)
    rendered = render(model.synthesizer.atlases[0], contrast, sequence, np.random.default_rng(0))
    wanted = tissue_means(voxels_of(subject), small_brain(0))
    assert tissue_means(rendered, small_brain(1)) == pytest.approx(wanted, abs=0.05 * wanted[2])


@pytest.mark.parametrize("further", [{}, {"labels": small_brain(1)}, maps_of(small_brain(1))])
def test_t2_comes_from_a_t1_of_another_flip_angle_with_labels_maps_or_neither(further):
    synthetic = train(atlas(further), **QUICK).predict(simulate(small_brain(0), spgr(12)))
    assert correlation(synthetic, simulate(small_brain(0), spin_echo(), noise=0), small_brain(0)) > 0.92


def test_the_command_finds_the_labels_and_the_model_refuses_the_other_weighting(tmp_path):
    (case,) = atlas({})
    folder = tmp_path / "cohort" / "atlas"
    folder.mkdir(parents=True)
    for name, image in {"t1": case.inputs[0], "labels": small_brain(1)}.items():
        sitk.WriteImage(image, folder / f"{name}.nrrd")
    options = "--method", "psi-clone", "--inputs", "t1", "--target", "t1", "--aligned"
    assert run("train", folder.parent, "-o", tmp_path / "m", *options) == 0
    model = load_model(tmp_path / "m")
    stored = AtlasVolumes(*model.synthesizer.atlases[0].volumes)
    assert set(np.unique(stored.t1)) == {0, *T1}
    with pytest.raises(UserError, match="has bright CSF, but the model is for the sequence spgr"):
        model.predict(case.target)


@pytest.mark.parametrize(
    ("further", "message"),
    [
        (maps_of(small_brain(1), time_unit=1e-3), "in milliseconds"),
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
        tissues = segment(simulate(labels, signals))
        assert tissues.bright_csf == bright_csf
        agrees = tissues.labels == voxels_of(labels)
        assert agrees[voxels_of(labels) > 0].mean() > 0.93
    found = find_brain(unseen.mr)
    true = voxels_of(unseen.structures["Brain"]) > 0
    dice = 2 * (found & true).sum() / (found.sum() + true.sum())
    assert dice > 0.85


def test_a_stated_weighting_decides_which_cluster_is_csf():
    t1 = simulate(small_brain(0), spgr(30))
    as_found = segment(t1)
    as_stated = segment(t1, as_found.brain, bright_csf=True)
    assert np.array_equal(as_stated.labels == 1, as_found.labels == 3)
    assert np.array_equal(as_stated.centres, as_found.centres[::-1])


def test_real_brains_are_found_with_or_without_their_skull_and_their_weighting_is_told(data):
    for path in data.glob("brain/**/t[12].nii.gz"):
        scan = sitk.DICOMOrient(sitk.ReadImage(path), "LPS")
        (prepared,) = prepare_scan([scan], Recipe(("a",), "b", (1, 1, 3), between_mrs=True)).inputs
        for image in (scan, prepared):
            brain = find_brain(image)
            assert 1000 < brain.sum() * Grid.of(image).voxel_cc < 1750, path
            assert segment(image, brain).bright_csf == (path.name == "t2.nii.gz"), path
    assert brain.any()  # Fails if there were no files.


@pytest.mark.parametrize("bias", [0, 0.3])
def test_a_bias_field_is_removed_and_a_faint_cortex_is_not(bias):
    clean = simulate(small_brain(0), spgr(15))
    grey_or_white = voxels_of(small_brain(0)) > 1
    biased = changed(clean, lambda voxels: voxels * np.exp(bias * np.linspace(-1, 1, voxels.shape[2])))
    (prepared,) = prepare_scan([biased], Recipe(("t1",), "t2", (2, 2, 2), between_mrs=True)).inputs
    ratios = voxels_of(prepared)[grey_or_white] / voxels_of(clean)[grey_or_white]
    assert ratios.std() < 0.025 * ratios.mean()


@pytest.mark.parametrize(("method", "matched_tissues"), [("psi-clone", 3), ("histogram", 3), ("white-matter-peak", 1)])
def test_a_normalised_scan_has_the_references_intensities_and_keeps_a_bright_lesion(method, matched_tissues):
    labels = small_brain(0)
    reference = simulate(small_brain(1), spgr(40), 1)
    lesion = np.zeros(voxels_of(labels).shape, bool)
    lesion[30:34, 40:44, 18:22] = True
    scan = changed(simulate(labels, spgr(15)), lambda voxels: 0.3 * np.where(lesion, 1800, voxels))
    result = voxels_of(normalize(scan, reference, method))
    wanted = tissue_means(voxels_of(reference), small_brain(1))
    assert tissue_means(result, labels)[-matched_tissues:] == pytest.approx(wanted[-matched_tissues:], abs=45)
    assert np.median(result[lesion]) > 1600


def test_normalising_refuses_what_it_cannot_do(unseen, tmp_path):
    t1 = simulate(small_brain(0), spgr(30))
    t2 = simulate(small_brain(0), spin_echo())
    for arguments, message in (((t1, t2), "bright in one scan"), ((unseen.ct, t1), "is a CT"), ((t1,), "needs a scan")):
        with pytest.raises(UserError, match=message):
            normalize(*arguments)
    sitk.WriteImage(t1 * 0.2, tmp_path / "t1.nii")
    assert run("normalize", tmp_path / "t1.nii", "-o", tmp_path / "out.nii", "--method", "white-matter-peak") == 0
    _, _, white_matter = tissue_means(voxels_of(sitk.ReadImage(tmp_path / "out.nii")), small_brain(0))
    assert white_matter == pytest.approx(1000, abs=20)
