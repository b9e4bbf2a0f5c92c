import itertools
import os

import pytest

import farfield
from farfield.bags.command import run
from harness.scene import render
from harness.server import Server

_memory_numbers = itertools.count()


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FARFIELD_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture
def own_server(tmp_path):
    """For a test that stops it, or counts what it holds."""
    with Server(tmp_path / "data") as server:
        yield server


@pytest.fixture
def client(server):
    with farfield.Client(server.address, robot="rover") as client:
        yield client


@pytest.fixture
def memory():
    return f"memory-{next(_memory_numbers)}"


@pytest.fixture
def scene():
    return render()


@pytest.fixture
def answer_to(client):
    """What a frame gives from an empty memory, in a form that == compares."""

    def answer(frame):
        memory = f"memory-{next(_memory_numbers)}"
        result = client.classify(frame, memory=memory, near_labels=True)
        assert result.ground_u8.any()
        arrays = (result.ground_u8, result.obstacle_u8, result.near_labels)
        return hash(b"".join(array.tobytes() for array in arrays))

    return answer


@pytest.fixture
def replay(server, memory, tmp_path, capsys):
    def replay(bag, *flags):
        common = ["--server", server.address, "--memory", memory, "-o", str(tmp_path / "out")]
        status = run([str(bag), *common, *flags])
        return status, "".join(capsys.readouterr())

    return replay
