import contextlib
import itertools

import pytest
import rclpy

from harness.dds.live import Live, start_ros
from harness.server import Server


@pytest.fixture(scope="session", autouse=True)
def _ros():
    start_ros()
    yield
    rclpy.shutdown()


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data") as server:
        yield server


@pytest.fixture
def start(server, tmp_path):
    """Starts a node, with limits of time that a loaded machine meets."""
    with contextlib.ExitStack() as stack:
        logs = (tmp_path / f"node-{number}.log" for number in itertools.count())

        def start(file="farfield", flags=(), **given):
            given = {"stale_s": 20, "max_age_s": 20, **given}
            return stack.enter_context(Live(server.address, next(logs), given, file, flags))

        yield start
