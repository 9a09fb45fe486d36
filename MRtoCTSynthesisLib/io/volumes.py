"""Reading and writing 3-D images."""

import gzip
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from .atomic import check_writable, whole_output
from .dicom.files import Series, is_dicom
from .dicom.volume import read_series, series_at
from .limits import check_size, size_text
from .nifti_extension import copy_with_comment
from .stamps import FULL_STAMP_KEY, origin_in_file, set_origin

ImageSource: TypeAlias = str | os.PathLike[str] | sitk.Image | Series  # Whatever `read_volume` takes.

_NIFTI_READER = "NiftiImageIO"
_ITK_READERS = {".nii.gz": _NIFTI_READER, ".nii": _NIFTI_READER, ".nrrd": "NrrdImageIO", ".mha": "MetaImageIO"}
_FORMAT_NAMES = "NIfTI (.nii, .nii.gz), NRRD (.nrrd) or MetaImage (.mha)"
_UNFINISHED = "the file could not be finished, as happens when the disk is full"
_RIGHT_ANGLE_TOLERANCE = 1e-3  # Of the dot products of the axes' directions.
_FASTEST_COMPRESSION = 1


def volume_suffix(path: Path) -> str:
    """The ending that names a volume format, in lower case. Empty if the path has none."""
    name = path.name.lower()
    return next((suffix for suffix in _ITK_READERS if name.endswith(suffix)), "")


def describe(source: ImageSource) -> str:
    """What a message calls an image, at the start of a sentence."""
    return "The image" if isinstance(source, sitk.Image) else str(source)


def read_volume(source: ImageSource, modality: str = "", series: Sequence[str] = ()) -> sitk.Image:
    """Read an image, and check that it is one 3-D volume with one value a voxel.

    Args:
        source: A NIfTI, NRRD or MetaImage file, a DICOM folder, any one file of a DICOM series, or a `Series`.
            An image is only checked.
        modality: "MR" or "CT", to choose among the series of a DICOM folder.
        series: Series numbers or parts of descriptions, to choose further.

    Returns:
        The image, with its origin in its metadata if that is known.

    Raises:
        UserError: The source cannot be read, is not such a volume, is too large, or has skewed axes.
    """
    if isinstance(source, sitk.Image):
        image = source
    elif isinstance(source, Series):
        image = read_series(source)
    elif _is_dicom_source(Path(source)):
        image = read_series(series_at(Path(source), modality, tuple(series)))
    else:
        image = _read_file(Path(source))
    _check_header(describe(source), image)
    if image.GetDimension() > 3:  # The further axes have a length of one.
        first_of_each = [0] * (image.GetDimension() - 3)
        image = image[(..., *first_of_each)]
    direction = Grid.of(image).direction
    if np.abs(direction.T @ direction - np.eye(3)).max() > _RIGHT_ANGLE_TOLERANCE:
        raise UserError(f"{describe(source)} has axes that are not at right angles. Resample it to a regular grid.")
    return image


def read_mask(source: ImageSource) -> sitk.Image:
    """Read a volume as a uint8 mask, which is 1 wherever the image is above zero."""
    image = read_volume(source)
    return Grid.of(image).image(voxels_of(image) > 0)


def _is_dicom_source(path: Path) -> bool:
    return path.is_dir() or (not volume_suffix(path) and is_dicom(path))


def _read_file(path: Path) -> sitk.Image:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check the path.")
    if not volume_suffix(path):
        raise UserError(f"{path} is not a volume file. Give DICOM, {_FORMAT_NAMES}.")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_ITK_READERS[volume_suffix(path)])
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        _check_header(str(path), reader)
        if reader.GetImageIO() == _NIFTI_READER:
            _check_nifti_length(path, reader)  # ITK would fill a missing part with zeros, and say nothing.
        image = reader.Execute()
    except (RuntimeError, OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path} is cut short, damaged or not what its name says. Export or copy it again.") from error
    origin = origin_in_file(path)  # ITK does not read the extension of a NIfTI file.
    if origin is not None:
        set_origin(image, origin)
    return image


def _check_header(name: str, header: sitk.Image | sitk.ImageFileReader) -> None:
    """Refuse all but one greyscale 3-D volume. A reader can be checked before it reads the voxels."""
    if isinstance(header, sitk.Image):
        components = header.GetNumberOfComponentsPerPixel()
    else:
        components = header.GetNumberOfComponents()
    is_complex = header.GetPixelID() in (sitk.sitkComplexFloat32, sitk.sitkComplexFloat64)
    if components > 1 or is_complex:
        raise UserError(f"{name} has several values a voxel (colour, vectors or complex). Give a greyscale volume.")
    size = header.GetSize()
    if len(size) < 3 or min(size[:3]) < 2:
        raise UserError(f"{name} is a 2-D image ({size_text(size)}). Give the whole 3-D volume.")
    if max(size[3:], default=1) > 1:
        raise UserError(f"{name} holds several volumes ({size_text(size)}). Save the one that you mean as a 3-D image.")
    check_size(name, size, header.GetSpacing())


def _check_nifti_length(path: Path, header: sitk.ImageFileReader) -> None:
    """Raise an `EOFError` if a NIfTI file is shorter than its header says."""
    header_bytes = int(float(header.GetMetaData("vox_offset")))
    voxel_bytes = int(np.prod(header.GetSize())) * int(header.GetMetaData("bitpix")) // 8
    needed = header_bytes + voxel_bytes
    is_compressed = volume_suffix(path) != ".nii"
    is_whole = _unpacks_to_at_least(path, needed) if is_compressed else path.stat().st_size >= needed
    if not is_whole:
        raise EOFError


def _unpacks_to_at_least(path: Path, length: int) -> bool:
    # A whole gzip file ends with its unpacked length, in four bytes. If that fits, nothing need be unpacked.
    with path.open("rb") as packed:
        packed.seek(-4, os.SEEK_END)
        stated_length = int.from_bytes(packed.read(), "little")
    if stated_length == length % 2**32:
        return True
    with gzip.open(path) as unpacked:
        return unpacked.seek(length) >= length


def check_volume_output(path: str | Path) -> None:
    """Raise a `UserError` unless the path ends in a volume format and can be written."""
    if not Path(path).name.endswith(tuple(_ITK_READERS)):
        raise UserError(f"{path} does not end in a volume format, in lower case. Use {_FORMAT_NAMES}.")
    check_writable(path)


def write_volume(image: sitk.Image, path: str | Path, compress: bool = True) -> None:
    """Write an image with its origin. The file appears whole or not at all.

    Args:
        image: The image to write.
        path: Ends in .nii, .nii.gz, .nrrd or .mha, which chooses the format.
        compress: Whether to compress NRRD or MetaImage. For NIfTI the ending decides.

    Raises:
        UserError: The path has another ending, or cannot be written.
    """
    check_volume_output(path)
    with whole_output(path) as temporary:
        try:
            if volume_suffix(temporary).startswith(".nii"):
                _write_nifti(image, temporary)
            else:
                sitk.WriteImage(image, str(temporary), compress, _FASTEST_COMPRESSION)
        except (RuntimeError, EOFError, zlib.error) as error:
            raise OSError(_UNFINISHED) from error


def _write_nifti(image: sitk.Image, path: Path) -> None:
    """`path` lies in a folder of its own, which is removed afterwards."""
    if not image.HasMetaDataKey(FULL_STAMP_KEY):
        _write_plain_nifti(image, path)
        return
    # ITK writes no extension, so the origin is added while copying an uncompressed file.
    plain = path.with_name(f"plain-{path.name.removesuffix('.gz')}")
    _write_plain_nifti(image, plain)
    copy_with_comment(plain, path, image.GetMetaData(FULL_STAMP_KEY))


def _write_plain_nifti(image: sitk.Image, path: Path) -> None:
    compress = path.suffix == ".gz"
    sitk.WriteImage(image, str(path), compress, _FASTEST_COMPRESSION)
    header = sitk.ImageFileReader()
    header.SetFileName(str(path))
    header.ReadImageInformation()
    _check_nifti_length(path, header)  # ITK's writer does not report a full disk.


def write_transform(transform: sitk.Transform, path: Path) -> None:
    """Write a transform in the ITK format that the path's ending names. Raises a `UserError` if that fails."""
    with whole_output(path) as temporary:
        try:
            sitk.WriteTransform(transform, str(temporary))
            sitk.ReadTransform(str(temporary))  # To find out whether the file is whole.
        except RuntimeError as error:
            raise OSError(_UNFINISHED) from error
