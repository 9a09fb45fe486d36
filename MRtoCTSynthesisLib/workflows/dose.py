"""The same beams on a CT and on its synthetic CT."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.beams import Plan
from ..core.errors import UserError
from ..core.geometry import AIR_HU, Grid, field_of_view, linear_transform, resample, shrink, voxels_of
from ..core.progress import Progress
from ..core.structures import Structure
from ..dose.density import DensityTable, read_density_table
from ..dose.dvh import histograms
from ..dose.engine import DOSE_MM, Patient, calculate
from ..dose.fitting import fit_beams
from ..dose.gamma import Criteria
from ..dose.transport import UNKNOWN
from ..io.dicom.rtplan import read_rtplan
from ..io.dicom.volume import source_header
from ..io.doses import Dose
from ..io.volumes import ImageSource
from ..preprocessing.couch import without_couch
from .dvh import DoseComparison, Structures, dvh, structures_of
from .evaluate import align_for_comparison, read_pair

GENERIC = "a generic machine, for comparing the two images; it is not your planning system's dose"


@dataclass(frozen=True)
class _AlignedPair:
    """The CT and the sCT without the couch, on the grid of the one on which the structures were drawn."""

    images: dict[str, sitk.Image]  # Under "ct" and "sct", in that order.
    known: np.ndarray  # Where both have data.
    moved: str | None  # The key of the image that was moved.
    description: str

    def moved_images(self) -> dict[str, sitk.Image]:
        if self.moved is None:
            return {}
        image = self.images[self.moved]
        return {self.moved: Grid.of(image).image(np.where(self.known, voxels_of(image), AIR_HU))}


def recalculate(
    sct: ImageSource,
    ct: ImageSource,
    structures: Structures = (),
    *,
    target: str | None = None,
    plan: str | Path | None = None,
    prescription: float | None = None,
    energy: int = 6,
    densities: str | Path | None = None,
    overrides: Mapping[str, float] | None = None,
    drawn_on: str | None = None,
    alignment: str = "auto",
    metrics: Sequence[str] = (),
    criteria: Criteria = Criteria(),  # noqa: B008
    progress: Progress | None = None,
) -> DoseComparison:
    """Beams come from `plan`, or are fitted to `target`. Plan and structures were `drawn_on` "ct" or "sct"."""
    progress, regions, overrides = progress or Progress(), structures_of(structures), overrides or {}
    chosen = None if target is None else find_structure(regions, target)
    given = None if plan is None else read_rtplan(plan)
    if prescription is not None and not 0 < prescription < 1000:
        raise UserError(f"The prescription must be above 0 and under 1000 Gy, not {prescription:g}.")
    prescription = prescription or (given.prescription if given else None)
    aim = given or (chosen if prescription else None)
    if aim is None:
        raise UserError("Give a plan, or a target and a prescription to fit beams to.")
    table = DensityTable() if densities is None else read_density_table(densities)
    frames = {one.frame_of_reference for one in (*regions, *filter(None, [given]))} - {""}
    progress.advance(0, "Aligning")
    pair = _on_one_grid(sct, ct, frames, drawn_on, alignment)
    patient = Patient.of([_density(image, pair.known, table, regions, overrides) for image in pair.images.values()])
    beams = aim if isinstance(aim, Plan) else Plan(fit_beams(patient, aim, energy))
    doses = [Dose(image) for image in calculate(patient, beams.beams, progress.part(0.9, "Calculating the dose"))]
    scaling = "the plan's monitor units, at 1 cGy each in a 10 cm field"
    if chosen is not None and prescription is not None:
        ((in_target,),) = histograms(doses[:1], [chosen])
        if in_target.mean < 0.05 * voxels_of(doses[0].image).max():
            raise UserError(f'The beams miss the target "{chosen.name}". Check that the plan belongs to it.')
        doses = [dose.in_gray(prescription / in_target.mean) for dose in doses]
        scaling = f'both scaled by one factor, so that "{chosen.name}" gets a mean of {prescription:g} Gy on the CT'
    notes = [
        ("Engine", GENERIC),
        ("Beams", "; ".join(map(str, beams.beams))),
        ("Skipped, without MU", ", ".join(beams.skipped)),
        ("Scale", scaling),
        ("Densities", "; ".join([str(table), *(f"{name} set to {value:g}" for name, value in overrides.items())])),
        ("Alignment for the dose", pair.description),
    ]
    result = dvh(doses[0], regions, doses[1], metrics, criteria=criteria)
    progress.finish()
    return replace(result, notes=[note for note in notes if note[1]], moved_images=pair.moved_images())


def find_structure(structures: Sequence[Structure], name: str) -> Structure:
    found = [one for one in structures if one.name == name] or [
        one for one in structures if one.name.lower() == name.lower()
    ]
    if len(found) != 1:
        names = ", ".join(one.name for one in structures) or "none"
        raise UserError(f'{len(found)} structures are called "{name}". There are: {names}.')
    return found[0]


def _on_one_grid(
    sct: ImageSource, ct: ImageSource, frames: set[str], drawn_on: str | None, alignment: str
) -> _AlignedPair:
    if alignment not in ("auto", "none", "rigid") or drawn_on not in (None, "ct", "sct"):
        raise UserError("For a dose the alignment is auto, none or rigid, and the structures are drawn on ct or sct.")
    synthetic, real = read_pair(sct, ct)
    stated = {"sct": source_header(synthetic), "ct": source_header(real)}
    own = {name: header.get("FrameOfReferenceUID") for name, header in stated.items() if header is not None}
    if len(frames) > 1 or (frames and len(own) == 2 and not frames & set(own.values())):
        raise UserError(
            "The plan, the structures and the images are in different frames of reference. Check the files."
        )
    fit = align_for_comparison(synthetic, real, alignment)
    matrix = None if fit is None or fit.kind == "none" else fit.matrix
    if drawn_on is None and matrix is not None:
        matching = [name for name, frame in own.items() if frame in frames]
        if len(own) < 2 or len(matching) != 1:
            raise UserError(
                "The CT does not lie on the synthetic CT, and the files do not show which of them the structures "
                "and the plan belong to. Say which they were drawn on: ct or sct."
            )
        drawn_on = matching[0]
    images = {"ct": without_couch(real), "sct": without_couch(synthetic)}
    grid = Grid.of(images[drawn_on or "sct"])
    other = "sct" if drawn_on == "ct" else "ct"
    transform = None if matrix is None else linear_transform(np.linalg.inv(matrix) if drawn_on == "ct" else matrix)
    known = field_of_view(images[other], grid, transform)
    images[other] = resample(images[other], grid, None, transform)
    if matrix is None or fit is None:
        return _AlignedPair(images, known, None, "neither image was moved")
    return _AlignedPair(images, known, other, fit.describe())


def _density(
    image: sitk.Image,
    known: np.ndarray,
    table: DensityTable,
    regions: Sequence[Structure],
    overrides: Mapping[str, float],
) -> sitk.Image:
    grid, density = Grid.of(image), table(voxels_of(image))
    for name, value in overrides.items():
        if not 0 <= value <= 25:
            raise UserError(f'The density of "{name}" must be from 0 to 25, relative to water, not {value:g}.')
        density[voxels_of(find_structure(regions, name).on(grid)) > 0] = value
    # Far enough below zero that a blend with any tissue is unknown too, and the cut stays sharp.
    density[~known] = 1e4 * UNKNOWN
    return shrink(grid.image(density), DOSE_MM)
