"""The Unix socket, and answers with no confidences."""

import pytest

import farfield
from harness.scene import NEAR_BOARD
from harness.server import Server


def test_a_secured_nodes_socket_gives_the_map_alone_to_a_token(tmp_path, scene, monkeypatch):
    path = tmp_path / "a 100%?.sock"
    server = Server(tmp_path / "data", "--socket", str(path))
    token = server.secure("rover")
    # The environment of a robot that also uses the port.
    monkeypatch.setenv("FARFIELD_CA", str(server.certificate))
    frame = scene.posed(((0, 0, 0), (0, 0, 0, 1)))
    with server, farfield.Client(f"unix:{path}", token=token) as client:
        (answer,) = client.classify_stream([frame], map=True, confidences=False)
        with farfield.Client(f"unix://{path}") as other, pytest.raises(farfield.Unauthenticated):
            other.classify(frame)
    assert max(answer.map.cost_at(NEAR_BOARD[0] + x, NEAR_BOARD[1]) for x in (-0.1, 0.1)) == 100
    with pytest.raises(farfield.FarfieldError, match="confidences=False"):
        _ = answer.ground


def test_a_missing_socket_is_named(tmp_path):
    with (
        farfield.Client(f"unix:{tmp_path}/no.sock", timeout_s=2) as client,
        pytest.raises(farfield.Unavailable, match=r"no\.sock .* running there\?"),
    ):
        client.list_memories()
