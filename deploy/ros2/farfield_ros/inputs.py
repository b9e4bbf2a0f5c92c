"""Subscriptions that follow their publishers' reliability and type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from farfield import InvalidArgument
from farfield_ros.messages import message_type
from farfield_ros.parameters import NodeSettings


@dataclass
class Input:
    topic: str
    """Resolved."""
    types: Sequence[str]
    """Those that can be read. The first is assumed until a publisher is seen."""
    callbacks: list[Callable[[Any], None]] = field(default_factory=list)
    received: int = 0
    offered: list[str] = field(default_factory=list)
    """Each publisher's type."""
    is_mismatched: bool = False
    chosen: tuple[object, ...] = ()
    subscription: Any = None

    def receive(self, message: Any) -> None:
        self.received += 1
        for callback in self.callbacks:
            callback(message)

    def why_silent(self) -> str:
        if not self.offered:
            return f"nothing publishes {self.topic}"
        if not set(self.offered) & set(self.types):
            return f"{self.topic} is a {self.offered[0]}, not a {self.types[0]}"
        if self.is_mismatched:
            return f"{self.topic} is published best-effort, but `reliability` is reliable"
        return f"nothing arrives on {self.topic}"


class Inputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._by_topic: dict[str, Input] = {}

    def add(self, name: str, types: Sequence[str], callback: Callable[[Any], None]) -> Input:
        """Cameras that name one topic share its subscription."""
        try:
            topic = self._node.resolve_topic_name(name)
        except (RuntimeError, ValueError):
            raise InvalidArgument(f"{name!r} is not a valid name for a topic") from None
        if topic.endswith(("/compressed", "/compressedDepth")):
            types = sorted(types, key=lambda kind: "Compressed" not in kind)
        wanted = self._by_topic.setdefault(topic, Input(topic, types))
        wanted.callbacks.append(callback)
        return wanted

    def match(self, settings: NodeSettings) -> None:
        """Best effort loses most large images, but is all that hears a best-effort writer."""
        for each in self._by_topic.values():
            publishers = self._node.get_publishers_info_by_topic(each.topic, no_mangle=False)
            each.offered = [publisher.topic_type for publisher in publishers]
            offers = [publisher.qos_profile for publisher in publishers]
            can_be_reliable = all(q.reliability != ReliabilityPolicy.BEST_EFFORT for q in offers)
            is_reliable = settings.reliability == "reliable" or (
                settings.reliability == "match" and can_be_reliable
            )
            each.is_mismatched = is_reliable and not can_be_reliable
            kind = next((kind for kind in each.types if kind in each.offered), each.types[0])
            # A calibration may be published once, for those who come later.
            is_latched = kind.endswith("CameraInfo") and {q.durability for q in offers} == {
                DurabilityPolicy.TRANSIENT_LOCAL
            }
            chosen = (kind, is_reliable, is_latched, settings.queue_depth)
            if chosen == each.chosen:
                continue
            if each.subscription:
                self._node.destroy_subscription(each.subscription)
            qos = QoSProfile(depth=settings.queue_depth)
            if not is_reliable:
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            if is_latched:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            each.chosen = chosen
            each.subscription = self._node.create_subscription(
                message_type(kind), each.topic, each.receive, qos
            )
