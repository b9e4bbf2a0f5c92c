"""One camera: its topics in, a thread that has its newest frame answered, and its topics out."""

import threading
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rclpy.node import Node

import farfield
from farfield import ros
from farfield.ros.robot import Feed, Moment, Robot
from farfield.ros.settings import CameraSettings
from farfield_ros.inputs import Inputs
from farfield_ros.maps import Maps
from farfield_ros.messages import message_type
from farfield_ros.parameters import CameraTopics, NodeSettings

_PICTURES = ["sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"]
_DISPARITY, _INFO = ["stereo_msgs/msg/DisparityImage"], ["sensor_msgs/msg/CameraInfo"]
# For each near field, its topics and their types. The first is paired with the image.
_NEAR_FIELDS: dict[str, dict[ros.Role, list[str]]] = {
    "depth": {"depth": _PICTURES + _DISPARITY},
    "disparity": {"depth": _DISPARITY},
    "right": {"right": _PICTURES, "right_info": _INFO},
    "points": {"points": ["sensor_msgs/msg/PointCloud2"]},
}


@dataclass
class Shared:
    """What a node's cameras have in common."""

    node: Node
    settings: NodeSettings
    robot: Robot
    inputs: Inputs
    messages: ros.Messages
    maps: Maps


class Camera:
    def __init__(
        self, shared: Shared, name: str, topics: CameraTopics, settings: CameraSettings
    ) -> None:
        self.shared = shared
        self.name = name
        near = _NEAR_FIELDS[settings.near_field]
        self.partner = next(iter(near))
        roles: dict[ros.Role, list[str]] = {"image": _PICTURES, "info": _INFO, **near}
        self.inputs = {
            role: shared.inputs.add(getattr(topics, role), types, partial(self._receive, role))
            for role, types in roles.items()
        }
        self.assembler = ros.Assembler(self.partner)
        self.feed = Feed(shared.robot, CameraSettings())
        self.configure(settings)
        self._publishers = {
            topic: shared.node.create_publisher(
                message_type(kind), "/".join(filter(None, ("~", name, topic))), 1
            )
            for topic, kind in ros.OUTPUTS.items()
        }

        self.paired = self.dropped = self.failed = self.pictured = 0
        self.difficulty: float | None = None
        self.added_ms = 0.0
        """The last frame's time from its pairing to its publishing, less the server's."""
        self._grid: farfield.CostGrid | None = None
        self._grid_at = 0.0
        self._newest: tuple[Moment, float] | None = None
        self._is_open = True
        self._arrived = threading.Condition()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def configure(self, settings: CameraSettings) -> None:
        is_named_so = ros.is_rectified_topic(self.inputs["image"].topic)
        self.feed.configure(replace(settings, rectified=settings.rectified or is_named_so))
        self.assembler.tolerance_s = settings.tolerance_s

    def withdraw_if_stale(self) -> None:
        """A grid in the robot's frame would otherwise ride along, free cells and all."""
        grid, shared = self._grid, self.shared
        if grid and time.monotonic() - self._grid_at > shared.settings.stale_s:
            self._grid = None
            now_ns = shared.node.get_clock().now().nanoseconds
            self._publishers["cost_grid"].publish(shared.messages.unknown_grid(grid, now_ns))

    def close(self) -> None:
        with self._arrived:
            self._is_open = False
            self._arrived.notify()

    def _receive(self, role: ros.Role, message: Any) -> None:
        if moment := self.assembler.add(role, message):
            with self._arrived:
                self.paired += 1
                self.dropped += self._newest is not None
                self._newest = moment, time.monotonic()
                self._arrived.notify()

    def _work(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._newest or not self._is_open)
                newest, self._newest = self._newest, None
            if not (newest and self._is_open):
                return
            try:
                self._answer(*newest)
            except farfield.FarfieldError as error:
                self.failed += 1
                self.feed.health.note("not answered", str(error))

    def _answer(self, moment: Moment, paired_at: float) -> None:
        shared, is_current = self.shared, self._is_current(moment["image"])
        topics = {name for name, each in self._publishers.items() if each.get_subscription_count()}
        if not is_current:
            topics.discard("cost_grid")
        if shared.maps.is_due(shared.settings.map_period_s):
            topics.add("map")
        if not (answered := self.feed.answer(moment, topics)):
            return
        frame, answer, pose = answered
        self.difficulty = frame.difficulty
        self.pictured += bool(answer.overlay_png) or answer.reply.HasField("ground")
        if pose and answer.map:
            shared.maps.publish(answer.map, pose, answer.stamp_ns, is_current=is_current)
        if answer.cost_grid:
            self._grid_at, self._grid = time.monotonic(), answer.cost_grid
        for topic, message in shared.messages.from_answer(answer, topics).items():
            self._publishers[topic].publish(message)
        self.added_ms = 1000 * (time.monotonic() - paired_at) - answer.timings.total_ms

    def _is_current(self, image: Any) -> bool:
        """An old image still belongs on the map, at its own pose, but not in the robot's frame."""
        stamp_ns, limit_s = ros.stamp_ns(image), self.shared.settings.max_age_s
        age_s = (self.shared.node.get_clock().now().nanoseconds - stamp_ns) / 1e9
        if not (stamp_ns and limit_s and abs(age_s) > limit_s):
            return True
        self.feed.health.note(
            "not current",
            f"images are {abs(age_s):.0f} s {'old' if age_s > 0 else 'ahead of the clock'}, which "
            "is over max_age_s; check the clocks, and use_sim_time",
        )
        return False
