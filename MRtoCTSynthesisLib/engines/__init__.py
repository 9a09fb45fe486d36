"""Arithmetic on arrays. Nothing here knows of patients, files or geometry."""
