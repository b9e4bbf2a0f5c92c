"""Point clouds, transforms and lenses, described the way the server reads them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from farfield.errors import InvalidArgument
from farfield.images import Array, unexpected
from farfield.v1 import frame_pb2 as pb

Numbers = Array | Sequence[float]
Transform = pb.Pose | Array | Sequence[Numbers]
"""A `Pose`, a matrix of 4 x 4 or 3 x 4, or a position and a quaternion: (x, y, z), (x, y, z, w)."""

# More than any LiDAR gives a point, so that an array of 3 x N is not taken for three points.
MAX_COLUMNS = 32
# Past this, sending a point's other fields takes longer than leaving them out.
MAX_STRIDE_BYTES = 20

_FLOAT32 = np.dtype("<f4")
_MODELS = {
    "plumb_bob": pb.Distortion.MODEL_PLUMB_BOB,
    "rational": pb.Distortion.MODEL_RATIONAL,
    "rational_polynomial": pb.Distortion.MODEL_RATIONAL,
    "equidistant": pb.Distortion.MODEL_EQUIDISTANT,
}


def distortion(
    model: Literal["plumb_bob", "rational", "rational_polynomial", "equidistant"],
    coefficients: Numbers,
) -> pb.Distortion:
    """For `Camera(distortion=...)`, from a calibration as ROS or OpenCV gives it."""
    if model not in _MODELS:
        raise InvalidArgument(f"distortion: expected one of {', '.join(_MODELS)}, found {model!r}")
    return pb.Distortion(model=_MODELS[model], coefficients=np.ravel(coefficients).tolist())


def as_points(source: Array) -> tuple[Array, int]:
    """Points that each start with x, y and z as little-endian float32, and their stride."""
    points = np.asarray(np.ma.filled(source, 0))  # type: ignore[no-untyped-call,unused-ignore]
    if fields := points.dtype.fields:
        if not all(axis in fields and fields[axis][0].kind == "f" for axis in "xyz"):
            raise unexpected("points", "float fields named x, y and z", source)
        axes = [points[axis] for axis in "xyz"]
        stride = points.itemsize
        is_laid_out = all(fields[axis][:2] == (_FLOAT32, 4 * n) for n, axis in enumerate("xyz"))
    elif (
        points.dtype.kind == "f" and points.ndim in (2, 3) and 3 <= points.shape[-1] <= MAX_COLUMNS
    ):
        axes = [points[..., axis] for axis in range(3)]
        stride = points.itemsize * points.shape[-1]
        is_laid_out = points.dtype == _FLOAT32
    else:
        expected = f"floats in metres, N x 3 to N x {MAX_COLUMNS}, or fields named x, y and z"
        raise unexpected("points", expected, source)
    if is_laid_out and points.flags.c_contiguous and stride <= MAX_STRIDE_BYTES:
        return points, stride
    packed = np.empty((*axes[0].shape, 3), _FLOAT32)
    for index, values in enumerate(axes):
        packed[..., index] = values
    return packed, 3 * _FLOAT32.itemsize


def as_pose(name: str, source: Transform | None) -> pb.Pose:
    if isinstance(source, pb.Pose):
        return source
    parts = source if isinstance(source, Sequence | np.ndarray) else ()
    rows = [np.asarray(part, float).ravel() for part in parts]
    lengths = [len(row) for row in rows]
    if lengths == [3, 4]:
        position, quaternion = rows
    elif lengths in ([4] * 3, [4] * 4):
        matrix = np.array(rows)
        position, quaternion = matrix[:3, 3], _quaternion(name, matrix)
    else:
        expected = "a 4 x 4 matrix, a position and a quaternion (x, y, z, w), or a Pose"
        raise unexpected(name, expected, source)
    (x_m, y_m, z_m), (qx, qy, qz, qw) = position, quaternion
    return pb.Pose(x_m=x_m, y_m=y_m, z_m=z_m, qx=qx, qy=qy, qz=qz, qw=qw)


def _quaternion(name: str, matrix: Array) -> Array:
    turn = matrix[:3, :3]
    if len(matrix) == 4 and not np.abs(matrix[3] - (0, 0, 0, 1)).max() < 1e-6:
        raise InvalidArgument(f"{name}: expected a last row of 0, 0, 0, 1, found {matrix[3]}")
    # Loose enough for a matrix that was written with three decimals.
    if not (np.abs(turn.T @ turn - np.eye(3)).max() < 0.01 and np.linalg.det(turn) > 0):
        raise InvalidArgument(f"{name}: the matrix's first three columns are not a rotation")
    # Each row is the quaternion times one of its own parts. The largest has the least rounding.
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = turn.tolist()
    products = np.array(
        [
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        ]
    )
    quaternion: Array = products[products.diagonal().argmax()]
    return quaternion / float(np.linalg.norm(quaternion))
