"""The messages of one moment, as a frame."""

from dataclasses import dataclass, replace

from farfield.errors import InvalidArgument
from farfield.frame import Frame
from farfield.geometry import Transform
from farfield.images import Array
from farfield.ros._message import Message, frame_name, stamp_ns
from farfield.ros.camera import baseline_m, same_view, to_camera
from farfield.ros.clouds import to_points
from farfield.ros.depth import is_disparity, to_depth
from farfield.ros.masks import either
from farfield.ros.pictures import to_picture
from farfield.v1.frame_pb2 import Camera, Mounting


@dataclass(frozen=True)
class Rig:
    """What the messages themselves do not say."""

    rectified: bool = False
    """The images are rectified, even if their CameraInfo describes a distorting lens."""
    registered: bool = False
    """Depth is aligned to the image, even if its frame_id or CameraInfo differ."""
    mounting: Mounting | None = None
    near_range_m: float = 0.0
    least_range_m: float = 0.0
    """Nearer readings are not to be trusted."""
    mask: Array | None = None
    """True on the robot's own body."""


def to_frame(
    image: Message,
    info: Message,
    *,
    depth: Message = None,
    depth_info: Message = None,
    right: Message = None,
    right_info: Message = None,
    points: Message = None,
    camera_from_cloud: Transform | None = None,
    rig: Rig | None = None,
) -> Frame:
    """Images are Image or CompressedImage messages, and `depth` may also be a DisparityImage.
    `points` is a PointCloud2.

    Raises `InvalidArgument` with the reason if the geometry would come out wrong.
    """
    rig = rig or Rig()
    camera = to_camera(
        info, rectified=rig.rectified, stereo=right is not None, disparity=is_disparity(depth)
    )
    camera.near_range_m = rig.near_range_m
    if rig.mounting:
        camera.mounting.CopyFrom(rig.mounting)
    frame = Frame(
        to_picture("image", image),
        camera=camera,
        ignore=rig.mask,
        stamp_ns=stamp_ns(image),
        frame_name=frame_name(image),
    )
    if right is not None:
        camera.baseline_m = _stereo_baseline_m(camera, info, right_info, rig)
        frame = replace(frame, right=to_picture("right", right))
    if depth is not None:
        if not rig.registered:
            _check_registered(image, info, depth, depth_info)
        near = to_depth(depth, rig.least_range_m)
        camera.baseline_m = near.baseline_m
        # What is too close to measure must not be answered by appearance, which may say ground.
        ignore = either(rig.mask, near.too_close)
        frame = replace(frame, depth=near.samples, scale=near.metres_per_unit, ignore=ignore)
    if points is not None:
        scan = to_points(points, rig.least_range_m)
        frame = replace(frame, points=scan, camera_from_cloud=camera_from_cloud)
    return frame


def _check_registered(image: Message, info: Message, depth: Message, depth_info: Message) -> None:
    names = frame_name(depth), frame_name(image)
    if all(names) and names[0] != names[1]:
        reason = "it is in frame {!r}, and the image in {!r}".format(*names)
    elif depth_info is not None and not same_view(
        to_camera(info, rectified=True), to_camera(depth_info, rectified=True)
    ):
        reason = "its camera_info describes another view"
    else:
        return
    raise InvalidArgument(
        f"depth: it is not registered to the image: {reason}; use the driver's aligned depth or "
        "depth_image_proc's register, or set `registered` if it already is"
    )


def _stereo_baseline_m(left: Camera, info: Message, right_info: Message, rig: Rig) -> float:
    if right_info is None:
        raise InvalidArgument("right: its camera_info is needed for the baseline")
    if not same_view(left, to_camera(right_info, rectified=rig.rectified, stereo=True)):
        raise InvalidArgument("right: the pair is not rectified together: their intrinsics differ")
    # depthai-ros puts it in the left camera's P. The server tells a swapped pair by how it matches.
    baseline = abs(baseline_m(right_info) - baseline_m(info))
    if not baseline > 0:
        raise InvalidArgument("right: expected a baseline in the P of one camera_info, found none")
    return baseline
