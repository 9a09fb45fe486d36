"""Reading an RT Structure Set."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset

from ...core.errors import UserError
from ...core.origin import Origin
from ...core.structures import ContourStructure
from ..limits import MAX_EXTENT_MM
from .files import blaming, dicom_files, is_dicom, patient_of, read_header

_SAME_PLANE_MM = 0.05


def read_rt_object(path: Path, modality: str) -> Dataset:
    """The file itself, or the only object of its kind in a folder."""
    if path.is_dir():
        found = [file for file in dicom_files(path) if read_header(file).get("Modality") == modality]
        if len(found) != 1:
            raise UserError(f"{path} holds {len(found)} {modality} files. Give one: {', '.join(map(str, found[:5]))}")
        path = found[0]
    if not is_dicom(path):
        raise UserError(f"{path} is missing or is not DICOM. Give an {modality} file.")
    with blaming(path):
        dataset = pydicom.dcmread(path, force=True, defer_size="64 MB")
        last = dataset.get_item(max(dataset.keys()), keep_deferred=True)
        if isinstance(last, RawDataElement) and path.stat().st_size - last.value_tell < last.length < 0xFFFFFFFF:
            raise EOFError("it ends early")
        if dataset.get("Modality") != modality:
            raise UserError(
                f"{path} is {dataset.get('Modality', 'of no modality')}, not {modality}. Give the right file."
            )
    return dataset


def read_rtstruct(path: Path) -> list[ContourStructure]:
    """The structures that enclose a volume. Points and open lines are passed over."""
    dataset = read_rt_object(path, "RTSTRUCT")
    with blaming(path):
        regions = {roi.ROINumber: roi for roi in dataset.StructureSetROISequence}
        drawn = [(item, outlines) for item in dataset.ROIContourSequence if (outlines := _closed_outlines(item))]
        if not drawn:
            raise UserError(f"{path} holds no closed contours. Export the structures again.")
        planes = [_in_planes(path, outlines) for _, outlines in drawn]
        structures = []
        for (item, _), (axes, heights, by_plane) in zip(drawn, planes, strict=True):
            roi, colour = regions[item.ReferencedROINumber], item.get("ROIDisplayColor")
            slices = np.concatenate(
                [other for other_axes, other, _ in planes if np.allclose(other_axes, axes, atol=1e-3)]
            )
            structures.append(
                ContourStructure(
                    str(roi.get("ROIName") or f"ROI {roi.ROINumber}"), axes, heights, _slabs(heights, slices), by_plane,
                    tuple(int(band) / 255 for band in colour) if colour else None,
                    _origin(dataset, roi),
                )
            )  # fmt: skip
        return structures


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


def _closed_outlines(item: Dataset) -> list[np.ndarray]:
    outlines = []
    for contour in item.get("ContourSequence") or []:
        if contour.ContourGeometricType.startswith("CLOSED") and (raw := contour.get_item("ContourData")).value:
            # Straight from the text: pydicom would make an object of each number, at ten times the cost.
            points = np.array(raw.value.rstrip(b"\0 ").split(b"\\"), float).reshape(-1, 3)
            if not np.abs(points).max() < 10 * MAX_EXTENT_MM or np.ptp(points, axis=0).max() > MAX_EXTENT_MM:
                raise ValueError("a contour lies outside any scanner")
            outlines.append(points)
    return outlines if any(len(outline) > 2 for outline in outlines) else []


def _in_planes(path: Path, outlines: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, list[list[np.ndarray]]]:
    """The axes of the planes, their heights, and the outlines in each."""
    centred = np.concatenate([outline - outline.mean(axis=0) for outline in outlines])
    axes = np.eye(3)
    if np.abs(centred[:, 2]).max() > _SAME_PLANE_MM:
        normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
        normal *= np.sign(normal[np.abs(normal).argmax()])
        down = np.cross(normal, np.eye(3)[0 if abs(normal[0]) < 0.7 else 1])
        down /= np.linalg.norm(down)
        axes = np.stack([np.cross(down, normal), down, normal], axis=1)
        if np.abs(centred @ normal).max() > 0.5:
            raise UserError(f"{path} has a structure whose contours are not in parallel planes. Resample it to slices.")
    heights: list[float] = []
    planes: list[list[np.ndarray]] = []
    for outline in sorted((outline @ axes for outline in outlines), key=lambda points: points[:, 2].mean()):
        if not heights or outline[:, 2].mean() - heights[-1] > 2 * _SAME_PLANE_MM:
            heights.append(outline[:, 2].mean())
            planes.append([])
        if not any(np.array_equal(outline[:, :2], other) for other in planes[-1]):  # A repeat would cancel out.
            planes[-1].append(outline[:, :2])
    return axes, np.array(heights), planes


def _slabs(heights: np.ndarray, slices: np.ndarray) -> np.ndarray:
    """Where each plane's slab starts and ends. A gap of well over a slice is a gap in the structure."""
    gaps = np.diff(heights)
    if len(gaps) < 3:  # Too few to show the slice spacing, so the whole set's planes do.
        all_gaps = np.diff(np.unique(slices))
        all_gaps = all_gaps[all_gaps > 2 * _SAME_PLANE_MM]
        usual = float(np.median(all_gaps)) if len(all_gaps) else 1.0
        around = np.full(len(gaps), usual)
    else:
        around = np.maximum(np.r_[gaps[1], gaps[:-1]], np.r_[gaps[1:], gaps[-2]])
    steps = np.where(gaps > 1.6 * around, around, gaps) if len(gaps) else np.array([usual])
    below, above = np.r_[steps[0], steps][: len(heights)], np.r_[steps, steps[-1]][: len(heights)]
    return np.stack([heights - below / 2, heights + above / 2], axis=1)
