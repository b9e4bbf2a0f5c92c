"""The map, in the forms that Nav2's layers take."""

from dataclasses import replace

import numpy as np

from farfield.classification import CostGrid
from farfield.images import Array
from farfield.ros.transforms import Transform

UNKNOWN, LETHAL = -1, 100
# The highest cost that no release of Nav2 takes for impassable.
_MOST_GRADED = 98
# By cost. A lethal cell gives nothing, since Nav2 inflates those itself.
_CURVE = np.zeros(256, np.int8)
_CURVE[:99] = np.round(_MOST_GRADED * (np.arange(99) / _MOST_GRADED) ** 4)
# Within the heights that the obstacle and voxel layers take by default.
_OBSTACLE_HEIGHT_M = 0.3


def nav2_map(grid: CostGrid, margin_m: float) -> CostGrid:
    """Graded costs in proportion to their price, spread over a square of `margin_m` each way.

    Nav2 prices a cell in proportion to its cost, and inflates only lethal ones.
    """
    graded = _CURVE.take(grid.cells.view(np.uint8))
    for _ in range(int(margin_m / grid.resolution_m + 0.5)):
        for lines in (graded, graded.T):
            np.maximum(lines[1:], lines[:-1], out=lines[1:])
            np.maximum(lines[:-1], lines[1:], out=lines[:-1])
    graded[(graded == 0) & (grid.cells == UNKNOWN)] = UNKNOWN
    graded[grid.cells == LETHAL] = LETHAL
    return replace(grid, cells=graded)


def obstacle_points(grid: CostGrid, pose: Transform) -> Array:
    """The middle of each lethal cell of a map, N x 3, in the frame of the robot at `pose`.

    Nav2's layers measure a cloud's range from its frame's origin, and keep what they have marked.
    """
    rows, columns = np.divmod(np.flatnonzero(grid.cells == LETHAL), grid.cells.shape[1])
    x_m = grid.origin_x_m + (columns + 0.5) * grid.resolution_m - pose.position[0]
    y_m = grid.origin_y_m + (rows + 0.5) * grid.resolution_m - pose.position[1]
    offsets = np.stack([x_m, y_m, np.full(len(rows), _OBSTACLE_HEIGHT_M)], axis=1)
    axes = np.array([pose.rotate(axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))])
    points: Array = (offsets @ axes.T).astype("<f4")
    return points


def unknown_map(size_m: float, resolution_m: float, pose: Transform) -> CostGrid:
    side = round(size_m / resolution_m)
    x_m, y_m = ((at_m // resolution_m - side // 2) * resolution_m for at_m in pose.position[:2])
    return CostGrid(np.full((side, side), UNKNOWN, np.int8), resolution_m, x_m, y_m)
