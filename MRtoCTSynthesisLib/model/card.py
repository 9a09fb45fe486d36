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

TRAINING_PATIENT = "The model was trained on this patient: its scores here are better than a new patient's would be."


@dataclass(frozen=True)
class ErrorEstimate:
    """MAE on training patients, each predicted as a new patient would be."""

    mae: float
    best_case: float
    worst_case: float
    mae_by_stage: list[float]


@dataclass(frozen=True)
class Card:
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
        if self.estimate is None:
            return "not estimated for this method or so few cases; crossval measures it"
        unit = "HU" if self.recipe.target_is_ct else "on the model's own scale"
        return (
            f"MAE {self.estimate.mae:.1f} {unit} (cases {self.estimate.best_case:.1f} to "
            f"{self.estimate.worst_case:.1f}), on held-out patients"
        )

    @property
    def bounds_errors(self) -> bool:
        return bool(getattr(self.settings, "filter_steps", 0))

    @property
    def privacy_warning(self) -> str:
        """Empty if the file holds none of the patients' images."""
        stores = METHODS[self.method].stores
        return stores and f"The model holds patient data: {stores}. Share it only as you would the scans."

    def summary(self) -> list[tuple[str, str]]:
        return [
            ("Method", f"{self.method}, {self.preset} preset"),
            ("Inputs", ", ".join(self.recipe.inputs)),
            ("Target", self.recipe.target + (" (HU)" if self.recipe.target_is_ct else " (not a CT)")),
            ("Training cases", str(self.cases)),
            ("Estimated error", self.estimated_error),
            *[("Privacy", self.privacy_warning)] * bool(self.privacy_warning),
        ]

    def rows(self) -> list[tuple[str, str]]:
        settings = dataclasses.asdict(self.settings)
        return [
            *self.summary(),
            (
                "Uncertainty map",
                "meant to cover 90% of the errors" if self.bounds_errors else "a spread, not an interval",
            ),
            *self.recipe.rows(),
            ("Settings", ", ".join(f"{name}={value}" for name, value in {**settings, "seed": self.seed}.items())),
            ("Versions", ", ".join(f"{name} {version}" for name, version in self.versions.items())),
        ]

    def as_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def read_card(path: str | Path) -> Card:
    """The card alone, which is quick and needs no compiler."""
    entry = read_card_entry(path)
    with blaming_model(path):
        entry["settings"] = make_settings(entry["method"], entry["preset"], entry["settings"])
        entry["recipe"] = Recipe.from_json(entry["recipe"])
        entry["estimate"] = entry["estimate"] and ErrorEstimate(**entry["estimate"])
        card = Card(**entry)
        card.rows()  # Fails here, and not in front of the user, on values of the wrong type.
        return card
