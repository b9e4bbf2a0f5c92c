"""What a robot sees at one moment."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from farfield import geometry, images
from farfield._wire import Pieces, field
from farfield.errors import InvalidArgument
from farfield.geometry import Transform
from farfield.images import Array, Features, Image, ImageLike
from farfield.v1 import frame_pb2 as pb

UNKNOWN = 0
GROUND = 1
OBSTACLE = 2


@dataclass(frozen=True, eq=False)
class Frame:
    """An image or features, with at most one of `labels`, `depth`, `disparity`, `right`, `points`.

    Arrays may have any strides, and are not copied until the frame is sent.
    """

    image: ImageLike | Features
    _: KW_ONLY
    embedding: Features | None = None
    """Your own network's features of `image`, which the default method adds to its colours."""
    labels: ImageLike | None = None
    """`UNKNOWN`, `GROUND` or `OBSTACLE` for each pixel."""
    depth: ImageLike | None = None
    """Along the optical axis, registered to `image`. Zero, NaN and infinities: no reading."""
    disparity: ImageLike | None = None
    right: ImageLike | None = None
    """The rectified right camera; `image` is the left."""
    points: Array | None = None
    """A LiDAR's scan in metres: N x 3 or more floats, or a structured array with x, y and z."""
    camera_from_cloud: Transform | None = None
    """Takes `points` into the camera's optical frame: x right, y down, z forward."""
    scale: float = 0.0
    """Metres of depth, or pixels of disparity, in one unit. Required for integer samples."""
    camera: pb.Camera | None = None
    ignore: ImageLike | None = None
    """Non-zero pixels, such as the robot's own body, teach nothing and are unknown."""
    label_overrides: ImageLike | None = None
    """Where not `UNKNOWN`, these replace the labels that geometry gives."""
    thresholds: pb.Thresholds | None = None
    footprint: pb.Footprint | None = None
    """`difficulty` is that of the ground within it, and points within it are the robot's body."""
    pose: Transform | None = None
    """The robot in a fixed frame whose z is up. Needs `camera.mounting`, and a robot's name."""
    difficulty: float | None = None
    """How the ground under the robot felt: 0 it rolled freely, 1 it was stuck. Needs `pose`."""
    id: int = 0
    stamp_ns: int = 0
    frame_name: str = ""


def encode(frame: Frame) -> Pieces:
    """The frame as a `farfield.v1.Frame`."""
    near_fields = ("labels", "depth", "disparity", "right", "points")
    given = [name for name in near_fields if getattr(frame, name) is not None]
    if len(given) > 1:
        raise InvalidArgument(f"frame: expected one near field, found {' and '.join(given)}")
    if frame.scale and frame.depth is None and frame.disparity is None:
        raise InvalidArgument(
            "scale: expected depth or disparity with it, found None, "
            "which is what cv2.imread gives for a file that it cannot read"
        )
    if frame.camera_from_cloud is not None and frame.points is None:
        raise InvalidArgument("camera_from_cloud: expected points with it, found None")

    head = pb.Frame(
        id=frame.id,
        camera=frame.camera,
        thresholds=frame.thresholds,
        footprint=frame.footprint,
        pose=None if frame.pose is None else geometry.as_pose("pose", frame.pose),
        difficulty=frame.difficulty,
        stamp_ns=frame.stamp_ns,
        frame_name=frame.frame_name,
    )
    pieces: Pieces = [head.SerializeToString()]
    if isinstance(frame.image, Features):
        pieces += _frame_field("features", _features("features", frame.image))
    else:
        pieces += _frame_field("image", _image(images.as_picture("image", frame.image)))
    if frame.embedding is not None:
        pieces += _frame_field("embedding", _features("embedding", frame.embedding))
    for name, source, describe in (
        ("right", frame.right, images.as_picture),
        ("labels", frame.labels, images.as_labels),
        ("label_overrides", frame.label_overrides, images.as_labels),
        ("ignore", frame.ignore, images.as_mask),
    ):
        if source is not None:
            pieces += _frame_field(name, _image(describe(name, source)))
    for name, source in (("depth", frame.depth), ("disparity", frame.disparity)):
        if source is not None:
            pieces += _frame_field(name, _range(images.as_range(name, source), frame.scale))
    if frame.points is not None:
        pieces += _frame_field("points", _cloud(frame.points, frame.camera_from_cloud))
    return pieces


def _frame_field(name: str, pieces: Pieces) -> Pieces:
    return field(pb.Frame.DESCRIPTOR.fields_by_name[name].number, pieces)


def _image(image: Image) -> Pieces:
    head = pb.Image(
        width=image.width, height=image.height, encoding=image.encoding, row_stride=image.row_stride
    )
    return [head.SerializeToString(), *field(pb.Image.DATA_FIELD_NUMBER, _data(image.data))]


def _range(image: Image, scale: float) -> Pieces:
    head = pb.RangeImage(scale=scale)
    return [head.SerializeToString(), *field(pb.RangeImage.IMAGE_FIELD_NUMBER, _image(image))]


def _cloud(source: Array, camera_from_cloud: Transform | None) -> Pieces:
    points, stride = geometry.as_points(source)
    pose = geometry.as_pose("camera_from_cloud", camera_from_cloud)
    head = pb.PointCloud(point_stride=stride, camera_from_cloud=pose)
    return [head.SerializeToString(), *field(pb.PointCloud.DATA_FIELD_NUMBER, _data(points))]


def _features(name: str, features: Features) -> Pieces:
    grid, depth = images.as_feature_grid(name, features)
    head = pb.FeatureImage(
        space=features.space,
        width=grid.width,
        height=grid.height,
        depth=depth,
        encoding=grid.encoding,
    )
    return [head.SerializeToString(), *field(pb.FeatureImage.DATA_FIELD_NUMBER, _data(grid.data))]


def _data(values: Array | bytes) -> Pieces:
    if isinstance(values, bytes):
        return [values]
    return [np.ascontiguousarray(values).reshape(-1).view(np.uint8).data]
