"""The node as a process of its own, and the rest of a robot's ROS graph."""

import itertools
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from farfield.ros import MAP_OUTPUTS, OUTPUTS
from farfield_ros.messages import build, message_type
from harness import rover
from harness.bags import Message, Ros
from harness.server import REPOSITORY

CONFIG = REPOSITORY / "deploy/ros2/config"
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_ENVIRONMENT = dict(os.environ)
_numbers = itertools.count()


def start_ros(*, with_profile: bool = True) -> None:
    """As in the manual, the cameras' process reads the Fast DDS profile, and the node does not."""
    if with_profile:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(CONFIG / "fastdds.xml")
    rclpy.init()


class LiveRos(Ros):
    def build(self, type_name: str, **fields: Any) -> Message:
        return build(type_name, **fields)


class Live:
    """Each is in a namespace of its own, with its own tf."""

    def __init__(
        self,
        server: str,
        log: Path,
        given: Mapping[str, Any],
        file: str = "farfield",
        flags: Sequence[str] = (),
    ) -> None:
        self.namespace = f"/robot{os.getpid()}_{next(_numbers)}"
        self.log = log
        arguments = ["--ros-args", "--params-file", str(CONFIG / f"{file}.yaml"), *flags]
        for rule in (f"__ns:={self.namespace}", "/tf:=tf", "/tf_static:=tf_static"):
            arguments += ["-r", rule]
        for name, value in given.items():
            arguments += ["-p", f"{name}:={value}"]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "farfield_ros.node", *arguments],
                env={**_ENVIRONMENT, "FARFIELD_SERVER": server},
                stderr=output,
            )
        self.ros = LiveRos()
        self.node = rclpy.create_node("robot", namespace=self.namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.heard: dict[str, list[Message]] = defaultdict(list)
        self.statuses: dict[str, Message] = {}
        """The latest, by camera."""
        self.qos: Any = 10
        self._publishers: dict[str, Any] = {}
        kind = message_type("diagnostic_msgs/msg/DiagnosticArray")
        self.node.create_subscription(kind, "/diagnostics", self._diagnose, 10)

    def __enter__(self) -> "Live":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self.executor.shutdown()
        self.node.destroy_node()

    def listen(self, topic: str, qos: Any = 10) -> list[Message]:
        kinds = {**OUTPUTS, **MAP_OUTPUTS}
        kind = kinds.get(topic) or kinds[topic.partition("/")[2]]
        heard = self.heard[topic]
        self.node.create_subscription(message_type(kind), f"farfield/{topic}", heard.append, qos)
        return heard

    def publish(self, messages: Mapping[str, Message]) -> None:
        for topic, message in messages.items():
            if topic not in self._publishers:
                qos = {"tf": 100, "tf_static": LATCHED}.get(topic, self.qos)
                self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
            self._publishers[topic].publish(message)

    def mount(self, **changes: float) -> None:
        for link in rover.fixed_links(self.ros, **changes):
            self.publish({"tf_static": link})

    def locate(self, ahead_m: float = 0.0, age_s: float = 0.0) -> None:
        """Sets the stamp of the messages to come, and says where the robot is at it."""
        self.ros.stamp_ns = time.time_ns() - int(age_s * 1e9)
        self.publish({"tf": self.ros.link("odom", "base_footprint", rover.pose(ahead_m))})

    def send_again(self, messages: Mapping[str, Message]) -> None:
        """With a new stamp, since a large scene is slow to render."""
        self.locate()
        for message in messages.values():
            message.header = self.ros.header(message.header.frame_id)
        self.publish(messages)

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left_s := end - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=left_s)

    def until(self, is_done: Callable[[], object], step: Callable[[], object] = bool) -> None:
        """Takes a step five times a second."""
        deadline = time.monotonic() + 180
        while not is_done():
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise TimeoutError(f"{[*self.statuses.values()]}\n{self.log.read_text()}")
            step()
            self.spin(0.2)

    def says(self, camera: str = "camera") -> str:
        return self.statuses[camera].message if camera in self.statuses else ""

    def figure(self, key: str, camera: str = "camera") -> float:
        values = self.statuses[camera].values if camera in self.statuses else []
        return next((float(each.value) for each in values if each.key == key), 0.0)

    def set(self, name: str, value: Any) -> str:
        """As `ros2 param set`. Returns why it was refused, or nothing."""
        client = self.node.create_client(SetParameters, "farfield/set_parameters")
        self.until(client.service_is_ready)
        change = Parameter(name, value=value).to_parameter_msg()
        reply = client.call_async(SetParameters.Request(parameters=[change]))
        self.until(reply.done)
        (result,) = reply.result().results
        return "" if result.successful else str(result.reason)

    def _diagnose(self, report: Message) -> None:
        for status in report.status:
            node, _, camera = status.name.partition(": ")
            if f"/{node}" == f"{self.namespace}/farfield":
                self.statuses[camera] = status
