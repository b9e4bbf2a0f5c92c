"""NumPy arrays and image files, described the way the server reads them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farfield.errors import InvalidArgument
from farfield.v1 import frame_pb2 as pb

Array = NDArray[Any]


@dataclass(frozen=True)
class Image:
    """Pixels with a known encoding. `bgr`, `rgb`, `yuyv`, `uyvy` and `nv12` make one."""

    encoding: "pb.Encoding.ValueType"
    data: Array | bytes = field(repr=False)
    width: int = 0
    height: int = 0
    row_stride: int = 0


@dataclass(frozen=True)
class Features:
    """The robot's own features, height x width x depth: floats, or uint8 for 0 to 1.

    `space` names the extractor. A model only ever meets features of its own space.
    """

    space: str
    values: Array = field(repr=False)


ImageLike = Image | Array | bytes
"""An `Image`, an array with one channel, or the contents of a PNG or JPEG file."""


def bgr(pixels: Array) -> Image:
    """OpenCV's colour order: uint8, height x width x 3, or 4 with alpha."""
    return _colour("bgr", pixels, pb.ENCODING_BGR8, pb.ENCODING_BGRA8, pb.ENCODING_RGB8)


def rgb(pixels: Array) -> Image:
    """Pillow's colour order: uint8, height x width x 3, or 4 with alpha."""
    return _colour("rgb", pixels, pb.ENCODING_RGB8, pb.ENCODING_RGBA8, pb.ENCODING_BGR8)


def yuyv(pixels: Array) -> Image:
    """uint8, height x width x 2, as Y0 U Y1 V."""
    return _image(pb.ENCODING_YUYV, _byte_pixels("yuyv", pixels, channels=(2,)))


def uyvy(pixels: Array) -> Image:
    """uint8, height x width x 2, as U Y0 V Y1."""
    return _image(pb.ENCODING_UYVY, _byte_pixels("uyvy", pixels, channels=(2,)))


def nv12(pixels: Array) -> Image:
    """uint8, (height * 3 / 2) x width: the rows of Y, then those of U V pairs."""
    pixels = np.asarray(pixels)
    if pixels.dtype != np.uint8 or pixels.ndim != 2 or len(pixels) % 3:
        raise unexpected("nv12", "uint8, (height * 3 / 2) x width", pixels)
    return Image(pb.ENCODING_NV12, pixels, pixels.shape[1], len(pixels) // 3 * 2)


def as_picture(name: str, source: ImageLike) -> Image:
    if isinstance(source, Image | bytes):
        return _described(name, source)
    if np.shape(source)[2:] in ((3,), (4,)):
        raise InvalidArgument(
            f"{name}: an array does not tell its colour order; "
            "pass farfield.bgr(array) for OpenCV's, or farfield.rgb(array)"
        )
    return _samples(name, _plane(name, source))


def as_range(name: str, source: ImageLike) -> Image:
    if isinstance(source, Image | bytes):
        return _described(name, source)
    samples = _plane(name, source)
    if samples.dtype == np.int16:
        # OpenCV's stereo matchers mark an unmatched pixel with a negative value.
        samples = np.maximum(samples, 0).astype(np.uint16)
    return _samples(name, samples)


def as_labels(name: str, source: ImageLike) -> Image:
    if isinstance(source, Image | bytes):
        return _described(name, source)
    labels = _plane(name, source)
    if labels.dtype != np.uint8:
        # A plain cast would turn 257, 1.5 or True into ground.
        if labels.dtype == np.bool_ or not np.isin(labels, (0, 1, 2)).all():
            found = np.unique(labels)[:8].tolist()
            raise InvalidArgument(
                f"{name}: expected 0 (unknown), 1 (ground) or 2 (obstacle), found {found}"
            )
        labels = labels.astype(np.uint8)
    return _image(pb.ENCODING_MONO8, labels)


def as_mask(name: str, source: ImageLike) -> Image:
    if isinstance(source, Image | bytes):
        return _described(name, source)
    return _image(pb.ENCODING_MONO8, _plane(name, source) != 0)


def as_feature_grid(name: str, features: Features) -> tuple[Image, int]:
    """The grid, and its depth."""
    if not isinstance(features, Features):
        raise InvalidArgument(f"{name}: expected Features(space, array), found {type(features)}")
    values = np.asarray(features.values)
    if values.ndim != 3 or not (values.dtype == np.uint8 or values.dtype.kind == "f"):
        raise unexpected(name, "floats or uint8, height x width x depth", values)
    return _samples(name, values), values.shape[2]


def _colour(
    name: str,
    pixels: Array,
    plain: "pb.Encoding.ValueType",
    with_alpha: "pb.Encoding.ValueType",
    mirrored: "pb.Encoding.ValueType",
) -> Image:
    pixels = _byte_pixels(name, pixels, channels=(3, 4))
    if pixels.shape[2] == 4:
        return _image(with_alpha, pixels)
    if pixels.strides[2] < 0:
        # Undoing `array[..., ::-1]` is free, whereas copying through it takes milliseconds.
        return _image(mirrored, pixels[..., ::-1])
    return _image(plain, pixels)


def _byte_pixels(name: str, pixels: Array, channels: tuple[int, ...]) -> Array:
    array = np.asarray(pixels)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] not in channels:
        counts = " or ".join(map(str, channels))
        raise unexpected(name, f"uint8, height x width x {counts}", pixels)
    return array


def _plane(name: str, source: Array) -> Array:
    plane: Array = np.asarray(np.ma.filled(source, 0))  # type: ignore[no-untyped-call,unused-ignore]
    if plane.ndim < 2 or plane.shape[2:] not in ((), (1,)):
        raise unexpected(name, "an array of height x width", source)
    return plane


def _samples(name: str, samples: Array) -> Image:
    if samples.dtype.kind == "f":
        return _image(pb.ENCODING_FLOAT32, samples.astype("<f4", copy=False))
    if samples.dtype.name == "uint16":
        return _image(pb.ENCODING_UINT16, samples.astype("<u2", copy=False))
    if samples.dtype == np.uint8:
        return _image(pb.ENCODING_MONO8, samples)
    raise unexpected(name, "uint8, uint16 or floats", samples)


def _image(encoding: "pb.Encoding.ValueType", pixels: Array) -> Image:
    return Image(encoding, pixels, width=pixels.shape[1], height=pixels.shape[0])


def _described(name: str, source: Image | bytes) -> Image:
    if isinstance(source, Image):
        return source
    if source.startswith(b"\x89PNG"):
        return Image(pb.ENCODING_PNG, source)
    if source.startswith(b"\xff\xd8"):
        return Image(pb.ENCODING_JPEG, source)
    raise InvalidArgument(f"{name}: expected a PNG or JPEG file, found one starting {source[:8]!r}")


def unexpected(name: str, expected: str, found: object) -> InvalidArgument:
    # A camera that fails gives None, which is worth naming as such.
    what = type(found).__name__
    if isinstance(found, np.ndarray):
        what = f"{found.dtype} of shape {found.shape}"
    return InvalidArgument(f"{name}: expected {expected}, found {what}")
