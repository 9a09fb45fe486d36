"""The grammar of the commands on dose."""

import argparse
from pathlib import Path


def _assignment(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        return name, float(number if name else "")
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBER") from None


def _criteria(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("gamma")
    group.add_argument("--percent", type=float, default=2.0, help="dose criterion (default: 2)")
    group.add_argument("--distance", type=float, default=2.0, metavar="MM", help="distance criterion (default: 2)")
    group.add_argument("--threshold", type=float, default=10.0, metavar="PERCENT", help="of the maximum (default: 10)")
    group.add_argument("--local", action=argparse.BooleanOptionalAction, help="relative to each voxel's own dose")
    command.add_argument("--json", action="store_true")


def _histograms(command: argparse.ArgumentParser) -> None:
    command.add_argument("--metric", action="append", default=[], help="a further one, such as D90, D2cc or V20Gy")
    _criteria(command)


def _scale(command: argparse.ArgumentParser) -> None:
    command.add_argument("--scale", type=float, metavar="GY", help="Gy for each unit of a dose that is not in Gy")


def _recalculation(command: argparse.ArgumentParser) -> None:
    command.add_argument("sct")
    command.add_argument("ct")
    command.add_argument("--structures", type=Path, help="an RTSTRUCT, a label map or a folder of masks")
    command.add_argument("--target", metavar="NAME", help="the structure that gets the prescription")
    command.add_argument("--plan", type=Path, metavar="RTPLAN", help="without one, beams are fitted to the target")
    command.add_argument("--prescription", type=float, metavar="GY", help="default: the plan's")
    command.add_argument("--energy", type=int, default=6, metavar="MV", help="of fitted beams: 6, 10 or 15")
    command.add_argument("--densities", type=Path, metavar="CSV", help="a table with the columns hu and density")
    command.add_argument("--set-density", type=_assignment, action="append", default=[], metavar="NAME=DENSITY")
    command.add_argument("--drawn-on", choices=("ct", "sct"), help="where the structures and the plan lie")
    command.add_argument("--alignment", choices=("auto", "none", "rigid"), default="auto")
    _histograms(command)


def _dvh(command: argparse.ArgumentParser) -> None:
    command.add_argument("dose", help="RTDOSE or a volume; with --against, the dose on the CT")
    command.add_argument("structures", type=Path, help="an RTSTRUCT, a label map or a folder of masks")
    command.add_argument("--against", metavar="DOSE", help="the dose on the synthetic CT")
    command.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="for the tables, curves and maps")
    _scale(command)
    _histograms(command)


def _gamma(command: argparse.ArgumentParser) -> None:
    command.add_argument("reference")
    command.add_argument("evaluated")
    command.add_argument("--mask", help="test only these voxels")
    command.add_argument("-o", "--output", type=Path, metavar="FILE", help="the gamma map")
    _criteria(command)


def _dose(command: argparse.ArgumentParser) -> None:
    _recalculation(command)
    command.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="for the doses, tables, curves and maps")


def _attenuation(command: argparse.ArgumentParser) -> None:
    command.add_argument("sct")
    command.add_argument("--against", metavar="CT", help="also give the error in the correction factors")
    command.add_argument("--kvp", type=float, help="of the training CTs (default: as the sCT states, or 120)")
    command.add_argument("-o", "--output", type=Path, metavar="FILE", help="the map, per centimetre")
    command.add_argument("--json", action="store_true")


def _report(command: argparse.ArgumentParser) -> None:
    _recalculation(command)
    command.add_argument("-o", "--output", required=True, type=Path, metavar="HTML")
    command.add_argument("--doses", nargs=2, metavar=("ON_CT", "ON_SCT"), help="from a planning system")
    _scale(command)
    command.add_argument("--mr", help="also show the MR")
    command.add_argument("--model", type=Path, help="also check the images against this model's training patients")
    text = "mae=100 (HU), dose=2 (percent, in the target) or gamma=95 (percent passing)"
    command.add_argument("--tolerance", type=_assignment, action="append", default=[], metavar="NAME=LIMIT", help=text)


DOSE_COMMANDS = {
    "dvh": ("Dose-volume histograms, of one dose or two.", _dvh),
    "gamma": ("The gamma index of two doses.", _gamma),
    "dose": ("Calculate the same beams on a CT and its synthetic CT.", _dose),
    "attenuation": ("The 511 keV attenuation map for PET, and its error.", _attenuation),
    "report": ("One patient's results against tolerances, as an HTML page.", _report),
}
