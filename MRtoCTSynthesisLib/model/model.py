"""A trained model: saving, loading and predicting."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..cohort.checks import check_images, check_inputs_in_line
from ..cohort.quality import CaseQuality
from ..core.errors import UserError
from ..core.findings import Finding, Kind, in_words, refusals
from ..core.geometry import Grid, resample, voxels_of
from ..core.origin import Origin
from ..core.parallel import parallel_map, using_threads
from ..core.progress import Progress
from ..io.model_file import blaming_model, read_arrays, write_model_file
from ..io.stamps import origin_of, set_origin
from ..io.volumes import ImageSource, read_volume
from ..methods import METHODS, load_method
from ..methods.protocol import Synthesizer
from ..preprocessing.likeness import PROFILE_LENGTH
from ..preprocessing.prepare import PreparedScan, prepare_scan
from .card import Card, read_card
from .input_checks import check_contrast, check_geometry
from .prediction import Prediction

_MOST_TEMPLATE_VOXELS = 500  # Along an axis. No patient is that long at the template's spacing.


@dataclass(frozen=True)
class Model:
    """What `train` returns and `load_model` reads.

    Attributes:
        card: What the model is, and how it was trained.
        synthesizer: What its method has learned.
        profiles: The brightness of each training scan, against which a new scan's contrast is checked.
        template: The average of the training patients, if they share a common space.
        name: The name of its file.
        quality: What was found in each training case. It names the cases, so it is not saved.
    """

    card: Card
    synthesizer: Synthesizer
    profiles: np.ndarray
    template: sitk.Image | None
    name: str = "unsaved model"
    quality: list[CaseQuality] = field(default_factory=list)

    def save(self, path: str | Path, progress: Progress | None = None) -> None:
        """Write the model to a file.

        Args:
            path: The file, usually ending in .mr2ct.
            progress: Is told if the file will hold patient data. Without one, that is a Python warning.

        Raises:
            UserError: The file cannot be written.
        """
        warning = self.card.privacy_warning
        if warning and progress is not None:
            progress.note(warning)
        elif warning:
            warnings.warn(warning, stacklevel=2)
        arrays = {"profiles": self.profiles} | self.synthesizer.arrays()
        if self.template is not None:
            arrays["template"] = voxels_of(self.template)
        write_model_file(path, self.card.as_json(), arrays)

    def predict(self, *inputs: ImageSource | Sequence[ImageSource], **options: Any) -> sitk.Image:
        """The synthetic image alone: int16, on the grid of the first input. The arguments are those of `synthesize`."""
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
        """Check one patient's scan, and make its synthetic image.

        Args:
            inputs: A path or an image for each of the model's inputs, in their order, or one list of them.
            uncertainty: Whether to make the uncertainty map too.
            override: Whether to accept a scan that the checks refuse. The result then says so, and gets no pass.
            series: Numbers or parts of descriptions, to choose among the series of a DICOM folder.
            threads: How many to use. By default, one for each core.
            progress: Follows the work, gets each finding as a note, and can cancel.

        Returns:
            The image with its findings.

        Raises:
            UserError: An input cannot be read, or is refused.
        """
        progress = progress or Progress()
        sources = self._listed(inputs)
        with using_threads(threads):
            preparing = progress.part(0.2, "Preparing")
            images = parallel_map(lambda source: read_volume(source, "MR", series), sources)
            scan, findings = self._prepare(images, override)
            origin = self._origin_of_result(images[0], findings)
            for flag in origin.flags:
                progress.note(flag)
            preparing.finish()

            result = self.synthesizer.predict(scan, uncertainty, progress.part(0.78))
            grid = Grid.of(images[0])
            image = resample(result.image, grid, None)
            bound = resample(result.uncertainty, grid, None) if uncertainty else None
        set_origin(image, origin)
        progress.finish()
        return Prediction(image, images[0], bound)

    def _listed(self, inputs: Sequence[ImageSource | Sequence[ImageSource]]) -> list[ImageSource]:
        sources = []
        for given in inputs:
            sources += list(given) if isinstance(given, list | tuple) else [given]
        names = self.card.recipe.inputs
        if len(sources) != len(names):
            raise UserError(
                f"The model takes {len(names)} image(s), in the order {', '.join(names)}, and got {len(sources)}."
            )
        return sources

    def _prepare(self, images: Sequence[sitk.Image], override: bool) -> tuple[PreparedScan, list[Finding]]:
        recipe = self.card.recipe
        findings = list(check_images(images, recipe.inputs))
        _refuse(findings, override)  # A CT might fail to be prepared, with a message that misleads.

        scan = prepare_scan(images, recipe)
        takes_any_contrast = METHODS[self.card.method].adapts
        if not takes_any_contrast:
            findings += check_contrast(scan, recipe.inputs, self.profiles)
        findings += check_inputs_in_line(scan, recipe.inputs)
        if self.template is not None:
            from ..registration.common_space import POOR_FIT, place  # Its optimiser takes long to import.

            scan, fit = place(scan, self.template)
            # Another contrast fits poorly too, and would be blamed on the pose.
            if fit < POOR_FIT and not takes_any_contrast and not refusals(findings):
                findings.append(Finding(Kind.POOR_FIT, numbers=(float(fit),)))
        _refuse(findings, override)

        findings += check_geometry(images[0], scan, recipe)
        if self.card.was_trained_on(images[0]):
            findings.append(Finding(Kind.TRAINING_PATIENT))
        return scan, findings

    def _origin_of_result(self, mr: sitk.Image, findings: Sequence[Finding]) -> Origin:
        card = self.card
        made = Origin(
            model=f"{self.name} ({card.method}, {card.cases} cases, id {card.salt[:8]})",
            is_ct=card.recipe.target_is_ct,
            kvp=card.recipe.kvp,
        )
        return made.placed_like(origin_of(mr)).with_findings(refusals(findings)).with_findings(findings)


def load_model(path: str | Path) -> Model:
    """Read a model file. Nothing in it is executed.

    Args:
        path: A file that `Model.save` or `mr2ct train` wrote, in this version or an earlier one.

    Returns:
        The model.

    Raises:
        UserError: The file is missing, damaged, or from a newer version.
    """
    card = read_card(path)
    method = load_method(card.method)
    arrays = read_arrays(path)
    with blaming_model(path):
        profiles = _checked_profiles(arrays["profiles"], card)
        template = _checked_template(arrays["template"]) if card.recipe.common_space else None
        synthesizer = method.restore(arrays, card.recipe, card.settings)
    return Model(card, synthesizer, profiles, template, Path(path).name)


def _refuse(findings: Sequence[Finding], override: bool) -> None:
    reasons = refusals(findings)
    if reasons and not override:
        raise UserError(f"{in_words(reasons)} The result would be wrong. Check the input, or override this check.")


def _checked_profiles(stored: np.ndarray, card: Card) -> np.ndarray:
    profiles = stored.astype(float)
    if profiles.shape != (card.cases, len(card.recipe.inputs), PROFILE_LENGTH) or not np.isfinite(profiles).all():
        raise ValueError("its profiles of the training scans are not valid")
    return profiles


def _checked_template(stored: np.ndarray) -> sitk.Image:
    from ..registration.common_space import TEMPLATE_MM  # That module's optimiser takes long to import.

    voxels = stored.astype(np.float32)
    is_a_volume = voxels.ndim == 3 and all(2 <= length < _MOST_TEMPLATE_VOXELS for length in voxels.shape)
    if not is_a_volume or not np.isfinite(voxels).all():
        raise ValueError("its template is not valid")
    return Grid.centred(voxels.shape[::-1], [TEMPLATE_MM] * 3).image(voxels)
