"""`mr2ct dose`: the same beams on a CT and on its synthetic CT."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.beams import Plan
from ..core.errors import UserError
from ..core.geometry import voxels_of
from ..core.origin import Origin, require_together
from ..core.progress import Progress
from ..core.structures import Structure, find_structure, origins_of
from ..dose.comparison import DoseComparison
from ..dose.density import DensityTable, read_density_table
from ..dose.dvh import histograms
from ..dose.engine import calculate
from ..dose.fitting import fit_beams
from ..dose.gamma import Criteria
from ..dose.overrides import density_image
from ..dose.patient import Patient
from ..evaluation.pairs import align_for_comparison, moves, on_one_grid, origins_of_pair, read_pair
from ..io.dicom.rtplan import read_rtplan
from ..io.doses import Dose
from ..io.stamps import origin_of
from ..io.structures import Structures, structures_of
from ..io.volumes import ImageSource
from ..registration.register import Alignment
from .dvh import dvh

GENERIC = "a generic machine, for comparing the two images; it is not your planning system's dose"
_HIGHEST_PRESCRIPTION_GY = 1000  # A larger number is surely in cGy.
_MISSED_FRACTION = 0.05  # A target whose mean dose is less than this much of the maximum is not in the beams.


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
    alignment: str | Alignment = "auto",
    metrics: Sequence[str] = (),
    criteria: Criteria = Criteria(),  # noqa: B008
    progress: Progress | None = None,
) -> DoseComparison:
    """Calculate the same photon beams on a CT and on its synthetic CT, and compare the two doses.

    Args:
        sct: The synthetic CT in HU, as a path or an image.
        ct: The real CT in HU.
        structures: An RTSTRUCT, a label map or a folder of masks, or what `read_structures` made of one.
        target: The name of the structure that gets the prescription.
        plan: An RTPLAN. Without one, beams are fitted to the target.
        prescription: The target's mean dose on the CT, in Gy. By default, the plan's.
        energy: Of fitted beams, in MV.
        densities: A table with the columns hu and density, in place of the usual one.
        overrides: A density relative to water for all of a structure, by its name.
        drawn_on: "ct" or "sct": where the plan and the structures lie, if the images do not lie on one another and
            the files do not say.
        alignment: "auto" moves the CT rigidly if it is off, "none" never, and "rigid" always. It may also be the
            `alignment` of a comparison of the same two images.
        metrics: Further ones besides the usual, such as "D2cc" or "V20Gy".
        criteria: Of the gamma index.
        progress: Follows the work, and can cancel it.

    Returns:
        Both doses, their DVHs and gamma, and the findings of the synthetic CT.

    Raises:
        UserError: The inputs do not belong together, or the plan has something that the engine does not model.

    Example:
        >>> from MRtoCTSynthesisLib.core.structures import MaskStructure
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> head = head_phantom(0, (4, 4, 4))
        >>> lesion = MaskStructure("Lesion", head.structures["Lesion"])
        >>> result = recalculate(head.ct, head.ct, [lesion], target="Lesion", prescription=60, alignment="none")
        >>> result.table()[2][:4]
        ['Lesion', 'Dmean (Gy)', '60.000', '60.000']
    """
    progress = progress or Progress()
    overrides = overrides or {}
    regions = structures_of(structures)
    chosen = None if target is None else find_structure(regions, target)
    given_plan = None if plan is None else read_rtplan(plan)
    prescription = _prescription(prescription, given_plan)
    aim = _plan_or_target(given_plan, chosen, prescription)
    table = DensityTable() if densities is None else read_density_table(densities)
    _check_placing_options(alignment, drawn_on)

    progress.advance(0, "Aligning")
    synthetic, real = read_pair(sct, ct)
    origins = {"ct": origin_of(real), "sct": origin_of(synthetic)}
    placed = origins_of(regions)
    if given_plan is not None:
        placed["plan"] = given_plan.origin
    require_together(origins_of_pair(synthetic, real), placed)
    fit = align_for_comparison(synthetic, real, alignment) if isinstance(alignment, str) else alignment
    if drawn_on is None:
        drawn_on = _image_drawn_on(origins, placed) if moves(fit) else "sct"
    pair = on_one_grid(synthetic, real, fit, drawn_on)

    patient = Patient.of(
        [density_image(image, pair.known, table, regions, overrides) for image in pair.images.values()]
    )
    beams = aim if isinstance(aim, Plan) else Plan(fit_beams(patient, aim, energy))
    images = calculate(patient, beams.beams, progress.part(0.9, "Calculating the dose"))
    # Both doses lie where the structures do, whichever image they were calculated on.
    place = next((origin for origin in placed.values() if origin.frame_of_reference), origins[drawn_on])
    doses = [
        Dose(image, origin=replace(origin, frame_of_reference=place.frame_of_reference))
        for image, origin in zip(images, origins.values(), strict=True)
    ]
    doses, scaling = _scaled(doses, chosen, prescription)

    overridden = [f"{name} set to {value:g}" for name, value in overrides.items()]
    notes = {
        "Engine": GENERIC,
        "Beams": "; ".join(map(str, beams.beams)),
        "Skipped, without MU": ", ".join(beams.skipped),
        "Scale": scaling,
        "Densities": "; ".join([str(table), *overridden]),
        "Alignment for the dose": pair.description,
    }
    result = dvh(doses[0], regions, doses[1], metrics, criteria=criteria)
    progress.finish()
    stated = [(name, text) for name, text in notes.items() if text]
    return replace(result, notes=stated, moved_images=pair.moved_images())


def _prescription(given: float | None, plan: Plan | None) -> float | None:
    if given is None:
        return None if plan is None else plan.prescription
    if not 0 < given < _HIGHEST_PRESCRIPTION_GY:
        raise UserError(f"The prescription must be above 0 and under {_HIGHEST_PRESCRIPTION_GY} Gy, not {given:g}.")
    return given


def _plan_or_target(plan: Plan | None, target: Structure | None, prescription: float | None) -> Plan | Structure:
    if plan is not None:
        return plan
    if target is None or prescription is None:
        raise UserError("Give a plan, or a target and a prescription to fit beams to.")
    return target


def _check_placing_options(alignment: str | Alignment, drawn_on: str | None) -> None:
    kind = alignment if isinstance(alignment, str) else alignment.kind
    if kind not in ("auto", "none", "rigid") or drawn_on not in (None, "ct", "sct"):
        raise UserError("For a dose the alignment is auto, none or rigid, and the structures are drawn on ct or sct.")


def _image_drawn_on(images: Mapping[str, Origin], placed: Mapping[str, Origin]) -> str:
    """The key of the one image whose frame of reference is that of the structures and the plan."""
    frames = {origin.frame_of_reference for origin in placed.values()}
    matching = [name for name, origin in images.items() if origin.frame_of_reference in frames]
    both_state_a_frame = all(origin.frame_of_reference for origin in images.values())
    if not both_state_a_frame or len(matching) != 1:
        raise UserError(
            "The CT does not lie on the synthetic CT, and the files do not show which of them the structures "
            "and the plan belong to. Say which they were drawn on: ct or sct."
        )
    return matching[0]


def _scaled(doses: list[Dose], target: Structure | None, prescription: float | None) -> tuple[list[Dose], str]:
    """The doses scaled by the one factor that gives the target its prescription on the CT, and that in words."""
    if target is None or prescription is None:
        return doses, "the plan's monitor units, at 1 cGy each in a 10 cm field"
    in_target = histograms(doses[:1], [target])[0][0]
    if in_target.mean < _MISSED_FRACTION * voxels_of(doses[0].image).max():
        raise UserError(f'The beams miss the target "{target.name}". Check that the plan belongs to it.')
    scaled = [dose.in_gray(prescription / in_target.mean) for dose in doses]
    return scaled, f'both scaled by one factor, so that "{target.name}" gets a mean of {prescription:g} Gy on the CT'
