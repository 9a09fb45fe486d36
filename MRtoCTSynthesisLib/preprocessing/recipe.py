"""What a model remembers about the preparation of its training images, so that prediction repeats it."""

from dataclasses import dataclass
from typing import Any

from ..core.geometry import AIR_HU

BRIGHT_TISSUE = 1000  # What the 95th percentile of an MR's tissue is scaled to. The median goes to half of it.
MAX_VALUE = 8000  # Differences of prepared values must fit int16.
NOISE_FLOOR = 40  # Darker is noise, whether the scanner kept it, zeroed it or made it NaN.

# A model file with a spacing outside this range is refused.
_FINEST_MM = 0.1
_COARSEST_MM = 100


@dataclass(frozen=True)
class Recipe:
    """How a model's images are prepared.

    Attributes:
        inputs: The names of the input images, in order.
        target: The name of the image that is predicted: "ct", or that of an MR contrast.
        spacing: Of the working grid along x, y and z, in mm.
        common_space: Whether the patients fit one another well enough for coordinates to mean something.
        alignment: How each target was aligned to its MR.
        kvp: The tube voltage of the training CTs, if they state one and agree.
        between_mrs: Whether one MR contrast is made from others. Scans are then scaled by their median, which CSF
            hardly moves, and keep their zeros.
    """

    inputs: tuple[str, ...]
    target: str
    spacing: tuple[float, ...]
    common_space: bool = False
    alignment: str = "none"
    kvp: float | None = None
    between_mrs: bool = False

    @property
    def target_is_ct(self) -> bool:
        """Whether the model predicts a CT, and not an MR contrast."""
        return self.target.lower() == "ct"

    @property
    def background(self) -> int:
        """The target's value outside the body."""
        return AIR_HU if self.target_is_ct else 0

    def rows(self) -> list[tuple[str, str]]:
        """The labels and texts that describe the recipe on the model card."""
        return [
            ("Working grid", " x ".join(f"{step:.2f}" for step in self.spacing) + " mm"),
            ("Alignment of pairs", "taken as given" if self.alignment == "none" else self.alignment),
            ("Common space", "found" if self.common_space else "none: too few patients, or too unlike in shape"),
            ("Tube voltage", f"{self.kvp:g} kVp" if self.kvp else "mixed or not stated"),
        ]

    @staticmethod
    def from_json(entry: dict[str, Any]) -> "Recipe":
        """Read a recipe from its entry in a model file.

        Raises:
            ValueError: If it has no inputs, or its spacing is not three plausible lengths.
        """
        recipe = Recipe(**{**entry, "inputs": tuple(entry["inputs"]), "spacing": tuple(entry["spacing"])})
        plausible = len(recipe.spacing) == 3 and all(_FINEST_MM <= step <= _COARSEST_MM for step in recipe.spacing)
        if not plausible or not recipe.inputs:
            raise ValueError("its working grid or inputs are not valid")
        return recipe
