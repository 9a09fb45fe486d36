"""The whole job on generated phantoms."""

from collections.abc import Mapping
from pathlib import Path

import SimpleITK as sitk

from ..core.errors import UserError
from ..core.parallel import parallel_map
from ..core.progress import Progress
from ..core.structures import MaskStructure
from ..evaluation.comparison import Evaluation
from ..io.atomic import whole_output
from ..io.cohort import Case
from ..io.volumes import write_volume
from ..phantoms import SITES, Phantom
from .dose import recalculate
from .evaluate import compare
from .report import write_report
from .train import train

_TRAINING_SEEDS = range(1, 7)
_UNSEEN_SEED = 0
# Fewer than the default preset has, so that the demo is soon over.
_TREE_SAMPLES = 120_000
_UNET_STEPS = 2000
_PRESCRIPTION_GY = 60

# By this file the demo knows a folder as its own.
_MARKER_NAME = "README.txt"
_MARKER_CONTENT = b"Made by `mr2ct demo` from generated phantoms. Running it again replaces these files.\n"


def run_demo(folder: Path, site: str, progress: Progress) -> tuple[Evaluation, str]:
    """Train on six phantoms, make the synthetic CT of a seventh, and compare its image and dose with the true ones.

    Args:
        folder: New, empty or an earlier demo's. It gets cohort/, unseen/, model.mr2ct, result.png and report.html.
        site: "head" or "pelvis".
        progress: Follows the work, and can cancel.

    Returns:
        The scores of the seventh phantom, and the report's verdict on its dose.

    Raises:
        UserError: The folder holds other files, or cannot be written.
    """
    _claim(folder)
    make_phantom = SITES[site]
    phantoms = parallel_map(make_phantom, _TRAINING_SEEDS, progress.part(0.05, "Making phantoms"))
    training = {f"phantom{number}": phantom for number, phantom in enumerate(phantoms, 1)}
    unseen = make_phantom(_UNSEEN_SEED)
    _write_phantoms(folder, training, unseen, progress.part(0.05, "Writing phantoms"))

    cases = [Case(name, [phantom.mr], phantom.ct, phantom.mask) for name, phantom in training.items()]
    model = train(cases, aligned=True, samples=_TREE_SAMPLES, filter_steps=_UNET_STEPS, progress=progress.part(0.7))
    model.save(folder / "model.mr2ct")

    sct = model.predict(unseen.mr, progress=progress.part(0.1))
    write_volume(sct, folder / "unseen" / "sct.nii.gz")
    return _judge(folder, f"An unseen {site} phantom", unseen, sct, progress.part(0.1))


def _claim(folder: Path) -> None:
    """The demo's file names are ones that real data has too, so it writes only where nothing else lives."""
    marker = folder / _MARKER_NAME
    if folder.is_dir() and any(folder.iterdir()):
        is_an_earlier_demo = marker.is_file() and marker.read_bytes() == _MARKER_CONTENT
        if not is_an_earlier_demo:
            raise UserError(f"{folder} holds other files. Give the demo a new or empty folder.")
    with whole_output(marker) as temporary:
        temporary.write_bytes(_MARKER_CONTENT)


def _write_phantoms(folder: Path, training: Mapping[str, Phantom], unseen: Phantom, progress: Progress) -> None:
    phantom_in = {folder / "cohort" / name: phantom for name, phantom in training.items()}
    phantom_in[folder / "unseen"] = unseen
    image_at = {}
    for case_folder, phantom in phantom_in.items():
        image_at[case_folder / "mr.nii.gz"] = phantom.mr
        image_at[case_folder / "ct.nii.gz"] = phantom.ct
        image_at[case_folder / "mask.nii.gz"] = phantom.mask
    parallel_map(lambda path: write_volume(image_at[path], path), image_at, progress)


def _judge(folder: Path, title: str, phantom: Phantom, sct: sitk.Image, progress: Progress) -> tuple[Evaluation, str]:
    """Compare the images and the doses, and write the picture and the report."""
    comparison = compare(sct, phantom.ct, phantom.mask)
    comparison.save_picture(folder / "result.png", title, phantom.mr)

    structures = [MaskStructure(name, mask) for name, mask in phantom.structures.items()]
    target = structures[0].name
    dose = recalculate(
        sct, phantom.ct, structures, target=target, prescription=_PRESCRIPTION_GY, drawn_on="sct", progress=progress
    )
    report_title = f"{title}: phantom figures"
    verdict = write_report(folder / "report.html", comparison, dose, target, phantom.mr, title=report_title)
    return comparison.scores(), verdict
