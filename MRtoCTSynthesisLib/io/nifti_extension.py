"""Adding a comment to a NIfTI file. ITK writes none, and the header's own texts are too short for an origin."""

import gzip
import shutil
import struct
from pathlib import Path

# The layout of a NIfTI-1 file, from its standard header nifti1.h.
_HEADER_BYTES = 348
_VOXEL_OFFSET_AT = 108
_HAS_EXTENSIONS = b"\x01\x00\x00\x00"
_COMMENT_CODE = 6
_EXTENSION_ALIGNMENT = 16
_COPY_BYTES = 2**20


def copy_with_comment(plain: Path, destination: Path, comment: str) -> None:
    """Copy a NIfTI file, and put a comment extension between its header and its voxels.

    Args:
        plain: An uncompressed file that ITK has written on this computer, and so has no extension of its own.
        destination: The file to write. It is compressed if its name ends in .gz.
        comment: ASCII text.
    """
    text = comment.encode() + b"\x00"
    size_and_code_bytes = struct.calcsize("=ii")
    text += b"\x00" * (-(size_and_code_bytes + len(text)) % _EXTENSION_ALIGNMENT)
    extension = _HAS_EXTENSIONS + struct.pack("=ii", size_and_code_bytes + len(text), _COMMENT_CODE) + text

    with plain.open("rb") as source, destination.open("wb") as file:
        header = bytearray(source.read(_HEADER_BYTES))
        (voxels_start,) = struct.unpack_from("=f", header, _VOXEL_OFFSET_AT)
        source.seek(int(voxels_start))
        struct.pack_into("=f", header, _VOXEL_OFFSET_AT, _HEADER_BYTES + len(extension))
        # Without a name or a date in it, the same image gives the same bytes.
        output = gzip.GzipFile("", "wb", 1, file, mtime=0) if destination.suffix == ".gz" else file
        with output:
            output.write(header + extension)
            shutil.copyfileobj(source, output, _COPY_BYTES)
