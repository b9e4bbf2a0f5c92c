"""Feeds a robot's cameras to a server, and publishes its map. `farfield.ros` has the logic."""

import signal
import socket
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

import farfield
from farfield import ros
from farfield.ros.robot import Robot
from farfield.ros.transforms import links
from farfield_ros import diagnostics
from farfield_ros.camera import Camera, Shared
from farfield_ros.inputs import Input, Inputs
from farfield_ros.maps import Maps
from farfield_ros.messages import build, message_type
from farfield_ros.parameters import Parameters, Settings

# Odometry at 10 Hz trails an image by up to half of this.
_TRANSFORM_WAIT_S = 0.2
_TICK_S = 0.25
_SHUTDOWN_S = 3


class Bridge:
    def __init__(self, node: Node) -> None:
        parameters = Parameters(node)
        settings = parameters.settings
        # A map belongs to a name, so robots that share a server must not share one.
        name = settings.node.robot or socket.gethostname() + node.get_namespace().rstrip("/")
        client = farfield.Client(
            settings.node.server or None, robot=name, timeout_s=settings.node.stale_s
        )
        robot = Robot(client, settings.robot, wait_s=_TRANSFORM_WAIT_S)
        messages = ros.Messages(build, grid_frame=settings.robot.base_frame)
        maps = Maps(node, robot, messages)
        self.shared = shared = Shared(node, settings.node, robot, Inputs(node), messages, maps)
        self.cameras = {name: Camera(shared, name, *its) for name, its in settings.cameras.items()}
        report = diagnostics.Diagnostics(shared, [*self.cameras.values()], self._feel())
        self._listen_to_tf()
        parameters.watch(client, self._apply)
        self._tick()
        # Not ROS's clock, which stands still while a simulation is paused.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(_TICK_S, self._tick, clock=clock)
        node.create_timer(diagnostics.PERIOD_S, report.publish, clock=clock)

    def close(self) -> None:
        for camera in self.cameras.values():
            camera.close()
        for camera in self.cameras.values():
            camera.thread.join(_TICK_S)
        self.shared.robot.client.close()
        for camera in self.cameras.values():
            camera.thread.join()

    def _apply(self, settings: Settings) -> None:
        for name, camera in self.cameras.items():
            camera.configure(settings.cameras[name][1])
        self.shared.settings, self.shared.robot.settings = settings.node, settings.robot

    def _tick(self) -> None:
        self.shared.inputs.match(self.shared.settings)
        for camera in self.cameras.values():
            camera.withdraw_if_stale()

    def _listen_to_tf(self) -> None:
        def add(message: Any, *, static: bool) -> None:
            for link in links(message):
                self.shared.robot.transforms.add(link, static=static)

        # As tf2's own listener subscribes.
        kind, subscribe = (
            message_type("tf2_msgs/msg/TFMessage"),
            self.shared.node.create_subscription,
        )
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        subscribe(kind, "/tf", lambda message: add(message, static=False), 100)
        subscribe(kind, "/tf_static", lambda message: add(message, static=True), latched)

    def _feel(self) -> list[Input]:
        """Subscribes to what tells the ground's difficulty."""
        shared = self.shared
        settings, felt = shared.settings, shared.robot.difficulty

        def stamped(take: Callable[[Any, int], None], message: Any) -> None:
            take(message, shared.node.get_clock().now().nanoseconds)

        twists = ["geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"]
        floats = ["std_msgs/msg/Float32", "std_msgs/msg/Float64"]
        sources: dict[str, list[tuple[str, list[str], Callable[[Any, int], None]]]] = {
            "nothing": [],
            "topic": [(settings.difficulty, floats, felt.report)],
            "speed": [
                (settings.cmd_vel, twists, felt.command),
                (settings.odometry, ["nav_msgs/msg/Odometry"], felt.measure),
            ],
        }
        return [
            shared.inputs.add(topic, types, partial(stamped, take))
            for topic, types, take in sources[settings.difficulty_from]
        ]


def main() -> None:
    # A KeyboardInterrupt can land inside a lock of rclpy's or gRPC's, and hang the node. So a
    # signal only sets a flag, and an alarm ends a shutdown that stalls.
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        signal.alarm(_SHUTDOWN_S)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node("farfield", automatically_declare_parameters_from_overrides=True)
    try:
        bridge = Bridge(node)
    except farfield.FarfieldError as error:
        sys.exit(f"error: {error}")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not signals and all(camera.thread.is_alive() for camera in bridge.cameras.values()):
        executor.spin_once()
    bridge.close()
    node.destroy_node()
    rclpy.shutdown()
    sys.exit(0 if signals else "error: a camera's thread has failed")


if __name__ == "__main__":
    main()
