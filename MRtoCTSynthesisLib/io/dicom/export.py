"""Writing a classic axial CT series, and an RT Structure Set on it."""

import copy
import datetime
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import (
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
from .origin import stamp_header

_INTERCEPT = -1024
_SERIES_NUMBER = 9001
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"


def axial(image: sitk.Image) -> sitk.Image:
    """On the patient's axes with square pixels, as planning systems require."""
    ordered = in_axial_order(image)
    grid = Grid.of(ordered)
    pixel = grid.spacing[:2].min()
    return resample(ordered, grid.covering([pixel, pixel, grid.spacing[2]], np.eye(3)), AIR_HU)


def write_ct_series(folder: Path, image: sitk.Image, identity: Dataset, origin: Origin) -> list[Dataset]:
    """`image` is axial. Returns the headers, from the lowest slice up."""
    grid, series = Grid.of(image), _new_series(identity, "CT", _SERIES_NUMBER, "Synthetic CT, not a medical device")
    _set(
        series, SOPClassUID=CTImageStorage, ImageType=["DERIVED", "SECONDARY", "AXIAL"], AcquisitionNumber=1,
        KVP=_decimals([origin.kvp or USUAL_KVP]),
        ContentDate=series.SeriesDate, ContentTime=series.SeriesTime, Laterality="",
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0], PixelSpacing=_decimals(grid.spacing[1::-1]),
        SliceThickness=_decimals(grid.spacing[2:]), Rows=grid.shape[1], Columns=grid.shape[2], SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2", BitsAllocated=16, BitsStored=16, HighBit=15, PixelRepresentation=0,
        RescaleIntercept=_INTERCEPT, RescaleSlope=1, RescaleType="HU", WindowCenter=40, WindowWidth=400,
    )  # fmt: skip
    stamp_header(series, origin)
    headers = []
    for z, plane in enumerate(voxels_of(image)):
        header, corner = copy.deepcopy(series), grid.points(np.array([0, 0, z]))
        _set(header, InstanceNumber=z + 1, ImagePositionPatient=_decimals(corner), SliceLocation=_decimals(corner[2:]))
        header.PixelData = (np.rint(plane.astype(np.float32)) - _INTERCEPT).clip(0, 32767).astype("<u2").tobytes()
        _save(header, folder / f"CT{z + 1:04d}.dcm", ExplicitVRLittleEndian)
        del header.PixelData
        headers.append(header)
    return headers


def write_rtstruct(
    path: Path, structures: Sequence[Structure], grid: Grid, slices: Sequence[Dataset], identity: Dataset
) -> None:
    images = [
        _item(ReferencedSOPClassUID=CTImageStorage, ReferencedSOPInstanceUID=one.SOPInstanceUID) for one in slices
    ]
    series = _item(SeriesInstanceUID=slices[0].SeriesInstanceUID, ContourImageSequence=images)
    study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS, ReferencedSOPInstanceUID=identity.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )  # fmt: skip
    frame = identity.FrameOfReferenceUID
    dataset = _new_series(identity, "RTSTRUCT", _SERIES_NUMBER + 1, "Structures on the synthetic CT")
    del dataset.PatientPosition
    _set(
        dataset, SOPClassUID=RTStructureSetStorage, StructureSetLabel="sCT", StructureSetDate=dataset.SeriesDate,
        StructureSetTime=dataset.SeriesTime, OperatorsName="", InstanceNumber=1,
        ReferencedFrameOfReferenceSequence=[_item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])],
        StructureSetROISequence=[], ROIContourSequence=[], RTROIObservationsSequence=[],
    )  # fmt: skip
    for number, structure in enumerate(structures, 1):
        name = structure.name.replace("\\", "/").encode()[:64].decode(errors="ignore")
        dataset.StructureSetROISequence.append(
            _item(ROINumber=number, ReferencedFrameOfReferenceUID=frame, ROIName=name, ROIGenerationAlgorithm="")
        )
        dataset.RTROIObservationsSequence.append(
            _item(ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType="", ROIInterpreter="")
        )
        drawn = _item(
            ReferencedROINumber=number, ROIDisplayColor=[round(255 * x) for x in structure.colour or (1, 0, 0)]
        )
        if contours := list(_contours(voxels_of(structure.on(grid)) > 0, grid, images)):
            drawn.ContourSequence = contours
        dataset.ROIContourSequence.append(drawn)
    _save(dataset, path, ImplicitVRLittleEndian)  # An explicit VR would limit a contour to 64 kB.


def _contours(mask: np.ndarray, grid: Grid, images: Sequence[Dataset]) -> Iterable[Dataset]:
    for z in np.flatnonzero(mask.any(axis=(1, 2))).tolist():
        for outline in trace(mask[z]):
            points = grid.points(np.column_stack([outline, np.full(len(outline), z)]))
            yield _item(
                ContourImageSequence=[images[z]], ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points), ContourData=_decimals(points.ravel()),
            )  # fmt: skip


def _new_series(identity: Dataset, modality: str, number: int, description: str) -> Dataset:
    now = datetime.datetime.now()
    return _set(
        copy.deepcopy(identity), Modality=modality, SeriesInstanceUID=generate_uid(None), SeriesNumber=number,
        SeriesDescription=description, SeriesDate=now.strftime("%Y%m%d"), SeriesTime=now.strftime("%H%M%S"),
        Manufacturer=MANUFACTURER, ManufacturerModelName="mr2ct", SoftwareVersions=__version__,
    )  # fmt: skip


def _set(dataset: Dataset, **values: object) -> Dataset:
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def _item(**values: object) -> Dataset:
    return _set(Dataset(), **values)


def _decimals(values: Iterable[float]) -> list[str]:
    return [f"{round(float(value), 6):.10g}" for value in values]


def _save(dataset: Dataset, path: Path, syntax: str) -> None:
    dataset.SOPInstanceUID = generate_uid(None)
    dataset.file_meta = FileMetaDataset()
    _set(dataset.file_meta, TransferSyntaxUID=syntax)
    dataset.save_as(path, enforce_file_format=True)
