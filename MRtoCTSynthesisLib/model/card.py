"""The model card: what a model is, how it was trained, and how well it can be expected to do."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..cohort.digests import image_digest, salted
from ..io.model_file import blaming_model, read_card_entry
from ..methods import METHODS, make_settings
from ..methods.settings import Settings
from ..preprocessing.recipe import Recipe


@dataclass(frozen=True)
class ErrorEstimate:
    """The mean absolute error on the training patients, each predicted as a new patient would be.

    Attributes:
        mae: The mean over the cases, in HU for a CT.
        best_case: The lowest of the cases' errors.
        worst_case: The highest.
        mae_by_stage: The mean after each stage of the method. The last is `mae`.
    """

    mae: float
    best_case: float
    worst_case: float
    mae_by_stage: list[float]


@dataclass(frozen=True)
class Card:
    """The description of a model. It names no patient.

    Attributes:
        method: The name of the method, such as "forest".
        preset: The name of the preset that the settings started from.
        settings: The method's settings.
        recipe: The inputs and the target, and how they were prepared.
        cases: How many it was trained on.
        seed: Of the random numbers.
        versions: Of mr2ct and of the packages that can change a result.
        estimate: None where the method or the number of cases allows none.
        salt: Mixed into `image_hashes`. Its start serves as the model's ID.
        image_hashes: By these a training image is recognised again.
    """

    method: str
    preset: str
    settings: Settings
    recipe: Recipe
    cases: int
    seed: int
    versions: dict[str, str]
    estimate: ErrorEstimate | None
    salt: str
    image_hashes: list[str]

    def was_trained_on(self, image: sitk.Image) -> bool:
        """Whether these very voxels were a training input or target."""
        return salted(self.salt, image_digest(image)) in self.image_hashes

    @property
    def estimated_error(self) -> str:
        """The estimate in words."""
        if self.estimate is None:
            return "not estimated for this method or so few cases; crossval measures it"
        unit = "HU" if self.recipe.target_is_ct else "on the model's own scale"
        return (
            f"MAE {self.estimate.mae:.1f} {unit} (cases {self.estimate.best_case:.1f} to "
            f"{self.estimate.worst_case:.1f}), on held-out patients"
        )

    @property
    def bounds_errors(self) -> bool:
        """Whether the uncertainty map is a calibrated bound on the error, as that of the U-Net is."""
        return bool(getattr(self.settings, "filter_steps", 0))

    @property
    def privacy_warning(self) -> str:
        """Empty if the file holds none of the patients' images."""
        stores = METHODS[self.method].stores
        if not stores:
            return ""
        return f"The model holds patient data: {stores}. Share it only as you would the scans."

    def summary(self) -> list[tuple[str, str]]:
        """The most important of `rows`."""
        unit = "HU" if self.recipe.target_is_ct else "not a CT"
        rows = [
            ("Method", f"{self.method}, {self.preset} preset"),
            ("Inputs", ", ".join(self.recipe.inputs)),
            ("Target", f"{self.recipe.target} ({unit})"),
            ("Training cases", str(self.cases)),
            ("Estimated error", self.estimated_error),
        ]
        if self.privacy_warning:
            rows.append(("Privacy", self.privacy_warning))
        return rows

    def rows(self) -> list[tuple[str, str]]:
        """The whole card as names and texts, starting with `summary`."""
        settings = dataclasses.asdict(self.settings) | {"seed": self.seed}
        uncertainty = "meant to cover 90% of the errors" if self.bounds_errors else "a spread, not an interval"
        return [
            *self.summary(),
            ("Uncertainty map", uncertainty),
            *self.recipe.rows(),
            ("Settings", ", ".join(f"{name}={value}" for name, value in settings.items())),
            ("Versions", ", ".join(f"{name} {version}" for name, version in self.versions.items())),
        ]

    def as_json(self) -> dict[str, Any]:
        """The card as plain lists, texts and numbers."""
        return dataclasses.asdict(self)


def read_card(path: str | Path) -> Card:
    """Read the card of a model file and nothing else, which is quick and needs no compiler.

    Raises:
        UserError: The file is missing, damaged, or from a newer version.
    """
    entry = read_card_entry(path)
    with blaming_model(path):
        entry["settings"] = make_settings(entry["method"], entry["preset"], entry["settings"])
        entry["recipe"] = Recipe.from_json(entry["recipe"])
        if entry["estimate"]:
            entry["estimate"] = ErrorEstimate(**entry["estimate"])
        card = Card(**entry)
        card.rows()  # A value of the wrong type fails here, and not in front of the user.
        return card
