"""Client for Farfield, a long-term, shared memory of terrain for outdoor robots."""

from farfield.aio import AsyncClient
from farfield.classification import Classification, CostGrid, RobotMap
from farfield.client import Client
from farfield.driving import difficulty_from_speeds
from farfield.errors import (
    DeadlineExceeded,
    FailedPrecondition,
    FarfieldError,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from farfield.frame import GROUND, OBSTACLE, UNKNOWN, Frame
from farfield.geometry import distortion
from farfield.images import Features, Image, bgr, nv12, rgb, uyvy, yuyv
from farfield.stream import Stream
from farfield.v1.classify_pb2 import Lesson
from farfield.v1.frame_pb2 import (
    Camera,
    CostGridSpec,
    Footprint,
    MapSpec,
    Mounting,
    Pose,
    Thresholds,
)
from farfield.v1.manage_pb2 import ModelFilter

__all__ = [
    "GROUND",
    "OBSTACLE",
    "UNKNOWN",
    "AsyncClient",
    "Camera",
    "Classification",
    "Client",
    "CostGrid",
    "CostGridSpec",
    "DeadlineExceeded",
    "FailedPrecondition",
    "FarfieldError",
    "Features",
    "Footprint",
    "Frame",
    "Image",
    "InvalidArgument",
    "Lesson",
    "MapSpec",
    "ModelFilter",
    "Mounting",
    "NotFound",
    "PermissionDenied",
    "Pose",
    "ResourceExhausted",
    "RobotMap",
    "Stream",
    "Thresholds",
    "Unauthenticated",
    "Unavailable",
    "bgr",
    "difficulty_from_speeds",
    "distortion",
    "nv12",
    "rgb",
    "uyvy",
    "yuyv",
]
