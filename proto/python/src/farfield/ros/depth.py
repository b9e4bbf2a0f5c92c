"""Depth images (REP 118), compressed depth and stereo_msgs/DisparityImage, as depth."""

import struct
from typing import NamedTuple

import numpy as np

from farfield.errors import InvalidArgument
from farfield.images import Array
from farfield.ros import _rvl
from farfield.ros._message import Message, lettered
from farfield.ros.camera import words
from farfield.ros.masks import either
from farfield.ros.pictures import decode_file, encoding_of, is_compressed, samples

MILLIMETRES = 0.001

# What compressed_depth_image_transport puts first: a format, and two inverse-depth parameters.
_HEADER = struct.Struct("<iff")
_PNG_BIT_DEPTH_AT = 24
# No stereo camera has a shorter one.
_LEAST_BASELINE_M = 0.005


class Depth(NamedTuple):
    samples: Array | bytes
    metres_per_unit: float
    baseline_m: float = 0.0
    too_close: Array | None = None
    """Where REP 117's -Inf says that something is nearer than the sensor can measure."""


def is_disparity(message: Message) -> bool:
    return hasattr(message, "min_disparity")


def is_lookalike(topic: str, message: Message) -> bool:
    """Whether an image is coded as depth is, and in its frame, but named as something else."""
    return not (is_disparity(message) or words(topic).isdisjoint(("confidence", "disparity")))


def is_depth(topic: str, message: Message) -> bool:
    if is_disparity(message):
        return True
    encoding = encoding_of(message)
    if encoding in ("mono16", "png"):
        return "depth" in topic.lower()
    return encoding in ("16uc1", "32fc1")


def to_depth(message: Message, least_range_m: float = 0.0) -> Depth:
    """Readings nearer than `least_range_m` count as too close."""
    depth = _read(message)
    if not least_range_m:
        return depth
    values = depth.samples
    values = decode_file("depth", values) if isinstance(values, bytes) else values
    nearer = (values > 0) & (values < least_range_m / depth.metres_per_unit)
    return depth._replace(too_close=either(nearer, depth.too_close)) if nearer.any() else depth


def _read(message: Message) -> Depth:
    if is_disparity(message):
        return _from_disparity(message)
    if is_compressed(message):
        return _from_compressed(message)
    encoding = encoding_of(message)
    if encoding in ("16uc1", "mono16"):
        return Depth(samples("depth", message, "u2"), MILLIMETRES)
    if encoding != "32fc1":
        raise InvalidArgument(
            f"depth: expected 32FC1 metres or 16UC1 millimetres, found {message.encoding!r}"
        )
    metres = samples("depth", message, "f4")
    too_close = metres == -np.inf
    return Depth(metres, 1.0, too_close=too_close if too_close.any() else None)


def _from_disparity(message: Message) -> Depth:
    focal_px, t = float(message.f), float(lettered(message, "t"))
    if encoding_of(message.image) != "32fc1" or not (focal_px > 0 and abs(t) > 0):
        raise InvalidArgument(
            "disparity: expected 32FC1 with a positive f and a baseline, "
            f"found {message.image.encoding!r} with f = {focal_px} and t = {t}"
        )
    disparity = samples("disparity", message.image, "f4")
    baseline_m, least = abs(t), message.min_disparity
    if baseline_m < _LEAST_BASELINE_M:
        # depthai-ros turns centimetres to metres twice, and calls little-endian floats big-endian.
        baseline_m, disparity = 100 * baseline_m, disparity.view("<f4")
    elif t < 0 or least > message.max_disparity > 0:
        # A ZED's disparities are negative. Its wrappers show that by t, or by swapped limits.
        disparity, least = np.abs(disparity), min(abs(least), abs(message.max_disparity))
    valid = (disparity > 0) & (disparity >= least)
    window = message.valid_window
    if window.width and window.height:
        valid[: window.y_offset] = valid[window.y_offset + window.height :] = False
        valid[:, : window.x_offset] = valid[:, window.x_offset + window.width :] = False
    # Depth, unlike disparity, means the same at any resolution.
    metres = np.zeros(disparity.shape, np.float32)
    np.divide(focal_px * baseline_m, disparity, out=metres, where=valid)
    return Depth(metres, 1.0, baseline_m)


def _from_compressed(message: Message) -> Depth:
    contents = bytes(message.data)
    if contents.startswith(b"\x89PNG"):
        return Depth(_sixteen_bit_png(contents), MILLIMETRES)
    if "jp" in message.format.lower():
        raise InvalidArgument("depth: JPEG destroys depth; use the raw or compressedDepth topic")
    if len(contents) <= _HEADER.size:
        raise InvalidArgument(f"depth: expected compressedDepth, found {len(contents)} bytes")

    _, numerator, offset = _HEADER.unpack_from(contents)
    body = contents[_HEADER.size :]
    coded = _rvl.decode(body) if "rvl" in message.format else _sixteen_bit_png(body)
    if encoding_of(message) != "32fc1":
        return Depth(coded, MILLIMETRES)
    inverse = (decode_file("depth", coded) if isinstance(coded, bytes) else coded).astype("f4")
    metres = np.zeros(inverse.shape, np.float32)
    np.divide(numerator, inverse - offset, out=metres, where=inverse > max(offset, 0))
    return Depth(metres, 1.0)


def _sixteen_bit_png(contents: bytes) -> bytes:
    if not contents.startswith(b"\x89PNG") or not contents.startswith(b"\x10", _PNG_BIT_DEPTH_AT):
        raise InvalidArgument("depth: expected a 16-bit PNG or RVL in the compressed image")
    return contents
