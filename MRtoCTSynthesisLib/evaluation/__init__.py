"""Scores and maps from volumes. Nothing here knows how a synthetic CT was made."""
