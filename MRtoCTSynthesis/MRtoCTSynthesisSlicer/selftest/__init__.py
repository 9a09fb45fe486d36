"""The module's own test. It runs inside Slicer, with or without a main window."""
