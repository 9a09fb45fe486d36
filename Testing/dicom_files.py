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
