"""Writes the answers, and the transforms that place them, as a ROS 2 bag."""

from collections.abc import Iterable
from pathlib import Path

from rosbags import interfaces as qos
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from farfield.bags.messages import TF, TYPES, build
from farfield.ros import Messages
from farfield.ros._message import Message
from farfield.ros.transforms import Link

_FOR_EVER = qos.QosTime(0, 0)
# Without it, `ros2 bag play` publishes these in a way that tf2 and Nav2 do not subscribe to.
_LATCHED = qos.Qos(
    qos.QosHistory.KEEP_LAST,
    1,
    qos.QosReliability.RELIABLE,
    qos.QosDurability.TRANSIENT_LOCAL,
    _FOR_EVER,
    _FOR_EVER,
    qos.QosLiveliness.AUTOMATIC,
    _FOR_EVER,
    avoid_ros_namespace_conventions=False,
)
_LATCHED_TOPICS = ("/tf_static", "/farfield/map", "/farfield/nav2_map")


class Recorder:
    def __init__(self, folder: Path, base_frame: str) -> None:
        self.messages = Messages(build, base_frame)
        # Version 8 is the last that ROS 2 Humble plays.
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        # Maps are mostly runs of one cost. This is MCAP's own compression, which players read.
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._connections: dict[str, qos.Connection] = {}

    def write(self, topic: str, recorded_ns: int, message: Message) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            offers = [_LATCHED] if topic in _LATCHED_TOPICS else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=TYPES, offered_qos_profiles=offers
            )
        self._writer.write(
            self._connections[topic], recorded_ns, TYPES.serialize_cdr(message, kind)
        )

    def write_links(self, topic: str, recorded_ns: int, links: Iterable[Link]) -> None:
        if transforms := [self._stamped(link) for link in links]:
            self.write(topic, recorded_ns, build(TF, transforms=transforms))

    def close(self) -> None:
        """Unlike the writer's own `with`, this leaves an interrupted replay its index."""
        self._writer.close()

    def _stamped(self, link: Link) -> Message:
        position = dict(zip("xyz", link.transform.position, strict=True))
        rotation = dict(zip("xyzw", link.transform.rotation, strict=True))
        return build(
            "geometry_msgs/msg/TransformStamped",
            header=self.messages.header(link.stamp_ns, link.parent),
            child_frame_id=link.child,
            transform=build(
                "geometry_msgs/msg/Transform",
                translation=build("geometry_msgs/msg/Vector3", **position),
                rotation=build("geometry_msgs/msg/Quaternion", **rotation),
            ),
        )
