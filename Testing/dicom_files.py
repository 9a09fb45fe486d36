"""DICOM series and RT objects as scanners and planning systems write them, made without the product's own writer.

Wherever a function takes `**tags`, they are DICOM keywords with their values, and replace its defaults.
"""

import numpy as np
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

FRAME_OF_REFERENCE = "1.2.3.5"
_CT_INTERCEPT_HU = -1024
_JAWS = ("ASYMX", "ASYMY")


def item(**tags):
    """A dataset, or an item of a sequence."""
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def _file_dataset(sop_class, transfer_syntax, tags):
    identifiers = {"SOPClassUID": sop_class, "SOPInstanceUID": uid.generate_uid()}
    dataset = item(**identifiers | tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = transfer_syntax
    return dataset


def write_slice(path, pixels, position, *, syntax=None, **tags):
    """Write one MR image, or a CT image with Modality="CT".

    Args:
        path: The file. Its folder is made if need be.
        pixels: (rows, columns), in HU for a CT.
        position: Patient coordinates of the first pixel, in millimetres.
        syntax: A transfer syntax to compress with.
    """
    defaults = {
        "SpecificCharacterSet": "ISO_IR 100",
        "Modality": "MR",
        "PatientName": "Müller^Zoë",
        "PatientID": "P1",
        "PatientPosition": "FFS",
        "StudyID": "17",
        "StudyInstanceUID": "1.2.3.4",
        "FrameOfReferenceUID": FRAME_OF_REFERENCE,
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ImagePositionPatient": [f"{value:.5f}" for value in position],
    }
    sop_class = uid.MRImageStorage
    if tags.get("Modality") == "CT":
        sop_class = uid.CTImageStorage
        defaults |= {"RescaleIntercept": _CT_INTERCEPT_HU, "RescaleSlope": 1, "KVP": 120}
        pixels = pixels - _CT_INTERCEPT_HU
    dataset = _file_dataset(sop_class, uid.ExplicitVRLittleEndian, defaults | tags)
    dataset.set_pixel_data(np.rint(pixels).astype(np.uint16), "MONOCHROME2", bits_stored=16)
    if syntax:
        dataset.compress(syntax)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def write_series(folder, image, **tags):
    """Write an image with `write_slice`, and return the folder. The files have no extension and no useful order."""
    direction = np.reshape(image.GetDirection(), (3, 3))
    shared = {
        "SeriesInstanceUID": uid.generate_uid(),
        "SeriesNumber": 1,
        "ImageOrientationPatient": [f"{value:.9f}" for value in direction.T[:2].ravel()],
        "PixelSpacing": list(image.GetSpacing()[1::-1]),
    }
    file_numbers = np.random.default_rng(0).permutation(image.GetDepth())
    for z, plane in enumerate(sitk.GetArrayFromImage(image)):
        position = image.TransformIndexToPhysicalPoint((0, 0, z))
        write_slice(folder / f"IM{file_numbers[z]}", plane, position, **shared | tags)
    return folder


def write_object(path, sop_class, **tags):
    """Write an RT object that has only these elements, and return its path."""
    dataset = _file_dataset(sop_class, uid.ImplicitVRLittleEndian, tags)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_rtdose(path, field, orientation=(1, 0, 0, 0, 1, 0), offsets=None, absolute=False, step=2.5, **tags):
    """Write an RT Dose on a grid 100 mm wide around the origin, and return its path.

    Args:
        path: The file.
        field: Gives the dose in Gy at (..., 3) patient coordinates.
        orientation: The directions of the rows and of the columns.
        offsets: Of the planes along their normal, in millimetres. By default they are `step` apart.
        absolute: Whether the file states the planes' own z in place of their offsets.
        step: The pixel spacing, in millimetres.
    """
    along_row, along_column = np.reshape(orientation, (2, 3))
    normal = np.cross(along_row, along_column)
    steps = np.arange(0, 100.1, step)
    offsets = steps if offsets is None else np.array(offsets, float)
    corner = -50 * (along_row + along_column) - offsets[-1] / 2 * normal
    z, y, x = np.meshgrid(offsets, steps, steps, indexing="ij")
    dose = field(corner + x[..., None] * along_row + y[..., None] * along_column + z[..., None] * normal)
    stated_offsets = corner[2] + offsets * normal[2] if absolute else offsets
    stored_per_gray = 1e5
    defaults = {
        "Modality": "RTDOSE",
        "DoseUnits": "GY",
        "DoseSummationType": "PLAN",
        "FrameOfReferenceUID": FRAME_OF_REFERENCE,
        "Rows": len(steps),
        "Columns": len(steps),
        "NumberOfFrames": len(offsets),
        "PixelSpacing": [step, step],
        "ImagePositionPatient": corner.tolist(),
        "ImageOrientationPatient": list(orientation),
        "GridFrameOffsetVector": stated_offsets.tolist(),
        "DoseGridScaling": 1 / stored_per_gray,
        "BitsAllocated": 32,
        "BitsStored": 32,
        "HighBit": 31,
        "PixelRepresentation": 0,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "PixelData": np.rint(dose * stored_per_gray).astype("<u4").tobytes(),
    }
    return write_object(path, uid.RTDoseStorage, **defaults | tags)


def box(low, high, heights):
    """The Contour Data of a rectangle between two (x, y) corners, at each height."""
    corners = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    return [[float(value) for corner in corners for value in (*corner, z)] for z in heights]


def write_rtstruct(path, structures, frame=FRAME_OF_REFERENCE):
    """Write an RT Structure Set, and return its path. `structures` maps names to contours, such as those of `box`."""
    rois = []
    roi_contours = []
    for number, (name, outlines) in enumerate(structures.items()):
        contours = [item(ContourGeometricType="CLOSED_PLANAR", ContourData=outline) for outline in outlines]
        rois.append(item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame))
        roi_contours.append(item(ReferencedROINumber=number, ROIDisplayColor=[255, 0, 51], ContourSequence=contours))
    return write_object(
        path,
        uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        StructureSetROISequence=rois,
        ROIContourSequence=roi_contours,
    )


def write_rtplan(path, points=({},), position="HFS", **beam_tags):
    """Write an RT Plan with one 6 MV beam of 40 x 40 mm and 100 MU in 2 fractions, and a set-up beam.

    Args:
        path: The file, which is also returned.
        points: For each control point, the elements to add or replace. There are always at least two points.
        position: How the patient lies.
        beam_tags: Elements of the first beam.
    """
    devices = [item(RTBeamLimitingDeviceType=kind) for kind in _JAWS]
    devices.append(item(RTBeamLimitingDeviceType="MLCX", LeafPositionBoundaries=[-20, 0, 20]))
    defaults = {"RadiationType": "PHOTON", "FinalCumulativeMetersetWeight": 1, "BeamLimitingDeviceSequence": devices}
    beams = [
        item(BeamNumber=1, BeamName="One", ControlPointSequence=_control_points(points), **defaults | beam_tags),
        item(BeamNumber=2, BeamName="Set-up"),
    ]
    group = item(NumberOfFractionsPlanned=2, ReferencedBeamSequence=[item(ReferencedBeamNumber=1, BeamMeterset=100)])
    return write_object(
        path,
        uid.RTPlanStorage,
        Modality="RTPLAN",
        BeamSequence=beams,
        FractionGroupSequence=[group],
        PatientSetupSequence=[item(PatientSetupNumber=1, PatientPosition=position)],
    )


def _control_points(changes):
    jaws = [item(RTBeamLimitingDeviceType=kind, LeafJawPositions=[-20, 20]) for kind in _JAWS]
    defaults = {
        "NominalBeamEnergy": 6,
        "GantryAngle": 0,
        "BeamLimitingDeviceAngle": 0,
        "PatientSupportAngle": 0,
        "IsocenterPosition": [0, 0, 0],
        "BeamLimitingDevicePositionSequence": jaws,
        "CumulativeMetersetWeight": 0,
    }
    first = item(**defaults | changes[0])
    later_changes = changes[1:] or [{}]
    return [first, *(item(CumulativeMetersetWeight=1, **tags) for tags in later_changes)]
