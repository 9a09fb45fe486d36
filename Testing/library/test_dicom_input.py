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
    voxels = np.random.default_rng(0).integers(0, 3000, (5, 40, 36), np.int16)
    return moved(Grid.centred((36, 40, 5), (1, 1.5, 3)).image(voxels), rigid((10, -25, 40), (5, 6, -70)))


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, "lossless JPEG"])
def test_an_oblique_nested_series_without_extensions_comes_back_as_it_was(image, tmp_path, syntax):
    folder = write_series(
        tmp_path / "a" / "b", image, Modality="CT", syntax=syntax if isinstance(syntax, uid.UID) else None
    )
    if syntax == "lossless JPEG":
        if not shutil.which("dcmcjpeg"):
            pytest.skip("DCMTK is not installed")
        for path in list(folder.iterdir()):
            subprocess.run(["dcmcjpeg", path, path], check=True)
        assert pydicom.dcmread(next(folder.iterdir())).file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    (folder / "notes.txt").write_text("not DICOM")
    for source in (tmp_path, next(folder.glob("IM*"))):
        assert Grid.of(read_volume(source)).matches(Grid.of(image))
        assert mae(read_volume(source), image) == 0


@pytest.mark.parametrize(
    ("tilt", "heights"), [(20, np.arange(8) * 3.0), (0, [0, 2, 4, 6, 11, 16, 21]), (-12, [0, 2, 4, 9, 14])]
)
def test_a_tilted_or_uneven_series_puts_each_value_where_it_was_measured(tmp_path, tilt, heights):
    def field(points):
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
    measured = np.abs(points[..., 1] - 24) < 18
    assert np.abs(voxels_of(image) - field(points))[measured].max() < 0.6
    assert np.ptp(points @ axes[:, 2]) == pytest.approx(heights[-1] * axes[2, 2])


def test_several_series_are_listed_and_can_be_chosen(image, tmp_path):
    write_series(tmp_path / "1", image, SeriesDescription="T1 axial", SeriesNumber=4)
    write_series(tmp_path / "2", image // 2, SeriesDescription="T2 axial", SeriesNumber=5)
    write_series(tmp_path / "3", image // 3, Modality="CT")
    write_series(tmp_path / "4", image, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], Modality="CT")
    with pytest.raises(UserError, match=r'4 "T1 axial".*5 "T2 axial".*--series'):
        read_volume(tmp_path, "MR")
    assert mae(read_volume(tmp_path, "MR", ["t2"]), image // 2) == mae(read_volume(tmp_path, "MR", ["4"]), image) == 0
    assert mae(read_volume(tmp_path, "CT"), image // 3) == 0


@pytest.mark.parametrize("syntax", [None, uid.RLELossless])
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.99])
def test_a_truncated_slice_is_named(image, tmp_path, syntax, kept):
    damaged = write_series(tmp_path, image, syntax=syntax) / "IM2"
    damaged.write_bytes(damaged.read_bytes()[: int(kept * damaged.stat().st_size)])
    with pytest.raises(UserError, match="IM2 is cut short"):
        read_volume(tmp_path)


def test_two_echoes_in_one_series_and_missing_slices_are_refused(image, tmp_path):
    for echo in "12":
        write_series(tmp_path / "echoes" / echo, image, SeriesInstanceUID="1.2.3")
    with pytest.raises(UserError, match=r"several volumes.*10 images at 5 places"):
        read_volume(tmp_path / "echoes")
    for part, shift in (("a", 0), ("b", 60)):
        write_series(
            tmp_path / "gap" / part,
            moved(image, rigid((0, 0, 0), shift * Grid.of(image).direction[:, 2])),
            SeriesInstanceUID="1.2.3",
        )
    with pytest.raises(UserError, match=r"gap of 48\.0 mm"):
        read_volume(tmp_path / "gap")


@pytest.mark.parametrize("name", ["pair/CT", "pair/MR_T1", "oblique_t2", "enhanced/siemens_epi.dcm"])
def test_public_series_have_each_frame_where_its_header_says(data, name):
    path = data / "dicom" / name
    image, frames = read_volume(path), []
    for dataset in map(pydicom.dcmread, (path / "image").iterdir() if path.is_dir() else [path]):
        if groups := dataset.get("PerFrameFunctionalGroupsSequence"):
            for group, pixels in zip(groups, dataset.pixel_array, strict=True):
                places = (
                    group.PlanePositionSequence[0],
                    group.PlaneOrientationSequence[0],
                    group.PixelMeasuresSequence[0],
                )
                frames.append((*places, pixels))
        else:
            frames.append((dataset, dataset, dataset, dataset.pixel_array))
    assert len(frames) == image.GetDepth()
    for position, orientation, measures, pixels in frames:
        steps = np.reshape(orientation.ImageOrientationPatient, (2, 3)) * np.array(measures.PixelSpacing)[::-1, None]
        index = Grid.of(image).indices(position.ImagePositionPatient + np.array([50, 60]) @ steps)
        assert index == pytest.approx([50, 60, round(index[2])], abs=0.02)
        assert np.array_equal(voxels_of(image)[round(index[2])], pixels)


def test_the_field_map_is_refused_for_holding_several_volumes(data):
    with pytest.raises(UserError, match=r"several volumes.*64 images at 32 places"):
        read_volume(data / "dicom" / "enhanced" / "philips_fieldmap.dcm")
