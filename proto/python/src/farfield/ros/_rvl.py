"""RVL (Wilson, 2017), one of the two codecs of ROS's compressed depth.

After the width and height, it is a list of numbers: a count of zero pixels, a count of others,
their zigzag-coded differences, and so on. Each number is written three bits at a time, lowest
first, in nibbles whose top bit says that more follow. Nibbles fill 32-bit words from the top.
"""

import numpy as np

from farfield.errors import InvalidArgument
from farfield.images import Array

_MAX_PIXELS = 1 << 25
_DAMAGED = "depth: the RVL image is damaged"


def decode(contents: bytes) -> Array:
    words = np.frombuffer(contents, "<u4", len(contents) // 4)
    if len(words) < 3:
        raise InvalidArgument(_DAMAGED)
    width, height = map(int, words[:2])
    if not 0 < width * height <= _MAX_PIXELS:
        raise InvalidArgument(f"depth: expected 1 to {_MAX_PIXELS} pixels, found {width}x{height}")

    numbers = _numbers(words[2:])
    is_difference = np.ones(len(numbers), bool)
    is_measured = np.zeros(width * height, bool)
    position = pixel = 0
    while pixel < len(is_measured) and position + 2 <= len(numbers):
        zeros, others = numbers[position : position + 2].tolist()
        is_difference[position : position + 2] = False
        is_measured[pixel + zeros : pixel + zeros + others] = True
        position += 2 + others
        pixel += zeros + others
    if pixel != len(is_measured) or position > len(numbers):
        raise InvalidArgument(_DAMAGED)

    zigzag = numbers[:position][is_difference[:position]]
    depth = np.zeros(width * height, np.uint16)
    depth[is_measured] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return depth.reshape(height, width)


def _numbers(words: Array) -> Array:
    pairs = words.byteswap().view(np.uint8)
    nibbles = np.stack([pairs >> 4, pairs & 15], axis=1).ravel()
    last = np.flatnonzero(nibbles < 8)
    lengths = np.diff(last, prepend=-1)
    if lengths.max(initial=0) > 9:
        raise InvalidArgument(_DAMAGED)
    numbers: Array = nibbles[last].astype(np.int32)
    for back in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[last[longer] - back] & 7
    return numbers
