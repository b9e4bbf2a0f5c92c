"""Finds which of a bag's topics make up one camera."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rosbags.highlevel import AnyReader

from farfield.errors import InvalidArgument
from farfield.ros import Rig, Role, is_rectified_topic, to_frame
from farfield.ros._message import Message, frame_name
from farfield.ros.camera import baseline_m
from farfield.ros.depth import is_depth
from farfield.ros.pictures import encoding_of, is_compressed

_INFO = "sensor_msgs/msg/CameraInfo"
_TYPES = (
    _INFO,
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CompressedImage",
    "stereo_msgs/msg/DisparityImage",
)
_INFO_ROLES: dict[Role, Role] = {"image": "info", "depth": "depth_info", "right": "right_info"}

Topics = dict[Role, str]


@dataclass(frozen=True)
class Source:
    topics: Topics
    rig: Rig
    first: dict[str, Message]
    """The first message in each role."""

    @property
    def partner(self) -> Role | None:
        return "depth" if "depth" in self.topics else "right" if "right" in self.topics else None

    def __str__(self) -> str:
        roles: tuple[Role, ...] = ("image", "depth", "right")
        return " ".join(f"--{role} {self.topics[role]}" for role in roles if role in self.topics)


def find_source(reader: AnyReader, named: Topics, rig: Rig) -> Source:
    """The best combination of topics that has those `named` and converts to frames."""
    catalogue = _Catalogue(reader)
    usable, reasons = [], []
    for topics in catalogue.combinations(named):
        rectified = rig.rectified or is_rectified_topic(topics["image"])
        first: dict[str, Message] = {role: catalogue.first[name] for role, name in topics.items()}
        source = Source(topics, replace(rig, rectified=rectified), first)
        try:
            if "info" not in topics:
                raise InvalidArgument("no CameraInfo topic goes with it; name one with --info")
            to_frame(**first, rig=source.rig)
            usable.append(source)
        except InvalidArgument as reason:
            reasons.append(f"{source}: {reason}")
    if not usable:
        raise _choice_error("the bag has no usable camera", reasons or catalogue.listing)

    usable.sort(key=_preference)
    best = usable[0]
    # Other topics of the same camera are only other spellings of it.
    if any(
        _preference(source)[:2] == _preference(best)[:2]
        and source.topics["info"] != best.topics["info"]
        and frame_name(source.first["image"]) != frame_name(best.first["image"])
        for source in usable
    ):
        raise _choice_error("the bag has several cameras; choose one", list(map(str, usable)))
    return best


def _preference(source: Source) -> tuple[bool, ...]:
    """Lowest first: colour, then ready-made depth, then rectified, then uncompressed."""
    return (
        encoding_of(source.first["image"]) in ("mono8", "8uc1", "mono16"),
        source.partner != "depth",
        not source.rig.rectified,
        *map(is_compressed, (source.first["image"], source.first.get(source.partner or "image"))),
    )


def _choice_error(problem: str, lines: list[str]) -> InvalidArgument:
    return InvalidArgument("\n  ".join([f"{problem}:", *lines]))


class _Catalogue:
    """The camera topics that have messages, with the first of each."""

    def __init__(self, reader: AnyReader) -> None:
        self.first: dict[str, Message] = {}
        self.listing: list[str] = []
        self._infos: list[str] = []
        for name, topic in reader.topics.items():
            self.listing.append(f"{name} ({topic.msgtype}, {topic.msgcount} messages)")
            if topic.msgtype in _TYPES and (row := next(reader.messages(topic.connections), None)):
                self.first[name] = reader.deserialize(row[2], topic.msgtype)
                if topic.msgtype == _INFO:
                    self._infos.append(name)
        images = [name for name in self.first if name not in self._infos]
        self._depths = [name for name in images if is_depth(name, self.first[name])]
        self._pictures = [name for name in images if name not in self._depths]

    def combinations(self, named: Topics) -> Iterator[Topics]:
        named = {role: self._resolve(role, name) for role, name in named.items()}
        rights = [name for name in self._pictures if self._is_right(name)]
        partners: list[Topics] = [{}]
        if "depth" not in named and "right" not in named:
            partners = [{"depth": name} for name in self._depths]
            partners += [{"right": name} for name in rights]
        lefts = [name for name in self._pictures if name not in (*rights, named.get("right"))]
        for image in [named["image"]] if "image" in named else lefts:
            for partner in partners or [{}]:
                yield self._with_infos({"image": image, **partner, **named})

    def _resolve(self, role: Role, name: str) -> str:
        fitting = self._infos if role.endswith("info") else self._pictures + self._depths
        for candidate in fitting:
            if candidate.strip("/") == name.strip("/"):
                return candidate
        raise _choice_error(f"the bag has no {role} topic {name}; it has", self.listing)

    def _is_right(self, picture: str) -> bool:
        info = self._info_of(picture)
        return info is not None and baseline_m(self.first[info]) > 0

    def _with_infos(self, topics: Topics) -> Topics:
        found: Topics = {}
        for role, info_role in _INFO_ROLES.items():
            if role in topics and (info := self._info_of(topics[role])):
                found[info_role] = info
        return {**found, **topics}

    def _info_of(self, topic: str) -> str | None:
        """By convention it is the image's sibling. Failing that, it shares its frame."""
        base = topic.removesuffix("/compressedDepth").removesuffix("/compressed")
        for namespace in (base.rpartition("/")[0], base):
            if f"{namespace}/camera_info" in self._infos:
                return f"{namespace}/camera_info"
        frame = frame_name(self.first[topic])
        in_frame = [name for name in self._infos if frame_name(self.first[name]) == frame]
        return in_frame[0] if len(in_frame) == 1 else None
