"""The commands that make and describe models: demo, train, crossval, info and cache."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import Field, asdict
from pathlib import Path
from typing import Any

from ..methods import METHODS, setting_fields
from .command import Caller, Command, Outcome
from .options import SHOW_DEFAULT, add_cohort_options, add_json, add_output, add_scheduler, cohort_options
from .request_options import CrossvalOptions, MethodOptions
from .requests import CrossvalRequest, DemoRequest, TrainRequest

_SAVING_SHARE = 0.03  # Of the progress bar of `train`.


def _add_demo_options(command: ArgumentParser) -> None:
    command.add_argument("folder", nargs="?", default="mr2ct-demo", type=Path, help=SHOW_DEFAULT)
    command.add_argument("--site", choices=("head", "pelvis"), default="head", help=SHOW_DEFAULT)


def _run_demo(options: Namespace, caller: Caller) -> Outcome:
    return demo(DemoRequest(options.folder, options.site), caller)


def demo(request: DemoRequest, caller: Caller) -> Outcome:
    """Train on phantoms, and score the synthetic CT of another."""
    from ..workflows.demo import run_demo

    scores, verdict = run_demo(request.folder, request.site, caller.progress)
    rows = [
        ("Phantom figures", f"an unseen {request.site} phantom; they say nothing about real scans"),
        *scores.rows(),
        ("Dose", verdict),
        ("Picture", str(request.folder / "result.png")),
        ("Report", str(request.folder / "report.html")),
    ]
    return Outcome(rows)


DEMO = Command("demo", "Train and predict on generated phantoms.", _add_demo_options, _run_demo)


def _add_train_options(command: ArgumentParser) -> None:
    add_cohort_options(command)
    add_output(command, "MODEL")
    command.add_argument("--method", choices=METHODS, default=MethodOptions.method)
    presets = sorted({name for about in METHODS.values() for name in about.presets})
    command.add_argument("--preset", choices=presets, default=MethodOptions.preset)
    command.add_argument("--qc", type=Path, metavar="FOLDER", help="for each case's picture (default: MODEL-qc)")
    settings = command.add_argument_group("settings", "Each changes one value of the preset. Defaults are in brackets.")
    for name, of_methods in setting_fields().items():
        settings.add_argument(f"--{name.replace('_', '-')}", **_setting_option(of_methods))


def _setting_option(of_methods: dict[str, Field[Any]]) -> dict[str, Any]:
    """The keywords of `add_argument` for one setting, from its field in each method that has it."""
    field = next(iter(of_methods.values()))  # A name has the same type and range in every method.
    defaults = ", ".join(f"{method} {own.default}" for method, own in of_methods.items())
    about = f"{field.metadata['help']} [{defaults}]"
    if isinstance(field.default, bool):
        return {"help": about, "action": BooleanOptionalAction}
    if isinstance(field.default, str):
        return {"help": about, "choices": field.metadata["allowed"]}
    return {"help": about, "type": type(field.default), "metavar": "N"}


def _run_train(options: Namespace, caller: Caller) -> Outcome:
    given = vars(options)
    settings = {name: given[name] for name in setting_fields() if given[name] is not None}
    method = MethodOptions(options.method, options.preset, settings)
    return train(TrainRequest(options.cohort, options.output, options.qc, cohort_options(options), method), caller)


def train(request: TrainRequest, caller: Caller) -> Outcome:
    """Train a model and save it. The outcome's data are its card."""
    from ..io.model_file import check_model_output, qc_folder_of
    from ..workflows.train import train as train_model

    check_model_output(request.output)
    qc = request.qc or qc_folder_of(request.output)
    model = train_model(
        request.cohort,
        method=request.method_options.method,
        preset=request.method_options.preset,
        qc=qc,
        progress=caller.progress.part(1 - _SAVING_SHARE),
        **asdict(request.cohort_options),
        **request.method_options.settings,
    )
    model.save(request.output, caller.progress.part(_SAVING_SHARE, "Saving"))
    left_out = [case.name for case in model.quality if not case.is_used]
    rows = [
        ("Model", str(request.output)),
        ("Quality control", str(qc)),
        ("Left out", ", ".join(left_out) or "none"),
        *model.card.rows(),
    ]
    return Outcome(rows, model.card.as_json())


TRAIN = Command("train", "Learn from patients who have both an MR and a CT.", _add_train_options, _run_train)


def _add_crossval_options(command: ArgumentParser) -> None:
    add_cohort_options(command)
    add_output(command, "FOLDER", "run again with the same folder to resume")
    command.add_argument(
        "--method",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"{', '.join(METHODS)}; with a label, preset and settings as in few=forest:paper,trees=5",
    )
    command.add_argument("--folds", type=int, metavar="K", help="default: leave one out")
    command.add_argument(
        "--structure",
        default=CrossvalOptions.structure,
        metavar="NAME",
        help='the mask in a case to compare doses in (default: %(default)s), or ""',
    )
    add_scheduler(command)


def _run_crossval(options: Namespace, caller: Caller) -> Outcome:
    request = CrossvalRequest(
        cohort=options.cohort,
        output=options.output,
        methods=tuple(options.method or [MethodOptions.method]),
        cohort_options=cohort_options(options),
        options=CrossvalOptions(options.folds, options.structure, options.scheduler),
    )
    return crossval(request, caller)


def crossval(request: CrossvalRequest, caller: Caller) -> Outcome:
    """Cross-validate the methods, and give each one's main score."""
    from ..workflows.crossval.report import REPORT
    from ..workflows.crossval.run import crossval as cross_validate

    validation = cross_validate(
        request.cohort,
        request.output,
        request.methods,
        progress=caller.progress,
        **asdict(request.cohort_options),
        **asdict(request.options),
    )
    main_score = validation.names("scores")[:1]
    _header, *summary = validation.summary(main_score)
    rows = []
    for score, label, count, mean, deviation, *_percentiles in summary:
        rows.append((label, f"{score} {mean}, s.d. {deviation}, in {count} cases"))
    failed = []
    for label, results in validation.results.items():
        failed += [f"{label} on {result.case}" for result in results if not result.scores]
    if failed:
        rows.append(("Failed", ", ".join(failed)))
    rows.append(("Report", str(request.output / REPORT)))
    return Outcome(rows)


CROSSVAL = Command("crossval", "Compare methods on patients that they never saw.", _add_crossval_options, _run_crossval)


def _add_info_options(command: ArgumentParser) -> None:
    command.add_argument("model", type=Path)
    add_json(command)


def _run_info(options: Namespace, caller: Caller) -> Outcome:
    from ..model.card import read_card

    card = read_card(options.model)
    return Outcome(card.rows(), card.as_json())


INFO = Command("info", "Show a model's card.", _add_info_options, _run_info)


def _add_cache_options(command: ArgumentParser) -> None:
    command.add_argument("--clear", action="store_true")


def _run_cache(options: Namespace, caller: Caller) -> Outcome:
    from ..io.cache import cache_folder, cache_size, clear_cache

    if options.clear:
        clear_cache()
    entries, size_in_bytes = cache_size()
    return Outcome([("Folder", str(cache_folder())), ("Alignments", f"{entries} ({size_in_bytes / 1e6:.1f} MB)")])


CACHE = Command("cache", "Show or clear the stored alignments.", _add_cache_options, _run_cache)
