"""Streams one camera of a bag through the server, and records the answers."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice

from rosbags.highlevel import AnyReader
from tqdm import tqdm

from farfield.bags.drive import DriveWriter
from farfield.bags.placement import Placement
from farfield.bags.reading import read
from farfield.bags.recorder import Recorder
from farfield.bags.topics import Source
from farfield.ros import Assembler
from farfield.ros._message import Message
from farfield.ros.robot import Feed, Moment
from farfield.v1.frame_pb2 import GroundPlane

# An image waits this long, by the bag's clock, for the transforms that were recorded after it.
_LOOKAHEAD_NS = 10**9
_MAX_WAITING = 60
_PROBED_FRAMES = 5


@dataclass
class Replay:
    reader: AnyReader
    source: Source
    placement: Placement
    tolerance_s: float
    listeners: dict[str, Callable[[Message, int], None]] = field(default_factory=dict)
    """For other topics. Each is given a message, and the time at which it was recorded."""

    def run(
        self, feed: Feed, topics: Collection[str], recorder: Recorder, drive: DriveWriter | None
    ) -> None:
        recorder.write_links("/tf_static", self.reader.start_time, self.placement.fixed_links)
        total = self.reader.topics[self.source.topics["image"]].msgcount
        moments = _delayed(self._moments(recorder))
        for recorded_ns, moment in tqdm(
            moments, total=total, unit=" frames", disable=None, leave=False
        ):
            if not (answered := feed.answer(moment, topics)):
                continue
            frame, answer, pose = answered
            messages = recorder.messages.from_answer(answer, topics)
            if pose and answer.map:
                settings = feed.robot.settings
                messages |= recorder.messages.from_map(answer.map, pose, frame.stamp_ns, settings)
            for topic, message in messages.items():
                recorder.write(f"/farfield/{topic}", recorded_ns, message)
            if drive:
                drive.add(frame, pose)

    def first_planes(self, feed: Feed) -> list[GroundPlane]:
        """The ground under the camera, in those of the first frames that show it."""
        moments = (moment for _, moment in self._moments(None) if moment)
        answers = (feed.answer(moment, ()) for moment in islice(moments, _PROBED_FRAMES))
        return [each.answer.plane for each in answers if each and each.answer.plane]

    def _moments(self, recorder: Recorder | None) -> Iterator[tuple[int, Moment | None]]:
        """For every message, its time and any moment that it completes."""
        source, placement = self.source, self.placement
        assembler = Assembler(source.partner, self.tolerance_s)
        # A recording may well begin between an image and its CameraInfo.
        for role in source.topics:
            if role.endswith("info"):
                assembler.add(role, source.first[role])
        others = [*placement.tf_topics, placement.odometry, *self.listeners] if recorder else []
        for topic, recorded_ns, message in read(self.reader, [*source.topics.values(), *others]):
            if recorder and (links := list(placement.moving_links(topic, message))):
                for link in links:
                    placement.tree.add(link)
                recorder.write_links("/tf", recorded_ns, links)
            if topic in self.listeners:
                self.listeners[topic](message, recorded_ns)
            moment = None
            for role in (role for role, name in source.topics.items() if name == topic):
                moment = assembler.add(role, message) or moment
            yield recorded_ns, moment


def _delayed(moments: Iterator[tuple[int, Moment | None]]) -> Iterator[tuple[int, Moment]]:
    waiting: deque[tuple[int, Moment]] = deque()
    for now_ns, moment in moments:
        if moment:
            waiting.append((now_ns, moment))
        while waiting and (now_ns - waiting[0][0] > _LOOKAHEAD_NS or len(waiting) > _MAX_WAITING):
            yield waiting.popleft()
    yield from waiting
