"""The commands that work between MR contrasts: contrast, normalize, sharpen and histogram."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import UserError
from ..methods import METHODS
from ..methods.psi_clone.settings import SEQUENCES
from .command import Caller, Command, Outcome
from .options import SHOW_DEFAULT, add_cohort_options, add_json, add_output, cohort_options
from .outputs import check_picture_output, check_volume_outputs

if TYPE_CHECKING:
    from ..io.volumes import ImageSource
    from ..workflows.histogram import ContrastComparison

_TRAINING_SHARE = 0.75  # Of the progress bar of `contrast`. The prediction has the rest.


def _add_contrast_options(command: ArgumentParser) -> None:
    add_cohort_options(command, "t1", "t2")
    command.add_argument("images", nargs="+", metavar="INPUT", help="the patient's image for each of the inputs")
    add_output(command, "FILE")
    command.add_argument("--method", choices=METHODS, default="replica", help=SHOW_DEFAULT)
    command.add_argument("--override", action="store_true", help="accept an input that is refused")
    command.add_argument("--against", metavar="IMAGE", help="the true image, to score the result")
    _add_lesions(command)
    add_json(command)


def _run_contrast(options: Namespace, caller: Caller) -> Outcome:
    from ..io.volumes import read_mask, read_volume, write_volume
    from ..workflows.histogram import compare_contrasts
    from ..workflows.train import train

    check_volume_outputs([options.output], [*options.images, options.against, options.lesions])
    input_names = _checked_input_names(options)
    # All are read before the training, so that a bad file does not waste it.
    images = [read_volume(image, "MR", options.series) for image in options.images]
    true_image = read_volume(options.against) if options.against else None
    lesions = read_mask(options.lesions) if options.lesions else None

    training = caller.progress.part(_TRAINING_SHARE)
    model = train(options.cohort, method=options.method, progress=training, **asdict(cohort_options(options)))
    synthetic = model.predict(images, override=options.override, progress=caller.progress.part(1 - _TRAINING_SHARE))
    write_volume(synthetic, options.output)

    outcome = Outcome([("Synthetic image", str(options.output)), ("Estimated error", model.card.estimated_error)])
    if true_image is not None:
        comparison = compare_contrasts(synthetic, true_image)
        outcome = _with_scores(outcome, comparison)
        return _with_lesions(outcome, comparison, lesions, ("synthetic", "true"))
    if lesions is not None:
        comparison = compare_contrasts(synthetic, images[0])
        return _with_lesions(outcome, comparison, lesions, ("synthetic", input_names[0]))
    return outcome


def _checked_input_names(options: Namespace) -> tuple[str, ...]:
    from ..io.cohort import modality_of
    from ..workflows.train import checked_names

    if modality_of(options.target) == "CT":
        raise UserError("This command makes MR contrasts. For a CT, use train and predict.")
    names = checked_names(options.inputs, options.target, may_be_an_input=True)
    if len(names) != len(options.images):
        raise UserError(f"Give one image for each of {', '.join(names)}, not {len(options.images)}.")
    return names


CONTRAST = Command(
    "contrast", "Make a missing MR contrast: train on a cohort, and predict.", _add_contrast_options, _run_contrast
)


def _add_normalize_options(command: ArgumentParser) -> None:
    command.add_argument("scan")
    command.add_argument("--like", metavar="REFERENCE", help="the scan whose intensities it should get")
    add_output(command, "FILE")
    command.add_argument(
        "--method", default="psi-clone", metavar="NAME", help="psi-clone (default), white-matter-peak or histogram"
    )
    command.add_argument("--sequence", choices=SEQUENCES, help="of SCAN; default: t2 if its CSF is bright, else spgr")


def _run_normalize(options: Namespace, caller: Caller) -> Outcome:
    from ..io.volumes import write_volume
    from ..workflows.normalize import normalize

    check_volume_outputs([options.output], [options.scan, options.like])
    image = normalize(options.scan, options.like, options.method, options.sequence, caller.progress)
    write_volume(image, options.output)
    return Outcome([("Normalised image", str(options.output)), ("Method", options.method)])


NORMALIZE = Command(
    "normalize", "Give a brain scan the intensities of another.", _add_normalize_options, _run_normalize
)


def _add_sharpen_options(command: ArgumentParser) -> None:
    command.add_argument("fine", help="usually a T1")
    command.add_argument("thick", help="usually a T2")
    add_output(command, "FILE", "THICK on the grid of FINE")


def _run_sharpen(options: Namespace, caller: Caller) -> Outcome:
    from ..io.volumes import write_volume
    from ..workflows.sharpen import sharpen

    check_volume_outputs([options.output], [options.fine, options.thick])
    image = sharpen(options.fine, options.thick, caller.progress)
    write_volume(image, options.output)
    return Outcome([("Sharpened image", str(options.output))])


SHARPEN = Command(
    "sharpen", "Make thin slices from thick ones, guided by a finer scan.", _add_sharpen_options, _run_sharpen
)


def _add_histogram_options(command: ArgumentParser) -> None:
    command.add_argument("first")
    command.add_argument("second")
    command.add_argument("-o", "--output", type=Path, metavar="PNG")
    command.add_argument("--mask", help="where to count (default: the first image's body)")
    _add_lesions(command)
    add_json(command)


def _run_histogram(options: Namespace, caller: Caller) -> Outcome:
    from ..workflows.histogram import compare_contrasts

    check_picture_output(options.output)
    comparison = compare_contrasts(options.first, options.second, options.mask)
    if options.output:
        comparison.save_histogram(options.output, (_axis_label(options.first), _axis_label(options.second)))
    outcome = _with_scores(Outcome([]), comparison)
    return _with_lesions(outcome, comparison, options.lesions, ("first", "second"))


def _axis_label(path: str) -> str:
    """The file's name with its folder, because the files of two cases often have the same name."""
    return "/".join(Path(path).parts[-2:])


HISTOGRAM = Command(
    "histogram",
    "Draw the joint histogram of two images, and score their likeness.",
    _add_histogram_options,
    _run_histogram,
)


def _add_lesions(command: ArgumentParser) -> None:
    command.add_argument("--lesions", metavar="MASK", help="say how well these lesions show")


def _with_scores(outcome: Outcome, comparison: "ContrastComparison") -> Outcome:
    from ..evaluation.scores import as_rows

    scores = comparison.scores()
    return Outcome([*outcome.rows, *as_rows(scores.values())], outcome.data | asdict(scores))


def _with_lesions(
    outcome: Outcome, comparison: "ContrastComparison", lesions: "ImageSource | None", names: tuple[str, str]
) -> Outcome:
    """Add how well the lesions show in each of the two images, which the rows call by `names`."""
    if lesions is None:
        return outcome
    visibilities = dict(zip(names, comparison.lesions(lesions), strict=True))
    rows = [(f"Lesions in the {name} image", visibility.describe()) for name, visibility in visibilities.items()]
    data = {name: asdict(visibility) for name, visibility in visibilities.items()}
    return Outcome([*outcome.rows, *rows], outcome.data | {"lesions": data})
