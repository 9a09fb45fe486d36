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
from .limits import check_size
from .nifti_extension import copy_with_comment
from .stamps import FULL_STAMP_KEY, origin_in_file, set_origin

ImageSource: TypeAlias = str | os.PathLike[str] | sitk.Image | Series

_FORMATS = {".nii.gz": "NiftiImageIO", ".nii": "NiftiImageIO", ".nrrd": "NrrdImageIO", ".mha": "MetaImageIO"}
_UNFINISHED = "the file could not be finished, as happens when the disk is full"
_FORMAT_NAMES = "NIfTI (.nii, .nii.gz), NRRD (.nrrd) or MetaImage (.mha)"


def volume_suffix(path: Path) -> str:
    """The ending that names a volume format, in lower case, or nothing."""
    return next((suffix for suffix in _FORMATS if path.name.lower().endswith(suffix)), "")


def describe(source: ImageSource) -> str:
    return "The image" if isinstance(source, sitk.Image) else str(source)


def read_volume(source: ImageSource, modality: str = "", series: Sequence[str] = ()) -> sitk.Image:
    """A checked 3-D image with one value a voxel. `modality` and `series` choose among the series of a DICOM folder."""
    if isinstance(source, sitk.Image):
        image = source
    elif isinstance(source, Series):
        image = read_series(source)
    elif Path(source).is_dir() or (not volume_suffix(Path(source)) and is_dicom(Path(source))):
        image = read_series(series_at(Path(source), modality, tuple(series)))
    else:
        image = _read_file(Path(source))
    _check_header(describe(source), image)
    if image.GetDimension() > 3:
        image = image[(..., *[0] * (image.GetDimension() - 3))]
    direction = Grid.of(image).direction
    if np.abs(direction.T @ direction - np.eye(3)).max() > 1e-3:
        raise UserError(f"{describe(source)} has axes that are not at right angles. Resample it to a regular grid.")
    return image


def _read_file(path: Path) -> sitk.Image:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check the path.")
    if not volume_suffix(path):
        raise UserError(f"{path} is not a volume file. Give DICOM, {_FORMAT_NAMES}.")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_FORMATS[volume_suffix(path)])
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        _check_header(str(path), reader)
        if reader.GetImageIO() == "NiftiImageIO":
            _check_nifti_length(path, reader)
        image = reader.Execute()
    except (RuntimeError, OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path} is cut short, damaged or not what its name says. Export or copy it again.") from error
    if (origin := origin_in_file(path)) is not None:  # ITK does not read the extension of a NIfTI file.
        set_origin(image, origin)
    return image


def _check_header(name: str, header: sitk.Image | sitk.ImageFileReader) -> None:
    size = header.GetSize()
    shape = " x ".join(map(str, size))
    components = (
        header.GetNumberOfComponentsPerPixel() if isinstance(header, sitk.Image) else header.GetNumberOfComponents()
    )
    if components > 1 or header.GetPixelID() in (sitk.sitkComplexFloat32, sitk.sitkComplexFloat64):
        raise UserError(f"{name} has several values a voxel (colour, vectors or complex). Give a greyscale volume.")
    if len(size) < 3 or min(size[:3]) < 2:
        raise UserError(f"{name} is a 2-D image ({shape}). Give the whole 3-D volume.")
    if max(size[3:], default=1) > 1:
        raise UserError(f"{name} holds several volumes ({shape}). Save the one that you mean as a 3-D image.")
    check_size(name, size, header.GetSpacing())


def _check_nifti_length(path: Path, header: sitk.ImageFileReader) -> None:
    """ITK fills the missing part of a NIfTI file with zeros, and says nothing."""
    voxel_bytes = int(np.prod(header.GetSize())) * int(header.GetMetaData("bitpix")) // 8
    needed = int(float(header.GetMetaData("vox_offset"))) + voxel_bytes
    if volume_suffix(path) == ".nii":
        length = path.stat().st_size
    else:
        with path.open("rb") as packed:
            packed.seek(-4, os.SEEK_END)
            if int.from_bytes(packed.read(), "little") == needed % 2**32:  # A whole gzip file ends with its length.
                return
        with gzip.open(path) as stream:
            length = stream.seek(needed)
    if length < needed:
        raise EOFError


def check_volume_output(path: str | Path) -> None:
    if not Path(path).name.endswith(tuple(_FORMATS)):
        raise UserError(f"{path} does not end in a volume format, in lower case. Use {_FORMAT_NAMES}.")
    check_writable(path)


def write_volume(image: sitk.Image, path: str | Path, compress: bool = True) -> None:
    check_volume_output(path)
    with whole_output(path) as temporary:
        try:
            if volume_suffix(temporary).startswith(".nii"):
                _write_nifti(image, temporary)
            else:
                sitk.WriteImage(image, str(temporary), compress, 1)
        except (RuntimeError, EOFError, zlib.error) as error:
            raise OSError(_UNFINISHED) from error


def _write_nifti(image: sitk.Image, path: Path) -> None:
    """`path` lies in a folder of its own, which is removed afterwards."""
    has_origin = image.HasMetaDataKey(FULL_STAMP_KEY)
    written = path.with_name(f"plain-{path.name.removesuffix('.gz')}") if has_origin else path
    sitk.WriteImage(image, str(written), written.suffix == ".gz", 1)
    header = sitk.ImageFileReader()
    header.SetFileName(str(written))
    header.ReadImageInformation()
    _check_nifti_length(written, header)  # ITK's writer does not report a full disk.
    if has_origin:
        copy_with_comment(written, path, image.GetMetaData(FULL_STAMP_KEY))


def write_transform(transform: sitk.Transform, path: Path) -> None:
    with whole_output(path) as temporary:
        try:
            sitk.WriteTransform(transform, str(temporary))
            sitk.ReadTransform(str(temporary))
        except RuntimeError as error:
            raise OSError(_UNFINISHED) from error


def read_mask(source: ImageSource) -> sitk.Image:
    """uint8: 1 wherever the image is above zero."""
    image = read_volume(source)
    return Grid.of(image).image(voxels_of(image) > 0)
