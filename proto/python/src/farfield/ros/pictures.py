"""sensor_msgs/Image and CompressedImage, as pictures."""

import io

import numpy as np
import PIL.Image

from farfield.errors import InvalidArgument
from farfield.images import Array, Image, ImageLike, bgr
from farfield.ros._message import Message
from farfield.v1 import frame_pb2 as pb

_BYTE_ENCODINGS = {
    "rgb8": pb.ENCODING_RGB8,
    "bgr8": pb.ENCODING_BGR8,
    "rgba8": pb.ENCODING_RGBA8,
    "bgra8": pb.ENCODING_BGRA8,
    "mono8": pb.ENCODING_MONO8,
    "8uc1": pb.ENCODING_MONO8,
    "yuv422": pb.ENCODING_UYVY,
    "uyvy": pb.ENCODING_UYVY,
    "yuv422_yuy2": pb.ENCODING_YUYV,
    "yuyv": pb.ENCODING_YUYV,
    "nv12": pb.ENCODING_NV12,
    "nv21": pb.ENCODING_NV12,
}


def is_compressed(message: Message) -> bool:
    return hasattr(message, "format")


def encoding_of(message: Message) -> str:
    """In lower case. A compressed image's format reads "rgb8; jpeg compressed bgr8", or "jpeg"."""
    described = message.format if is_compressed(message) else message.encoding
    return str(described).partition(";")[0].strip().lower()


def to_picture(name: str, message: Message) -> ImageLike:
    encoding = encoding_of(message)
    if encoding.startswith("bayer"):
        raise InvalidArgument(f"{name}: {encoding} is a raw mosaic; debayer it with image_proc")
    if is_compressed(message):
        if message.format.endswith("compressed rgb8"):
            # The sender gave RGB pixels to an encoder that takes BGR.
            return bgr(decode_file(name, bytes(message.data)))
        return bytes(message.data)
    if encoding in ("mono16", "16uc1"):
        return samples(name, message, "u2")
    if encoding not in _BYTE_ENCODINGS:
        raise InvalidArgument(
            f"{name}: expected one of {', '.join(_BYTE_ENCODINGS)} or mono16, "
            f"found {message.encoding!r}"
        )
    pixels = np.frombuffer(message.data, np.uint8)
    if encoding == "nv21":
        pixels = _swap_chroma(pixels, message.height, message.step or message.width)
    return Image(_BYTE_ENCODINGS[encoding], pixels, message.width, message.height, message.step)


def _swap_chroma(pixels: Array, height: int, step: int) -> Array:
    """NV21 is NV12 with V before U. The server refuses one of the wrong length."""
    swapped = pixels.copy()
    rows = swapped[: len(swapped) - len(swapped) % max(step, 1)].reshape(-1, max(step, 1))
    first, second = rows[height:, : step - 1 : 2], rows[height:, 1::2]
    first[:], second[:] = second.copy(), first.copy()
    return swapped


def samples(name: str, message: Message, kind: str) -> Array:
    """A view of an image with one channel, whatever its padding and byte order."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    row_bytes = message.width * dtype.itemsize
    step = message.step or row_bytes
    if step < row_bytes or len(message.data) != step * message.height:
        raise InvalidArgument(
            f"{name}: {message.width}x{message.height} {message.encoding} needs {message.height} "
            f"rows of at least {row_bytes} bytes, found {len(message.data)} bytes at step {step}"
        )
    shape = (message.height, message.width)
    return np.ndarray(shape, dtype, message.data, strides=(step, dtype.itemsize))


def decode_file(name: str, contents: bytes) -> Array:
    try:
        return np.asarray(PIL.Image.open(io.BytesIO(contents), formats=["PNG", "JPEG"]))
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InvalidArgument(f"{name}: the compressed image is damaged ({error})") from None
