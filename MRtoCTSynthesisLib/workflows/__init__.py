"""Whole jobs, shared by the command and Slicer."""
