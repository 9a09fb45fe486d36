"""From a cohort to a model."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..cohort.cases import NO_ALIGNMENT, CohortSource, Pairing, find_cases
from ..cohort.digests import salted
from ..cohort.preparation import PreparedCohort, QualityOutput, prepare_cohort
from ..core.errors import UserError
from ..core.parallel import using_threads
from ..core.progress import Progress
from ..methods import METHODS, load_method, make_settings
from ..methods.protocol import Fit
from ..methods.settings import Settings
from ..model.card import Card, ErrorEstimate
from ..model.model import Model
from ..preprocessing.likeness import profile_of
from ..registration import ALIGNMENTS
from ..reporting.quality import picture_writer

# The share of the progress that goes to preparing the cases. The rest is for learning.
_SHARE_WITHOUT_REGISTRATION = 0.15
_SHARE_WITH_REGISTRATION = 0.5
_SALT_DIGITS = 32


def train(
    cohort: CohortSource,
    *,
    method: str = "forest",
    preset: str = "default",
    aligned: bool = False,
    alignment: str = "bspline",
    inputs: Sequence[str] = ("mr",),
    target: str = "ct",
    series: Sequence[str] = (),
    qc: str | Path | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Model:
    """Train a model on patients who have both an MR and a CT, or both of two MR contrasts.

    Every case is checked, its target is aligned to its MR, and the method learns from those that pass. A case that
    must not be learned from, such as one whose CT is not in HU, is left out; the model's `quality` says why.

    Args:
        cohort: A folder with a folder for each case, a folder of DICOM exports, a CSV file of paths, or a list
            of `Case`.
        method: "forest", which is trees with a U-Net, or another of those in docs/methods.md.
        preset: The method's settings to start from. The forest has "default", "trees" and "paper".
        aligned: Whether each target already lies on its MR. That is still checked.
        alignment: Otherwise, how it is registered to its MR: "rigid", "affine" or "bspline".
        inputs: The names of the images to learn from, as a list or as one text with commas. The model takes them
            in this order.
        target: The name of the image to learn. Only one that is named "ct" is in HU.
        series: Numbers or parts of descriptions, to choose among a patient's DICOM series.
        qc: A folder for quality control. It gets a picture of each case, and quality.csv.
        seed: Of the random numbers, 0 or more. The same seed gives the same model, on any number of threads.
        threads: How many to use. By default, one for each core.
        progress: Follows the work, gets a note for each remark and each case that is left out, and can cancel.
        **settings: Changes to single settings of the preset, as in `trees=30`.

    Returns:
        The model. It is not saved until you call its `save`.

    Raises:
        UserError: An option is wrong, a case is incomplete or cannot be read, or no case can be used.
        Cancelled: `progress` was cancelled.

    Example:
        Two coarse phantoms, and settings that make it quick rather than good:

        >>> from MRtoCTSynthesisLib import Case
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> heads = {f"head{seed}": head_phantom(seed, (3, 3, 3)) for seed in (1, 2)}
        >>> cases = [Case(name, [head.mr], head.ct) for name, head in heads.items()]
        >>> model = train(cases, aligned=True, samples=3000, trees=4, filter_steps=20)
        >>> [(case.name, case.is_used) for case in model.quality]
        [('head1', True), ('head2', True)]
    """
    progress = progress or Progress()
    chosen_settings = make_settings(method, preset, settings)
    input_names = checked_names(inputs, target, METHODS[method].adapts)
    check_options(seed, alignment)
    pairing = Pairing(input_names, target, NO_ALIGNMENT if aligned else alignment)
    cases = find_cases(cohort, pairing, series, METHODS[method].further_files)

    preparing_share = _SHARE_WITHOUT_REGISTRATION if aligned else _SHARE_WITH_REGISTRATION
    with using_threads(threads):
        prepared = prepare_cohort(cases, pairing, quality_output(qc), progress.part(preparing_share))
        learning = progress.part(1 - preparing_share)
        fit = load_method(method).fit(prepared.cases, prepared.recipe, chosen_settings, seed, learning)

    card = _make_card(method, preset, chosen_settings, seed, prepared, fit)
    progress.finish()
    return Model(card, fit.synthesizer, _brightness_profiles(prepared), prepared.template, quality=prepared.quality)


def checked_names(inputs: Sequence[str], target: str, may_be_an_input: bool = False) -> tuple[str, ...]:
    """Check that each image of a case has a name of its own, in any letter case.

    Args:
        inputs: The names of the inputs, as a list or as one text with commas.
        target: The name of the target.
        may_be_an_input: Whether the method can learn an image from itself.

    Returns:
        The names of the inputs, without spaces around them.

    Raises:
        UserError: There is no input, or a name is empty or is given twice.
    """
    given = inputs.split(",") if isinstance(inputs, str) else inputs
    names = tuple(name.strip() for name in given)
    all_names = [name.lower() for name in names]
    learns_an_input = may_be_an_input and target in names
    if not learns_an_input:
        all_names.append(target.lower())
    if not names or "" in all_names or len(set(all_names)) < len(all_names):
        raise UserError(f"The inputs ({', '.join(names)}) and the target ({target}) each need a name of their own.")
    return names


def check_options(seed: int, alignment: str) -> None:
    """Raise a UserError if the seed is negative or the kind of registration is unknown."""
    if seed < 0:
        raise UserError(f"The seed must not be negative, as {seed} is.")
    if alignment not in ALIGNMENTS:
        raise UserError(f"There is no alignment {alignment!r}. Choose from {', '.join(ALIGNMENTS)}.")


def quality_output(folder: str | Path | None) -> QualityOutput:
    """Ask for the table and the pictures of quality control in a folder. With None, nothing is saved."""
    if folder is None:
        return QualityOutput()
    return QualityOutput(Path(folder), picture_writer(Path(folder)))


def _make_card(method: str, preset: str, settings: Settings, seed: int, prepared: PreparedCohort, fit: Fit) -> Card:
    # A salt made of all the images keeps the file reproducible, and nobody who lacks them can foresee it.
    salt = salted(str(seed), "".join(prepared.digests))[:_SALT_DIGITS]
    return Card(
        method=method,
        preset=preset,
        settings=settings,
        recipe=prepared.recipe,
        cases=len(prepared.cases),
        seed=seed,
        versions={"mr2ct": __version__, "numpy": np.__version__, "numba": version("numba")},
        estimate=None if fit.held_out_mae is None else _estimate_error(fit.held_out_mae),
        salt=salt,
        image_hashes=sorted(salted(salt, digest) for digest in prepared.digests),
    )


def _estimate_error(held_out_mae: np.ndarray) -> ErrorEstimate:
    """Sum up the errors on held-out patients, which have a row for each stage and a column for each case."""
    mean_by_stage = held_out_mae.mean(axis=1).round(2).tolist()
    after_last_stage = held_out_mae[-1]
    return ErrorEstimate(
        mae=mean_by_stage[-1],
        best_case=round(float(after_last_stage.min()), 2),
        worst_case=round(float(after_last_stage.max()), 2),
        mae_by_stage=mean_by_stage,
    )


def _brightness_profiles(prepared: PreparedCohort) -> np.ndarray:
    """What a new scan's contrast is checked against. They are sorted, so their order says nothing about the cases."""
    profiles = [profile_of(case.scan).round(3).tolist() for case in prepared.cases]
    return np.array(sorted(profiles))
