"""Answers, as ROS 2 messages."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from farfield.classification import Classification, CostGrid
from farfield.images import Array
from farfield.ros._message import Message

OUTPUTS = {
    "cost_grid": "nav_msgs/msg/OccupancyGrid",
    "overlay/compressed": "sensor_msgs/msg/CompressedImage",
    "ground": "sensor_msgs/msg/Image",
    "obstacle": "sensor_msgs/msg/Image",
    "summary": "std_msgs/msg/String",
}
"""The type of each topic."""


class Messages:
    """Makes messages with `build(type_name, **fields)`, where arrays are flat NumPy arrays."""

    def __init__(self, build: Callable[..., Message], grid_frame: str) -> None:
        self._build = build
        self._grid_frame = grid_frame

    def from_answer(self, answer: Classification) -> dict[str, Message]:
        """By topic of `OUTPUTS`. A refused frame gives only its summary."""
        messages = {"summary": self._build(OUTPUTS["summary"], data=answer.summary)}
        if answer.error:
            return messages
        header = self._header(answer.stamp_ns, answer.frame_name)
        messages["ground"] = self._image(header, answer.ground_u8)
        messages["obstacle"] = self._image(header, answer.obstacle_u8)
        if answer.overlay_png:
            messages["overlay/compressed"] = self._build(
                OUTPUTS["overlay/compressed"],
                header=header,
                format="bgr8; png compressed bgr8",
                data=np.frombuffer(answer.overlay_png, np.uint8),
            )
        if answer.cost_grid:
            messages["cost_grid"] = self.occupancy_grid(answer.cost_grid, answer.stamp_ns)
        return messages

    def occupancy_grid(self, grid: CostGrid, stamp_ns: int) -> Message:
        header = self._header(stamp_ns, self._grid_frame)
        origin = self._build(
            "geometry_msgs/msg/Pose",
            position=self._build(
                "geometry_msgs/msg/Point", x=grid.origin_x_m, y=grid.origin_y_m, z=0.0
            ),
            orientation=self._build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
        )
        info = self._build(
            "nav_msgs/msg/MapMetaData",
            map_load_time=header.stamp,
            resolution=grid.resolution_m,
            width=grid.cells.shape[1],
            height=grid.cells.shape[0],
            origin=origin,
        )
        return self._build(OUTPUTS["cost_grid"], header=header, info=info, data=grid.cells.ravel())

    def unknown_grid(self, like: CostGrid, stamp_ns: int) -> Message:
        """Withdraws a grid that has gone stale."""
        return self.occupancy_grid(replace(like, cells=np.full_like(like.cells, -1)), stamp_ns)

    def _image(self, header: Message, pixels: Array) -> Message:
        height, width = pixels.shape
        return self._build(
            OUTPUTS["ground"],
            header=header,
            height=height,
            width=width,
            encoding="mono8",
            is_bigendian=0,
            step=width,
            data=pixels.ravel(),
        )

    def _header(self, stamp_ns: int, frame_id: str) -> Message:
        sec, nanosec = divmod(stamp_ns, 10**9)
        stamp = self._build("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
        return self._build("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
