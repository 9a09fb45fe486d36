"""What every method must do, and what is particular to the atlases' registration and to REPLICA."""

import dataclasses
import io

import numpy as np
import pytest
import SimpleITK as sitk
from brains import bend, correlation, landmark_error
from support import head_cases, mae, moved, rewritten, rigid, run, small_head

from MRtoCTSynthesisLib import UserError, load_model, train
from MRtoCTSynthesisLib.core.geometry import Grid, linear_transform, voxels_of
from MRtoCTSynthesisLib.engines.forest.features import View
from MRtoCTSynthesisLib.engines.forest.sampling import draw_samples
from MRtoCTSynthesisLib.methods import METHODS, setting_fields
from MRtoCTSynthesisLib.methods.replica import training
from MRtoCTSynthesisLib.preprocessing.prepare import prepare_scan
from MRtoCTSynthesisLib.registration.demons import fit_demons, warp

QUICK = {"replica": {"samples": 30_000, "trees": 8}, "mimecs": {"samples": 30_000}, "genesis": {"samples": 30_000}}
# One array in the model file of each method.
AN_ARRAY = {"replica": "stage2/leaves", "mimecs": "patches", "genesis": "patches", "atlas": "scan2", "sparse": "scan2"}


@pytest.fixture(scope="module", params=["replica", "mimecs", "genesis", "atlas", "sparse"])
def trained(request, tmp_path_factory):
    """A model of each method, and the path of its file."""
    method = request.param
    path = tmp_path_factory.mktemp("method") / "model.mr2ct"
    model = train(head_cases(3), method=method, aligned=True, **QUICK.get(method, {}))
    if METHODS[method].stores:
        with pytest.warns(match="holds patient data"):
            model.save(path)
    else:
        model.save(path)
    return model, path


def test_each_method_beats_water_and_survives_its_file(trained, unseen):
    model, path = trained
    result = model.synthesize(unseen.mr, uncertainty=True)
    water = Grid.of(unseen.ct).image(np.where(voxels_of(unseen.ct) > -500, 0, -1000))
    assert mae(result.image, unseen.ct, unseen.mask) < 0.6 * mae(water, unseen.ct, unseen.mask)
    error = Grid.of(unseen.ct).image(np.abs(voxels_of(result.image) - voxels_of(unseen.ct)))
    assert correlation(result.uncertainty, error, unseen.mask) > 0.3
    assert mae(load_model(path).predict(unseen.mr, threads=1), result.image) == 0
    assert ("Privacy" in dict(model.card.rows())) == (model.card.method != "replica")


def test_each_method_follows_a_patient_who_lies_elsewhere(trained, unseen):
    model, _ = trained
    there = model.predict(moved(unseen.mr, rigid((0, 0, 6), (300, -80, 50))))
    assert mae(there, unseen.ct, unseen.mask) < 1.15 * mae(model.predict(unseen.mr), unseen.ct, unseen.mask)


def test_a_damaged_array_of_any_method_is_refused(trained, tmp_path):
    model, path = trained
    wrong_array = io.BytesIO()
    np.save(wrong_array, np.zeros((3, 5), np.int16))
    damaged = rewritten(path, tmp_path / "m", f"{AN_ARRAY[model.card.method]}.npy", lambda _: wrong_array.getvalue())
    with pytest.raises(UserError, match="damaged"):
        load_model(damaged)


def test_the_command_warns_when_it_saves_scans_and_refuses_another_methods_setting(cohort, tmp_path, capsys):
    assert run("train", cohort, "-o", tmp_path / "m", "--aligned", "--method", "atlas", "--smoothness", 2) == 0
    assert "holds patient data: the whole training scans" in capsys.readouterr().err
    assert run("train", cohort, "-o", tmp_path / "m", "--method", "atlas", "--trees", 2) == 2
    assert "atlas has no setting trees" in capsys.readouterr().err


def test_a_setting_means_one_thing_in_every_method():
    for fields in setting_fields().values():
        meanings = {(type(field.default), *field.metadata.values()) for field in fields.values()}
        assert len(meanings) == 1


def test_demons_undo_a_known_deformation_without_folding(unseen):
    bent, applied = bend(unseen.mr, 0, 7)
    matrix = rigid((0, 0, 15), (40, 0, 0))
    moving = moved(bent, matrix)
    brain = unseen.structures["Brain"]
    field = fit_demons([unseen.mr], [moving], matrix, 3, 1)
    vectors = np.moveaxis(field.shifts, 0, -1).astype(float, order="C")
    found = sitk.DisplacementFieldTransform(field.grid.image(vectors))
    assert landmark_error(found, applied, brain) < 0.5 * landmark_error(sitk.Transform(), applied, brain)
    assert voxels_of(sitk.DisplacementFieldJacobianDeterminant(found.GetDisplacementField())).min() > 0

    (warped,) = warp([moving], Grid.of(brain), matrix, field)
    by_simpleitk = sitk.Resample(moving, brain, sitk.CompositeTransform([linear_transform(matrix), found]))
    assert mae(Grid.of(brain).image(warped), by_simpleitk, brain) < 1


def test_replicas_features_are_a_patch_and_cube_means_that_start_towards_the_centre():
    model = train(head_cases(1), method="replica", aligned=True, scales=1, samples=500, trees=1)
    scan = prepare_scan([small_head(0).mr], model.card.recipe)
    (bank,) = model.synthesizer.banks
    image = voxels_of(scan.inputs[0])
    x, y, z = np.rint(scan.grid.indices(-scan.to_common[:3, 3])).astype(int)
    y -= 20  # From here the centre lies along +y.
    stack, _ = model.synthesizer.stack(0, scan, None)
    (features,), _ = draw_samples(bank, stack, image, np.array([[z], [y], [x]]), 1, View())
    assert len(features) == 27 + 32
    assert np.array_equal(features[:27], image[z - 1 : z + 2, y - 1 : y + 2, x - 1 : x + 2].ravel())
    context = features[27:].reshape(4, 8)  # By distance and direction.
    for ring, (radius, half_width) in enumerate([(4, 1), (8, 2), (16, 3), (32, 4)]):
        cube = image[tuple(slice(index - half_width, index + half_width + 1) for index in (z, y + radius, x))]
        assert context[ring, 0] == pytest.approx(cube.mean(), abs=1)


def with_noisy_target(case, rng):
    """Add noise in blocks of two voxels, which the coarser scale still shows."""
    target = voxels_of(case.target)
    depth, height, width = target.shape
    blocks = rng.normal(0, 40, [(length + 1) // 2 for length in target.shape])
    noise = np.kron(blocks, np.ones((2, 2, 2)))[:depth, :height, :width]
    return dataclasses.replace(case, target=Grid.of(case.target).image(target + noise))


@pytest.mark.parametrize("count", [1, 2])
def test_replica_learns_from_a_coarser_result_that_never_saw_the_target(count, monkeypatch):
    """The target is noise, so only a leak can make the coarser result resemble it."""
    first_cases_samples = []  # At each scale.
    learn_forest = training.learn_forest

    def record_and_learn(samples, *arguments):
        first_cases_samples.append(samples[0])
        return learn_forest(samples, *arguments)

    monkeypatch.setattr(training, "learn_forest", record_and_learn)
    rng = np.random.default_rng(0)
    cases = [with_noisy_target(case, rng) for case in head_cases(count)]
    train(cases, method="replica", aligned=True, scales=2, min_leaf=1, trees=4, samples=120_000)

    features, targets = first_cases_samples[1]
    patches = features[:, :27].astype(float)
    coarser_result = features[:, 27]
    typical_intensity = np.median(patches[:, 13])
    in_plain_tissue = (np.abs(patches - typical_intensity).max(axis=1) < 150) & (np.abs(coarser_result) < 200)
    assert in_plain_tissue.sum() > 200
    assert abs(np.corrcoef(coarser_result[in_plain_tissue], targets[in_plain_tissue, 0])[0, 1]) < 0.25


@pytest.mark.parametrize(("method", "least"), [("replica", 0.747), ("mimecs", 0.707), ("genesis", 0.707)])
def test_t2_from_t1_on_real_brains(data, method, least):
    patient = data / "brain" / "ms" / "test" / "patient26"
    t1 = sitk.ReadImage(patient / "t1.nii.gz")
    t2 = sitk.ReadImage(patient / "t2.nii.gz")
    quick = {"trees": 8} if method == "replica" else {}
    model = train(data / "brain" / "ms" / "train", method=method, inputs=["t1"], target="t2", aligned=True, **quick)
    assert correlation(model.predict(t1), t2, t1) > least
    with pytest.raises(UserError, match="unlike the training images"):
        model.predict(t2)
