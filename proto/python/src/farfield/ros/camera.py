"""sensor_msgs/CameraInfo and transforms, as a camera and its mounting."""

import math
import re

import numpy as np

from farfield.errors import InvalidArgument
from farfield.geometry import distortion
from farfield.images import Array
from farfield.ros._message import Message, lettered
from farfield.ros.transforms import Transform
from farfield.v1.frame_pb2 import Camera, Distortion, Mounting

# How far a lens may move a pixel, as a share of the image's width, where it is not corrected.
TOLERATED_SHIFT = 0.01
TOLERATED_STEREO_SHIFT = 0.0005
_FISHEYES = ("equidistant", "fisheye")


def words(name: str) -> set[str]:
    """Of a topic's or a frame's name."""
    return set(re.split("[/_]", name.lower()))


def is_rectified_topic(topic: str) -> bool:
    """Whether a topic is named as image_proc names its output, such as `image_rect_color`."""
    return not words(topic).isdisjoint(("rect", "rectified"))


def to_camera(
    info: Message, *, rectified: bool = False, stereo: bool = False, disparity: bool = False
) -> Camera:
    """The intrinsics of the image that goes with `info`, and a raw image's distortion.

    A raw image and its rectified twin share one CameraInfo, so the caller says which this is.
    One that goes with a `stereo` pair or a `disparity` image is refused if its lens distorts it.
    """
    raw, projection = _matrix(info, "k"), _matrix(info, "p")
    if not (raw[0, 0] > 0 or projection[0, 0] > 0):
        raise InvalidArgument("camera_info: the camera is not calibrated: K and P are zero")
    lens = None
    is_pinhole = not (stereo or info.distortion_model in _FISHEYES or _coefficients(info).any())
    if not (rectified or is_pinhole) and raw[0, 0] > 0:
        shift_px = _distortion_px(info, raw, projection if stereo else None)
        limit_px = info.width * (TOLERATED_SHIFT if disparity else TOLERATED_STEREO_SHIFT)
        if not shift_px <= limit_px:
            if stereo or disparity:
                raise InvalidArgument(
                    f"image: it is distorted by up to {shift_px:.1f} px ({info.distortion_model}), "
                    f"and stereo tolerates {limit_px:.1f}; use image_proc's image_rect_color, or "
                    "set `rectified` if it already is"
                )
            lens = _lens(info)
    use_projection = projection[0, 0] > 0 and (rectified or not raw[0, 0] > 0)
    matrix = projection if use_projection else raw
    roi, binning_x, binning_y = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    return Camera(
        focal_x_px=matrix[0, 0] / binning_x,
        focal_y_px=matrix[1, 1] / binning_y,
        centre_x_px=(matrix[0, 2] - roi.x_offset) / binning_x,
        centre_y_px=(matrix[1, 2] - roi.y_offset) / binning_y,
        width_px=(roi.width or info.width) // binning_x,
        height_px=(roi.height or info.height) // binning_y,
        distortion=lens,
    )


def baseline_m(info: Message) -> float:
    """By ROS's convention, positive for a stereo pair's right camera and zero for its left."""
    projection = _matrix(info, "p")
    return float(-projection[0, 3] / projection[0, 0]) if projection[0, 0] > 0 else 0.0


def same_view(first: Camera, second: Camera) -> bool:
    """Whether two cameras see along the same rays, at any resolution."""

    def shape(camera: Camera) -> Array:
        width, height = max(camera.width_px, 1), max(camera.height_px, 1)
        across = np.array([camera.focal_x_px, camera.centre_x_px]) / width
        return np.append(across, np.array([camera.focal_y_px, camera.centre_y_px]) / height)

    return bool(np.allclose(shape(first), shape(second), rtol=0.01, atol=0.005))


def to_mounting(transform: Message) -> Mounting:
    """From the geometry_msgs/Transform of a camera's optical frame in a frame on the ground."""
    return mounting_of(Transform.of(transform.translation, transform.rotation))


def mounting_of(base_from_camera: Transform) -> Mounting:
    """REP 103: an optical frame has x right, y down and z forward; a body x forward and z up."""
    (forward_m, left_m, height_m), (x, y, z, w) = base_from_camera
    forward = (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y))
    right_up, down_up = 2 * (x * z - y * w), 2 * (y * z + x * w)
    pitch_deg = math.degrees(math.atan2(-forward[2], math.hypot(*forward[:2])))
    if pitch_deg < -45 or not height_m > 0:
        raise InvalidArgument(
            "mounting: expected an optical frame (z forward) above a base frame on the ground, "
            f"found one {height_m:.2f} m up whose z axis is {-pitch_deg:.0f} degrees above level"
        )
    return Mounting(
        height_m=height_m,
        pitch_deg=pitch_deg,
        roll_deg=math.degrees(math.atan2(-right_up, -down_up)),
        yaw_deg=math.degrees(math.atan2(forward[1], forward[0])),
        forward_m=forward_m,
        left_m=left_m,
    )


def transform_of(mounting: Mounting) -> Transform:
    """The inverse of `mounting_of`."""
    whole = Transform((mounting.forward_m, mounting.left_m, mounting.height_m))
    for axis, angle_deg in ((2, mounting.yaw_deg), (1, mounting.pitch_deg), (0, mounting.roll_deg)):
        half = math.radians(angle_deg) / 2
        x, y, z = (math.sin(half) * (each == axis) for each in range(3))
        whole @= Transform(rotation=(x, y, z, math.cos(half)))
    return whole @ Transform(rotation=(-0.5, 0.5, -0.5, 0.5))


def _lens(info: Message) -> Distortion:
    coefficients = _coefficients(info)
    if info.distortion_model in _FISHEYES:
        return distortion("equidistant", coefficients[:4])
    if info.distortion_model not in ("plumb_bob", "rational_polynomial"):
        raise InvalidArgument(
            "camera_info: expected the distortion model plumb_bob, rational_polynomial or "
            f"equidistant, found {info.distortion_model!r}; use the rectified image"
        )
    # Drivers do not all give as many as their model has.
    if coefficients[5:].any():
        return distortion("rational", coefficients)
    return distortion("plumb_bob", coefficients[:5])


def _coefficients(info: Message) -> Array:
    return np.append(lettered(info, "d"), np.zeros(8))[:8]


def _matrix(info: Message, letter: str) -> Array:
    return np.asarray(lettered(info, letter), float).reshape(3, -1)


def _distortion_px(info: Message, raw: Array, projection: Array | None) -> float:
    """How far a pixel of the raw image lies from where a pinhole camera would put it.

    That camera is the raw one without its lens or, given `projection`, the rectified one.
    """
    columns, rows = np.meshgrid(np.linspace(0, info.width, 9), np.linspace(0, info.height, 9))
    pixels = np.stack([columns.ravel(), rows.ravel(), np.ones(columns.size)])
    rotation = _matrix(info, "r")
    pinhole = raw
    if projection is not None and projection[0, 0] > 0:
        pinhole = projection[:, :3] @ rotation if rotation.any() else projection[:, :3]
    rays = np.linalg.pinv(pinhole) @ pixels
    x, y = _distort(info, rays[0] / rays[2], rays[1] / rays[2])
    moved = raw[:2] @ np.stack([x, y, pixels[2]]) - pixels[:2]
    return float(np.hypot(*moved).max())


def _distort(info: Message, x: Array, y: Array) -> tuple[Array, Array]:
    d = _coefficients(info)
    r2 = x * x + y * y
    if info.distortion_model in _FISHEYES:
        radius = np.sqrt(r2) + 1e-12
        angle = np.arctan(radius)
        gain = angle * np.polyval([*d[3::-1], 1], angle * angle) / radius
        return x * gain, y * gain
    k1, k2, p1, p2, k3, k4, k5, k6 = d
    gain = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
    return (
        x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
        y * gain + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y,
    )
