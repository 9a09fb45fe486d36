"""Arithmetic on arrays. Nothing here knows of patients or of an image's geometry."""
