"""The module panel: one file and one .ui for each section."""
