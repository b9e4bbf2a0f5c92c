"""How the ground felt, from what a robot knows of its own motion."""

from collections.abc import Iterable

import numpy as np


def difficulty_from_speeds(
    commanded_mps: float | Iterable[float], measured_mps: float, *, least_mps: float = 0.1
) -> float | None:
    """The share of the commanded speed that was lost, for `Frame.difficulty`.

    `measured_mps` must be speed over the ground, as from visual odometry, LiDAR or GNSS. Wheels
    that spin in mud report full speed. Both speeds are negative in reverse.

    A robot takes a while to reach a new speed, and that is not the ground's doing. So give all
    the commands of the last second or so: the slowest of them counts.

    Returns None, which teaches nothing, if a command was slower than `least_mps`, if the commands
    changed direction, or if a speed is not finite.
    """
    commands = np.fromiter(
        commanded_mps if isinstance(commanded_mps, Iterable) else [commanded_mps], float
    )
    if not (commands.size and np.isfinite([*commands, measured_mps]).all()):
        return None
    direction = np.sign(commands[0])
    slowest_mps = (direction * commands).min()
    if slowest_mps < least_mps or slowest_mps <= 0:
        return None
    return float(np.clip(1 - direction * measured_mps / slowest_mps, 0, 1))
