"""Comparing methods on patients that they never saw. Start reading at run.py."""
