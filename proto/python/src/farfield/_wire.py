"""Protobuf messages as lists of buffers.

A message is the concatenation of its fields, so pixels can be joined to the rest of a request with
one copy. Setting a bytes field and serialising the message takes four.
"""

Pieces = list[bytes | memoryview]

_LENGTH_DELIMITED = 2


def field(number: int, pieces: Pieces) -> Pieces:
    """A bytes or message field. Each memoryview must be of single bytes."""
    tag = _varint(number << 3 | _LENGTH_DELIMITED)
    return [tag + _varint(sum(map(len, pieces))), *pieces]


def _varint(value: int) -> bytes:
    low_bits, rest = value & 0x7F, value >> 7
    return bytes([low_bits | 0x80]) + _varint(rest) if rest else bytes([low_bits])
