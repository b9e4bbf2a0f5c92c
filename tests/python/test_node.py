"""The ROS 2 node against the real server, with a stand-in for rclpy, which PyPI does not have."""

import importlib
import signal
import sys
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import yaml

from farfield.bags.replay import TYPES
from harness.bags import Ros
from harness.scene import HEIGHT_M, NEAR_BOARD, PITCH_DEG
from harness.server import REPOSITORY
from test_ros import occupancy_at, optical, transform


@pytest.fixture
def module(monkeypatch):
    for name in ("rclpy", "rclpy.executors", "rclpy.node", "rclpy.qos", "rclpy.time"):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    utilities = SimpleNamespace(get_message=TYPES.types.__getitem__)
    monkeypatch.setitem(sys.modules, "rosidl_runtime_py.utilities", utilities)
    monkeypatch.setitem(sys.modules, "tf2_ros", MagicMock(TransformException=LookupError))
    return importlib.reload(importlib.import_module("farfield_ros.node"))


def test_the_parameter_file_states_the_defaults(module):
    stated = yaml.safe_load((REPOSITORY / "deploy/ros2/config/farfield.yaml").read_text())
    assert repr(stated["/**"]["ros__parameters"]) == repr(module.DEFAULTS)


def test_the_grid_is_in_the_base_frame_and_is_withdrawn_when_stale(module, own_server, scene):
    settings, published = {"server": own_server.address, "stale_s": 2.0}, defaultdict(list)
    node = MagicMock()
    node.declare_parameter = lambda name, value: SimpleNamespace(value=settings.get(name, value))
    node.resolve_topic_name = lambda name: f"/camera/{name}"
    node.create_publisher = lambda _, topic, __: SimpleNamespace(publish=published[topic].append)
    node.get_clock().now().nanoseconds = 10**9
    bridge = module.Bridge(node)
    pose = transform(optical(pitch=PITCH_DEG), position=(2.0, -1.0, HEIGHT_M))
    bridge.transforms.lookup_transform.return_value.transform = pose
    ros, on_timer = Ros(), node.create_timer.call_args.args[1]
    messages = {
        "info": ros.info(scene),
        "image": ros.image(scene.bgr, "bgr8"),
        "depth": ros.image(scene.depth_mm, "16UC1"),
    }

    def deliver():
        subscriptions = {
            call.args[1]: call.args for call in node.create_subscription.call_args_list
        }
        for topic, message in messages.items():
            kind, _, callback, _ = subscriptions[topic]
            assert isinstance(message, kind)
            callback(message)
        on_timer()

    deliver()
    assert [len(each) for each in published.values()] == [1] * 5
    (grid,), x_m, y_m = published["~/cost_grid"], NEAR_BOARD[0] + 2, NEAR_BOARD[1] - 1
    assert grid.header.frame_id == "base_footprint"
    assert 100 in (occupancy_at(grid, x_m - 0.1, y_m), occupancy_at(grid, x_m + 0.1, y_m))

    own_server.stop(signal.SIGKILL)
    deliver()
    deliver()
    assert [set(grid.data) for grid in published["~/cost_grid"][1:]] == [{-1}]
    assert own_server.address in str(node.get_logger().warning.call_args_list)
    own_server.start()
    deliver()
    deliver()
    assert 100 in published["~/cost_grid"][-1].data
