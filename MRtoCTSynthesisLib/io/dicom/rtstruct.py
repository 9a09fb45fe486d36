"""Reading an RT Structure Set."""

from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset

from ...core.errors import UserError
from ...core.origin import Origin
from ...core.structures import Colour, ContourStructure
from ..limits import MAX_EXTENT_MM
from .contour_planes import planes_of, slabs_of
from .files import blaming, patient_of
from .rt_objects import read_rt_object

_FARTHEST_POINT_MM = 10 * MAX_EXTENT_MM  # From the origin of the patient's coordinates.


def read_rtstruct(path: Path) -> list[ContourStructure]:
    """Read the structures that enclose a volume. Points and open lines are passed over.

    Args:
        path: An RTSTRUCT file, or a folder that holds only one.

    Raises:
        UserError: The file cannot be read, has no closed contours, or has a structure that is not in parallel planes.
    """
    dataset = read_rt_object(path, "RTSTRUCT")
    with blaming(path):
        rois = {roi.ROINumber: roi for roi in dataset.StructureSetROISequence}
        drawn = []  # Pairs of an item of the ROI Contour Sequence and its outlines.
        for roi_contour in dataset.ROIContourSequence:
            outlines = _closed_outlines(roi_contour)
            if any(len(outline) > 2 for outline in outlines):  # Fewer points enclose nothing.
                drawn.append((roi_contour, outlines))
        if not drawn:
            raise UserError(f"{path} holds no closed contours. Export the structures again.")

        whole_set = [planes_of(outlines, path) for _, outlines in drawn]
        structures = []
        for (roi_contour, _), planes in zip(drawn, whole_set, strict=True):
            roi = rois[roi_contour.ReferencedROINumber]
            structure = ContourStructure(
                name=str(roi.get("ROIName") or f"ROI {roi.ROINumber}"),
                axes=planes.axes,
                heights=planes.heights,
                slabs=slabs_of(planes, whole_set),
                outlines=planes.outlines,
                colour=_colour(roi_contour),
                origin=_origin(dataset, roi),
            )
            structures.append(structure)
        return structures


def _closed_outlines(roi_contour: Dataset) -> list[np.ndarray]:
    """The closed contours of one structure, each as (n, 3) patient coordinates in millimetres."""
    outlines = []
    for contour in roi_contour.get("ContourSequence") or []:
        if not contour.ContourGeometricType.startswith("CLOSED"):
            continue
        # Straight from the text: pydicom would make an object of each number, at ten times the cost.
        text = contour.get_item("ContourData").value
        if text:
            outlines.append(_points_in(text))
    return outlines


def _points_in(contour_data: bytes) -> np.ndarray:
    numbers = contour_data.rstrip(b"\0 ").split(b"\\")
    points = np.array(numbers, float).reshape(-1, 3)
    is_near = np.abs(points).max() < _FARTHEST_POINT_MM  # False for NaN as well.
    if not is_near or np.ptp(points, axis=0).max() > MAX_EXTENT_MM:
        raise ValueError("a contour lies outside any scanner")
    return points


def _colour(roi_contour: Dataset) -> Colour | None:
    stated = roi_contour.get("ROIDisplayColor")
    if not stated:
        return None
    return tuple(int(channel) / 255 for channel in stated)


def _origin(dataset: Dataset, roi: Dataset) -> Origin:
    """Of one structure: its patient, its frame of reference, and the series that it was drawn on."""
    frame = str(roi.get("ReferencedFrameOfReferenceUID") or "")
    drawn_on = [
        str(series.get("SeriesInstanceUID") or "")
        for reference in dataset.get("ReferencedFrameOfReferenceSequence", [])
        if reference.get("FrameOfReferenceUID") == frame
        for study in reference.get("RTReferencedStudySequence", [])
        for series in study.get("RTReferencedSeriesSequence", [])
    ]
    return Origin.of_identifiers(patient_of(dataset), frame, drawn_on[0] if drawn_on else "")
