"""Finds where a bag's camera is on its robot, and where the robot is in the world."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from rosbags.highlevel import AnyReader

from farfield.bags.messages import ODOMETRY, TFS
from farfield.bags.reading import named, read
from farfield.errors import InvalidArgument
from farfield.ros._message import Message
from farfield.ros.camera import mounting_of, transform_of
from farfield.ros.transforms import Link, Transform, TransformTree, links
from farfield.v1.frame_pb2 import GroundPlane, Mounting

CAMERA_FOOTPRINT = "camera_footprint"
# Enough to have met every frame that is published.
_FIRST_MESSAGES = 2000


@dataclass
class Placement:
    tree: TransformTree = field(default_factory=TransformTree)
    tf_topics: list[str] = field(default_factory=list)
    fixed_links: list[Link] = field(default_factory=list)
    base_frame: str = CAMERA_FOOTPRINT
    odom_frame: str = "odom"
    mounting: Mounting | None = None
    """None if tf gives it. Without a height, it is unknown and there is no map."""
    odometry: str = ""
    """The topic that gives poses, if tf does not."""
    why_no_map: str = ""

    @staticmethod
    def of(reader: AnyReader) -> "Placement":
        """With the bag's fixed transforms, and its first moving ones."""
        topics = [name for name, about in reader.topics.items() if about.msgtype in TFS]
        placement = Placement(tf_topics=[name for name in topics if not name.endswith("_static")])
        for _, _, message in islice(read(reader, placement.tf_topics), _FIRST_MESSAGES):
            for link in links(message):
                placement.tree.add(link)
        fixed = read(reader, set(topics) - set(placement.tf_topics))
        for link in {link.child: link for _, _, each in fixed for link in links(each)}.values():
            placement._fix(link)
        return placement

    def moving_links(self, topic: str, message: Message) -> Iterator[Link]:
        if topic in self.tf_topics:
            yield from links(message)
        elif topic == self.odometry:
            # A frame has one parent, so the odometry carries the root of the robot's tree.
            link = Link.of(message)
            root = [frame for frame in self.tree.ancestors(link.child) if frame != link.parent][-1]
            odom_from_root = link.transform @ self.tree.lookup(link.child, root)
            yield link._replace(child=root, transform=odom_from_root)

    def find_odom(self, reader: AnyReader, camera: str, frame: str, topic: str) -> Link | None:
        """tf's `odom`, an odometry topic, or `map` or `world`. Returns a topic's first link."""
        above = self.tree.ancestors(camera)[1:]
        if frame and not self.tree.joins(frame, camera) and not topic:
            raise InvalidArgument(f"--odom-frame: no transform joins {frame!r} and {camera!r}")
        smooth = frame or next((name for name in above if "odom" in name), "")
        topics = [name for name, it in reader.topics.items() if it.msgtype == ODOMETRY]
        if topic:
            topics = [named(reader, topic, [ODOMETRY], "odometry")]
        elif smooth:
            topics = []
        firsts = [
            (name, Link.of(it)) for t in topics for name, _, it in islice(read(reader, [t]), 1)
        ]
        firsts = [(name, link) for name, link in firsts if link.child not in ("", link.parent)]
        if firsts:
            # An estimator's output is better than any one of its inputs.
            name, link = min(firsts, key=lambda first: ("filtered" not in first[0], len(first[0])))
            self.odom_frame = link.parent
            if not self.tree.joins(link.parent, link.child):
                self.odometry = name
                root = self.tree.ancestors(link.child)[-1]
                self.tree.add(link._replace(child=root))
            return link
        rough = (name for name in above if name.rpartition("/")[2] in ("map", "world"))
        self.odom_frame = smooth or next(rough, "odom")
        return None

    def find_base(
        self,
        camera: str,
        frame: str,
        given: Mounting,
        odometry: Link | None,
        planes: Callable[[], list[GroundPlane]],
    ) -> None:
        """A frame on the ground. If the bag has none, one is put where `given` or `planes` say."""
        if frame:
            mounting_of(self.tree.lookup(frame, camera))
            self.base_frame = frame
        else:
            try:
                self._choose_base(camera, given, odometry, planes)
            except InvalidArgument as reason:
                self.base_frame, self.mounting = CAMERA_FOOTPRINT, given
                self.why_no_map = str(reason)
        if not (self.why_no_map or self.tree.joins(self.odom_frame, self.base_frame)):
            self.why_no_map = f"neither tf nor odometry says where {self.base_frame!r} is"

    def _choose_base(
        self,
        camera: str,
        given: Mounting,
        odometry: Link | None,
        planes: Callable[[], list[GroundPlane]],
    ) -> None:
        def measured() -> Mounting:
            if given.height_m:
                return given
            if not (found := planes()):
                raise InvalidArgument("no frame lies on the ground; give --camera-height")
            each = ((it.camera_height_m, it.pitch_deg, it.roll_deg) for it in found)
            height_m, pitch_deg, roll_deg = map(statistics.median, zip(*each, strict=True))
            return Mounting(height_m=height_m, pitch_deg=pitch_deg, roll_deg=roll_deg)

        footprint, body = (self._joined(name, camera) for name in ("base_footprint", "base_link"))
        if footprint and not given.height_m:
            self.base_frame = footprint
        elif body and not footprint and not given.pitch_deg:
            lift_m = measured().height_m - self.tree.lookup(body, camera).position[2]
            self.base_frame = body.removesuffix("link") + "footprint"
            self._fix(Link(body, self.base_frame, 0, Transform((0.0, 0.0, -lift_m))))
        elif self.tree.joins(self.odom_frame, camera):
            self._fix(Link(camera, CAMERA_FOOTPRINT, 0, transform_of(measured()).inverse()))
        elif odometry and given.height_m:
            self.base_frame, self.mounting = odometry.child, given
            return
        elif odometry:
            raise InvalidArgument(
                f"no transform joins {odometry.child!r} and {camera!r}; if the camera looks ahead "
                "from above the robot's origin, give --camera-height and --camera-pitch"
            )
        else:
            raise InvalidArgument(f"neither tf nor odometry says where {camera!r} is")
        mounting_of(self.tree.lookup(self.base_frame, camera))

    def _joined(self, name: str, camera: str) -> str:
        """Perhaps under a robot's prefix."""
        prefixes = (frame[: frame.rfind("/") + 1] for frame in self.tree.ancestors(camera))
        return next((p + name for p in prefixes if self.tree.joins(p + name, camera)), "")

    def _fix(self, link: Link) -> None:
        self.tree.add(link, static=True)
        self.fixed_links.append(link)
