"""ROS messages of a scene, built from the real message definitions, and bags of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from farfield.images import Array
from farfield.ros.transforms import Transform
from harness.scene import Scene

Message = Any


class Ros:
    """Builds the messages of ROS 1 or 2, with one stamp and frame unless told otherwise."""

    def __init__(self, version: int = 2) -> None:
        self.version = version
        self.store = get_typestore(Stores.ROS1_NOETIC if version == 1 else Stores.ROS2_HUMBLE)
        if version == 1:
            definition = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
        self.stamp_ns = 1_700_000_000_123_456_789

    def build(self, type_name: str, **fields: Any) -> Message:
        if self.version == 1:
            letters = ("d", "k", "r", "p", "t")
            fields = {key.upper() if key in letters else key: fields[key] for key in fields}
        return self.store.types[type_name](**fields)

    def header(self, frame: str) -> Message:
        sec, nanosec = divmod(self.stamp_ns, 10**9)
        stamp = self.build("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
        sequence = {"seq": 0} if self.version == 1 else {}
        return self.build("std_msgs/msg/Header", stamp=stamp, frame_id=frame, **sequence)

    def image(
        self, pixels: Array, encoding: str, frame: str = "optical", padding: int = 0
    ) -> Message:
        rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
        rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
        return self.build(
            "sensor_msgs/msg/Image",
            header=self.header(frame),
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding=encoding,
            is_bigendian=int(pixels.dtype.byteorder == ">"),
            step=rows.shape[1],
            data=rows.ravel(),
        )

    def compressed(self, contents: bytes, described: str, frame: str = "optical") -> Message:
        return self.build(
            "sensor_msgs/msg/CompressedImage",
            header=self.header(frame),
            format=described,
            data=np.frombuffer(contents, np.uint8),
        )

    def window(self, x: int = 0, y: int = 0, width: int = 0, height: int = 0) -> Message:
        return self.build(
            "sensor_msgs/msg/RegionOfInterest",
            x_offset=x,
            y_offset=y,
            width=width,
            height=height,
            do_rectify=False,
        )

    def info(
        self, scene: Scene, frame: str = "optical", baseline_m: float = 0, **changes: Any
    ) -> Message:
        camera = scene.camera
        projection = np.array(
            [
                [camera.focal_x_px, 0, camera.centre_x_px, -camera.focal_x_px * baseline_m],
                [0, camera.focal_y_px, camera.centre_y_px, 0],
                [0, 0, 1, 0],
            ]
        )
        fields = {
            "header": self.header(frame),
            "height": scene.bgr.shape[0],
            "width": scene.bgr.shape[1],
            "distortion_model": "plumb_bob",
            "d": np.zeros(5),
            "k": projection[:, :3].ravel(),
            "r": np.eye(3).ravel(),
            "p": projection.ravel(),
            "binning_x": 0,
            "binning_y": 0,
            "roi": self.window(),
        }
        return self.build("sensor_msgs/msg/CameraInfo", **{**fields, **changes})

    def disparity(self, scene: Scene) -> Message:
        focal_px, baseline_m = scene.camera.focal_x_px, scene.camera.baseline_m
        return self.build(
            "stereo_msgs/msg/DisparityImage",
            header=self.header("optical"),
            image=self.image(focal_px * baseline_m / scene.depth_m, "32FC1"),
            f=focal_px,
            t=baseline_m,
            valid_window=self.window(),
            min_disparity=0.0,
            max_disparity=128.0,
            delta_d=1 / 16,
        )

    def cloud(self, points: Array, frame: str = "lidar") -> Message:
        """With an intensity before x, y and z, and padding after them."""
        rows = np.zeros((len(points), 6), "<f4")
        rows[:, 1:4] = points
        kind = "sensor_msgs/msg/PointField"
        return self.build(
            "sensor_msgs/msg/PointCloud2",
            header=self.header(frame),
            height=1,
            width=len(points),
            fields=[
                self.build(kind, name=name, offset=4 * index, datatype=7, count=1)
                for index, name in enumerate(["intensity", *"xyz"])
            ],
            is_bigendian=False,
            point_step=24,
            row_step=rows.nbytes,
            data=rows.view(np.uint8).ravel(),
            is_dense=False,
        )

    def link(self, parent: str, child: str, transform: Transform) -> Message:
        return self.build(
            "geometry_msgs/msg/TransformStamped",
            header=self.header(parent),
            child_frame_id=child,
            transform=self.build(
                "geometry_msgs/msg/Transform",
                translation=self._parts("Vector3", transform.position),
                rotation=self._parts("Quaternion", transform.rotation),
            ),
        )

    def tf(self, *links: Message) -> Message:
        return self.build("tf2_msgs/msg/TFMessage", transforms=list(links))

    def twist(self, speed_mps: float) -> Message:
        linear, angular = (self._parts("Vector3", (x, 0, 0)) for x in (speed_mps, 0))
        return self.build("geometry_msgs/msg/Twist", linear=linear, angular=angular)

    def odometry(self, child: str, pose: Transform, speed_mps: float = 0) -> Message:
        place = self.build(
            "geometry_msgs/msg/Pose",
            position=self._parts("Point", pose.position),
            orientation=self._parts("Quaternion", pose.rotation),
        )
        twist, exact = self.twist(speed_mps), np.zeros(36)
        return self.build(
            "nav_msgs/msg/Odometry",
            header=self.header("odom"),
            child_frame_id=child,
            pose=self.build("geometry_msgs/msg/PoseWithCovariance", pose=place, covariance=exact),
            twist=self.build(
                "geometry_msgs/msg/TwistWithCovariance", twist=twist, covariance=exact
            ),
        )

    def _parts(self, kind: str, values: Iterable[float]) -> Message:
        parts = dict(zip("xyzw", map(float, values), strict=False))
        return self.build(f"geometry_msgs/msg/{kind}", **parts)

    def write(
        self,
        path: Path,
        messages: Iterable[tuple[str, Message]],
        mcap: bool = True,
        on_time: bool = False,
    ) -> Path:
        """Records (topic, message) pairs in the order given, and if `on_time`, at their stamps."""
        storage = rosbag2.StoragePlugin.MCAP if mcap else rosbag2.StoragePlugin.SQLITE3
        writer: rosbag1.Writer | rosbag2.Writer
        if self.version == 1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=storage)
            serialize = self.store.serialize_cdr
        connections = {}
        with writer:
            for order, (topic, message) in enumerate(messages):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                recorded_ns = self.stamp_ns + order if on_time else 10**18 + order * 10**6
                writer.write(connections[topic], recorded_ns, serialize(message, kind))
        return path
