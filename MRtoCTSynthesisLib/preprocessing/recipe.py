"""What a model remembers about the preparation of its training images, so that prediction repeats it."""

from dataclasses import dataclass
from typing import Any

from ..core.geometry import AIR_HU

BRIGHT_TISSUE = 1000  # What the 95th percentile of an MR's tissue is scaled to. The median goes to half of it.
MAX_VALUE = 8000  # Differences of prepared values must fit int16.
NOISE_FLOOR = 40  # Darker is noise, whether the scanner kept it, zeroed it or made it NaN.


@dataclass(frozen=True)
class Recipe:
    inputs: tuple[str, ...]
    target: str
    spacing: tuple[float, ...]  # millimetres along x, y and z
    common_space: bool = False  # Whether the patients fit one another well enough for coordinates to mean something.
    alignment: str = "none"  # How each target was aligned to its MR.
    kvp: float | None = None  # Of the training CTs, if they state one and agree.
    between_mrs: bool = False  # Then scans are scaled by their median, which CSF hardly moves, and keep their zeros.

    @property
    def target_is_ct(self) -> bool:
        return self.target.lower() == "ct"

    @property
    def background(self) -> int:
        return AIR_HU if self.target_is_ct else 0

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("Working grid", " x ".join(f"{step:.2f}" for step in self.spacing) + " mm"),
            ("Alignment of pairs", "taken as given" if self.alignment == "none" else self.alignment),
            ("Common space", "found" if self.common_space else "none: too few patients, or too unlike in shape"),
            ("Tube voltage", f"{self.kvp:g} kVp" if self.kvp else "mixed or not stated"),
        ]

    @staticmethod
    def from_json(entry: dict[str, Any]) -> "Recipe":
        recipe = Recipe(**{**entry, "inputs": tuple(entry["inputs"]), "spacing": tuple(entry["spacing"])})
        if len(recipe.spacing) != 3 or not all(0.1 <= step <= 100 for step in recipe.spacing) or not recipe.inputs:
            raise ValueError("its working grid or inputs are not valid")
        return recipe
