"""GENESIS: each patch as a Gaussian mixture over pairs of training patches."""
