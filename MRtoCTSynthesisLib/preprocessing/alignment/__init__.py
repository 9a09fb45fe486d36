"""Aligning one image to another by mutual information."""
