"""DICOM series as scanners write them, made without the product's own writer."""

import numpy as np
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset


def write_slice(path, pixels, position, *, syntax=None, **tags):
    dataset = Dataset()
    is_ct = tags.get("Modality") == "CT"
    defaults = {
        "SOPClassUID": uid.CTImageStorage if is_ct else uid.MRImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SpecificCharacterSet": "ISO_IR 100",
        "Modality": "MR",
        "PatientName": "Müller^Zoë",
        "PatientID": "P1",
        "PatientPosition": "FFS",
        "StudyID": "17",
        "StudyInstanceUID": "1.2.3.4",
        "FrameOfReferenceUID": "1.2.3.5",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ImagePositionPatient": [f"{value:.5f}" for value in position],
        **({"RescaleIntercept": -1024, "RescaleSlope": 1, "KVP": 120} if is_ct else {}),
    }
    for keyword, value in (defaults | tags).items():
        setattr(dataset, keyword, value)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(np.rint(pixels + 1024 * is_ct).astype(np.uint16), "MONOCHROME2", 16)
    if syntax:
        dataset.compress(syntax)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def write_series(folder, image, **tags):
    """Files have no extension, and their names are in no useful order."""
    direction = np.reshape(image.GetDirection(), (3, 3))
    shared = {
        "SeriesInstanceUID": uid.generate_uid(),
        "SeriesNumber": 1,
        "ImageOrientationPatient": [f"{value:.9f}" for value in direction.T[:2].ravel()],
        "PixelSpacing": list(image.GetSpacing()[1::-1]),
    }
    names = np.random.default_rng(0).permutation(image.GetDepth())
    for z, plane in enumerate(sitk.GetArrayFromImage(image)):
        write_slice(folder / f"IM{names[z]}", plane, image.TransformIndexToPhysicalPoint((0, 0, z)), **shared | tags)
    return folder


def item(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def write_object(path, sop_class, **tags):
    dataset = item(SOPClassUID=sop_class, SOPInstanceUID=uid.generate_uid(), **tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_rtdose(path, field, orientation=(1, 0, 0, 0, 1, 0), offsets=None, absolute=False, step=2.5, **tags):
    """`field` of the patient's coordinates, on a grid 100 mm wide around the origin."""
    across, down = np.reshape(orientation, (2, 3))
    normal, steps = np.cross(across, down), np.arange(0, 100.1, step)
    offsets = steps if offsets is None else np.array(offsets, float)
    origin = -50 * (across + down) - offsets[-1] / 2 * normal
    z, y, x = np.meshgrid(offsets, steps, steps, indexing="ij")
    values = field(origin + x[..., None] * across + y[..., None] * down + z[..., None] * normal)
    defaults = {"DoseUnits": "GY", "DoseSummationType": "PLAN", "FrameOfReferenceUID": "1.2.3.5"}
    return write_object(
        path, uid.RTDoseStorage, Modality="RTDOSE", Rows=len(steps), Columns=len(steps), NumberOfFrames=len(offsets),
        PixelSpacing=[step, step], ImagePositionPatient=origin.tolist(), ImageOrientationPatient=list(orientation),
        GridFrameOffsetVector=(origin[2] + offsets * normal[2] if absolute else offsets).tolist(),
        DoseGridScaling=1e-5,
        BitsAllocated=32, BitsStored=32, HighBit=31, PixelRepresentation=0, SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2", PixelData=np.rint(values * 1e5).astype("<u4").tobytes(),
        **defaults | tags,
    )  # fmt: skip


def box(low, high, heights):
    corners = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    return [[float(value) for corner in corners for value in (*corner, z)] for z in heights]


def write_rtstruct(path, structures, frame="1.2.3.5"):
    rois = [item(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=frame) for n, name in enumerate(structures)]
    drawn = [
        item(
            ReferencedROINumber=number,
            ROIDisplayColor=[255, 0, 51],
            ContourSequence=[item(ContourGeometricType="CLOSED_PLANAR", ContourData=one) for one in contours],
        )
        for number, contours in enumerate(structures.values())
    ]
    return write_object(
        path, uid.RTStructureSetStorage, Modality="RTSTRUCT", StructureSetROISequence=rois, ROIContourSequence=drawn
    )


def write_rtplan(path, points=({},), position="HFS", **beam_tags):
    """One 6 MV beam of 40 x 40 mm and 100 MU in 2 fractions, and a set-up beam. `points` change its control points."""
    jaws = [item(RTBeamLimitingDeviceType=kind, LeafJawPositions=[-20, 20]) for kind in ("ASYMX", "ASYMY")]
    first = {"NominalBeamEnergy": 6, "GantryAngle": 0, "BeamLimitingDeviceAngle": 0, "PatientSupportAngle": 0}
    first |= {"IsocenterPosition": [0, 0, 0], "BeamLimitingDevicePositionSequence": jaws, "CumulativeMetersetWeight": 0}
    stops = [item(**first | points[0]), *(item(CumulativeMetersetWeight=1, **one) for one in points[1:] or [{}])]
    kinds = [item(RTBeamLimitingDeviceType=kind) for kind in ("ASYMX", "ASYMY")]
    kinds.append(item(RTBeamLimitingDeviceType="MLCX", LeafPositionBoundaries=[-20, 0, 20]))
    tags = {"RadiationType": "PHOTON", "FinalCumulativeMetersetWeight": 1, "BeamLimitingDeviceSequence": kinds}
    beams = [
        item(BeamNumber=1, BeamName="One", ControlPointSequence=stops, **tags | beam_tags),
        item(BeamNumber=2, BeamName="Set-up"),
    ]
    group = item(NumberOfFractionsPlanned=2, ReferencedBeamSequence=[item(ReferencedBeamNumber=1, BeamMeterset=100)])
    setup = [item(PatientSetupNumber=1, PatientPosition=position)]
    return write_object(
        path,
        uid.RTPlanStorage,
        Modality="RTPLAN",
        BeamSequence=beams,
        FractionGroupSequence=[group],
        PatientSetupSequence=setup,
    )
