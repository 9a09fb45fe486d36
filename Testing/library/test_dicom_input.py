"""Reading DICOM series: made-up ones with a known answer, and public ones from real scanners."""

import shutil
import subprocess

import numpy as np
import pydicom
import pytest
from dicom_files import write_series, write_slice
from pydicom import uid
from support import mae, moved, points_of, rigid

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of
from MRtoCTSynthesisLib.io.volumes import read_volume


@pytest.fixture
def image():
    """Five oblique slices of noise, with pixels that are not square."""
    voxels = np.random.default_rng(0).integers(0, 3000, (5, 40, 36), np.int16)
    axial = Grid.centred((36, 40, 5), (1, 1.5, 3)).image(voxels)
    return moved(axial, rigid((10, -25, 40), (5, 6, -70)))


def compress_as_lossless_jpeg(folder):
    """With DCMTK, since pydicom cannot. The test is skipped without it."""
    if not shutil.which("dcmcjpeg"):
        pytest.skip("DCMTK is not installed")
    for path in list(folder.iterdir()):
        subprocess.run(["dcmcjpeg", path, path], check=True)
    assert pydicom.dcmread(next(folder.iterdir())).file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, "lossless JPEG"])
def test_an_oblique_nested_series_without_extensions_comes_back_as_it_was(image, tmp_path, syntax):
    folder = tmp_path / "a" / "b"
    if syntax == "lossless JPEG":
        write_series(folder, image, Modality="CT")
        compress_as_lossless_jpeg(folder)
    else:
        write_series(folder, image, Modality="CT", syntax=syntax)
    (folder / "notes.txt").write_text("not DICOM")
    one_file = next(folder.glob("IM*"))
    for source in (tmp_path, one_file):
        assert Grid.of(read_volume(source)).matches(Grid.of(image))
        assert mae(read_volume(source), image) == 0


@pytest.mark.parametrize(
    ("tilt", "heights"), [(20, np.arange(8) * 3.0), (0, [0, 2, 4, 6, 11, 16, 21]), (-12, [0, 2, 4, 9, 14])]
)
def test_a_tilted_or_uneven_series_puts_each_value_where_it_was_measured(tmp_path, tilt, heights):
    def field(points):
        """Linear, so that interpolation gives it back."""
        return points @ [3, 7, 20] + 200

    axes = rigid((tilt, 0, 0))[:3, :3]
    tags = {
        "SeriesInstanceUID": "1.2.3",
        "PixelSpacing": [1, 1],
        "ImageOrientationPatient": list(axes.T[:2].ravel().round(8)),
    }
    for number, height in enumerate(heights):
        plane = Grid(np.array([30, 50, 1]), np.ones(3), np.array([0, 0, height]), axes)
        write_slice(tmp_path / str(number), field(points_of(plane))[0], plane.origin, **tags)
    image = read_volume(tmp_path)
    points = points_of(Grid.of(image))
    measured = np.abs(points[..., 1] - 24) < 18  # Away from the edges, which tilted slices do not all reach.
    assert np.abs(voxels_of(image) - field(points))[measured].max() < 0.6  # The files hold whole numbers.
    assert np.ptp(points @ axes[:, 2]) == pytest.approx(heights[-1] * axes[2, 2])


def test_several_series_are_listed_and_can_be_chosen(image, tmp_path):
    write_series(tmp_path / "1", image, SeriesDescription="T1 axial", SeriesNumber=4)
    write_series(tmp_path / "2", image // 2, SeriesDescription="T2 axial", SeriesNumber=5)
    write_series(tmp_path / "3", image // 3, Modality="CT")
    write_series(tmp_path / "4", image, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], Modality="CT")
    with pytest.raises(UserError, match=r'4 "T1 axial".*5 "T2 axial".*--series'):
        read_volume(tmp_path, "MR")
    assert mae(read_volume(tmp_path, "MR", ["t2"]), image // 2) == 0
    assert mae(read_volume(tmp_path, "MR", ["4"]), image) == 0
    assert mae(read_volume(tmp_path, "CT"), image // 3) == 0


@pytest.mark.parametrize("syntax", [None, uid.RLELossless])
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.99])
def test_a_truncated_slice_is_named(image, tmp_path, syntax, kept):
    damaged = write_series(tmp_path, image, syntax=syntax) / "IM2"
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(UserError, match="IM2 is cut short"):
        read_volume(tmp_path)


def test_two_echoes_in_one_series_are_refused(image, tmp_path):
    for echo in "12":
        write_series(tmp_path / "echoes" / echo, image, SeriesInstanceUID="1.2.3")
    with pytest.raises(UserError, match=r"several volumes.*10 images at 5 places"):
        read_volume(tmp_path / "echoes")


def test_missing_slices_are_refused(image, tmp_path):
    normal = Grid.of(image).direction[:, 2]
    for part, shift_mm in (("a", 0), ("b", 60)):
        shifted = moved(image, rigid((0, 0, 0), shift_mm * normal))
        write_series(tmp_path / "gap" / part, shifted, SeriesInstanceUID="1.2.3")
    with pytest.raises(UserError, match=r"gap of 48\.0 mm"):
        read_volume(tmp_path / "gap")


def frames_in(path):
    """For each frame, as pydicom reads it: the datasets with its position, orientation and spacing, and its pixels."""
    files = (path / "image").iterdir() if path.is_dir() else [path]
    for dataset in map(pydicom.dcmread, files):
        groups = dataset.get("PerFrameFunctionalGroupsSequence")
        if not groups:
            yield dataset, dataset, dataset, dataset.pixel_array
            continue
        for group, pixels in zip(groups, dataset.pixel_array, strict=True):
            position = group.PlanePositionSequence[0]
            orientation = group.PlaneOrientationSequence[0]
            measures = group.PixelMeasuresSequence[0]
            yield position, orientation, measures, pixels


@pytest.mark.parametrize("name", ["pair/CT", "pair/MR_T1", "oblique_t2", "enhanced/siemens_epi.dcm"])
def test_public_series_have_each_frame_where_its_header_says(data, name):
    path = data / "dicom" / name
    image = read_volume(path)
    frames = list(frames_in(path))
    assert len(frames) == image.GetDepth()
    for position, orientation, measures, pixels in frames:
        directions = np.reshape(orientation.ImageOrientationPatient, (2, 3))
        steps = directions * np.array(measures.PixelSpacing)[::-1, None]  # To the next column, and to the next row.
        point = position.ImagePositionPatient + np.array([50, 60]) @ steps
        index = Grid.of(image).indices(point)
        z = round(index[2])
        assert index == pytest.approx([50, 60, z], abs=0.02)
        assert np.array_equal(voxels_of(image)[z], pixels)


def test_the_field_map_is_refused_for_holding_several_volumes(data):
    with pytest.raises(UserError, match=r"several volumes.*64 images at 32 places"):
        read_volume(data / "dicom" / "enhanced" / "philips_fieldmap.dcm")
