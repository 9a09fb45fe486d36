"""Options that several commands have."""

import argparse
from pathlib import Path
from typing import Any

from ..registration import ALIGNMENTS


def add_output(command: argparse.ArgumentParser, name: str, about: str | None = None) -> None:
    command.add_argument("-o", "--output", required=True, type=Path, metavar=name, help=about)


def add_series(command: argparse.ArgumentParser) -> None:
    text = "choose among DICOM series, by number or part of the description"
    command.add_argument("--series", action="append", default=[], metavar="TEXT", help=text)


def add_scheduler(command: argparse.ArgumentParser) -> None:
    command.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster that sees the cohort's paths")


def add_cohort_options(command: argparse.ArgumentParser, inputs: str = "mr", target: str = "ct") -> None:
    command.add_argument(
        "cohort", type=Path, help=f"a folder of cases (CASE/{inputs}.*, CASE/{target}.*) or of DICOM, or a CSV of paths"
    )
    command.add_argument("--inputs", default=inputs, metavar="NAME,...", help="a case's inputs (default: %(default)s)")
    command.add_argument("--target", default=target, metavar="NAME", help="the file to learn (default: %(default)s)")
    command.add_argument("--aligned", action=argparse.BooleanOptionalAction, help="each target already lies on its MR")
    command.add_argument("--alignment", choices=ALIGNMENTS, default="bspline", help="default: %(default)s")
    command.add_argument("--seed", type=int, default=0, metavar="N")
    add_series(command)


def cohort_options(options: argparse.Namespace) -> dict[str, Any]:
    names = ("inputs", "target", "alignment", "seed", "series")
    return {name: getattr(options, name) for name in names} | {"aligned": bool(options.aligned)}
