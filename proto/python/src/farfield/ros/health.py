"""Counts of one camera's frames, and what is wrong with them."""

import statistics
from collections import Counter, deque
from dataclasses import dataclass, field

from farfield.classification import Classification
from farfield.v1.classify_pb2 import Lesson
from farfield.v1.frame_pb2 import Mounting

UNMAPPED = "left out of the map"

# The median of this many frames is not moved by a bump or a kerb.
_PLANES = 15
_HEIGHT_SLACK_M, _HEIGHT_SLACK = 0.05, 0.1
_ANGLE_SLACK_DEG = 5.0
# Reasons quote numbers, so there may be no end of different ones.
_MAX_REASONS = 100


@dataclass
class Health:
    answered: int = 0
    refused: int = 0
    ranged: int = 0
    """Frames in whose range the ground was found."""
    recognised: int = 0
    """Frames that a model voted on."""
    mapped: int = 0
    learned: int = 0
    problems: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many frames had each, by its kind and its reason."""
    latest: dict[str, str] = field(default_factory=dict)
    """The reason for each kind of problem since this was last cleared."""
    _misfits: deque[tuple[float, ...]] = field(default_factory=lambda: deque(maxlen=_PLANES))

    def note(self, kind: str, reason: str) -> None:
        self.latest[kind] = reason
        if (kind, reason) in self.problems or len(self.problems) < _MAX_REASONS:
            self.problems[kind, reason] += 1

    def refuse(self, reason: str) -> None:
        self.refused += 1
        self.note("refused", reason)

    def count(self, answer: Classification, mounting: Mounting, *, has_range: bool) -> None:
        self.answered += 1
        self.learned += answer.learned or answer.storing
        self.recognised += bool(answer.models)
        self.ranged += answer.plane is not None
        for warning in answer.warnings:
            self.note("with a warning", warning)
        if answer.lesson.result == Lesson.RESULT_REFUSED:
            self.note("not learned", answer.lesson.reason)
        if has_range and answer.plane is None:
            is_told = answer.lesson.result == Lesson.RESULT_UNTEACHABLE
            reason = answer.lesson.reason if is_told else "no ground was found in it"
            if mounting.height_m:
                reason += f" (the camera is {mounting.height_m:.2f} m above the base frame, "
                reason += "which must lie on the ground)"
            self.note("without usable range", reason)
        if (plane := answer.plane) and mounting.height_m:
            self._misfits.append(
                (
                    plane.camera_height_m - mounting.height_m,
                    plane.pitch_deg - mounting.pitch_deg,
                    (plane.roll_deg - mounting.roll_deg + 180) % 360 - 180,
                )
            )
            self._check(mounting)

    def _check(self, mounting: Mounting) -> None:
        height_m, pitch_deg, roll_deg = map(statistics.median, zip(*self._misfits, strict=True))
        slack_m = _HEIGHT_SLACK_M + _HEIGHT_SLACK * mounting.height_m
        is_off = abs(height_m) > slack_m or max(abs(pitch_deg), abs(roll_deg)) > _ANGLE_SLACK_DEG
        if is_off and len(self._misfits) > _PLANES // 3:
            self.note(
                "with a mounting that disagrees with the ground",
                f"the camera is {mounting.height_m + height_m:.1f} m up and pitched "
                f"{mounting.pitch_deg + pitch_deg:.0f} and rolled "
                f"{round(mounting.roll_deg + roll_deg)} degrees, not {mounting.height_m:.1f} m, "
                f"{round(mounting.pitch_deg)} and {round(mounting.roll_deg)}; "
                "is the base frame on the ground?",
            )
