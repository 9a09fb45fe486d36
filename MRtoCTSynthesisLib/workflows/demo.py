"""The whole job on generated phantoms."""

from pathlib import Path

from ..core.errors import UserError
from ..core.parallel import parallel_map
from ..core.progress import Progress
from ..core.structures import MaskStructure
from ..evaluation.comparison import Evaluation
from ..io.atomic import whole_output
from ..io.cohort import Case
from ..io.volumes import write_volume
from ..model.model import Model
from ..phantoms import SITES, Phantom
from .dose import recalculate
from .evaluate import compare
from .report import write_report
from .train import train

TRAINING_SEEDS = range(1, 7)
UNSEEN_SEED = 0
_SAMPLES, _FILTER_STEPS = 120_000, 2000
_MARKER = "README.txt"
_ABOUT = "Made by `mr2ct demo` from generated phantoms. Running it again replaces these files.\n"


def training_phantoms(site: str, progress: Progress) -> list[Phantom]:
    return parallel_map(SITES[site], TRAINING_SEEDS, progress)


def train_on_phantoms(phantoms: list[Phantom], progress: Progress) -> Model:
    cases = [Case(f"phantom{number}", [one.mr], one.ct, one.mask) for number, one in enumerate(phantoms, 1)]
    return train(cases, aligned=True, samples=_SAMPLES, filter_steps=_FILTER_STEPS, progress=progress)


def run_demo(folder: Path, site: str, progress: Progress) -> tuple[Evaluation, str]:
    """Writes cohort/, unseen/, model.mr2ct, result.png and report.html. Returns the scores and the verdict."""
    _claim(folder)
    phantoms = training_phantoms(site, progress.part(0.05, "Making phantoms"))
    unseen = SITES[site](UNSEEN_SEED)
    places = {folder / "cohort" / f"phantom{number}": one for number, one in enumerate(phantoms, 1)}
    files = {
        place / f"{name}.nii.gz": getattr(one, name)
        for place, one in {**places, folder / "unseen": unseen}.items()
        for name in ("mr", "ct", "mask")
    }
    parallel_map(lambda path: write_volume(files[path], path), files, progress.part(0.05, "Writing phantoms"))
    model = train_on_phantoms(phantoms, progress.part(0.7))
    model.save(folder / "model.mr2ct")
    sct = model.predict(unseen.mr, progress=progress.part(0.1))
    write_volume(sct, folder / "unseen" / "sct.nii.gz")
    comparison = compare(sct, unseen.ct, unseen.mask)
    comparison.save_picture(folder / "result.png", f"An unseen {site} phantom", unseen.mr)
    structures = [MaskStructure(name, mask) for name, mask in unseen.structures.items()]
    target = structures[0].name
    dose = recalculate(
        sct, unseen.ct, structures, target=target, prescription=60, drawn_on="sct", progress=progress.part(0.1)
    )
    title = f"An unseen {site} phantom: phantom figures"
    return comparison.scores(), write_report(folder / "report.html", comparison, dose, target, unseen.mr, title=title)


def _claim(folder: Path) -> None:
    """The demo's file names are ones that real data has too, so it writes only where nothing else lives."""
    marker = folder / _MARKER
    if folder.is_dir() and any(folder.iterdir()) and not (marker.is_file() and marker.read_bytes() == _ABOUT.encode()):
        raise UserError(f"{folder} holds other files. Give the demo a new or empty folder.")
    with whole_output(marker) as temporary:
        temporary.write_bytes(_ABOUT.encode())
