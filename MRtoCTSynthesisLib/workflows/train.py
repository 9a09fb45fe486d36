"""From a cohort to a model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..cohort.digests import salted
from ..cohort.preparation import prepare_cohort
from ..core.errors import UserError
from ..core.parallel import using_threads
from ..core.progress import Progress
from ..io.cohort import Case, Cohort, read_cohort
from ..methods import METHODS, load_method, make_settings
from ..model.card import Card, ErrorEstimate
from ..model.model import Model
from ..preprocessing.likeness import profile_of
from ..registration import ALIGNMENTS
from ..reporting.quality import picture_writer


def train(
    cohort: str | os.PathLike[str] | Sequence[Case],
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
    """Learn `target` from `inputs`. Further keywords change single settings of the preset, as in `trees=30`.

    `qc` is a folder for a picture and a score of each case. The same scores are in the model's `quality`.
    """
    progress = progress or Progress()
    chosen = make_settings(method, preset, settings)
    names = checked_names(inputs, target, METHODS[method].adapts)
    check_options(seed, alignment)
    found = find_cases(cohort, names, target, series, METHODS[method].further_files)
    with using_threads(threads):
        share, folder = 0.15 if aligned else 0.5, None if qc is None else Path(qc)
        prepared = prepare_cohort(
            found, names, target, "none" if aligned else alignment, folder, progress.part(share), picture_writer(folder)
        )
        fit = load_method(method).fit(prepared.cases, prepared.recipe, chosen, seed, progress.part(1 - share))
    # A salt made of all the images keeps the file reproducible, and nobody who lacks them can foresee it.
    salt = salted(str(seed), "".join(prepared.digests))[:32]
    card = Card(
        method=method,
        preset=preset,
        settings=chosen,
        recipe=prepared.recipe,
        cases=len(prepared.cases),
        seed=seed,
        versions={"mr2ct": __version__, "numpy": np.__version__, "numba": version("numba")},
        estimate=None if fit.held_out_mae is None else _estimate(fit.held_out_mae),
        salt=salt,
        image_hashes=sorted(salted(salt, digest) for digest in prepared.digests),
    )
    progress.finish()
    profiles = np.array(sorted(profile_of(case.scan).round(3).tolist() for case in prepared.cases))
    return Model(card, fit.synthesizer, profiles, prepared.template, quality=prepared.quality)


def checked_names(inputs: Sequence[str], target: str, may_be_an_input: bool = False) -> tuple[str, ...]:
    names = tuple(name.strip() for name in (inputs.split(",") if isinstance(inputs, str) else inputs))
    everything = [name.lower() for name in (*names, *[target] * (not may_be_an_input or target not in names))]
    if not names or not all(everything) or len(set(everything)) < len(everything):
        raise UserError(f"The inputs ({', '.join(names)}) and the target ({target}) each need a name of their own.")
    return names


def check_options(seed: int, alignment: str) -> None:
    if seed < 0:
        raise UserError(f"The seed must not be negative, as {seed} is.")
    if alignment not in ALIGNMENTS:
        raise UserError(f"There is no alignment {alignment!r}. Choose from {', '.join(ALIGNMENTS)}.")


def find_cases(
    cohort: str | os.PathLike[str] | Sequence[Case],
    inputs: Sequence[str],
    target: str,
    series: Sequence[str],
    further: Sequence[str],
) -> Cohort:
    if isinstance(cohort, str | os.PathLike):
        return read_cohort(Path(cohort).absolute(), inputs, target, series, further)
    if not cohort:
        raise UserError("There are no cases to train on.")
    return Cohort([replace(one, further={n: one.further[n] for n in further if n in one.further}) for one in cohort])


def _estimate(mae: np.ndarray) -> ErrorEstimate:
    by_stage = mae.mean(axis=1).round(2).tolist()
    return ErrorEstimate(by_stage[-1], round(float(mae[-1].min()), 2), round(float(mae[-1].max()), 2), by_stage)
