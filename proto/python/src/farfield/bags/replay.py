"""Streams one camera of a bag through the server, and records the answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from tqdm import tqdm

from farfield import InvalidArgument, Stream
from farfield.bags.topics import Source
from farfield.ros import OUTPUTS, Assembler, Messages, to_frame
from farfield.ros._message import Message

TYPES = get_typestore(Stores.ROS2_HUMBLE)
GRID_FRAME = "camera_footprint"


@dataclass
class Tally:
    images: int = 0
    answered: int = 0
    learned: int = 0
    refusals: Counter[str] = field(default_factory=Counter)

    @property
    def unpaired(self) -> int:
        return self.images - self.answered - self.refusals.total()


def build(type_name: str, **fields: Message) -> Message:
    return TYPES.types[type_name](**fields)


def replay(
    reader: AnyReader,
    source: Source,
    stream: Stream,
    *,
    tolerance_s: float,
    output: Path,
    topics: Sequence[str],
) -> Tally:
    tally = Tally()
    messages = Messages(build, GRID_FRAME)
    # Version 8 is the last that ROS 2 Humble plays.
    writer = Writer(output, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.open()
    # The writer's own `with` would leave an interrupted replay without its index.
    with closing(writer):
        outputs = {
            topic: writer.add_connection(f"/farfield/{topic}", OUTPUTS[topic], typestore=TYPES)
            for topic in topics
        }
        for recorded_ns, moment in _moments(reader, source, tolerance_s, tally):
            try:
                answer = stream.classify(to_frame(**moment, rig=source.rig))
                if answer.error:
                    raise InvalidArgument(answer.error)
            except InvalidArgument as reason:
                tally.refusals[str(reason)] += 1
                continue
            tally.answered += 1
            tally.learned += answer.learned or answer.storing
            for topic, message in messages.from_answer(answer).items():
                if topic in outputs:
                    data = TYPES.serialize_cdr(message, OUTPUTS[topic])
                    writer.write(outputs[topic], recorded_ns, data)
    return tally


def _moments(
    reader: AnyReader, source: Source, tolerance_s: float, tally: Tally
) -> Iterator[tuple[int, dict[str, Message]]]:
    assembler = Assembler(source.partner, tolerance_s)
    # A recording may well begin between an image and its CameraInfo.
    for role in source.topics:
        if role.endswith("info"):
            assembler.add(role, source.first[role])
    connections = [each for each in reader.connections if each.topic in source.topics.values()]
    total = reader.topics[source.topics["image"]].msgcount
    with tqdm(total=total, unit=" frames", disable=None, leave=False) as progress:
        for connection, recorded_ns, data in reader.messages(connections):
            message = reader.deserialize(data, connection.msgtype)
            if connection.topic == source.topics["image"]:
                tally.images += 1
                progress.update()
            for role, topic in source.topics.items():
                if topic == connection.topic and (moment := assembler.add(role, message)):
                    yield recorded_ns, moment
