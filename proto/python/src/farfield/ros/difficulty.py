"""How the ground felt at an image's stamp: as the robot says, or by the speed that it lost."""

from collections import deque
from itertools import pairwise

from farfield.driving import difficulty_from_speeds
from farfield.ros._message import Message, stamp_ns

# A report or a speed that is further than this from an image says nothing of it.
_FRESH_NS = 500_000_000
# A robot is given this long to reach a commanded speed.
_SETTLING_NS = 10**9
# Some seconds, at the fastest usual rates.
_MAX_SAMPLES = 1000

Samples = deque[tuple[int, float]]


class Difficulty:
    """Messages with no header are stamped as they arrive."""

    def __init__(self) -> None:
        self._reports: Samples = deque(maxlen=_MAX_SAMPLES)
        self._commands: Samples = deque(maxlen=_MAX_SAMPLES)
        self._speeds: Samples = deque(maxlen=_MAX_SAMPLES)

    def report(self, message: Message, now_ns: int) -> None:
        """A std_msgs/Float32 or Float64. One outside 0 to 1 means that nothing is known."""
        self._reports.append((now_ns, message.data))

    def command(self, message: Message, now_ns: int) -> None:
        """A geometry_msgs/Twist or TwistStamped."""
        twist = message.twist if hasattr(message, "twist") else message
        self._commands.append((now_ns, twist.linear.x))

    def measure(self, odometry: Message, now_ns: int) -> None:
        self._speeds.append((stamp_ns(odometry) or now_ns, odometry.twist.twist.linear.x))

    def at(self, stamp: int) -> float | None:
        if (reported := _nearest(self._reports, stamp)) is not None:
            return reported if 0 <= reported <= 1 else None
        speed = _nearest(self._speeds, stamp)
        commands = [sample for sample in self._commands.copy() if sample[0] <= stamp]
        since = stamp - _SETTLING_NS
        recent = [sample for sample in commands if sample[0] >= since - _FRESH_NS]
        # Silence on cmd_vel stops a robot, so the commands must cover the whole time.
        times = [at_ns for at_ns, _ in recent] + [stamp]
        is_silent = any(b - a > _FRESH_NS for a, b in pairwise(times))
        if speed is None or times[0] > since or is_silent:
            return None
        return difficulty_from_speeds([command for _, command in recent], speed)


def _nearest(samples: Samples, stamp: int) -> float | None:
    # A copy, since another thread appends.
    gaps = ((abs(at_ns - stamp), value) for at_ns, value in samples.copy())
    return min((gap for gap in gaps if gap[0] <= _FRESH_NS), default=(0, None))[1]
