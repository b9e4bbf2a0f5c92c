"""Gathers the messages of a camera's topics into moments, by stamp."""

from collections import deque
from typing import Literal

from farfield.ros._message import Message, stamp_ns

Role = Literal["image", "info", "depth", "depth_info", "right", "right_info", "points"]

DEFAULT_TOLERANCE_S = 0.02
# A LiDAR is not triggered with the camera. This is just over half the time between scans at 10 Hz.
_SCAN_TOLERANCE_S = 0.06
# Depth is computed, and may trail its image by this many messages.
_MAX_WAITING = 60
# A partner that is further off than this share of a frame's interval belongs to another frame.
# It is over a half to allow for jitter.
_SHARE_OF_INTERVAL = 0.6


class Assembler:
    """Pairs each image with the `partner` message nearest in time, and the latest CameraInfos."""

    def __init__(self, partner: Role | None, tolerance_s: float = DEFAULT_TOLERANCE_S) -> None:
        self._partner = partner
        self.tolerance_s = tolerance_s
        self.infos: dict[str, Message] = {}
        self._last_ns: dict[Role, int] = {}
        self._intervals_ns: dict[Role, int] = {}
        self._waiting: dict[Role, deque[Message]] = {
            role: deque(maxlen=_MAX_WAITING) for role in ("image", "depth", "right", "points")
        }

    @property
    def reach_s(self) -> float:
        """The largest gap between the stamps of a pair."""
        return max(self.tolerance_s, _SCAN_TOLERANCE_S if self._partner == "points" else 0)

    def add(self, role: Role, message: Message) -> dict[str, Message] | None:
        """The arguments of `to_frame`, if this message completes a moment."""
        if role not in self._waiting:
            self.infos[role] = message
            return None
        moment = self._pair(role, message)
        return {**self.infos, **moment} if moment and "info" in self.infos else None

    def _pair(self, role: Role, message: Message) -> dict[str, Message] | None:
        if self._partner is None:
            return {role: message}
        other: Role = self._partner if role == "image" else "image"
        candidates = self._waiting[other]
        stamp = stamp_ns(message)
        if (interval_ns := stamp - self._last_ns.get(role, stamp)) > 0:
            self._intervals_ns[role] = interval_ns
        self._last_ns[role] = stamp
        limits_ns = [_SHARE_OF_INTERVAL * each for each in self._intervals_ns.values()]
        gaps_ns = [abs(stamp_ns(candidate) - stamp) for candidate in candidates]
        if not gaps_ns or min(gaps_ns) > min([self.reach_s * 1e9, *limits_ns]):
            self._waiting[role].append(message)
            return None
        # Whatever arrived before a pair has missed its turn. Arrival decides that, not the
        # stamps, since robot clocks jump.
        for _ in range(gaps_ns.index(min(gaps_ns))):
            candidates.popleft()
        self._waiting[role].clear()
        return {role: message, other: candidates.popleft()}
