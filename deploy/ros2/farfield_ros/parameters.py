"""The parameters that config/farfield.yaml describes. A change takes effect, or is refused."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, TypeVar

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

import farfield
from farfield import InvalidArgument
from farfield.ros.masks import read_mask
from farfield.ros.settings import CameraSettings, Checked, RobotSettings


@dataclass(frozen=True)
class NodeSettings(Checked):
    server: str = ""
    robot: str = ""
    reliability: Literal["match", "reliable", "best-effort"] = "match"
    queue_depth: int = 5
    stale_s: float = 1.0
    max_age_s: float = 2.0
    map_period_s: float = 0.2
    difficulty_from: Literal["nothing", "topic", "speed"] = "nothing"
    difficulty: str = "difficulty"
    cmd_vel: str = "cmd_vel"
    odometry: str = "odom"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.queue_depth <= 100:
            raise InvalidArgument(f"queue_depth: expected 1 to 100, found {self.queue_depth}")
        if not self.stale_s:
            raise InvalidArgument("stale_s: expected more than 0")


@dataclass(frozen=True)
class CameraTopics(Checked):
    image: str = "image"
    info: str = "info"
    depth: str = "depth"
    right: str = "right"
    right_info: str = "right_info"
    points: str = "points"


# These decide what is connected to what, and the grid's shape.
_READ_ONLY = {
    *("cameras", "server", "robot", "stale_s", "base_frame", "odom_frame", "near_field"),
    *("difficulty_from", "difficulty", "cmd_vel", "odometry"),
    *("grid_resolution_m", "grid_length_m", "grid_width_m"),
    *asdict(CameraTopics()),
}
_ROS_OWN = re.compile(r"use_sim_time|start_type_description_service|qos_overrides\..*")

Part = TypeVar("Part", bound=Checked)


@dataclass(frozen=True)
class Settings:
    node: NodeSettings
    robot: RobotSettings
    cameras: dict[str, tuple[CameraTopics, CameraSettings]]
    """By name. A lone camera needs none."""

    @staticmethod
    def of(values: dict[str, Any]) -> "Settings":
        def part(kind: type[Part], prefix: str = "") -> Part:
            try:
                return kind(**{field.name: values[prefix + field.name] for field in fields(kind)})
            except InvalidArgument as reason:
                raise InvalidArgument(f"{prefix}{reason}") from None

        cameras = {
            name: (part(CameraTopics, _prefix(name)), part(CameraSettings, _prefix(name)))
            for name in values["cameras"]
        }
        for _, camera in cameras.values():
            if camera.mask:
                read_mask(camera.mask)
        return Settings(part(NodeSettings), part(RobotSettings), cameras)

    def check_with(self, client: farfield.Client) -> None:
        """The server knows its own limits, so it is asked in ways that change nothing."""
        robot = self.robot
        for _, camera in self.cameras.values():
            lens = farfield.Camera(focal_x_px=32, focal_y_px=32, centre_x_px=16, centre_y_px=16)
            lens.near_range_m = camera.near_range_m
            frame = farfield.Frame(
                np.zeros((32, 32), np.uint8),
                depth=np.ones((32, 32), np.float32),
                camera=lens,
                thresholds=robot.thresholds,
                footprint=robot.footprint,
            )
            with contextlib.suppress(farfield.FailedPrecondition, farfield.NotFound):
                client.score_models(frame, memory=robot.memory)
        with contextlib.suppress(farfield.NotFound):
            client.get_map(
                memory=robot.memory, resolution_m=robot.map_resolution_m, size_m=robot.map_size_m
            )


def defaults(cameras: list[str]) -> dict[str, Any]:
    values = {"cameras": cameras, **asdict(NodeSettings()), **asdict(RobotSettings())}
    for name in cameras:
        own = {**asdict(CameraTopics()), **asdict(CameraSettings())}
        own |= {role: f"{name}/{role}" for role in asdict(CameraTopics()) if name}
        values |= {_prefix(name) + key: value for key, value in own.items()}
    return values


class Parameters:
    """For a node that has declared whatever it was given, so that a misspelt name can be seen."""

    def __init__(self, node: Node) -> None:
        self._node = node
        given = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
        self._values = defaults(_camera_names(given.get("cameras")))
        for name in given.keys() - self._values.keys():
            if not _ROS_OWN.fullmatch(name):
                node.get_logger().warning(f"{name} is not a parameter of this node, and is ignored")
        for name, default in self._values.items():
            is_fixed = name.rpartition(".")[2] in _READ_ONLY
            descriptor = ParameterDescriptor(dynamic_typing=True, read_only=is_fixed)
            if name not in given:
                node.declare_parameter(name, default, descriptor)
            elif name != "cameras":
                node.set_descriptor(name, descriptor)
                self._values[name] = given[name]
        self.settings = Settings.of(self._values)

    def watch(self, client: farfield.Client, apply: Callable[[Settings], None]) -> None:
        def change(parameters: list[Any]) -> SetParametersResult:
            changes = {p.name: p.value for p in parameters if not _ROS_OWN.fullmatch(p.name)}
            try:
                if unknown := changes.keys() - (self._values.keys() - {"cameras"}):
                    raise InvalidArgument(f"{', '.join(unknown)} cannot be set on this node")
                settings = Settings.of(self._values | changes)
                if changes.keys() - asdict(settings.node).keys():
                    settings.check_with(client)
                apply(settings)
            except farfield.FarfieldError as reason:
                return SetParametersResult(successful=False, reason=str(reason))
            self._values |= changes
            return SetParametersResult(successful=True)

        self._node.add_on_set_parameters_callback(change)


def _camera_names(value: Any) -> list[str]:
    if value in (None, [], [""]):
        return [""]
    names = [str(name) for name in value] if isinstance(value, list) else [""]
    if len(set(names)) < len(names) or not all(re.fullmatch(r"[A-Za-z]\w*", n) for n in names):
        raise InvalidArgument(
            f"cameras: expected a list of different names, such as [front, rear], found {value!r}"
        )
    return names


def _prefix(camera: str) -> str:
    return f"{camera}." if camera else ""
