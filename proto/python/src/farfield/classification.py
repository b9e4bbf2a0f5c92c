"""The server's answer to a frame, as NumPy arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from farfield import errors
from farfield.v1 import classify_pb2, frame_pb2


@dataclass(frozen=True, eq=False)
class CostGrid:
    """A top-down grid, laid out as ROS's OccupancyGrid.

    A frame's grid is in the robot's frame (x forward, y left), and a map in the fixed frame.
    """

    cells: NDArray[np.int8] = field(repr=False)
    """`cells[row, column]`, with rows along y and columns along x.

    -1 is unknown, 0 free, 1 to 98 graded and 100 a measured obstacle.
    """
    resolution_m: float
    origin_x_m: float
    origin_y_m: float

    def cost_at(self, x_m: float, y_m: float) -> int:
        """The cost of the cell that holds a point, or -1 outside the grid."""
        row = math.floor((y_m - self.origin_y_m) / self.resolution_m)
        column = math.floor((x_m - self.origin_x_m) / self.resolution_m)
        rows, columns = self.cells.shape
        return int(self.cells[row, column]) if 0 <= row < rows and 0 <= column < columns else -1


@dataclass(frozen=True, eq=False)
class RobotMap(CostGrid):
    """A robot's map, with the pose and the stamp of the latest frame in it."""

    pose: frame_pb2.Pose
    stamp_ns: int


def robot_map(reply: classify_pb2.GetMapResponse) -> RobotMap:
    return RobotMap(**vars(_grid(reply.map)), pose=reply.pose, stamp_ns=reply.stamp_ns)


class Classification:
    """Confidences for every pixel, and how they came about.

    In a stream, a refused frame gives one whose `error` is set. Its arrays then raise that error,
    so that no answer is mistaken for an empty one.
    """

    def __init__(self, reply: classify_pb2.ClassifyResponse) -> None:
        self.reply = reply
        self.frame_id: int = reply.frame_id
        self.stamp_ns: int = reply.stamp_ns
        self.frame_name: str = reply.frame_name
        self.summary: str = reply.summary
        self.warnings: list[str] = list(reply.warnings)
        self.map_started: str = reply.map_started
        """Why this frame began a new map. Empty if it did not."""
        self.lesson: classify_pb2.Lesson = reply.lesson
        self.difficulty_lesson: classify_pb2.Lesson = reply.difficulty_lesson
        """What the frame's `difficulty` taught. Empty if it had none."""
        self.timings: classify_pb2.Timings = reply.timings
        self.models: Sequence[classify_pb2.ScoredModel] = reply.models
        self.plane: frame_pb2.GroundPlane | None = reply.plane if reply.HasField("plane") else None
        self.error: errors.FarfieldError | None = None
        if reply.HasField("error"):
            self.error = errors.from_status_number(reply.error.code, reply.error.message)

    def __repr__(self) -> str:
        return f"<Classification: {self.error or self.summary}>"

    @property
    def learned(self) -> bool:
        """Whether this frame added a model to the memory, and it is on disk."""
        return self.lesson.result == classify_pb2.Lesson.RESULT_LEARNED

    @property
    def storing(self) -> bool:
        """Whether this frame taught a model that a slow disk has yet to store."""
        return self.lesson.result == classify_pb2.Lesson.RESULT_STORING

    @cached_property
    def ground(self) -> NDArray[np.float32]:
        """Confidence that each pixel is ground, 0 to 1."""
        return _unit_interval(self.ground_u8)

    @cached_property
    def obstacle(self) -> NDArray[np.float32]:
        """Confidence that each pixel is an obstacle, 0 to 1. Both low: unknown."""
        return _unit_interval(self.obstacle_u8)

    @cached_property
    def ground_u8(self) -> NDArray[np.uint8]:
        """`ground` as it crosses the wire, with 255 for 1. Read-only."""
        return _pixels(self._with_confidences.ground)

    @cached_property
    def obstacle_u8(self) -> NDArray[np.uint8]:
        """`obstacle` as it crosses the wire, with 255 for 1. Read-only."""
        return _pixels(self._with_confidences.obstacle)

    @cached_property
    def difficulty(self) -> NDArray[np.float32] | None:
        """What robots felt on ground that looks like each pixel, 0 to 1, if asked for."""
        asked = self._answer.HasField("difficulty")
        return _unit_interval(_pixels(self.reply.difficulty)) if asked else None

    @cached_property
    def near_labels(self) -> NDArray[np.uint8] | None:
        """`UNKNOWN`, `GROUND` or `OBSTACLE`, if asked for and the frame had a near field."""
        return _pixels(self.reply.near_labels) if self._answer.HasField("near_labels") else None

    @cached_property
    def overlay_png(self) -> bytes | None:
        """If asked for: the image, with ground green, difficult ground violet and obstacles red."""
        return self._answer.overlay.data or None

    @cached_property
    def cost_grid(self) -> CostGrid | None:
        """The grid, if asked for."""
        return _grid(self.reply.cost_grid) if self._answer.HasField("cost_grid") else None

    @cached_property
    def map(self) -> CostGrid | None:
        """All that the robot has seen around it, if asked for."""
        return _grid(self.reply.map) if self._answer.HasField("map") else None

    @property
    def _with_confidences(self) -> classify_pb2.ClassifyResponse:
        if not self._answer.HasField("ground"):
            raise errors.FarfieldError(
                "this answer has no confidences: confidences=False was given"
            )
        return self.reply

    @property
    def _answer(self) -> classify_pb2.ClassifyResponse:
        if self.error:
            raise self.error
        return self.reply


def _grid(grid: frame_pb2.CostGrid) -> CostGrid:
    cells = np.frombuffer(grid.data, np.int8).reshape(grid.height, grid.width)
    return CostGrid(cells, grid.resolution_m, grid.origin_x_m, grid.origin_y_m)


def _pixels(image: frame_pb2.Image) -> NDArray[np.uint8]:
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width)


def _unit_interval(confidence: NDArray[np.uint8]) -> NDArray[np.float32]:
    scaled = confidence.astype(np.float32)
    scaled /= 255
    return scaled
