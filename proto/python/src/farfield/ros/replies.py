"""Answers, as ROS 2 messages."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from farfield.classification import Classification, CostGrid
from farfield.images import Array
from farfield.ros._message import Message
from farfield.ros.clouds import FLOAT32
from farfield.ros.planning import nav2_map, obstacle_points
from farfield.ros.settings import RobotSettings
from farfield.ros.transforms import Transform

OUTPUTS = {
    "cost_grid": "nav_msgs/msg/OccupancyGrid",
    "overlay/compressed": "sensor_msgs/msg/CompressedImage",
    "ground": "sensor_msgs/msg/Image",
    "obstacle": "sensor_msgs/msg/Image",
    "summary": "std_msgs/msg/String",
}
"""The type of each of a camera's topics."""
MAP_OUTPUTS = {
    "map": "nav_msgs/msg/OccupancyGrid",
    "nav2_map": "nav_msgs/msg/OccupancyGrid",
    "obstacles": "sensor_msgs/msg/PointCloud2",
}
"""The type of each of the robot's."""


class Messages:
    """Makes messages with `build(type_name, **fields)`, where arrays are flat NumPy arrays."""

    def __init__(self, build: Callable[..., Message], grid_frame: str) -> None:
        self._build = build
        self._grid_frame = grid_frame

    def from_answer(
        self, answer: Classification, topics: Collection[str] = OUTPUTS
    ) -> dict[str, Message]:
        """By topic of `OUTPUTS`. A refused frame gives only its summary."""
        messages = {"summary": self._build(OUTPUTS["summary"], data=answer.summary)}
        if answer.error:
            return messages
        header = self.header(answer.stamp_ns, answer.frame_name)
        if "ground" in topics:
            messages["ground"] = self._image(header, answer.ground_u8)
        if "obstacle" in topics:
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

    def from_map(
        self,
        grid: CostGrid,
        pose: Transform,
        stamp_ns: int,
        settings: RobotSettings,
        topics: Collection[str] = MAP_OUTPUTS,
    ) -> dict[str, Message]:
        """By topic of `MAP_OUTPUTS`."""
        # At the robot's height, so that it is drawn on the ground.
        place = (stamp_ns, settings.odom_frame, pose.position[2])
        makers: dict[str, Callable[[], Message]] = {
            "map": lambda: self.occupancy_grid(grid, *place),
            "nav2_map": lambda: self.occupancy_grid(nav2_map(grid, settings.nav2_margin_m), *place),
            "obstacles": lambda: self._cloud(obstacle_points(grid, pose), stamp_ns),
        }
        return {topic: make() for topic, make in makers.items() if topic in topics}

    def occupancy_grid(
        self, grid: CostGrid, stamp_ns: int, frame_id: str = "", z_m: float = 0.0
    ) -> Message:
        header = self.header(stamp_ns, frame_id or self._grid_frame)
        origin = self._build(
            "geometry_msgs/msg/Pose",
            position=self._build(
                "geometry_msgs/msg/Point", x=grid.origin_x_m, y=grid.origin_y_m, z=z_m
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

    def _cloud(self, points: Array, stamp_ns: int) -> Message:
        kind = "sensor_msgs/msg/PointField"
        return self._build(
            MAP_OUTPUTS["obstacles"],
            header=self.header(stamp_ns, self._grid_frame),
            height=1,
            width=len(points),
            fields=[
                self._build(kind, name=axis, offset=4 * index, datatype=FLOAT32, count=1)
                for index, axis in enumerate("xyz")
            ],
            is_bigendian=False,
            point_step=12,
            row_step=points.nbytes,
            data=points.ravel().view(np.uint8),
            is_dense=True,
        )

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

    def header(self, stamp_ns: int, frame_id: str) -> Message:
        sec, nanosec = divmod(stamp_ns, 10**9)
        stamp = self._build("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
        return self._build("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
