"""DICOM series and RT objects."""
