"""Command-line options that several groups of commands have."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ..registration import ALIGNMENTS
from .request_options import CohortOptions

SHOW_DEFAULT = "default: %(default)s"


def optional_path(text: str) -> Path | None:
    """The type of an option that an empty text leaves out."""
    return Path(text) if text else None


def add_output(command: ArgumentParser, metavar: str, about: str | None = None) -> None:
    """Add a required `-o`. The help calls its value `metavar`, and says `about` of it."""
    command.add_argument("-o", "--output", required=True, type=Path, metavar=metavar, help=about)


def add_json(command: ArgumentParser) -> None:
    """Add `--json`, which prints the outcome's data in place of its rows."""
    command.add_argument("--json", action="store_true")


def add_series(command: ArgumentParser) -> None:
    """Add `--series`, which may be repeated."""
    about = "choose among DICOM series, by number or part of the description"
    command.add_argument("--series", action="append", default=[], metavar="TEXT", help=about)


def add_scheduler(command: ArgumentParser) -> None:
    """Add `--scheduler`."""
    command.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster that sees the cohort's paths")


def add_cohort_options(command: ArgumentParser, inputs: str = "mr", target: str = "ct") -> None:
    """Add the cohort and all that `cohort_options` reads, with these default names for a case's images."""
    command.add_argument(
        "cohort", type=Path, help=f"a folder of cases (CASE/{inputs}.*, CASE/{target}.*) or of DICOM, or a CSV of paths"
    )
    command.add_argument("--inputs", default=inputs, metavar="NAME,...", help="a case's inputs (default: %(default)s)")
    command.add_argument("--target", default=target, metavar="NAME", help="the file to learn (default: %(default)s)")
    command.add_argument("--aligned", action=BooleanOptionalAction, help="each target already lies on its MR")
    command.add_argument("--alignment", choices=ALIGNMENTS, default=CohortOptions.alignment, help=SHOW_DEFAULT)
    command.add_argument("--seed", type=int, default=CohortOptions.seed, metavar="N")
    add_series(command)


def cohort_options(options: Namespace) -> CohortOptions:
    """What the user chose among the options of `add_cohort_options`."""
    return CohortOptions(
        inputs=tuple(options.inputs.split(",")),
        target=options.target,
        aligned=bool(options.aligned),
        alignment=options.alignment,
        seed=options.seed,
        series=tuple(options.series),
    )
