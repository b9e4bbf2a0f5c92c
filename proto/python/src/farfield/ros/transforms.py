"""tf: a tree of frames, and where one was in another at any moment."""

import bisect
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from farfield.errors import InvalidArgument
from farfield.ros._message import Message, frame_name, stamp_ns

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

# For each frame. It is a minute of odometry at 100 Hz.
_MAX_SAMPLES = 6000
# A robot may have done anything in a longer silence, and a stamp further back is a clock's restart.
_LONGEST_GAP_NS = 10**9


class NoTransform(InvalidArgument):
    pass


class NotYet(NoTransform):
    """The frames are joined, but the moment is later than their newest transform."""


class Transform(NamedTuple):
    """Takes points from a child frame to its parent. `a_from_b @ b_from_c` is `a_from_c`."""

    position: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @staticmethod
    def of(position: Message, rotation: Message) -> "Transform":
        return Transform(
            (position.x, position.y, position.z),
            _unit(rotation.x, rotation.y, rotation.z, rotation.w),
        )

    def __matmul__(self, inner: "Transform") -> "Transform":
        (x, y, z), (dx, dy, dz) = self.position, self.rotate(inner.position)
        return Transform((x + dx, y + dy, z + dz), _product(self.rotation, inner.rotation))

    def rotate(self, vector: Vector) -> Vector:
        """The vector's parts may also be arrays."""
        x, y, z, w = self.rotation
        return _product(_product(self.rotation, (*vector, 0.0)), (-x, -y, -z, w))[:3]

    def inverse(self) -> "Transform":
        x, y, z, w = self.rotation
        back = Transform(rotation=(-x, -y, -z, w))
        x, y, z = back.rotate(self.position)
        return Transform((-x, -y, -z), back.rotation)

    def towards(self, other: "Transform", share: float) -> "Transform":
        """Linear, and so within a degree of slerp for rotations up to a quarter turn apart."""
        is_opposite = sum(a * b for a, b in zip(self.rotation, other.rotation, strict=True)) < 0
        end = (*other.position, *(-part if is_opposite else part for part in other.rotation))
        start = (*self.position, *self.rotation)
        x, y, z, *rotation = (a + (b - a) * share for a, b in zip(start, end, strict=True))
        return Transform((x, y, z), _unit(*rotation))


class Link(NamedTuple):
    """A geometry_msgs/TransformStamped."""

    parent: str
    child: str
    stamp_ns: int
    transform: Transform

    @staticmethod
    def of(message: Message) -> "Link":
        """From a TransformStamped, or a nav_msgs/Odometry."""
        if hasattr(message, "pose"):
            transform = Transform.of(message.pose.pose.position, message.pose.pose.orientation)
        else:
            transform = Transform.of(message.transform.translation, message.transform.rotation)
        child = str(message.child_frame_id).lstrip("/")
        return Link(frame_name(message), child, stamp_ns(message), transform)


@dataclass
class _History:
    parent: str
    is_static: bool
    stamps_ns: list[int] = field(default_factory=list)
    transforms: list[Transform] = field(default_factory=list)


class TransformTree:
    """As tf2's buffer, which replay cannot have, as it runs without ROS. Threads may share it."""

    def __init__(self) -> None:
        self._by_child: dict[str, _History] = {}
        self._changed = threading.Condition()

    def add(self, link: Link, *, static: bool = False) -> None:
        """As in tf2, a link with a NaN, no rotation or a nameless frame is passed over."""
        parent, child, stamp, transform = link
        is_finite = math.isfinite(sum(transform.position) + sum(transform.rotation))
        if not (is_finite and parent and child and parent != child):
            return
        with self._changed:
            history = self._by_child.get(child)
            if (
                static
                or not history
                or (history.parent, history.is_static) != (parent, False)
                or stamp < history.stamps_ns[-1] - _LONGEST_GAP_NS
            ):
                history = self._by_child[child] = _History(parent, static)
            at = bisect.bisect(history.stamps_ns, stamp)
            history.stamps_ns.insert(at, stamp)
            history.transforms.insert(at, transform)
            del history.stamps_ns[:-_MAX_SAMPLES], history.transforms[:-_MAX_SAMPLES]
            self._changed.notify_all()

    def ancestors(self, frame: str) -> list[str]:
        """From the frame itself up to its root."""
        with self._changed:
            chain = [frame]
            while (history := self._by_child.get(chain[-1])) and history.parent not in chain:
                chain.append(history.parent)
            return chain

    def joins(self, first: str, second: str) -> bool:
        return self.ancestors(first)[-1] in self.ancestors(second)

    def lookup(self, target: str, source: str, stamp_ns: int = 0, wait_s: float = 0) -> Transform:
        """Takes points from `source` to `target`. As in tf2, a stamp of zero means the latest.

        It waits up to `wait_s` for a transform that is only late.
        """

        def attempt() -> Transform | None:
            try:
                return self._lookup(target, source, stamp_ns)
            except NotYet:
                return None

        with self._changed:
            return self._changed.wait_for(attempt, wait_s) or self._lookup(target, source, stamp_ns)

    def _lookup(self, target: str, source: str, stamp: int) -> Transform:
        above_target, above_source = self.ancestors(target), self.ancestors(source)
        common = next((frame for frame in above_source if frame in above_target), None)
        if common is None:
            raise NoTransform(f"no transform joins {target!r} and {source!r}")

        def common_from(chain: list[str]) -> Transform:
            whole = Transform()
            for child in chain[: chain.index(common)]:
                whole = self._at(child, stamp) @ whole
            return whole

        return common_from(above_target).inverse() @ common_from(above_source)

    def _at(self, child: str, stamp: int) -> Transform:
        history = self._by_child[child]
        stamps, transforms = history.stamps_ns, history.transforms
        if history.is_static or not stamp:
            return transforms[-1]
        after = bisect.bisect_left(stamps, stamp)
        missing = f"no transform from {history.parent!r} to {child!r} at the image's stamp"
        if after == len(stamps):
            raise NotYet(f"{missing}: the newest is older{_by(stamp - stamps[-1])}")
        if stamps[after] == stamp:
            return transforms[after]
        if after == 0:
            raise NoTransform(f"{missing}: the oldest is newer{_by(stamps[0] - stamp)}")
        gap_ns = stamps[after] - stamps[after - 1]
        if gap_ns > _LONGEST_GAP_NS and transforms[after - 1] != transforms[after]:
            raise NoTransform(f"{missing}: there was none for over a second")
        share = (stamp - stamps[after - 1]) / gap_ns
        return transforms[after - 1].towards(transforms[after], share)


def links(message: Message) -> Iterator[Link]:
    """Of a tf2_msgs/TFMessage."""
    return map(Link.of, message.transforms)


def _by(gap_ns: int) -> str:
    return f", by {gap_ns / 1e9:.0f} s" if gap_ns > _LONGEST_GAP_NS else ""


def _product(first: Quaternion, second: Quaternion) -> Quaternion:
    (x, y, z, w), (i, j, k, r) = first, second
    return (
        w * i + x * r + y * k - z * j,
        w * j - x * k + y * r + z * i,
        w * k + x * j - y * i + z * r,
        w * r - x * i - y * j - z * k,
    )


def _unit(*parts: float) -> Quaternion:
    length = math.hypot(*parts) or math.nan
    x, y, z, w = (part / length for part in parts)
    return x, y, z, w
