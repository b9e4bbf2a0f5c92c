"""A robot with two cameras and a LiDAR, as ROS messages. Each has a board to find."""

import math

import numpy as np

from farfield import Mounting
from farfield.images import Array
from farfield.ros.camera import transform_of
from farfield.ros.transforms import Transform
from harness.bags import Message, Ros
from harness.scene import FAR_BOARD, HEIGHT_M, NEAR_BOARD, PITCH_DEG, render

# In the frame where the robot starts. The rear camera sees the front's scene, turned about.
BOARDS = {"front": NEAR_BOARD, "rear": (-NEAR_BOARD[0], -NEAR_BOARD[1]), "lidar": (-3.0, 6.0)}
# Far from odom's origin and facing along its y, so that a map in any other frame is wrong.
START = Transform((70.0, -20.0, 0.0), (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5)))
BASE_LINK = Transform((0.0, 0.0, 0.4))
LIDAR = Transform((0.0, 0.0, 1.4))
FRONT = {"image": "front/image_raw", "info": "front/camera_info", "depth": "front/depth"}
"""The node's parameters for the front camera alone."""


def pose(ahead_m: float) -> Transform:
    return START @ Transform((ahead_m, 0.0, 0.0))


def in_odom(x_m: float, y_m: float) -> tuple[float, float]:
    return (START @ Transform((x_m, y_m, 0.0))).position[:2]


def costs_near(grid: Message, x_m: float, y_m: float) -> Array:
    """Of an OccupancyGrid's cell there, and its eight neighbours."""
    about, origin = grid.info, grid.info.origin.position
    column, row = (int(at_m / about.resolution) for at_m in (x_m - origin.x, y_m - origin.y))
    cells = np.asarray(grid.data).reshape(about.height, about.width)
    return cells[row - 1 : row + 2, column - 1 : column + 2]


def boards_on(grid: Message) -> set[str]:
    """Those that a map in odom has as lethal."""
    return {name for name, at in BOARDS.items() if 100 in costs_near(grid, *in_odom(*at))}


def fixed_links(ros: Ros, height_m: float = HEIGHT_M) -> list[Message]:
    """The first is base_footprint's."""
    mounted = {
        name: transform_of(Mounting(height_m=height_m, pitch_deg=PITCH_DEG, yaw_deg=yaw_deg))
        for name, yaw_deg in (("front", 0), ("rear", 180))
    }
    return [ros.link("base_footprint", "base_link", BASE_LINK)] + [
        ros.link("base_link", name, BASE_LINK.inverse() @ transform)
        for name, transform in {**mounted, "lidar": LIDAR}.items()
    ]


def camera(
    ros: Ros, name: str, ahead_m: float = 0.0, size: tuple[int, int] = (320, 240)
) -> dict[str, Message]:
    scene = render(*size, ahead_m=ahead_m if name == "front" else -ahead_m)
    return {
        f"{name}/camera_info": ros.info(scene, name),
        f"{name}/image_raw": ros.image(scene.bgr, "bgr8", name),
        f"{name}/depth": ros.image(scene.depth_mm, "16UC1", name),
    }


def scan(ahead_m: float) -> Array:
    """32 rings, in the LiDAR's frame."""
    turn, rise = np.meshgrid(
        np.radians(np.arange(0.2, 360, 0.5)), np.radians(np.linspace(-25, 3, 32))
    )
    x, y, z = np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)
    height_m = LIDAR.position[2]
    range_m = height_m / np.maximum(-z, 1e-3)
    for board_x, board_y in (*BOARDS.values(), FAR_BOARD):
        at_m = (board_x - ahead_m) / x
        hits = (at_m > 0) & (abs(y * at_m - board_y) < 1) & (height_m + z * at_m < 1.5)
        range_m = np.where(hits, np.minimum(at_m, range_m), range_m)
    points: Array = (np.dstack([x, y, z]) * range_m[..., None])[range_m < 60]
    return points
