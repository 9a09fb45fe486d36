"""Reading the photon beams of an RT Plan, and refusing what the engine does not model."""

from pathlib import Path

from pydicom.dataset import Dataset

from ...core.beams import COUCH_AXES, ENERGIES, USUAL_SOURCE_DISTANCE_MM, Beam, Plan
from ...core.errors import UserError
from .control_points import segments_of, shortest_turn
from .files import blaming
from .origin import origin_in_header
from .rt_objects import read_rt_object

_ACCESSORIES = {
    "NumberOfWedges": "wedges",
    "NumberOfBlocks": "blocks",
    "NumberOfBoli": "bolus",
    "NumberOfCompensators": "compensators",
}
_TILTS = ("TableTopEccentricAngle", "TableTopPitchAngle", "TableTopRollAngle", "GantryPitchAngle")
_TILT_TOLERANCE_DEGREES = 0.01


def read_rtplan(path: str | Path) -> Plan:
    """Read the beams that have monitor units. The others, such as set-up beams, are named in `Plan.skipped`.

    Args:
        path: An RTPLAN file, or a folder that holds only one.

    Raises:
        UserError: The file cannot be read, no beam has monitor units, or one has what the dose engine does not model.
    """
    dataset = read_rt_object(Path(path), "RTPLAN")
    with blaming(path):
        if "BeamSequence" not in dataset:
            raise UserError(f"{path} has no external photon beams. The engine models nothing else.")
        monitor_units = _monitor_units_by_beam(dataset)
        setups = dataset.get("PatientSetupSequence", [])
        positions = {setup.PatientSetupNumber: setup.get("PatientPosition") for setup in setups}
        first_position = next(iter(positions.values()), None)

        beams = []
        skipped = []
        for item in dataset.BeamSequence:
            if monitor_units.get(item.BeamNumber):
                position = positions.get(item.get("ReferencedPatientSetupNumber"), first_position)
                beams.append(_read_beam(item, monitor_units[item.BeamNumber], position))
            else:
                skipped.append(_name_of(item))
        if not beams:
            raise UserError(f"No beam in {path} has monitor units. Calculate the plan before exporting it.")
        return Plan(beams, _prescription(dataset), skipped, origin_in_header(dataset))


def _monitor_units_by_beam(plan: Dataset) -> dict[int, float]:
    """For each beam's number, its monitor units in all fractions of all fraction groups."""
    totals: dict[int, float] = {}
    for group in plan.get("FractionGroupSequence", []):
        for reference in group.get("ReferencedBeamSequence", []):
            per_fraction = float(reference.get("BeamMeterset") or 0)
            fractions = int(group.get("NumberOfFractionsPlanned") or 1)
            number = reference.ReferencedBeamNumber
            totals[number] = totals.get(number, 0) + per_fraction * fractions
    return totals


def _prescription(plan: Dataset) -> float | None:
    """The highest dose that is prescribed to a target, in Gy."""
    references = plan.get("DoseReferenceSequence", [])
    doses = [float(reference.get("TargetPrescriptionDose") or 0) for reference in references]
    return max(doses, default=0) or None


def _name_of(beam: Dataset) -> str:
    return str(beam.get("BeamName") or f"Beam {beam.BeamNumber}")


def _read_beam(beam: Dataset, monitor_units: float, position: str | None) -> Beam:
    name = _name_of(beam)
    unmodelled = _unmodelled_features(beam, position)
    if unmodelled:
        raise UserError(
            f'Beam "{name}" has {" and ".join(unmodelled)}, which the generic machine does not model. '
            "Calculate both doses in your planning system, and compare those."
        )
    return Beam(
        name=name,
        energy=round(beam.ControlPointSequence[0].NominalBeamEnergy),
        segments=segments_of(beam, monitor_units),
        position=str(position),
        source_distance=float(beam.get("SourceAxisDistance") or USUAL_SOURCE_DISTANCE_MM),
    )


def _unmodelled_features(beam: Dataset, position: str | None) -> list[str]:
    """What a beam has that the dose engine does not model, in the words of a message."""
    points = beam.ControlPointSequence
    if beam.get("RadiationType") != "PHOTON":
        return [f"the radiation type {beam.get('RadiationType')}"]
    features = [name for keyword, name in _ACCESSORIES.items() if beam.get(keyword)]
    energies = {float(point.NominalBeamEnergy) for point in points if point.get("NominalBeamEnergy")}
    if len(energies) != 1 or not energies.issubset(ENERGIES):
        listed = "/".join(f"{energy:g}" for energy in sorted(energies))
        features.append(f"the energy {listed} MV")
    if any(mode.FluenceMode != "STANDARD" for mode in beam.get("PrimaryFluenceModeSequence", [])):
        features.append("no flattening filter (FFF)")
    if beam.get("ApplicatorSequence") or "BeamLimitingDeviceSequence" not in beam:
        features.append("an applicator or a collimator of another kind")
    if any(_is_tilted(point) for point in points):
        features.append("a tilted couch or gantry")
    if position not in COUCH_AXES:
        features.append(f"the patient position {position or 'unstated'}")
    return features


def _is_tilted(point: Dataset) -> bool:
    tilts = (float(point.get(keyword) or 0) for keyword in _TILTS)
    return any(abs(shortest_turn(tilt)) > _TILT_TOLERANCE_DEGREES for tilt in tilts)
