"""Cross-validation: its folds, its tables, and resuming."""

import csv
import dataclasses
import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import stats
from support import head_cases, run, small_head

from MRtoCTSynthesisLib import Cancelled, Progress, UserError, crossval, evaluate, train
from MRtoCTSynthesisLib.cohort.folds import Fingerprint, assign_folds
from MRtoCTSynthesisLib.core.findings import Finding, Kind
from MRtoCTSynthesisLib.evaluation.case_result import CaseResult, all_scores
from MRtoCTSynthesisLib.evaluation.contrast import score_contrast
from MRtoCTSynthesisLib.evaluation.scores import score
from MRtoCTSynthesisLib.workflows.crossval import fold
from MRtoCTSynthesisLib.workflows.crossval.variants import parse_variants

FOREST = "<b>few</b>=forest:trees,trees=4,samples=9000,stages=2"  # It has stages, and a label that must be escaped.
MIMECS = "mimecs:samples=5000,overlap=eighth"


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def results(cohort, tmp_path_factory):
    """The results folder of two methods on four patients, of whom the first has a structure."""
    folder = tmp_path_factory.mktemp("crossval")
    shutil.copytree(cohort, folder / "cohort")
    sitk.WriteImage(small_head(1).structures["Lesion"], folder / "cohort" / "patient1" / "GTV.nii.gz")
    assert run("crossval", folder / "cohort", "-o", folder, "--aligned", "--method", FOREST, MIMECS) == 0
    return folder


def test_a_score_is_what_training_on_the_others_and_evaluating_gives(results):
    model = train(head_cases(3), method="mimecs", samples=5000, overlap="eighth", aligned=True)
    scores = evaluate(model.predict(small_head(4).mr), small_head(4).ct, small_head(4).mask, "none")
    (row,) = (row for row in table(results / "cases.csv") if (row["Method"], row["Case"]) == (MIMECS, "patient4"))
    assert float(row["MAE (HU)"]) == pytest.approx(scores.mae, abs=0.006)
    assert float(row["Tissue accuracy"]) == pytest.approx(scores.tissue_accuracy, abs=0.0006)


def test_the_tables_sum_up_the_cases(results):
    cases = table(results / "cases.csv")
    first, second = np.reshape([float(row["MAE (HU)"]) for row in cases], (2, 4))
    expected = first.mean(), first.std(ddof=1), np.median(first), *np.percentile(first, (10, 90))
    summary = table(results / "summary.csv")[0]
    found = [float(summary[column]) for column in ("Mean", "s.d.", "Median", "10th percentile", "90th percentile")]
    assert found == pytest.approx(expected, abs=0.02)

    test = table(results / "paired-tests.csv")[0]
    assert float(test["p, paired t"]) == pytest.approx(stats.ttest_rel(first, second).pvalue, rel=0.06)
    stages = [float(row["Mean"]) for row in table(results / "stages.csv") if row["Score"] == "MAE (HU)"]
    assert stages[0] != stages[-1]
    assert stages[-1] == pytest.approx(first.mean(), abs=0.02)

    changes = [row["Change in Dmean (%)"] for row in cases]
    assert [change == "n/a" for change in changes] == [False, True, True, True] * 2
    assert 0 < abs(float(changes[0])) < 2
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert "<b>" not in page


def test_it_resumes_after_an_interruption_and_redoes_what_a_changed_case_touches(tmp_path, monkeypatch):
    trained = []

    def train_and_record(cases, **options):
        trained.append(cases)
        return train(cases, **options)

    monkeypatch.setattr(fold, "train", train_and_record)
    cases = head_cases(3)
    progress = Progress(on_note=lambda _: progress.cancel())  # The first note comes after the first fold.
    with pytest.raises(Cancelled):
        crossval(cases, tmp_path, [MIMECS], aligned=True, progress=progress)
    resumed = crossval(cases, tmp_path, [MIMECS], aligned=True)
    assert len(trained) == 3
    assert resumed == crossval(cases, tmp_path / "anew", [MIMECS], aligned=True)
    cases[0] = dataclasses.replace(cases[0], mask=small_head(1).structures["Brain"])
    assert crossval(cases, tmp_path, [MIMECS], aligned=True).results != resumed.results
    assert len(trained) == 9


def test_a_saved_fold_of_another_form_is_done_again(tmp_path):
    first = crossval(head_cases(2), tmp_path, [MIMECS], aligned=True)
    of_release_0_2, damaged = (tmp_path / "folds").iterdir()
    entry = {"case": "head1", "scores": {"MAE (HU)": 1.0}, "stages": [], "dose": {}, "remarks": []}
    of_release_0_2.write_text(json.dumps([entry]))
    damaged.write_text('[{"case": "he')
    assert crossval(head_cases(2), tmp_path, [MIMECS], aligned=True) == first


def test_a_result_keeps_its_findings_and_failures_when_it_is_saved():
    refusal = Finding(Kind.UNLIKE_TRAINING, ("mr",), (2.5,))
    result = CaseResult("a", {"MAE (HU)": 50.0, "SSIM": None}, overridden=(refusal,), dose_failure="No target.")
    loaded = CaseResult.from_json(json.loads(json.dumps(result.as_json())))
    assert loaded == result
    assert loaded.remarks == [f"OVERRIDDEN: {refusal.sentence}", "No dose: No target."]


def test_the_main_scores_have_the_same_names_as_elsewhere(unseen):
    other = small_head(1)
    for scores in (score(other.ct, unseen.ct, unseen.mask), score_contrast(other.mr, unseen.mr, unseen.mask)):
        assert all_scores(scores) == {name: value for name, value, _ in scores.values()}


def test_cases_that_are_linked_through_a_third_are_one_patient():
    marks = [{"scan 1"}, {"scan 2"}, {"ID 3"}, {"scan 1", "ID 3"}]
    fingerprints = [Fingerprint("", frozenset(of_case)) for of_case in marks]
    assert assign_folds(fingerprints, folds=None, seed=0) == [1, 2, 1, 1]


def test_a_patient_who_is_listed_twice_is_held_out_as_one_and_a_bad_pair_is_left_out(tmp_path):
    cases = head_cases(3)
    cases += [
        dataclasses.replace(cases[0], name="again"),
        dataclasses.replace(cases[1], name="bad", target=cases[1].inputs[0]),
    ]
    outcome = crossval(cases, tmp_path, [MIMECS], aligned=True, folds=3)
    assert outcome.fold_of["again"] == outcome.fold_of["head1"]
    assert len(set(outcome.fold_of.values())) == 3
    assert list(outcome.left_out) == ["bad"]
    with pytest.raises(UserError, match="4 folds need as many patients, and 3 can be used"):
        crossval(cases, tmp_path, [MIMECS], aligned=True, folds=4)


def test_a_table_of_the_users_is_not_replaced(cohort, tmp_path):
    (tmp_path / "cases.csv").write_text("mine")
    with pytest.raises(UserError, match=r"cases\.csv would be replaced"):
        crossval(cohort, tmp_path)
    assert (tmp_path / "cases.csv").read_text() == "mine"


def test_methods_are_read_as_people_type_them():
    (variant,) = parse_variants([" S-M = Forest: Paper, min-leaf = 7, structured=No, min_gain=2,"])
    assert variant.label == "S-M"
    assert variant.settings.min_leaf == 7
    assert variant.settings.structured is False
    assert variant.settings.features == "paper"
    assert variant.settings.min_gain == 2


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["forest:trees=many"], "must be a whole number"),
        (["atlas:trees=3"], "no setting trees"),
        (["forest:paper,default"], "two presets"),
        (["forest:trees=2,trees=3"], "a setting twice"),
        (["atlas", "atlas"], "each once"),
        (["unet"], "no method 'unet'"),
    ],
)
def test_a_mistyped_method_is_refused(texts, message):
    with pytest.raises(UserError, match=message):
        parse_variants(texts)
