"""The verdict, and pages, charts and pictures."""
