"""Reading the photon beams of an RT Plan, and refusing what the engine does not model."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydicom.dataset import Dataset

from ...core.beams import COUCH_AXES, ENERGIES, Beam, Leaves, Plan, Segment
from ...core.errors import UserError
from .files import blaming
from .origin import origin_in_header
from .rtstruct import read_rt_object

_ACCESSORIES = {
    "NumberOfWedges": "wedges",
    "NumberOfBlocks": "blocks",
    "NumberOfBoli": "bolus",
    "NumberOfCompensators": "compensators",
}
_TILTS = ("TableTopEccentricAngle", "TableTopPitchAngle", "TableTopRollAngle", "GantryPitchAngle")
_CARRIED = (
    "GantryAngle",
    "GantryRotationDirection",
    "BeamLimitingDeviceAngle",
    "PatientSupportAngle",
    "IsocenterPosition",
)
_STEP_DEGREES = 2.0


def read_rtplan(path: str | Path) -> Plan:
    dataset = read_rt_object(Path(path), "RTPLAN")
    with blaming(path):
        if "BeamSequence" not in dataset:
            raise UserError(f"{path} has no external photon beams. The engine models nothing else.")
        units: dict[int, float] = {}
        for group in dataset.get("FractionGroupSequence", []):
            for item in group.get("ReferencedBeamSequence", []):
                course = float(item.get("BeamMeterset") or 0) * int(group.get("NumberOfFractionsPlanned") or 1)
                units[item.ReferencedBeamNumber] = units.get(item.ReferencedBeamNumber, 0) + course
        setups = {
            setup.PatientSetupNumber: setup.get("PatientPosition") for setup in dataset.get("PatientSetupSequence", [])
        }
        beams, skipped = [], []
        for item in dataset.BeamSequence:
            name = str(item.get("BeamName") or f"Beam {item.BeamNumber}")
            if not units.get(item.BeamNumber):
                skipped.append(name)
                continue
            position = setups.get(item.get("ReferencedPatientSetupNumber"), next(iter(setups.values()), None))
            if lacking := _unmodelled(item, position):
                raise UserError(
                    f'Beam "{name}" has {" and ".join(lacking)}, which the generic machine does not model. '
                    "Calculate both doses in your planning system, and compare those."
                )
            energy = round(item.ControlPointSequence[0].NominalBeamEnergy)
            distance = float(item.get("SourceAxisDistance") or 1000)
            beams.append(Beam(name, energy, _segments(item, units[item.BeamNumber]), str(position), distance))
        if not beams:
            raise UserError(f"No beam in {path} has monitor units. Calculate the plan before exporting it.")
        targets = [float(one.get("TargetPrescriptionDose") or 0) for one in dataset.get("DoseReferenceSequence", [])]
        return Plan(beams, max(targets, default=0) or None, skipped, origin_in_header(dataset))


def _unmodelled(beam: Dataset, position: str | None) -> list[str]:
    points = beam.ControlPointSequence
    if beam.get("RadiationType") != "PHOTON":
        return [f"the radiation type {beam.get('RadiationType')}"]
    lacking = [name for tag, name in _ACCESSORIES.items() if beam.get(tag)]
    energies = {float(point.NominalBeamEnergy) for point in points if point.get("NominalBeamEnergy")}
    if len(energies) != 1 or not energies <= set(ENERGIES):
        lacking.append(f"the energy {'/'.join(f'{one:g}' for one in sorted(energies))} MV")
    if any(mode.FluenceMode != "STANDARD" for mode in beam.get("PrimaryFluenceModeSequence", [])):
        lacking.append("no flattening filter (FFF)")
    if beam.get("ApplicatorSequence") or "BeamLimitingDeviceSequence" not in beam:
        lacking.append("an applicator or a collimator of another kind")
    if any(abs((float(point.get(tag) or 0) + 180) % 360 - 180) > 0.01 for point in points for tag in _TILTS):
        lacking.append("a tilted couch or gantry")
    if position not in COUCH_AXES:
        lacking.append(f"the patient position {position or 'unstated'}")
    return lacking


def _segments(beam: Dataset, monitor_units: float) -> list[Segment]:
    """A control point states only what changes. Between two of them everything moves evenly."""
    boundaries = {
        one.RTBeamLimitingDeviceType: one.get("LeafPositionBoundaries") for one in beam.BeamLimitingDeviceSequence
    }
    state: dict[str, Any] = {}
    shields: dict[str, Leaves] = {}
    stops = []
    for point in beam.ControlPointSequence:
        state |= {tag: point.get(tag) for tag in _CARRIED if point.get(tag) is not None}
        for device in point.get("BeamLimitingDevicePositionSequence", []):
            kind, positions = device.RTBeamLimitingDeviceType, np.array(device.LeafJawPositions, float).reshape(2, -1)
            if kind.startswith("MLC"):
                edges = np.array(boundaries[kind], float).reshape(positions.shape[1] + 1)
                shields[kind] = Leaves(kind.startswith("MLCX"), edges, positions)
            else:
                shields[kind] = Leaves.jaws(kind.endswith("X"), *positions[:, 0])
        weight = float(point.CumulativeMetersetWeight) / float(beam.FinalCumulativeMetersetWeight)
        stops.append((weight, dict(state), tuple(shields.values())))
    segments = []
    for (start, before, opening), (end, after, closing) in pairwise(stops):
        if end <= start:
            continue
        angles = np.array([[float(one[tag]) for tag in _CARRIED if tag.endswith("Angle")] for one in (before, after)])
        turn = (angles[1] - angles[0] + 180) % 360 - 180
        if sense := {"CW": 1, "CC": -1}.get(before.get("GantryRotationDirection", "")):
            whole_circle = 360 * (len(stops) == 2 and not turn[0])
            turn[0] = sense * ((sense * turn[0]) % 360 + whole_circle)
        travel = max(np.abs(a.positions - b.positions).max() for a, b in zip(opening, closing, strict=True))
        steps = max(round(np.abs(turn).max() / _STEP_DEGREES), min(int(travel / 3) + 1, 8))
        for share in (np.arange(steps) + 0.5) / steps:
            between = (
                replace(a, positions=a.positions + share * (b.positions - a.positions))
                for a, b in zip(opening, closing, strict=True)
            )
            gantry, collimator, couch = (angles[0] + share * turn).tolist()
            isocentre = tuple(map(float, before["IsocenterPosition"]))
            segments.append(
                Segment(monitor_units * (end - start) / steps, gantry, collimator, couch, isocentre, tuple(between))
            )
    if not segments:
        raise ValueError("a beam's control points deliver nothing")
    return segments
