"""What every layer shares: geometry, structures, beams, findings, origins, progress, errors and threads."""
