"""Streams a camera to a Farfield server and publishes the answers. `farfield.ros` has the logic."""

import array
import contextlib
import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from rosidl_runtime_py.utilities import get_message
from tf2_ros import Buffer, TransformException, TransformListener

import farfield
from farfield import ros

# config/farfield.yaml describes these.
DEFAULTS = {
    "server": "",
    "memory": "default",
    "robot": "",
    "learning": "as-needed",
    "near_field": "depth",
    "base_frame": "base_footprint",
    "rectified": False,
    "registered": False,
    "tolerance_s": 0.02,
    "stale_s": 1.0,
    "near_range_m": 0.0,
    "grid_resolution_m": 0.0,
    "grid_length_m": 0.0,
    "grid_width_m": 0.0,
}
NEAR_ROLES: dict[str, tuple[ros.Role, ...]] = {
    "depth": ("depth",),
    "disparity": ("depth",),
    "right": ("right", "right_info"),
}
# While one frame is being answered, only the newest of those that follow is kept.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def build(type_name: str, **fields: Any) -> Any:
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            # rclpy checks any other sequence one element at a time.
            fields[name] = array.array(value.dtype.char, value.tobytes())
    return get_message(type_name)(**fields)


class Bridge:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.settings = settings = {
            name: node.declare_parameter(name, default).value for name, default in DEFAULTS.items()
        }
        near_field = settings["near_field"]
        if near_field not in NEAR_ROLES:
            raise ValueError(f"near_field: expected one of {[*NEAR_ROLES]}, found {near_field!r}")
        self.client = farfield.Client(
            settings["server"] or None, robot=settings["robot"], timeout_s=settings["stale_s"]
        )
        self.stream = self.client.open_stream(
            memory=settings["memory"],
            learning=settings["learning"],
            overlay=True,
            cost_grid=farfield.CostGridSpec(
                resolution_m=settings["grid_resolution_m"],
                length_m=settings["grid_length_m"],
                width_m=settings["grid_width_m"],
            ),
        )
        self.rig = ros.Rig(
            settings["rectified"] or ros.is_rectified_topic(node.resolve_topic_name("image")),
            settings["registered"],
            near_range_m=settings["near_range_m"],
        )
        self.assembler = ros.Assembler(NEAR_ROLES[near_field][0], settings["tolerance_s"])
        self.messages = ros.Messages(build, grid_frame=settings["base_frame"])
        self.grid: farfield.CostGrid | None = None
        self.answered_at = time.monotonic()

        self.transforms = Buffer()
        self.listener = TransformListener(self.transforms, node)
        self.publishers = {
            topic: node.create_publisher(get_message(type_name), f"~/{topic}", 1)
            for topic, type_name in ros.OUTPUTS.items()
        }
        for role in ("image", "info", *NEAR_ROLES[near_field]):
            kind = get_message(self.input_type(role))
            node.create_subscription(kind, role, partial(self.receive, role), NEWEST)
        node.create_timer(settings["stale_s"] / 4, self.withdraw_if_stale)

    def input_type(self, role: str) -> str:
        if role.endswith("info"):
            return "sensor_msgs/msg/CameraInfo"
        if role == "depth" and self.settings["near_field"] == "disparity":
            return "stereo_msgs/msg/DisparityImage"
        if self.node.resolve_topic_name(role).endswith(("/compressed", "/compressedDepth")):
            return "sensor_msgs/msg/CompressedImage"
        return "sensor_msgs/msg/Image"

    def receive(self, role: ros.Role, message: Any) -> None:
        if not (moment := self.assembler.add(role, message)):
            return
        try:
            camera_frame = moment["image"].header.frame_id.lstrip("/")
            pose = self.transforms.lookup_transform(
                self.settings["base_frame"], camera_frame, Time()
            )
            rig = replace(self.rig, mounting=ros.to_mounting(pose.transform))
            answer = self.stream.classify(ros.to_frame(**moment, rig=rig))
            self.grid, self.answered_at = answer.cost_grid, time.monotonic()
        except (farfield.FarfieldError, TransformException) as error:
            self.node.get_logger().warning(str(error), throttle_duration_sec=5.0)
            return
        for topic, output in self.messages.from_answer(answer).items():
            self.publishers[topic].publish(output)

    def withdraw_if_stale(self) -> None:
        """A grid in the robot's frame would otherwise ride along, free cells and all."""
        if time.monotonic() - self.answered_at < self.settings["stale_s"]:
            return
        self.node.get_logger().warning(
            "no fresh answer; check the image, info and depth topics, and that their stamps match",
            throttle_duration_sec=10.0,
        )
        if self.grid:
            now_ns = self.node.get_clock().now().nanoseconds
            self.publishers["cost_grid"].publish(self.messages.unknown_grid(self.grid, now_ns))
            self.grid = None


def main() -> None:
    rclpy.init()
    bridge = Bridge(Node("farfield"))
    with bridge.client, contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(bridge.node)
    rclpy.try_shutdown()
