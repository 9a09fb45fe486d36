"""Writing a classic axial CT series, and an RT Structure Set on it."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import (
    UID,
    CTImageStorage,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    RTStructureSetStorage,
    generate_uid,
)

from ... import __version__
from ...core.contours import trace
from ...core.geometry import AIR_HU, Grid, in_axial_order, resample, voxels_of
from ...core.origin import USUAL_KVP, Origin
from ...core.structures import Structure
from .files import MANUFACTURER
from .identity import LONG_STRING_BYTES, date_and_time_now
from .origin import stamp_header

_RESCALE_INTERCEPT_HU = -1024  # Pixels are unsigned, so this is also the lowest HU that is written.
_HIGHEST_STORED_VALUE = 32767  # It reads the same whether a program takes it as signed or as unsigned.
_SOFT_TISSUE_LEVEL_HU = 40
_SOFT_TISSUE_WINDOW_HU = 400
_CT_SERIES_NUMBER = 9001
_STRUCTURES_SERIES_NUMBER = 9002
_STUDY_SOP_CLASS = "1.2.840.10008.3.1.2.3.1"
_DEFAULT_COLOUR = (1, 0, 0)  # Red.


def axial(image: sitk.Image) -> sitk.Image:
    """Resample a CT onto the patient's axes with square pixels, as planning systems require."""
    ordered = in_axial_order(image)
    grid = Grid.of(ordered)
    pixel_mm = grid.spacing[:2].min()
    axial_grid = grid.covering([pixel_mm, pixel_mm, grid.spacing[2]], np.eye(3))
    return resample(ordered, axial_grid, AIR_HU)


def write_ct_series(folder: Path, image: sitk.Image, identity: Dataset, origin: Origin) -> list[Dataset]:
    """Write a synthetic CT as a new series, with a file for each slice.

    Args:
        folder: An existing folder, which gets CT0001.dcm and so on.
        image: In HU, as `axial` returns it.
        identity: The patient, study and frame of reference, from `identity_of`.
        origin: The model, the tube voltage and the findings, which every slice records.

    Returns:
        The slices' headers, from the lowest up.
    """
    grid = Grid.of(image)
    shared = _shared_ct_header(grid, identity, origin)
    headers = []
    for z, plane in enumerate(voxels_of(image)):
        corner = grid.points(np.array([0, 0, z]))
        header = copy.deepcopy(shared)
        header.InstanceNumber = z + 1
        header.ImagePositionPatient = _decimal_strings(corner)
        header.SliceLocation = _decimal_strings(corner[2:])
        header.PixelData = _pixel_data(plane)
        _save(header, folder / f"CT{z + 1:04d}.dcm", ExplicitVRLittleEndian)
        del header.PixelData
        headers.append(header)
    return headers


def _shared_ct_header(grid: Grid, identity: Dataset, origin: Origin) -> Dataset:
    """All that the slices have in common."""
    header = _new_series(identity, "CT", _CT_SERIES_NUMBER, "Synthetic CT, not a medical device")
    header.SOPClassUID = CTImageStorage
    header.ImageType = ["DERIVED", "SECONDARY", "AXIAL"]
    header.AcquisitionNumber = 1
    header.KVP = _decimal_strings([origin.kvp or USUAL_KVP])
    header.ContentDate = header.SeriesDate
    header.ContentTime = header.SeriesTime
    header.Laterality = ""

    header.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    header.PixelSpacing = _decimal_strings([grid.spacing[1], grid.spacing[0]])
    header.SliceThickness = _decimal_strings([grid.spacing[2]])
    header.Rows = grid.shape[1]
    header.Columns = grid.shape[2]

    header.SamplesPerPixel = 1
    header.PhotometricInterpretation = "MONOCHROME2"
    header.BitsAllocated = 16
    header.BitsStored = 16
    header.HighBit = 15
    header.PixelRepresentation = 0  # Unsigned.
    header.RescaleIntercept = _RESCALE_INTERCEPT_HU
    header.RescaleSlope = 1
    header.RescaleType = "HU"
    header.WindowCenter = _SOFT_TISSUE_LEVEL_HU
    header.WindowWidth = _SOFT_TISSUE_WINDOW_HU
    stamp_header(header, origin)
    return header


def _pixel_data(hu: np.ndarray) -> bytes:
    stored = np.rint(hu.astype(np.float32)) - _RESCALE_INTERCEPT_HU
    return stored.clip(0, _HIGHEST_STORED_VALUE).astype("<u2").tobytes()


def write_rtstruct(
    path: Path, structures: Sequence[Structure], grid: Grid, slices: Sequence[Dataset], identity: Dataset
) -> None:
    """Write structures as contours on the slices of an exported series. The contours follow the pixels' edges.

    Args:
        path: The file to write.
        structures: In the series' frame of reference.
        grid: Of the series.
        slices: Its headers, from `write_ct_series`.
        identity: The patient, study and frame of reference, from `identity_of`.
    """
    images = [
        _item(ReferencedSOPClassUID=CTImageStorage, ReferencedSOPInstanceUID=header.SOPInstanceUID) for header in slices
    ]
    dataset = _new_series(identity, "RTSTRUCT", _STRUCTURES_SERIES_NUMBER, "Structures on the synthetic CT")
    del dataset.PatientPosition
    dataset.SOPClassUID = RTStructureSetStorage
    dataset.StructureSetLabel = "sCT"
    dataset.StructureSetDate = dataset.SeriesDate
    dataset.StructureSetTime = dataset.SeriesTime
    dataset.OperatorsName = ""
    dataset.InstanceNumber = 1
    dataset.ReferencedFrameOfReferenceSequence = [_frame_reference(identity, slices[0].SeriesInstanceUID, images)]

    # Each structure has an item in three sequences, which its number ties together.
    dataset.StructureSetROISequence = []
    dataset.RTROIObservationsSequence = []
    dataset.ROIContourSequence = []
    for number, structure in enumerate(structures, 1):
        dataset.StructureSetROISequence.append(_roi(number, structure.name, identity.FrameOfReferenceUID))
        dataset.RTROIObservationsSequence.append(_roi_observation(number))
        dataset.ROIContourSequence.append(_roi_contour(number, structure, grid, images))
    _save(dataset, path, ImplicitVRLittleEndian)  # An explicit VR would limit a contour to 64 kB.


def _frame_reference(identity: Dataset, series_uid: str, images: Sequence[Dataset]) -> Dataset:
    """What the structures are drawn on: the images, within their series, study and frame of reference."""
    series = _item(SeriesInstanceUID=series_uid, ContourImageSequence=images)
    study = _item(
        ReferencedSOPClassUID=_STUDY_SOP_CLASS,
        ReferencedSOPInstanceUID=identity.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    return _item(FrameOfReferenceUID=identity.FrameOfReferenceUID, RTReferencedStudySequence=[study])


def _roi(number: int, name: str, frame_of_reference: str) -> Dataset:
    name = name.replace("\\", "/")  # In DICOM a backslash separates values.
    name = name.encode()[:LONG_STRING_BYTES].decode(errors="ignore")
    return _item(
        ROINumber=number, ReferencedFrameOfReferenceUID=frame_of_reference, ROIName=name, ROIGenerationAlgorithm=""
    )


def _roi_observation(number: int) -> Dataset:
    return _item(ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType="", ROIInterpreter="")


def _roi_contour(number: int, structure: Structure, grid: Grid, images: Sequence[Dataset]) -> Dataset:
    colour = structure.colour or _DEFAULT_COLOUR
    item = _item(ReferencedROINumber=number, ROIDisplayColor=[round(255 * channel) for channel in colour])
    mask = voxels_of(structure.on(grid)) > 0
    contours = list(_contours(mask, grid, images))
    if contours:
        item.ContourSequence = contours
    return item


def _contours(mask: np.ndarray, grid: Grid, images: Sequence[Dataset]) -> Iterator[Dataset]:
    for z in np.flatnonzero(mask.any(axis=(1, 2))).tolist():
        for outline in trace(mask[z]):
            indices = np.column_stack([outline, np.full(len(outline), z)])
            points = grid.points(indices)
            yield _item(
                ContourImageSequence=[images[z]],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=_decimal_strings(points.ravel()),
            )


def _new_series(identity: Dataset, modality: str, number: int, description: str) -> Dataset:
    header = copy.deepcopy(identity)
    header.Modality = modality
    header.SeriesInstanceUID = generate_uid(prefix=None)
    header.SeriesNumber = number
    header.SeriesDescription = description
    header.SeriesDate, header.SeriesTime = date_and_time_now()
    header.Manufacturer = MANUFACTURER
    header.ManufacturerModelName = "mr2ct"
    header.SoftwareVersions = __version__
    return header


def _item(**values: object) -> Dataset:
    """An item of a sequence, from its elements' keywords and values."""
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item


def _decimal_strings(values: Iterable[float]) -> list[str]:
    """Numbers as text that is short enough for DICOM: at most six decimals and ten digits."""
    return [f"{round(float(value), 6):.10g}" for value in values]


def _save(dataset: Dataset, path: Path, transfer_syntax: UID) -> None:
    """Give a dataset its own UID, and write it."""
    dataset.SOPInstanceUID = generate_uid(prefix=None)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = transfer_syntax
    dataset.save_as(path, enforce_file_format=True)
