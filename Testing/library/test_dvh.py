"""DVHs and gamma against analytical answers and planning systems."""

import csv
import json

import numpy as np
import pydicom
import pytest
from dicom_files import box, write_rtdose, write_rtstruct
from scipy import ndimage
from support import points_of, run

from MRtoCTSynthesisLib import UserError, dvh, gamma
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.core.structures import MaskStructure

CUBE = box((0, -10), (20, 10), range(1, 20, 2))  # 20 mm wide, from z = 0 to 20


def along_x(points):
    """A dose that rises along x, in Gy."""
    return 30 + 0.5 * points[..., 0]


def slanted(points):
    """A dose with another slope along each axis, in Gy."""
    return 60 + points @ [0.1, 0.3, 0.6]


def dvh_of(tmp_path, contours, field=along_x, **dose_options):
    """The DVH of one structure, after it and the dose have been written as DICOM."""
    dose = write_rtdose(tmp_path / "d", field, **dose_options)
    structures = write_rtstruct(tmp_path / "s", {"S": contours})
    [[found]] = dvh(dose, structures).dvhs
    return found


@pytest.mark.parametrize("step", [1.25, 2.5, 10])
def test_a_cube_in_a_ramp_has_the_analytical_metrics_on_any_dose_grid(tmp_path, step):
    found = dvh_of(tmp_path, CUBE, step=step)
    expected = {"Dmean": 35, "Dmin": 30, "Dmax": 40, "D98": 30.2, "D2": 39.8, "d2CC": 37.5, "V32.5Gy": 75, "V0": 100}
    assert found.volume_cc == pytest.approx(8)
    assert {name: found.metric(name) for name in expected} == pytest.approx(expected, rel=0.006)
    assert found.metric("D9cc") is None


def test_a_structure_smaller_than_a_dose_voxel_has_its_d98(tmp_path):
    found = dvh_of(tmp_path, box((3, 3), (4, 4), (0.5, 1.5)), step=5)
    assert (found.volume_cc, found.metric("D98")) == pytest.approx((0.002, 31.51), rel=0.002)


def test_the_part_outside_the_dose_grid_is_reported_and_not_counted_as_zero(tmp_path):
    found = dvh_of(tmp_path, box((41.25, 0), (61.25, 10), range(1, 10, 2)))
    assert (found.volume_cc, found.covered_cc, found.metric("Dmin")) == pytest.approx((2, 1, 50.6), rel=0.01)
    assert dvh_of(tmp_path, box((90, 0), (99, 10), (0, 2))).metric("Dmean") is None


def test_holes_islands_and_gaps(tmp_path):
    heights = [*range(1, 10, 2), *range(31, 40, 2)]
    rings = [box((-size, -size), (size, size), heights) for size in (15, 10, 5)]
    island = box((20, 0), (30, 10), heights)
    found = dvh_of(tmp_path, [contour for part in (*rings, island) for contour in part])
    assert found.volume_cc == pytest.approx((900 - 400 + 100 + 100) * 20 / 1000, rel=0.005)
    assert found.metric("Dmean") == pytest.approx((600 * 30 + 100 * 42.5) / 700, rel=0.002)


@pytest.mark.parametrize(
    "orientation", [(1, 0, 0, 0, 1, 0), (-1, 0, 0, 0, 1, 0), (-1, 0, 0, 0, -1, 0), (1, 0, 0, 0, -1, 0)]
)
@pytest.mark.parametrize(
    "stored", [{}, {"absolute": True}, {"offsets": -np.arange(0, 101, 5)}, {"offsets": [0, 20, 30, 60, 100]}]
)
def test_feet_first_and_prone_doses_with_any_kind_of_offsets(tmp_path, orientation, stored):
    found = dvh_of(tmp_path, CUBE, slanted, orientation=orientation, **stored)
    assert found.metric("Dmean") == pytest.approx(67, abs=0.01)


def test_overlapping_masks_on_their_own_grid():
    grid = Grid.centred((30, 30, 10), (1, 1, 4))
    dose_grid = Grid.centred((20, 20, 20), (3, 3, 3))
    x = points_of(grid)[..., 0]
    masks = [MaskStructure("wide", grid.image(x > -5)), MaskStructure("narrow", grid.image(x > 13))]
    result = dvh(dose_grid.image(along_x(points_of(dose_grid))), masks)
    [wide], [narrow] = result.dvhs
    assert (wide.volume_cc, wide.metric("Dmean")) == pytest.approx((24, 32.5))
    assert (narrow.volume_cc, narrow.metric("Dmean")) == pytest.approx((2.4, 37))
    levels, curves = result.curves(differential=True)
    assert curves.sum(axis=2).ravel() * levels[1] == pytest.approx(100)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"DoseUnits": "RELATIVE"}, "relative units"),
        ({"DoseSummationType": "BEAM"}, "for a PLAN.*for a BEAM"),
        ({"DoseSummationType": "FRACTION"}, "FRACTION"),
        ({"FrameOfReferenceUID": "9.9"}, "another frame of reference"),
    ],
)
def test_doses_that_cannot_be_compared_are_refused(tmp_path, tags, message):
    plan = write_rtdose(tmp_path / "a", along_x)
    other = write_rtdose(tmp_path / "b", along_x, **tags)
    structures = write_rtstruct(tmp_path / "s", {"S": CUBE})
    with pytest.raises(UserError, match=message):
        gamma(plan, other)
    with pytest.raises(UserError, match=message):
        dvh(plan, structures, other)


def test_relative_units_need_a_scale_and_a_file_without_a_frame_is_fine(tmp_path):
    dose = write_rtdose(tmp_path / "d", along_x, DoseUnits="RELATIVE")
    with pytest.raises(UserError, match="relative units"):
        dvh(dose, write_rtstruct(tmp_path / "s", {"S": CUBE}))
    with pytest.raises(UserError, match="another frame"):
        dvh(dose, write_rtstruct(tmp_path / "s", {"S": CUBE}, "9.9"), scale=2)
    assert dvh(dose, write_rtstruct(tmp_path / "s", {"S": CUBE}, ""), scale=2).dvhs[0][0].mean == pytest.approx(70)


def test_the_command_gives_differences_and_keeps_names_as_text(tmp_path, capsys):
    dose = write_rtdose(tmp_path / "dose", along_x)
    higher = write_rtdose(tmp_path / "higher", lambda points: 1.01 * along_x(points))
    structures = write_rtstruct(tmp_path / "s", {"=1+1": CUBE})
    assert run("dvh", dose, structures, "--against", higher, "--json", "--metric", "V35", "-o", tmp_path / "out") == 0
    (entry,) = json.loads(capsys.readouterr().out)["structures"]
    assert entry["D50"] == pytest.approx(35, rel=0.003)
    assert entry["difference"]["Dmean"] == pytest.approx(0.35, rel=0.003)
    assert entry["difference_percent"]["Dmean"] == pytest.approx(1, rel=0.003)
    assert "\n'=1+1,Dmean (Gy),35.000,35.350,0.350,1.000" in (tmp_path / "out" / "dvh-metrics.csv").read_text()
    assert run("dvh", dose, structures, "--metric", "Q5") == 2


def test_gamma_of_a_ramp_is_the_distance_to_a_plane():
    grid = Grid.centred((30, 8, 8), (2, 2, 3))
    ramp = along_x(points_of(grid))
    for local, tolerance in ((False, 0.02 * ramp.max()), (True, 0.02 * ramp[4, 4, 15])):
        found = voxels_of(gamma(grid.image(ramp), grid.image(ramp + 1.2), local=local).image)[4, 4, 15]
        assert found == pytest.approx(1.2 / np.hypot(tolerance, 0.5 * 2), abs=0.01)


def test_gamma_matches_a_search_of_every_point_and_a_masked_dose_passes_against_itself():
    rng = np.random.default_rng(0)
    grid = Grid.centred((9, 9, 7), (2, 2, 3))
    reference = 50 + 60 * ndimage.gaussian_filter(rng.normal(size=grid.shape), 1)
    evaluated = reference + rng.normal(0, 2.5, grid.shape)
    offsets = (np.indices((41, 41, 41)).reshape(3, -1).T - 20) * 0.2
    found = voxels_of(gamma(grid.image(reference), grid.image(evaluated)).image)
    for voxel in rng.integers(2, 5, (15, 3)):
        doses = ndimage.map_coordinates(evaluated, (voxel + offsets / [3, 2, 2]).T, order=1)
        squared_distances = (offsets**2).sum(axis=1) / 2**2
        differences = (doses - reference[tuple(voxel)]) / (0.02 * reference.max())
        best = np.sqrt((squared_distances + differences**2).min())
        assert found[tuple(voxel)] == pytest.approx(min(best, 2), abs=1e-4 if best <= 1 else 0.2)
    masked = gamma(grid.image(reference), grid.image(reference), grid.image(rng.random(grid.shape) < 0.3))
    assert masked.pass_rate == 100
    assert masked.voxels < 250


def test_the_analytical_cases_of_nelms(data):
    folder = data / "dvh" / "nelms"
    errors = []
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        (found,) = dvh(folder / row.pop("dose"), folder / row.pop("structure")).as_json()["structures"]
        errors += [100 * abs(found[name] / float(value) - 1) for name, value in row.items()]
    print(f"{np.sum(np.array(errors) > 3)} of {len(errors)} off by over 3%; median {np.median(errors):.3f}%")
    assert len(errors) == 360
    assert np.sum(np.array(errors) > 3) <= 18
    assert np.median(errors) <= 0.2


def curves_in_eclipse_table(folder):
    """Each structure's name, doses and cumulative volumes, from a pair of columns."""
    header, *rows = csv.reader((folder / "eclipse_dvh.csv").read_text().splitlines())
    for column in range(0, len(header) - 1, 2):
        pairs = [row[column : column + 2] for row in rows if len(row) > column + 1 and row[column]]
        levels, volumes = np.array(pairs, float).T
        yield header[column].split("_")[0], levels, volumes


def curves_in_rtdose(folder):
    """Each structure's name, doses and cumulative volumes, from the DVHs in the dose's own file."""
    names = {roi.ROINumber: roi.ROIName for roi in pydicom.dcmread(folder / "rtss.dcm").StructureSetROISequence}
    for curve in pydicom.dcmread(folder / "rtdose.dcm").DVHSequence:
        widths, volumes = np.array(curve.DVHData, float).reshape(-1, 2).T
        yield names[curve.DVHReferencedROISequence[0].ReferencedROINumber], np.cumsum(widths) - widths, volumes


@pytest.mark.parametrize(
    ("site", "dose", "prescription", "their_curves"),
    [("breast", "rtdose.dcm", 14, curves_in_rtdose), ("prostate", "dose.nrrd", 46, curves_in_eclipse_table)],
)
def test_dvhs_agree_with_the_planning_systems_own(data, site, dose, prescription, their_curves):
    folder = data / "dvh" / site
    dvhs = dvh(folder / dose, folder / "rtss.dcm").dvhs
    ours = {found.name.replace(" ", ""): found for (found,) in dvhs if found.volume_cc > 10}
    errors = {}
    for name, levels, volumes in their_curves(folder):
        found = ours.get(name.replace(" ", ""))
        if found is None:
            continue
        share = volumes / volumes[0]
        their_mean = np.trapezoid(share, levels)
        their_d95 = np.interp(-0.95, -share, levels)
        differences = np.abs([found.metric("Dmean") - their_mean, found.metric("D95") - their_d95])
        errors[name] = (100 * differences / prescription).round(2).tolist()
    print(errors)
    assert len(errors) == len(ours) >= 6
    assert np.max(list(errors.values())) <= 1
