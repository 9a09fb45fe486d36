"""Command-line options that the commands on dose and the report share."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path

from .options import add_json
from .request_options import DOSE_ALIGNMENTS, DvhOptions, GammaOptions, RecalculationOptions
from .requests import PatientFiles

ABOUT_STRUCTURES = "an RTSTRUCT, a label map or a folder of masks"


def name_and_number(text: str) -> tuple[str, float]:
    """The type of an option that is written NAME=NUMBER.

    Raises:
        ArgumentTypeError: The text has another form.
    """
    name, _, number = text.rpartition("=")
    malformed = ArgumentTypeError(f"{text!r} is not NAME=NUMBER")
    if not name:
        raise malformed
    try:
        return name, float(number)
    except ValueError:
        raise malformed from None


def add_scale(command: ArgumentParser) -> None:
    """Add `--scale`."""
    command.add_argument("--scale", type=float, metavar="GY", help="Gy for each unit of a dose that is not in Gy")


def add_gamma_options(command: ArgumentParser) -> None:
    """Add all that `gamma_options` reads, and `--json`."""
    usual = GammaOptions()
    group = command.add_argument_group("gamma")
    group.add_argument("--percent", type=float, default=usual.percent, help="dose criterion (default: %(default)g)")
    group.add_argument(
        "--distance", type=float, default=usual.distance, metavar="MM", help="distance criterion (default: %(default)g)"
    )
    group.add_argument(
        "--threshold",
        type=float,
        default=usual.threshold,
        metavar="PERCENT",
        help="of the maximum (default: %(default)g)",
    )
    group.add_argument("--local", action=BooleanOptionalAction, help="relative to each voxel's own dose")
    add_json(command)


def gamma_options(options: Namespace) -> GammaOptions:
    """What the user chose among the options of `add_gamma_options`."""
    return GammaOptions(options.percent, options.distance, options.threshold, bool(options.local))


def add_dvh_options(command: ArgumentParser) -> None:
    """Add all that `dvh_options` reads."""
    command.add_argument("--metric", action="append", default=[], help="a further one, such as D90, D2cc or V20Gy")
    add_gamma_options(command)


def dvh_options(options: Namespace) -> DvhOptions:
    """What the user chose among the options of `add_dvh_options`."""
    return DvhOptions(tuple(options.metric), gamma_options(options))


def add_patient_files(command: ArgumentParser) -> None:
    """Add all that `patient_files` reads."""
    command.add_argument("sct", type=Path)
    command.add_argument("ct", type=Path)
    command.add_argument("--structures", type=Path, help=ABOUT_STRUCTURES)


def patient_files(options: Namespace) -> PatientFiles:
    """What the user gave for the arguments of `add_patient_files`."""
    return PatientFiles(options.sct, options.ct, options.structures)


def add_recalculation_options(command: ArgumentParser) -> None:
    """Add all that `recalculation_options` reads."""
    usual = RecalculationOptions()
    command.add_argument("--target", metavar="NAME", help="the structure that gets the prescription")
    command.add_argument("--plan", type=Path, metavar="RTPLAN", help="without one, beams are fitted to the target")
    command.add_argument("--prescription", type=float, metavar="GY", help="default: the plan's")
    command.add_argument("--energy", type=int, default=usual.energy, metavar="MV", help="of fitted beams: 6, 10 or 15")
    command.add_argument("--densities", type=Path, metavar="CSV", help="a table with the columns hu and density")
    command.add_argument("--set-density", type=name_and_number, action="append", default=[], metavar="NAME=DENSITY")
    command.add_argument("--drawn-on", choices=("ct", "sct"), help="where the structures and the plan lie")
    command.add_argument("--alignment", choices=DOSE_ALIGNMENTS, default=usual.alignment)


def recalculation_options(options: Namespace) -> RecalculationOptions:
    """What the user chose among the options of `add_recalculation_options`."""
    return RecalculationOptions(
        target=options.target,
        plan=options.plan,
        prescription=options.prescription,
        energy=options.energy,
        densities=options.densities,
        overrides=dict(options.set_density),
        drawn_on=options.drawn_on,
        alignment=options.alignment,
    )
