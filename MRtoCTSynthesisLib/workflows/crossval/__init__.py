"""Comparing methods on patients that they never saw."""
