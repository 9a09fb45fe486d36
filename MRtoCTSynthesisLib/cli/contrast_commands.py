"""What the commands that work between MR contrasts do."""

import dataclasses
from argparse import Namespace
from pathlib import Path

from ..core.errors import UserError
from ..core.progress import Progress
from ..evaluation.scores import as_rows
from ..io.cohort import modality_of
from ..io.volumes import ImageSource, read_mask, read_volume, write_volume
from ..workflows.histogram import ContrastComparison, compare_contrasts
from .commands import check_picture_output, check_volume_outputs
from .options import cohort_options
from .reporters import Outcome


def contrast(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.train import checked_names, train

    check_volume_outputs([options.output], [*options.images, options.against, options.lesions])
    if modality_of(options.target) == "CT":
        raise UserError("This command makes MR contrasts. For a CT, use train and predict.")
    if len(names := checked_names(options.inputs, options.target, True)) != len(options.images):
        raise UserError(f"Give one image for each of {', '.join(names)}, not {len(options.images)}.")
    images = [read_volume(image, "MR", options.series) for image in options.images]
    true, lesions = options.against and read_volume(options.against), options.lesions and read_mask(options.lesions)
    model = train(options.cohort, method=options.method, progress=progress.part(0.75), **cohort_options(options))
    result = model.predict(images, override=options.override, progress=progress.part(0.25))
    write_volume(result, options.output)
    rows = [("Synthetic image", str(options.output)), ("Estimated error", model.card.estimated_error)]
    if options.against:
        outcome = _outcome(compare_contrasts(result, true), lesions, ("synthetic", "true"))
    elif options.lesions:
        outcome = _outcome(compare_contrasts(result, images[0]), lesions, ("synthetic", names[0]), with_scores=False)
    else:
        outcome = Outcome([])
    return Outcome([*rows, *outcome.rows], outcome.data)


def normalize(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows import normalize as normalization

    check_volume_outputs([options.output], [options.scan, options.like])
    result = normalization.normalize(options.scan, options.like, options.method, options.sequence, progress)
    write_volume(result, options.output)
    return Outcome([("Normalised image", str(options.output)), ("Method", options.method)])


def sharpen(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows import sharpen as sharpening

    check_volume_outputs([options.output], [options.fine, options.thick])
    write_volume(sharpening.sharpen(options.fine, options.thick, progress), options.output)
    return Outcome([("Sharpened image", str(options.output))])


def histogram(options: Namespace, progress: Progress) -> Outcome:
    check_picture_output(options.output)
    comparison = compare_contrasts(options.first, options.second, options.mask)
    if options.output:
        names = ["/".join(Path(path).parts[-2:]) for path in (options.first, options.second)]
        comparison.save_histogram(options.output, (names[0], names[1]))
    return _outcome(comparison, options.lesions, ("first", "second"))


def _outcome(
    comparison: ContrastComparison, lesions: ImageSource | None, names: tuple[str, str], with_scores: bool = True
) -> Outcome:
    scores = comparison.scores()
    rows, data = (as_rows(scores.values()), dataclasses.asdict(scores)) if with_scores else ([], {})
    if lesions is not None:
        seen = dict(zip(names, comparison.lesions(lesions), strict=True))
        rows += [(f"Lesions in the {name} image", one.describe()) for name, one in seen.items()]
        data["lesions"] = {name: dataclasses.asdict(one) for name, one in seen.items()}
    return Outcome(rows, data)
