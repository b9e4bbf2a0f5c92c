"""sensor_msgs/PointCloud2, as points."""

import numpy as np

from farfield.errors import InvalidArgument
from farfield.images import Array
from farfield.ros._message import Message

FLOAT32, FLOAT64 = 7, 8
"""PointField's codes."""


def to_points(cloud: Message, least_range_m: float = 0.0) -> Array:
    """N x 3 floats, whatever the cloud's other fields, padding and byte order."""
    fields = {field.name: field for field in cloud.fields if field.datatype in (FLOAT32, FLOAT64)}
    if not fields.keys() >= set("xyz"):
        names = [field.name for field in cloud.fields]
        raise InvalidArgument(f"points: expected float fields x, y and z, found {names}")
    # Some drivers leave a wrong row_step in a cloud of one row.
    strides = (cloud.row_step if cloud.height > 1 else 0, cloud.point_step)
    shape = (cloud.height, cloud.width)
    axes = []
    for field in map(fields.__getitem__, "xyz"):
        kind = (">" if cloud.is_bigendian else "<") + ("f4" if field.datatype == FLOAT32 else "f8")
        if not 0 < cloud.height * cloud.width * cloud.point_step <= len(cloud.data):
            break
        try:
            axes.append(np.ndarray(shape, kind, cloud.data, field.offset, strides))
        except (TypeError, ValueError):
            break
    if len(axes) < 3 and cloud.height * cloud.width:
        raise InvalidArgument(
            f"points: {cloud.width}x{cloud.height} points of {cloud.point_step} bytes "
            f"do not fit the {len(cloud.data)} that arrived"
        )
    points = np.empty((*shape, 3), np.float32)
    for index, values in enumerate(axes):
        points[..., index] = values
    points = points.reshape(-1, 3)
    if least_range_m:
        points[np.einsum("ij,ij->i", points, points) < least_range_m**2] = 0
    return points
