"""Psi-CLONE: the atlas is rendered in the contrast of each new scan, and REPLICA learns from that."""
