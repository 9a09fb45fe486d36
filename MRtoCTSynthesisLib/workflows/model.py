"""A trained model: saving, loading and predicting."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from ..errors import UserError
from ..geometry import Grid, resample
from ..io.model_file import blaming_model, read_arrays, write_model_file
from ..io.volumes import ImageSource, read_volume
from ..methods import load_method
from ..methods.protocol import Synthesizer
from ..parallel import parallel_map, using_threads
from ..preprocessing.prepare import prepare_scan
from ..progress import Progress
from .card import TRAINING_PATIENT, Card, read_card


@dataclass(frozen=True)
class Prediction:
    image: sitk.Image
    uncertainty: sitk.Image | None
    training_patient: bool
    flags: list[str]  # What the user should know about this image.


@dataclass(frozen=True)
class Model:
    card: Card
    synthesizer: Synthesizer

    def save(self, path: str | Path) -> None:
        write_model_file(path, self.card.as_json(), self.synthesizer.arrays())

    def predict(
        self,
        *inputs: ImageSource | Sequence[ImageSource],
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> sitk.Image:
        """The synthetic image, int16, on the grid of the first input. Give one path or image for each contrast."""
        return self.synthesize(*inputs, threads=threads, progress=progress).image

    def synthesize(
        self,
        *inputs: ImageSource | Sequence[ImageSource],
        uncertainty: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Prediction:
        """As `predict`, with all that is known about the result."""
        progress, recipe = progress or Progress(), self.card.recipe
        sources = [source for given in inputs for source in (given if isinstance(given, list | tuple) else [given])]
        if len(sources) != len(recipe.inputs):
            raise UserError(
                f"The model takes {len(recipe.inputs)} image(s), in the order {', '.join(recipe.inputs)}, "
                f"and got {len(sources)}."
            )
        with using_threads(threads):
            preparing = progress.part(0.2, "Preparing")
            images = parallel_map(read_volume, sources)
            scan = prepare_scan(images, recipe)
            training_patient = self.card.was_trained_on(images[0])
            flags = [TRAINING_PATIENT] * training_patient
            for flag in flags:
                progress.note(flag)
            preparing.finish()
            result = self.synthesizer.predict(scan, uncertainty, progress.part(0.78))
            grid = Grid.of(images[0])
            spread = None if result.uncertainty is None else resample(result.uncertainty, grid, None)
            prediction = Prediction(resample(result.image, grid, None), spread, training_patient, flags)
        progress.finish()
        return prediction


def load_model(path: str | Path) -> Model:
    card = read_card(path)
    method, arrays = load_method(card.method), read_arrays(path)
    with blaming_model(path):
        return Model(card, method.restore(arrays, card.recipe, card.settings))
