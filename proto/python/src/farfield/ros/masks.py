"""Pixels to ignore: the robot's own body, and what is too close to measure."""

import numpy as np
import PIL.Image

from farfield.errors import InvalidArgument
from farfield.images import Array


def read_mask(path: str) -> Array:
    """The body is painted on black or on a transparent background, as in a drive's folder."""
    try:
        with PIL.Image.open(path, formats=["PNG"]) as picture:
            pixels = np.asarray(picture.convert("RGBA"))
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InvalidArgument(f"mask: cannot read {path} as a PNG ({error})") from None
    opaque = pixels[..., 3] > 0
    return np.asarray(pixels[..., :3].any(axis=2) if opaque.all() else opaque)


def either(first: Array | None, second: Array | None) -> Array | None:
    """At the first's size."""
    if first is None or second is None:
        return second if first is None else first
    if first.shape != second.shape:
        rows, columns = (
            np.arange(a) * b // a for a, b in zip(first.shape, second.shape, strict=True)
        )
        second = second[rows][:, columns]
    both: Array = first | second
    return both
