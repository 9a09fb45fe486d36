"""Findings and origins: they survive every format, only ever grow, and decide nothing by their words."""

import json
from dataclasses import replace

import pydicom
import pytest
import SimpleITK as sitk
from dicom_files import box, item, write_rtdose, write_rtplan, write_rtstruct, write_series
from support import FULL_ORIGIN, mae, run, small_head

from MRtoCTSynthesisLib import NewPatient, UserError, attenuation, compare, read_structures, recalculate, write_report
from MRtoCTSynthesisLib.core import findings as wording
from MRtoCTSynthesisLib.core.findings import Finding, Gravity, Kind
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.core.origin import Origin, find_mismatch
from MRtoCTSynthesisLib.core.structures import MaskStructure
from MRtoCTSynthesisLib.io.dicom.rtplan import read_rtplan
from MRtoCTSynthesisLib.io.doses import read_dose
from MRtoCTSynthesisLib.io.stamps import FULL_STAMP_KEY, origin_of, set_origin
from MRtoCTSynthesisLib.io.volumes import read_volume, write_volume
from MRtoCTSynthesisLib.model.prediction import Prediction

SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")
PATIENT = NewPatient("Phantom^One", "1", "HFS")


def stamped(image, origin):
    copy = Grid.of(image).image(voxels_of(image))
    set_origin(copy, origin)
    return copy


def kinds(origin):
    return {finding.kind for finding in origin.findings}


@pytest.fixture(scope="module")
def equal_doses(unseen):
    lesion = MaskStructure("Lesion", unseen.structures["Lesion"])
    return recalculate(unseen.ct, unseen.ct, [lesion], target="Lesion", prescription=60, alignment="none")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_kind_of_finding_survives_each_volume_format(unseen, tmp_path, suffix):
    write_volume(stamped(unseen.ct, FULL_ORIGIN), path := tmp_path / f"sct{suffix}")
    assert origin_of(read_volume(path)) == FULL_ORIGIN
    assert kinds(FULL_ORIGIN) == set(Kind)
    by_itk_alone = sitk.ReadImage(path)
    assert Grid.of(by_itk_alone).matches(Grid.of(unseen.ct))
    assert mae(by_itk_alone, unseen.ct) == 0
    assert [file.name for file in tmp_path.iterdir()] == [path.name]


@pytest.mark.parametrize("private_elements", ["kept", "in implicit VR", "removed"])
def test_every_kind_of_finding_survives_dicom(unseen, tmp_path, private_elements):
    origin = replace(FULL_ORIGIN, model="a.mr2ct (forest, 4 cases, id 0123abcd)")
    Prediction(stamped(unseen.ct, origin)).export_dicom(tmp_path, PATIENT)
    for file in tmp_path.iterdir():
        dataset = pydicom.dcmread(file)
        if private_elements == "removed":
            dataset.remove_private_tags()
        elif private_elements == "in implicit VR":
            dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        dataset.save_as(file)
    back = origin_of(read_volume(tmp_path))
    assert (back.model, back.kvp, dataset.KVP) == (origin.model, 80, 80)
    assert back.patient == Origin.of_identifiers("1").patient
    if private_elements == "removed":
        assert {Kind.TRAINING_PATIENT, Kind.OVERRIDDEN, Kind.UNEVEN_SLICES, Kind.COARSE_VOXELS} < kinds(back)
    else:
        assert back.findings == origin.findings


def test_a_nifti_file_that_another_program_wrote_again_keeps_what_bars_a_pass(unseen, tmp_path):
    sitk.WriteImage(stamped(unseen.ct, FULL_ORIGIN), tmp_path / "sct.nii.gz")
    back = origin_of(read_volume(tmp_path / "sct.nii.gz"))
    assert (back.kvp, back.patient, len(back.findings), len(back.flags)) == (80, FULL_ORIGIN.patient, 7, 7)
    assert {finding.gravity for finding in back.findings} == set(Gravity)


def test_the_marks_of_version_0_2_are_still_understood(unseen, tmp_path):
    image = Grid.of(unseen.ct).image(voxels_of(unseen.ct))
    image.SetMetaData("ITK_FileNotes", "mr2ct trained overridden cut")
    for suffix in SUFFIXES:
        sitk.WriteImage(image, path := tmp_path / f"sct{suffix}")
        assert kinds(origin_of(read_volume(path))) == {Kind.TRAINING_PATIENT, Kind.OVERRIDDEN, Kind.BODY_CUT}
    comments = (
        "Synthetic CT from MR. Model: site.mr2ct (forest, 16 cases, id 0123abcd). Slices are unevenly spaced or "
        "missing, and were interpolated. The model was trained on this patient: its scores here are better than a "
        "new patient's would be."
    )
    back = origin_of(
        read_volume(write_series(tmp_path / "ct", unseen.ct, Modality="CT", ImageComments=comments, KVP=100))
    )
    assert (back.model, back.kvp) == ("site.mr2ct (forest, 16 cases, id 0123abcd)", 100)
    assert kinds(back) == {Kind.UNEVEN_SLICES, Kind.TRAINING_PATIENT}


def test_a_stamp_that_cannot_be_understood_is_refused(unseen, tmp_path):
    image = stamped(unseen.ct, FULL_ORIGIN)
    image.SetMetaData(FULL_STAMP_KEY, image.GetMetaData(FULL_STAMP_KEY).replace("misfit", "unheard-of"))
    sitk.WriteImage(image, tmp_path / "sct.nrrd")
    with pytest.raises(UserError, match=r"sct\.nrrd has a record .* newer mr2ct"):
        read_volume(tmp_path / "sct.nrrd")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_saved_sct_knows_its_patient_only_by_a_hash(model, unseen, tmp_path, suffix):
    mr = write_series(tmp_path / "Secret-ID-4711", unseen.mr, PatientID="Secret-ID-4711")
    write_volume(model.predict(mr), path := tmp_path / f"sct{suffix}", compress=False)
    header = str(origin_of(read_volume(path))) + path.read_bytes()[:4000].decode("latin-1")
    assert not any(text in header for text in ("Secret", "4711", "ller", "1.2.3.5"))
    own_ct = write_series(tmp_path / "own", unseen.ct, Modality="CT", PatientID="Secret-ID-4711")
    assert compare(path, own_ct, alignment="none").scores().mae < 100
    with pytest.raises(UserError, match="different patients"):
        compare(path, write_series(tmp_path / "other", unseen.ct, Modality="CT", PatientID="Secret-ID-4712"))


def test_the_models_kvp_and_name_reach_the_export_the_attenuation_and_the_dose(model, unseen, tmp_path, capsys):
    at_80_kvp = replace(model, name="low.mr2ct", card=replace(model.card, recipe=replace(model.card.recipe, kvp=80.0)))
    coarse = sitk.BinShrink(unseen.mr, (1, 1, 3))
    write_volume(at_80_kvp.predict(coarse, override=True), sct := tmp_path / "sct.nii.gz")
    assert (
        run("export", sct, "-o", tmp_path / "out", "--patient-name=A", "--patient-id=1", "--patient-position=HFS") == 0
    )
    assert pydicom.dcmread(tmp_path / "out" / "CT0001.dcm").KVP == 80
    for source in (sct, tmp_path / "out"):
        result = attenuation(source)
        densest = voxels_of(read_volume(source)).max()
        assert voxels_of(result.image).max() == pytest.approx(3.64e-5 * (densest + 1000) + 6.26e-2)  # Carney, 80 kVp

    for name, image in (("ct", unseen.ct), ("Lesion", unseen.structures["Lesion"])):
        sitk.WriteImage(image, tmp_path / f"{name}.nrrd")
    options = "--structures", tmp_path / "Lesion.nrrd", "--target=Lesion", "--prescription=60", "--alignment=none"
    capsys.readouterr()
    assert run("dose", sct, tmp_path / "ct.nrrd", *options, "-o", tmp_path / "dose") == 0
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("low.mr2ct", "80 kVp", "over twice as coarse"))
    assert run("dvh", tmp_path / "dose" / "dose-sct.nrrd", tmp_path / "Lesion.nrrd", "--json") == 0
    assert "coarse" in [finding["kind"] for finding in json.loads(capsys.readouterr().out)["origin"]["findings"]]


def test_the_callers_flags_are_added_to_the_findings_and_replace_none(model, equal_doses, tmp_path):
    seen = small_head(1)
    prediction = model.synthesize(seen.mr)
    comparison = compare(prediction.image, seen.ct, alignment="none")
    page = tmp_path / "page.html"
    verdict = write_report(page, comparison, equal_doses, "Lesion", flags=["Hip <implant>", *prediction.flags])
    assert verdict == "No verdict: the model was trained on this patient."
    assert [page.read_text().count(text) for text in ("Hip &lt;implant&gt;", "its scores here")] == [1, 1]


@pytest.mark.parametrize("kind", Kind)
def test_a_findings_gravity_decides_the_verdict_whatever_its_words(unseen, equal_doses, tmp_path, monkeypatch, kind):
    monkeypatch.setitem(wording._SENTENCES, kind, "OVERRIDDEN, or trained on this patient? Who can tell.")
    write_volume(stamped(unseen.ct, Origin(findings=(Finding(kind, ("a", "b")),))), tmp_path / "sct.nii")
    comparison = compare(tmp_path / "sct.nii", unseen.ct, alignment="none")
    monkeypatch.setattr("MRtoCTSynthesisLib.workflows.report.write_patient_page", lambda *_: None)
    verdict = write_report(tmp_path / "page.html", comparison, equal_doses, "Lesion")
    harmless = {"uneven", "distorted", "cut", "coarse", "unusual", "remark"}
    assert verdict.startswith("Pass" if kind.value in harmless else "No verdict")


def test_images_doses_structures_and_plans_all_know_their_origin(unseen, tmp_path):
    def of_the_patient(path, **tags):
        dataset = pydicom.dcmread(path)
        dataset.update({"PatientID": "P1", **tags})
        dataset.save_as(path)
        return path

    mr = origin_of(read_volume(write_series(tmp_path / "mr", unseen.mr, SeriesInstanceUID="1.2.3.77")))
    study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID="1.2.3.77")])
    drawn_on = [item(FrameOfReferenceUID="1.2.3.5", RTReferencedStudySequence=[study])]
    contours = write_rtstruct(tmp_path / "rs.dcm", {"Cube": box((0, 0), (9, 9), (1, 3))})
    (cube,) = read_structures(of_the_patient(contours, ReferencedFrameOfReferenceSequence=drawn_on))
    assert cube.origin == mr == Origin.of_identifiers("P1", "1.2.3.5", "1.2.3.77")
    dose = read_dose(of_the_patient(write_rtdose(tmp_path / "dose.dcm", lambda points: 1 + 0 * points[..., 0])))
    plan = read_rtplan(of_the_patient(write_rtplan(tmp_path / "plan.dcm"), FrameOfReferenceUID="1.2.3.5"))
    for origin in (dose.origin, plan.origin):
        assert (origin.patient, origin.frame_of_reference) == (mr.patient, mr.frame_of_reference)


@pytest.mark.parametrize(
    ("images", "placed", "mismatch"),
    [
        ([("A", "1"), ("A", "2")], ["2", "2", ""], None),
        ([("A", "1"), ("", "")], ["3"], None),
        ([("A", "1"), ("B", "1")], [], Kind.DIFFERENT_PATIENTS),
        ([("A", "1"), ("A", "2")], ["3"], Kind.DIFFERENT_FRAMES),
        ([("A", "1"), ("A", "2")], ["1", "2"], Kind.DIFFERENT_FRAMES),
        ([], ["", "1", "2"], Kind.DIFFERENT_FRAMES),
    ],
)
def test_which_inputs_belong_together(images, placed, mismatch):
    found = find_mismatch(
        {f"image {number}": Origin.of_identifiers(*stated) for number, stated in enumerate(images)},
        {f"dose {number}": Origin.of_identifiers("", frame) for number, frame in enumerate(placed)},
    )
    assert (found and found.kind) == mismatch
