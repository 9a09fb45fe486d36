"""The command line's grammar. It imports nothing heavy, so that help is immediate."""

import argparse
from pathlib import Path
from typing import Any

from .. import __version__
from ..methods import METHODS, setting_fields
from ..registration import ALIGNMENTS
from .contrast_parser import CONTRAST_COMMANDS
from .dose_parser import DOSE_COMMANDS
from .options import add_cohort_options, add_output, add_scheduler, add_series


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
    add_cohort_options(command)
    add_output(command, "MODEL")
    command.add_argument("--method", choices=METHODS, default="forest")
    command.add_argument(
        "--preset", choices=sorted({name for about in METHODS.values() for name in about.presets}), default="default"
    )
    command.add_argument("--qc", type=Path, metavar="FOLDER", help="for each case's picture (default: MODEL-qc)")
    settings = command.add_argument_group("settings", "Each changes one value of the preset. Defaults are in brackets.")
    for name, fields in setting_fields().items():
        field, defaults = next(iter(fields.values())), [f"{method} {one.default}" for method, one in fields.items()]
        option: dict[str, Any] = {"help": f"{field.metadata['help']} [{', '.join(defaults)}]"}
        if isinstance(field.default, bool):
            option["action"] = argparse.BooleanOptionalAction
        elif isinstance(field.default, str):
            option["choices"] = field.metadata["allowed"]
        else:
            option |= {"type": type(field.default), "metavar": "N"}
        settings.add_argument(f"--{name.replace('_', '-')}", **option)


def _predict(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", type=Path)
    command.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="an image for each of the model's inputs, or a cohort"
    )
    command.add_argument(
        "-o", "--output", required=True, type=Path, metavar="OUT", help="a file; a folder for DICOM or a cohort"
    )
    command.add_argument("--dicom", action="store_true", help="write a CT series for a planning system")
    command.add_argument("--override", action=argparse.BooleanOptionalAction, help="accept an input that is refused")
    add_series(command)
    add_scheduler(command)
    _export_options(command)
    command.add_argument("--uncertainty", type=Path, metavar="FILE", help="also write how large the error may be")


def _crossval(command: argparse.ArgumentParser) -> None:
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
        default="gtv",
        metavar="NAME",
        help='the mask in a case to compare doses in (default: gtv), or ""',
    )
    add_scheduler(command)


def _export_options(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("DICOM export", "An MR that is not DICOM needs all three patient options.")
    group.add_argument("--structures", type=Path, help="bring these along as an RTSTRUCT")
    group.add_argument("--patient-name", default="", metavar="FAMILY^GIVEN")
    group.add_argument("--patient-id", default="", metavar="ID")
    group.add_argument("--patient-position", default="", metavar="HFS", help="HFS, FFS, HFP, FFP and so on")


def _export(command: argparse.ArgumentParser) -> None:
    command.add_argument("sct")
    command.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER")
    command.add_argument("--source", metavar="MR", help="the DICOM MR that it was made from")
    _export_options(command)


def _register(command: argparse.ArgumentParser) -> None:
    command.add_argument("fixed", help="usually the MR")
    command.add_argument("moving", help="usually the CT")
    command.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="MOVING on the grid of FIXED")
    command.add_argument("--alignment", choices=ALIGNMENTS, default="bspline", help="default: %(default)s")
    command.add_argument("--model", type=Path, help="first turn FIXED into the contrast of MOVING")
    command.add_argument("--transform", type=Path, metavar="FILE", help="also write the ITK transform (.tfm or .h5)")
    command.add_argument("--json", action="store_true")


def _cache(command: argparse.ArgumentParser) -> None:
    command.add_argument("--clear", action="store_true")


def _evaluate(command: argparse.ArgumentParser) -> None:
    command.add_argument("sct")
    command.add_argument("ct")
    command.add_argument("--mask", help="where to score (default: the CT's body)")
    command.add_argument("--json", action="store_true")
    command.add_argument(
        "--alignment", choices=("auto", "none", *ALIGNMENTS), default="auto", help="auto: rigid, if the CT is off"
    )
    command.add_argument("--aligned-ct", type=Path, metavar="FILE", help="write the CT as it was compared")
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
    "crossval": ("Compare methods on patients that they never saw.", _crossval),
    "export": ("Write a synthetic CT as a DICOM series.", _export),
    "register": ("Align one image to another by mutual information or through synthesis.", _register),
    "cache": ("Show or clear the stored alignments.", _cache),
    **DOSE_COMMANDS,
    **CONTRAST_COMMANDS,
    "info": ("Show a model's card.", _info),
}
