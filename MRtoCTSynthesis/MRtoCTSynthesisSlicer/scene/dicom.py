"""Which DICOM files a volume was loaded from."""

from pathlib import Path

import slicer

from MRtoCTSynthesisLib.io.dicom.files import is_dicom

from .images import Node


def dicom_file_of(volume: Node | None) -> Path | None:
    """One of them: through the DICOM database, or the file that Add Data read."""
    if volume is None:
        return None
    names = []
    if (uids := volume.GetAttribute("DICOM.instanceUIDs")) and getattr(slicer, "dicomDatabase", None):
        names.append(slicer.dicomDatabase.fileForInstance(uids.split()[0]))
    if volume.GetStorageNode() is not None:
        names.append(volume.GetStorageNode().GetFullNameFromFileName())
    return next((Path(name) for name in names if name and is_dicom(Path(name))), None)
