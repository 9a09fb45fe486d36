"""A trained model: saving, loading and predicting."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..cohort.checks import dicom_flags, objections_to_images, objections_to_inputs
from ..cohort.quality import CaseQuality
from ..core.errors import UserError
from ..core.geometry import Grid, resample, voxels_of
from ..core.parallel import parallel_map, using_threads
from ..core.progress import Progress
from ..io.model_file import blaming_model, read_arrays, write_model_file
from ..io.volumes import ImageSource, read_volume
from ..methods import METHODS, load_method
from ..methods.protocol import Synthesizer
from ..preprocessing.likeness import PROFILE_LENGTH
from ..preprocessing.prepare import PreparedScan, prepare_scan
from .card import TRAINING_PATIENT, Card, read_card
from .input_checks import geometry_flags, judge_contrast
from .prediction import Prediction, Record
from .stamps import stamp


@dataclass(frozen=True)
class Model:
    card: Card
    synthesizer: Synthesizer
    profiles: np.ndarray  # Of the training scans' contrast.
    template: sitk.Image | None  # The common space, if there is one.
    name: str = "unsaved model"
    quality: list[CaseQuality] = field(default_factory=list)  # Straight after training only: it names the cases.

    def save(self, path: str | Path, progress: Progress | None = None) -> None:
        """If the file will hold patient data, `progress` is told so or, without one, a warning is raised."""
        if (warning := self.card.privacy_warning) and progress is not None:
            progress.note(warning)
        elif warning:
            warnings.warn(warning, stacklevel=2)
        arrays = {"profiles": self.profiles} | self.synthesizer.arrays()
        if self.template is not None:
            arrays["template"] = voxels_of(self.template)
        write_model_file(path, self.card.as_json(), arrays)

    def predict(self, *inputs: ImageSource | Sequence[ImageSource], **options: Any) -> sitk.Image:
        """The synthetic image, int16, on the grid of the first input. Takes the arguments of `synthesize`."""
        return self.synthesize(*inputs, **options).image

    def synthesize(
        self,
        *inputs: ImageSource | Sequence[ImageSource],
        uncertainty: bool = False,
        override: bool = False,
        series: Sequence[str] = (),
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Prediction:
        """Give one path or image for each contrast. One that is unlike the training data needs `override`."""
        progress, recipe = progress or Progress(), self.card.recipe
        sources = [source for given in inputs for source in (given if isinstance(given, list | tuple) else [given])]
        if len(sources) != len(recipe.inputs):
            raise UserError(
                f"The model takes {len(recipe.inputs)} image(s), in the order {', '.join(recipe.inputs)}, "
                f"and got {len(sources)}."
            )
        with using_threads(threads):
            preparing = progress.part(0.2, "Preparing")
            images = parallel_map(lambda source: read_volume(source, "MR", series), sources)
            scan, flags = self._prepare(images, override)
            for flag in flags:
                progress.note(flag)
            preparing.finish()
            result = self.synthesizer.predict(scan, uncertainty, progress.part(0.78))
            grid = Grid.of(images[0])
            spread = resample(result.uncertainty, grid, None) if uncertainty else None
            about = f"{self.name} ({self.card.method}, {self.card.cases} cases, id {self.card.salt[:8]})"
            record = Record(about, recipe.target_is_ct, recipe.kvp, flags)
            prediction = Prediction(resample(result.image, grid, None), record, images[0], spread)
        stamp(prediction.image, flags)
        progress.finish()
        return prediction

    def _prepare(self, images: Sequence[sitk.Image], override: bool) -> tuple[PreparedScan, list[str]]:
        recipe = self.card.recipe
        objections = objections_to_images(images, recipe.inputs)
        _refuse(objections, override)
        scan = prepare_scan(images, recipe)
        adapts = METHODS[self.card.method].adapts
        unlike, flags = ([], []) if adapts else judge_contrast(scan, recipe.inputs, self.profiles)
        objections += unlike + objections_to_inputs(scan, recipe.inputs)
        if self.template is not None:
            from ..registration.common_space import POOR_FIT, place  # Its optimiser takes long to import.

            scan, fit = place(scan, self.template)
            if fit < POOR_FIT and not (objections or adapts):
                objections.append(
                    "The MR does not fit the training patients: another part of the body, or another pose."
                )
        _refuse(objections, override)
        flags += dicom_flags(images) + geometry_flags(images[0], scan, recipe)
        flags += [TRAINING_PATIENT] * self.card.was_trained_on(images[0])
        return scan, [f"OVERRIDDEN: {objection}" for objection in objections] + flags


def _refuse(objections: Sequence[str], override: bool) -> None:
    if objections and not override:
        raise UserError(f"{' '.join(objections)} The result would be wrong. Check the input, or override this check.")


def load_model(path: str | Path) -> Model:
    card = read_card(path)
    method, arrays = load_method(card.method), read_arrays(path)
    with blaming_model(path):
        profiles, template = arrays["profiles"].astype(float), None
        if profiles.shape != (card.cases, len(card.recipe.inputs), PROFILE_LENGTH) or not np.isfinite(profiles).all():
            raise ValueError("its profiles of the training scans are not valid")
        if card.recipe.common_space:
            from ..registration.common_space import TEMPLATE_MM

            voxels = arrays["template"].astype(np.float32)
            if (
                voxels.ndim != 3
                or not 2 <= min(voxels.shape) <= max(voxels.shape) < 500
                or not np.isfinite(voxels).all()
            ):
                raise ValueError("its template is not valid")
            template = Grid.centred(voxels.shape[::-1], [TEMPLATE_MM] * 3).image(voxels)
        return Model(card, method.restore(arrays, card.recipe, card.settings), profiles, template, Path(path).name)
