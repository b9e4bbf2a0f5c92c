"""What the messages do not say. These are the node's parameters, as in its farfield.yaml."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

from farfield.errors import InvalidArgument
from farfield.options import Learning, Method
from farfield.v1.frame_pb2 import CostGridSpec, Footprint, MapSpec, Thresholds

NearField = Literal["depth", "disparity", "right", "points"]


@dataclass(frozen=True)
class Checked:
    """Fields have the types that they are declared with, and numbers are not negative."""

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(type(self)).items():
            object.__setattr__(self, name, _checked(name, kind, getattr(self, name)))


@dataclass(frozen=True)
class CameraSettings(Checked):
    near_field: NearField = "depth"
    rectified: bool = False
    registered: bool = False
    tolerance_s: float = 0.02
    near_range_m: float = 0.0
    least_range_m: float = 0.0
    mask: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.least_range_m and self.near_field == "right":
            raise InvalidArgument("least_range_m: a stereo pair has no readings to drop; use mask")


@dataclass(frozen=True)
class RobotSettings(Checked):
    memory: str = "default"
    method: Method = "default"
    learning: Learning = "as-needed"
    base_frame: str = "base_footprint"
    odom_frame: str = "odom"
    ground_m: float = 0.0
    obstacle_m: float = 0.0
    widening_per_m: float = 0.0
    crossable_m: float = 0.0
    footprint_length_m: float = 0.0
    footprint_width_m: float = 0.0
    map_resolution_m: float = 0.25
    map_size_m: float = 100.0
    nav2_margin_m: float = 0.75
    grid_resolution_m: float = 0.0
    grid_length_m: float = 0.0
    grid_width_m: float = 0.0
    overlay_max_side_px: int = 1280

    def __post_init__(self) -> None:
        super().__post_init__()
        # The node makes its first map, and each nav2_map, without asking the server.
        if not 0 < self.map_resolution_m <= self.map_size_m <= 4096 * self.map_resolution_m:
            raise InvalidArgument("map_size_m: expected 1 to 4096 cells of map_resolution_m")
        if self.nav2_margin_m > 10:
            raise InvalidArgument(f"nav2_margin_m: expected 0 to 10, found {self.nav2_margin_m}")

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(
            ground_m=self.ground_m or None,
            obstacle_m=self.obstacle_m or None,
            widening_per_m=self.widening_per_m or None,
            crossable_m=self.crossable_m or None,
        )

    @property
    def footprint(self) -> Footprint:
        return Footprint(length_m=self.footprint_length_m, width_m=self.footprint_width_m)

    @property
    def map(self) -> MapSpec:
        return MapSpec(resolution_m=self.map_resolution_m, size_m=self.map_size_m)

    @property
    def grid(self) -> CostGridSpec:
        return CostGridSpec(
            resolution_m=self.grid_resolution_m,
            length_m=self.grid_length_m,
            width_m=self.grid_width_m,
        )


def _checked(name: str, kind: Any, value: Any) -> Any:
    if get_origin(kind) is Literal:
        expected, fits = f"one of {', '.join(get_args(kind))}", value in get_args(kind)
    elif kind is float:
        # YAML makes an integer of `8`.
        fits = isinstance(value, int | float) and not isinstance(value, bool)
        expected, fits = "a number of zero or more", fits and 0 <= value < math.inf
    else:
        expected = {bool: "true or false", int: "a whole number of zero or more", str: "text"}[kind]
        fits = type(value) is kind and (kind is not int or 0 <= value < 2**31)
    if not fits:
        raise InvalidArgument(f"{name}: expected {expected}, found {value!r}")
    return float(value) if kind is float else value
