"""Aligning one image to another by mutual information."""

ALIGNMENTS = ("rigid", "affine", "bspline")
