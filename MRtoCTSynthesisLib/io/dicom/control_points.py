"""Turning the control points of a beam, between which the machine moves, into segments in which it stands still."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from pydicom.dataset import Dataset

from ...core.beams import Leaves, Segment

_ANGLES = ("GantryAngle", "BeamLimitingDeviceAngle", "PatientSupportAngle")  # Gantry, collimator and couch.
_SETTINGS = (*_ANGLES, "GantryRotationDirection", "IsocenterPosition")
_GANTRY = 0  # Its place among the angles.
_ROTATION_SIGNS = {"CW": 1, "CC": -1}  # Clockwise, the gantry angle rises.
# How finely a movement is divided. Whichever of rotation and leaf travel needs more segments decides.
_DEGREES_PER_SEGMENT = 2.0
_LEAF_TRAVEL_PER_SEGMENT_MM = 3
_MOST_SEGMENTS_FOR_LEAF_TRAVEL = 8

_Degrees = TypeVar("_Degrees", float, np.ndarray)


@dataclass(frozen=True)
class _ControlPoint:
    """The whole state of the machine at a control point.

    Attributes:
        weight: The share of the beam's monitor units that has been delivered so far, from 0 to 1.
        settings: The values of `_SETTINGS`, by keyword.
        shields: The jaws and multileaf collimators.
    """

    weight: float
    settings: dict[str, Any]
    shields: tuple[Leaves, ...]

    def angles(self) -> np.ndarray:
        """Of gantry, collimator and couch, in degrees."""
        return np.array([float(self.settings[keyword]) for keyword in _ANGLES])


def segments_of(beam: Dataset, monitor_units: float) -> list[Segment]:
    """Divide a beam into segments. Between two control points everything is taken to move evenly.

    Args:
        beam: An item of an RT Plan's Beam Sequence.
        monitor_units: Of the whole beam. The segments share them.

    Raises:
        ValueError: The control points deliver nothing.
    """
    points = _control_points(beam)
    segments = []
    for start, end in pairwise(points):
        if end.weight <= start.weight:  # The beam is off while the machine moves.
            continue
        turns = _turns(start, end, is_whole_beam=len(points) == 2)
        segments += _segments_between(start, end, turns, monitor_units * (end.weight - start.weight))
    if not segments:
        raise ValueError("a beam's control points deliver nothing")
    return segments


def shortest_turn(degrees: _Degrees) -> _Degrees:
    """The angle from -180 up to 180 degrees that ends in the same place."""
    return (degrees + 180) % 360 - 180


def _control_points(beam: Dataset) -> list[_ControlPoint]:
    """In the file, a control point states only what changes. The rest is carried over from the one before."""
    leaf_boundaries = {
        device.RTBeamLimitingDeviceType: device.get("LeafPositionBoundaries")
        for device in beam.BeamLimitingDeviceSequence
    }
    settings: dict[str, Any] = {}
    shields: dict[str, Leaves] = {}
    points = []
    for item in beam.ControlPointSequence:
        settings |= {keyword: item.get(keyword) for keyword in _SETTINGS if item.get(keyword) is not None}
        for device in item.get("BeamLimitingDevicePositionSequence", []):
            shields[device.RTBeamLimitingDeviceType] = _shield(device, leaf_boundaries)
        weight = float(item.CumulativeMetersetWeight) / float(beam.FinalCumulativeMetersetWeight)
        points.append(_ControlPoint(weight, dict(settings), tuple(shields.values())))
    return points


def _shield(device: Dataset, leaf_boundaries: dict[str, Any]) -> Leaves:
    kind = device.RTBeamLimitingDeviceType
    positions = np.array(device.LeafJawPositions, float).reshape(2, -1)  # One bank of leaves, then the other.
    if kind.startswith("MLC"):
        boundaries = np.array(leaf_boundaries[kind], float).reshape(positions.shape[1] + 1)
        return Leaves(kind.startswith("MLCX"), boundaries, positions)
    low, high = positions[:, 0]
    return Leaves.jaws(kind.endswith("X"), low, high)


def _turns(start: _ControlPoint, end: _ControlPoint, is_whole_beam: bool) -> np.ndarray:
    """How far gantry, collimator and couch turn, in degrees: the short way, unless the gantry's direction is stated."""
    turns = shortest_turn(end.angles() - start.angles())
    sign = _ROTATION_SIGNS.get(start.settings.get("GantryRotationDirection", ""))
    if sign is not None:
        arc = (sign * turns[_GANTRY]) % 360
        if is_whole_beam and turns[_GANTRY] == 0:  # A gantry that rotates and ends where it began went right round.
            arc = 360
        turns[_GANTRY] = sign * arc
    return turns


def _segments_between(
    start: _ControlPoint, end: _ControlPoint, turns: np.ndarray, monitor_units: float
) -> list[Segment]:
    """Divide a movement into equal parts, and stop the machine in the middle of each."""
    shield_pairs = list(zip(start.shields, end.shields, strict=True))
    leaf_travel = max(np.abs(before.positions - after.positions).max() for before, after in shield_pairs)
    count_for_leaves = min(int(leaf_travel / _LEAF_TRAVEL_PER_SEGMENT_MM) + 1, _MOST_SEGMENTS_FOR_LEAF_TRAVEL)
    count_for_rotation = round(np.abs(turns).max() / _DEGREES_PER_SEGMENT)
    count = max(count_for_rotation, count_for_leaves)

    start_angles = start.angles()
    isocentre = tuple(map(float, start.settings["IsocenterPosition"]))
    segments = []
    for share in (np.arange(count) + 0.5) / count:
        gantry, collimator, couch = (start_angles + share * turns).tolist()
        shields = tuple(_shield_between(before, after, share) for before, after in shield_pairs)
        segments.append(Segment(monitor_units / count, gantry, collimator, couch, isocentre, shields))
    return segments


def _shield_between(before: Leaves, after: Leaves, share: float) -> Leaves:
    return replace(before, positions=before.positions + share * (after.positions - before.positions))
