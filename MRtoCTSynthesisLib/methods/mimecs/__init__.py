"""MIMECS: each patch as a sparse mixture of its nearest training patches."""
