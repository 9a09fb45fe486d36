"""The beam model of the generic machine. Its numbers are set to give the usual depth doses of a 10 cm field."""

from typing import NamedTuple


class Component(NamedTuple):
    """A part of the released energy, which spreads as exponentials.

    Attributes:
        weight: How much it adds to the dose, relative to the others.
        forward_mm: Its range along the ray, in millimetres of water.
        sideways_mm: Its range across the ray, likewise.
    """

    weight: float
    forward_mm: float
    sideways_mm: float


class BeamModel(NamedTuple):
    """The physics of one energy. At a depth d, the fluence is down to exp(-attenuation * d / (1 + hardening * d)).

    Attributes:
        attenuation: Per millimetre of water, at the surface.
        hardening: Per millimetre of water: how quickly the attenuation lessens with depth.
        components: The electrons, the near scatter and the far scatter.
    """

    attenuation: float
    hardening: float
    components: tuple[Component, Component, Component]


# For each energy in MV. Numba needs every number here to be a float.
BEAM_MODELS = {
    6: BeamModel(
        attenuation=0.00433,
        hardening=0.00027,
        components=(Component(0.72, 3.2, 1.6), Component(0.05, 10.0, 9.0), Component(0.27, 36.0, 60.0)),
    ),
    10: BeamModel(
        attenuation=0.00349,
        hardening=0.00040,
        components=(Component(0.76, 5.6, 2.1), Component(0.06, 18.0, 10.0), Component(0.22, 55.0, 60.0)),
    ),
    15: BeamModel(
        attenuation=0.00295,
        hardening=0.00015,
        components=(Component(0.80, 7.6, 2.5), Component(0.06, 22.0, 11.0), Component(0.17, 65.0, 60.0)),
    ),
}
