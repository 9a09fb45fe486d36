"""The grammar of the commands that work between MR contrasts."""

import argparse
from pathlib import Path

from ..methods import METHODS
from ..methods.psi_clone.settings import SEQUENCES
from .options import add_cohort_options, add_output


def _contrast(command: argparse.ArgumentParser) -> None:
    add_cohort_options(command, "t1", "t2")
    command.add_argument("images", nargs="+", metavar="INPUT", help="the patient's image for each of the inputs")
    add_output(command, "FILE")
    command.add_argument("--method", choices=METHODS, default="replica", help="default: %(default)s")
    command.add_argument("--override", action="store_true", help="accept an input that is refused")
    command.add_argument("--against", metavar="IMAGE", help="the true image, to score the result")
    _lesions(command)


def _lesions(command: argparse.ArgumentParser) -> None:
    command.add_argument("--lesions", metavar="MASK", help="say how well these lesions show")
    command.add_argument("--json", action="store_true")


def _normalize(command: argparse.ArgumentParser) -> None:
    command.add_argument("scan")
    command.add_argument("--like", metavar="REFERENCE", help="the scan whose intensities it should get")
    add_output(command, "FILE")
    command.add_argument(
        "--method", default="psi-clone", metavar="NAME", help="psi-clone (default), white-matter-peak or histogram"
    )
    command.add_argument("--sequence", choices=SEQUENCES, help="of SCAN; default: t2 if its CSF is bright, else spgr")


def _sharpen(command: argparse.ArgumentParser) -> None:
    command.add_argument("fine", help="usually a T1")
    command.add_argument("thick", help="usually a T2")
    add_output(command, "FILE", "THICK on the grid of FINE")


def _histogram(command: argparse.ArgumentParser) -> None:
    command.add_argument("first")
    command.add_argument("second")
    command.add_argument("-o", "--output", type=Path, metavar="PNG")
    command.add_argument("--mask", help="where to count (default: the first image's body)")
    _lesions(command)


CONTRAST_COMMANDS = {
    "contrast": ("Make a missing MR contrast: train on a cohort, and predict.", _contrast),
    "normalize": ("Give a brain scan the intensities of another.", _normalize),
    "sharpen": ("Make thin slices from thick ones, guided by a finer scan.", _sharpen),
    "histogram": ("Draw the joint histogram of two images, and score their likeness.", _histogram),
}
