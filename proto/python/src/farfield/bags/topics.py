"""Finds which of a bag's topics make up one camera."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rosbags.highlevel import AnyReader

from farfield.bags import reading
from farfield.bags.messages import CLOUD, IMAGES, INFO
from farfield.bags.reading import choice_error
from farfield.errors import InvalidArgument
from farfield.ros import Rig, Role, is_rectified_topic, to_frame
from farfield.ros._message import Message, frame_name
from farfield.ros.camera import baseline_m, words
from farfield.ros.depth import is_depth, is_disparity, is_lookalike
from farfield.ros.pictures import encoding_of, is_compressed
from farfield.ros.transforms import TransformTree

# Best first, as in a drive's folder.
_PARTNERS: tuple[Role, ...] = ("depth", "right", "points")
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
        return next((role for role in _PARTNERS if role in self.topics), None)

    def __str__(self) -> str:
        roles: tuple[Role, ...] = ("image", *_PARTNERS)
        return " ".join(f"--{role} {self.topics[role]}" for role in roles if role in self.topics)


def find_source(reader: AnyReader, named: Topics, rig: Rig, tree: TransformTree) -> Source:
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
            if "points" in first:
                tree.lookup(frame_name(first["image"]), frame_name(first["points"]))
            usable.append(source)
        except InvalidArgument as reason:
            reasons.append(f"{source}: {reason}")
    if not usable:
        raise choice_error("the bag has no usable camera", reasons or reading.listing(reader))

    usable.sort(key=_preference)
    best = usable[0]
    # Other topics of the same camera are only other spellings of it.
    if any(
        _preference(source)[:2] == _preference(best)[:2]
        and source.topics["info"] != best.topics["info"]
        and frame_name(source.first["image"]) != frame_name(best.first["image"])
        for source in usable
    ):
        raise choice_error("the bag has several cameras; choose one", list(map(str, usable)))
    return best


def _preference(source: Source) -> tuple[int, ...]:
    """Lowest first: colour, the kind of range, a left camera, depth, rectified, uncompressed."""
    image, partner = source.first["image"], source.first[source.partner or "image"]
    return (
        encoding_of(image) in ("mono8", "8uc1", "mono16"),
        (*_PARTNERS, None).index(source.partner),
        "right" in words(source.topics["image"]),
        is_disparity(partner),
        not source.rig.rectified,
        is_compressed(image),
        is_compressed(partner),
        # Of several clouds, a LiDAR's own is likely to have the plainest name.
        len(source.topics.get("points", "")),
    )


class _Catalogue:
    """The camera topics that have messages, with the first of each."""

    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader
        self.first: dict[str, Message] = {}
        kinds = {name: about.msgtype for name, about in reader.topics.items()}
        for name, kind in kinds.items():
            if kind in (INFO, CLOUD, *IMAGES) and (row := next(reading.read(reader, [name]), None)):
                self.first[name] = row[2]
        self._infos = [name for name in self.first if kinds[name] == INFO]
        self._clouds = [name for name in self.first if kinds[name] == CLOUD]
        images = {
            n: it for n, it in self.first.items() if kinds[n] in IMAGES and not is_lookalike(n, it)
        }
        self._depths = [name for name in images if is_depth(name, images[name])]
        self._pictures = [name for name in images if name not in self._depths]

    def combinations(self, named: Topics) -> Iterator[Topics]:
        named = {role: self._resolve(role, name) for role, name in named.items()}
        rights = [name for name in self._pictures if self._is_right(name)]
        partners: list[Topics] = []
        if named.keys().isdisjoint(_PARTNERS):
            partners += [{"depth": name} for name in self._depths]
            partners += [{"right": name} for name in rights]
            partners += [{"points": name} for name in self._clouds]
        for image in [named["image"]] if "image" in named else self._pictures:
            for partner in partners or [{}]:
                topics: Topics = {"image": image, **partner, **named}
                is_backwards = "right" in topics and image in (*rights, topics["right"])
                if named.keys() >= {"image", "right"} or not is_backwards:
                    yield self._with_infos(topics)

    def _resolve(self, role: Role, name: str) -> str:
        types = [INFO] if role.endswith("info") else [CLOUD] if role == "points" else IMAGES
        return reading.named(self._reader, name, types, role)

    def _is_right(self, picture: str) -> bool:
        """Names count before P, since depthai-ros puts the baseline in the left camera's."""
        for side, other in (("right", "left"), ("left", "right")):
            before, found, after = picture.rpartition(side)
            if found and before + other + after in self._pictures:
                infos = {self._info_of(name) for name in (picture, before + other + after)}
                if len({baseline_m(self.first[info]) for info in infos if info}) == 2:
                    return side == "right"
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
