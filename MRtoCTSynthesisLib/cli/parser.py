"""The command line's grammar. It imports nothing heavy, so that help is immediate."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from .. import __version__
from ..methods import PRESETS


def setting_fields() -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for presets in PRESETS.values() for field in dataclasses.fields(presets["default"])}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mr2ct", description="Synthetic CT from MR.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"mr2ct {__version__}")
    parser.add_argument(
        "--worker",
        metavar="SCRATCH",
        type=Path,
        help="report as JSON lines; when standard input closes, remove the folder SCRATCH and exit",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, add_arguments) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_arguments(command)
        command.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    return parser


def _demo(command: argparse.ArgumentParser) -> None:
    command.add_argument("folder", nargs="?", default="mr2ct-demo", type=Path, help="default: %(default)s")
    command.add_argument("--site", choices=("head", "pelvis"), default="head", help="default: %(default)s")


def _train(command: argparse.ArgumentParser) -> None:
    command.add_argument("cohort", type=Path, help="a folder of cases: CASE/mr.*, CASE/ct.*, optionally CASE/mask.*")
    command.add_argument("-o", "--output", required=True, type=Path, metavar="MODEL")
    command.add_argument("--method", choices=PRESETS, default="forest")
    command.add_argument(
        "--preset", choices=sorted({name for names in PRESETS.values() for name in names}), default="default"
    )
    command.add_argument("--aligned", action=argparse.BooleanOptionalAction, help="each CT already lies on its MR")
    command.add_argument("--inputs", default="mr", metavar="NAME,...", help="the input files of a case (default: mr)")
    command.add_argument("--target", default="ct", metavar="NAME", help="the file to learn (default: ct)")
    command.add_argument("--seed", type=int, default=0, metavar="N")
    settings = command.add_argument_group("settings", "Each changes one value of the preset. Defaults are in brackets.")
    for name, field in setting_fields().items():
        option: dict[str, Any] = {"help": f"{field.metadata['help']} [{field.default}]"}
        if isinstance(field.default, bool):
            option["action"] = argparse.BooleanOptionalAction
        elif isinstance(field.default, str):
            option["choices"] = field.metadata["allowed"]
        else:
            option |= {"type": type(field.default), "metavar": "N"}
        settings.add_argument(f"--{name.replace('_', '-')}", **option)


def _predict(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", type=Path)
    command.add_argument("inputs", nargs="+", metavar="INPUT", help="one image for each of the model's inputs")
    command.add_argument("-o", "--output", required=True, type=Path, metavar="OUT")
    command.add_argument("--uncertainty", type=Path, metavar="FILE", help="also write the trees' disagreement, in HU")


def _evaluate(command: argparse.ArgumentParser) -> None:
    command.add_argument("sct")
    command.add_argument("ct")
    command.add_argument("--mask", help="where to score (default: the CT's body)")
    command.add_argument("--json", action="store_true")
    command.add_argument("--structures", type=Path, help="also score inside each of these structures")
    command.add_argument("--residual", type=Path, metavar="FILE", help="write sCT less CT")
    command.add_argument("--misclassification", type=Path, metavar="FILE", help="write where the tissue class is wrong")
    command.add_argument("--picture", type=Path, metavar="PNG", help="write slices of both images and the residual")


def _info(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", type=Path)
    command.add_argument("--json", action="store_true")


_COMMANDS = {
    "demo": ("Train and predict on generated phantoms.", _demo),
    "train": ("Learn from patients who have both an MR and a CT.", _train),
    "predict": ("Make a synthetic CT.", _predict),
    "evaluate": ("Score a synthetic CT against the real one.", _evaluate),
    "info": ("Show a model's card.", _info),
}
