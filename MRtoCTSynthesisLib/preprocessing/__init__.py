"""From scans as they come to what a method learns from."""
