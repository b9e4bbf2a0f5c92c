"""Publishes the robot's one map, whichever camera's answer brought it."""

import threading
import time

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from farfield import CostGrid
from farfield.ros import MAP_OUTPUTS, Messages
from farfield.ros.planning import unknown_map
from farfield.ros.robot import Robot
from farfield.ros.transforms import Transform
from farfield_ros.messages import message_type

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Maps:
    def __init__(self, node: Node, robot: Robot, messages: Messages) -> None:
        self._robot = robot
        self._messages = messages
        self._lock = threading.Lock()
        self._published_at = -float("inf")
        self._publishers = {
            topic: node.create_publisher(
                message_type(kind), f"~/{topic}", 1 if topic == "obstacles" else LATCHED
            )
            for topic, kind in MAP_OUTPUTS.items()
        }
        # Nav2's planner waits until its static layer has had a map.
        settings, now_ns = robot.settings, node.get_clock().now().nanoseconds
        blank = unknown_map(settings.map_size_m, settings.map_resolution_m, Transform())
        self.publish(blank, Transform(), now_ns, is_current=False)
        self._published_at = -float("inf")

    def is_due(self, period_s: float) -> bool:
        # A little early, so that a period of whole frames is not missed by their jitter.
        return time.monotonic() - self._published_at >= 0.9 * period_s

    def publish(self, grid: CostGrid, pose: Transform, stamp_ns: int, *, is_current: bool) -> None:
        topics = ["map", "nav2_map"]
        if is_current and self._publishers["obstacles"].get_subscription_count():
            topics.append("obstacles")
        with self._lock:
            self._published_at = time.monotonic()
            made = self._messages.from_map(grid, pose, stamp_ns, self._robot.settings, topics)
            for topic, message in made.items():
                self._publishers[topic].publish(message)
