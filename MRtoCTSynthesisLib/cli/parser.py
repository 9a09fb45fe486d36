"""The list of commands, and their parser. It imports nothing heavy, so that help is immediate."""

from argparse import ArgumentParser
from pathlib import Path

from .. import __version__
from . import contrasts, doses, evaluation, prediction, report, training

# In the order of the help.
_COMMANDS = (
    training.DEMO,
    training.TRAIN,
    prediction.PREDICT,
    evaluation.EVALUATE,
    training.CROSSVAL,
    prediction.EXPORT,
    evaluation.REGISTER,
    training.CACHE,
    doses.DVH,
    doses.GAMMA,
    doses.DOSE,
    evaluation.ATTENUATION,
    report.REPORT,
    contrasts.CONTRAST,
    contrasts.NORMALIZE,
    contrasts.SHARPEN,
    contrasts.HISTOGRAM,
    training.INFO,
)


def make_parser() -> ArgumentParser:
    """The parser of the whole command line. In the options that it returns, `run` is the chosen command's handler."""
    parser = ArgumentParser("mr2ct", description="Synthetic CT from MR.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"mr2ct {__version__}")
    parser.add_argument(
        "--worker",
        metavar="SCRATCH",
        type=Path,
        help="report as JSON lines; when standard input closes, remove the folder SCRATCH and exit",
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in _COMMANDS:
        own = subparsers.add_parser(command.name, help=command.summary, description=command.summary, allow_abbrev=False)
        command.add_options(own)
        own.add_argument("--threads", type=int, metavar="N", help="default: all cores")
        own.set_defaults(run=command.run)
    return parser
