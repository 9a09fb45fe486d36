"""The photon engine, PET attenuation and the report."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from dicom_files import item, write_rtplan
from support import changed, moved, points_of, rigid, run, small_head

from MRtoCTSynthesisLib import UserError, attenuation, compare, recalculate, write_report
from MRtoCTSynthesisLib.core.geometry import Grid, resample, voxels_of
from MRtoCTSynthesisLib.core.structures import MaskStructure
from MRtoCTSynthesisLib.dose.attenuation import attenuation_map, factor_errors
from MRtoCTSynthesisLib.dose.density import read_density_table
from MRtoCTSynthesisLib.dose.engine import calculate, square_field
from MRtoCTSynthesisLib.dose.fluence import fluence_of
from MRtoCTSynthesisLib.dose.patient import Patient
from MRtoCTSynthesisLib.io.dicom.rtplan import read_rtplan

TANK = Grid.centred((80, 128, 80), (2.5, 2.5, 2.5))
SURFACE = (0, -150, 0)  # Where the beam's axis meets the water.
DEPTH = TANK.origin[1] + 2.5 * np.arange(128) - SURFACE[1]  # Of each row of the tank, in millimetres.


def in_tank(beams, density=lambda depth: 1):
    """The dose in a tank whose density is a function of the depth, with air above it."""
    profile = np.where(DEPTH > 0, density(DEPTH), 0)
    densities = np.broadcast_to(profile[:, None], TANK.shape).astype(np.float32)
    (dose,) = calculate(Patient.of([TANK.image(densities)]), beams)
    return voxels_of(resample(dose, TANK))


def on_axis(energy, side=100, **options):
    """The dose of a square field at each DEPTH. The axis runs between the four middle columns."""
    dose = in_tank([square_field(energy, side, SURFACE)], **options)
    return dose[39:41, :, 39:41].mean(axis=(0, 2))


@pytest.mark.parametrize(
    ("energy", "peak", "at_10", "at_20"), [(6, 15, 67, 38.5), (10, 23, 73.5, 46.5), (15, 29, 77, 50)]
)
def test_depth_doses_are_the_usual_ones(energy, peak, at_10, at_20):
    curve = on_axis(energy)
    assert DEPTH[curve.argmax()] == pytest.approx(peak, abs=4)
    assert curve.max() == pytest.approx(0.01, rel=0.01)
    assert 100 * np.interp([100, 200], DEPTH, curve) / curve.max() == pytest.approx([at_10, at_20], abs=1.5)


def test_scatter_grows_with_the_field_and_follows_the_density():
    assert 1.05 < np.interp(100, DEPTH, on_axis(6, 150)) / np.interp(100, DEPTH, on_axis(6, 50)) < 1.25
    lung = on_axis(6, 20, density=lambda depth: np.where((depth > 40) & (depth < 120), 0.25, 1))
    ratio = lung / np.maximum(on_axis(6, 20), 1e-12)
    assert np.interp(70, DEPTH, ratio) < 0.95, "electrons leave a small field in lung"
    assert np.interp(200, DEPTH, ratio) == pytest.approx(np.exp(0.0044 * 60), rel=0.04)


def test_a_denser_medium_acts_as_a_deeper_point_of_a_wider_field():
    """O'Connor's theorem, with the inverse square taken out."""
    dense = on_axis(6, 80, density=lambda _: 1.25)
    wide = on_axis(6, 100 * 1080 / 1100)
    assert np.interp(80, DEPTH, dense) * 1080**2 == pytest.approx(np.interp(100, DEPTH, wide) * 1100**2, rel=0.005)


def test_the_field_diverges():
    dose = in_tank([square_field(6, 100, SURFACE)])[40]
    for depth in (50, 250):
        profile = dose[np.abs(DEPTH - depth).argmin()]
        assert 2.5 * np.count_nonzero(profile > profile.max() / 2) == pytest.approx(100 + depth / 10, abs=5)


@pytest.mark.parametrize(
    ("position", "angles", "source", "x_jaw"),
    [
        ("HFS", (0, 0, 0), (0, -1, 0), (1, 0, 0)),
        ("HFS", (90, 0, 0), (1, 0, 0), (0, 1, 0)),
        ("HFS", (0, 90, 0), (0, -1, 0), (0, 0, 1)),
        ("HFS", (90, 0, 270), (0, 0, 1), (0, 1, 0)),  # The vertex field.
        ("FFS", (90, 0, 0), (-1, 0, 0), (0, 1, 0)),
        ("HFP", (0, 0, 0), (0, 1, 0), (-1, 0, 0)),
        ("FFP", (90, 0, 0), (1, 0, 0), (0, -1, 0)),
    ],
)
def test_angles_follow_iec_61217(tmp_path, position, angles, source, x_jaw):
    axes = read_rtplan(write_rtplan(tmp_path / "p", position=position)).beams[0].axes(*angles)
    assert axes[:, 2] == pytest.approx(source)
    assert axes[:, 0] == pytest.approx(x_jaw)


def test_an_arc_through_zero_is_followed(tmp_path):
    arc = [{"GantryAngle": 350, "GantryRotationDirection": "CW"}, {"GantryAngle": 30}]
    plan = read_rtplan(write_rtplan(tmp_path / "p", arc))
    segments = plan.beams[0].segments
    assert plan.skipped == ["Set-up"]
    assert sum(segment.monitor_units for segment in segments) == pytest.approx(200)
    assert [segment.gantry % 360 for segment in segments] == pytest.approx(np.arange(351, 390, 2) % 360)


def test_sliding_leaves_are_followed(tmp_path):
    def leaves(*positions):
        return item(RTBeamLimitingDeviceType="MLCX", LeafJawPositions=list(positions))

    window = [{"BeamLimitingDevicePositionSequence": [leaves(x, 50, x + 10, 50)]} for x in (-20, 0)]
    plan = read_rtplan(write_rtplan(tmp_path / "p", window))
    axis = np.arange(-29.5, 30)
    fluence = fluence_of(plan.beams[0].segments, axis, axis)
    assert fluence[20, 25] == pytest.approx(200 * 10.8 / 20, rel=0.05), "a 10 mm gap and its tips travel 20 mm"
    assert fluence[40, 25] == pytest.approx(2.4, rel=0.01), "a closed pair only leaks"


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"RadiationType": "ELECTRON"}, "ELECTRON"),
        ({"points": [{"NominalBeamEnergy": 18}]}, "18 MV"),
        ({"PrimaryFluenceModeSequence": [item(FluenceMode="NON_STANDARD")]}, "FFF"),
        ({"NumberOfWedges": 1}, "wedges"),
        ({"NumberOfBlocks": 1}, "blocks"),
        ({"NumberOfBoli": 1}, "bolus"),
        ({"NumberOfCompensators": 1}, "compensators"),
        ({"position": "HFDR"}, "HFDR"),
    ],
)
def test_what_is_not_modelled_is_refused(tmp_path, tags, message):
    with pytest.raises(UserError, match=f'"One" has.*{message}'):
        read_rtplan(write_rtplan(tmp_path / "p", **tags))


def on_lesion(sct, ct, name="Lesion", **options):
    """The doses of beams that are fitted to the head phantom's lesion."""
    structures = [MaskStructure(name, small_head(0).structures["Lesion"]), MaskStructure("All", small_head(0).mask)]
    return recalculate(sct, ct, structures, target=name, prescription=50, **options)


def test_both_images_get_the_same_beams_overrides_and_scale(unseen):
    denser = changed(unseen.ct, lambda hu: np.where(hu > 250, hu + 1000, hu))
    result = on_lesion(denser, unseen.ct)
    assert result.dvhs[0][0].mean == pytest.approx(50, rel=1e-4)
    assert result.dvhs[0][0].metric("D98") > 47
    assert -5 < result.change(result.dvhs[0], "Dmean")[1] < -1
    overridden = on_lesion(denser, unseen.ct, overrides={"all": 1})
    assert overridden.change(overridden.dvhs[0], "Dmean")[1] == pytest.approx(0, abs=0.05)
    assert overridden.gamma.pass_rate == 100


def test_a_ct_that_is_off_is_aligned_once_it_is_known_where_the_structures_lie(unseen):
    off = moved(unseen.ct, rigid((0, 0, 4), 20))
    with pytest.raises(UserError, match="drawn on"):
        on_lesion(unseen.ct, off)
    for images, drawn_on in (((unseen.ct, off), "sct"), ((off, unseen.ct), "ct")):
        result = on_lesion(*images, drawn_on=drawn_on)
        assert abs(result.change(result.dvhs[0], "Dmean")[1]) < 0.2


def test_a_beam_through_a_cut_face_is_refused_and_fitted_beams_avoid_it(unseen, tmp_path):
    cut = unseen.ct[:, 22:, :]
    with pytest.raises(UserError, match=r'"One" enters where the image cuts'):
        recalculate(unseen.ct, cut, plan=write_rtplan(tmp_path / "p"))
    beams = dict(on_lesion(unseen.ct, cut).notes)["Beams"].split(";")
    angles = [int(beam.split()[-1]) for beam in beams]
    assert len(angles) == 5
    assert 25 < min(angles) < 90 < 270 < max(angles) < 335


@pytest.mark.parametrize(
    "text", ["hu,density\n-1000,0\n0,1\n1000,1.6\n", "Scanner 2\n\nDensity;HU\r\n1,6;1000\r\n0;-1000\r\n1,0;0\r\n"]
)
def test_the_density_table_works_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_density_table(tmp_path / "t.csv")(np.array([-500, 500, 2000])) == pytest.approx([0.5, 1.3, 1.6])
    (tmp_path / "t.csv").write_text(text.replace("1000", "1.000"))
    with pytest.raises(UserError, match="thousands"):
        read_density_table(tmp_path / "t.csv")


def test_attenuation_has_carneys_values_and_a_cylinders_analytical_error(unseen):
    values = voxels_of(attenuation_map(sitk.GetImageFromArray(np.array([[[-1024, 0, 1000]]], np.int16)), 120))
    assert values.ravel() == pytest.approx([0, 0.096, 0.1491])
    grid = Grid.centred((100, 100, 3), (2.5, 2.5, 2.5))
    in_cylinder = np.linalg.norm(points_of(grid)[..., :2], axis=-1) < 100
    water = np.where(in_cylinder, 0.096, 0).astype(np.float32)
    chords_cm = 20 * np.sqrt(1 - np.linspace(-1, 1, 999) ** 2)
    expected = 100 * np.expm1(0.02 * 0.096 * chords_cm[chords_cm > 1]).mean()
    assert factor_errors(grid.image(1.02 * water), grid.image(water)).mean == pytest.approx(expected, rel=0.03)
    assert attenuation(unseen.ct, unseen.ct).errors.mean_absolute < 0.01


def test_the_report_keeps_names_as_text_and_judges_by_its_tolerances(model, unseen, tmp_path):
    name = "=<script>x</script>"
    sct = model.predict(unseen.mr)
    parts = compare(sct, unseen.ct), on_lesion(sct, unseen.ct, name), name
    assert write_report(tmp_path / "r.html", *parts).startswith("Pass")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    before_first_picture = page.replace("base64", "").split("data:")[0]
    assert "http" not in before_first_picture
    assert f"'{name}" in (tmp_path / "r-tables" / "checks.csv").read_text()
    assert write_report(tmp_path / "r.html", *parts, tolerances={"dose": 1e-6}).startswith("Fail: 4 of 6")


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_training_patient_gets_no_pass_even_from_the_saved_sct_alone(model_path, cohort, tmp_path, capsys, suffix):
    sitk.WriteImage(small_head(1).structures["Lesion"], tmp_path / "gtv.nrrd")
    sct = tmp_path / f"sct{suffix}"
    assert run("predict", model_path, cohort / "patient1" / "mr.nii.gz", "-o", sct) == 0
    capsys.readouterr()
    dose = ["--structures", tmp_path / "gtv.nrrd", "--target", "gtv", "--prescription", 50, "--json"]
    assert run("report", sct, cohort / "patient1" / "ct.nii.gz", "-o", tmp_path / "r.html", *dose) == 0
    assert json.loads(capsys.readouterr().out)["verdict"] == "No verdict: the model was trained on this patient."
