"""A regression forest on image features: the engine under the forest methods."""
