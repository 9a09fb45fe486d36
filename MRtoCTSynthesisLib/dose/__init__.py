"""Dose: its histograms, its comparison, and a photon engine for comparing two CTs."""
