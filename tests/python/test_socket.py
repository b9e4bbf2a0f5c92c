"""The Unix socket, and answers with no confidences."""

import asyncio
import http.client
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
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


@pytest.fixture
def node(tmp_path):
    flags = "--socket", str(tmp_path / "sock")
    with Server(tmp_path / "data", *flags, FARFIELD__LIMITS__MESSAGE_MIB="4") as server:
        server.socket = f"unix:{tmp_path}/sock"
        yield server


def test_the_socket_answers_and_refuses_as_the_port_does(node, scene):
    # A view with gaps between its rows, a frame with no camera, and one that is too large.
    cropped = farfield.Frame(farfield.bgr(scene.bgr[:, 10:-10]))
    frames = [scene.frame(1), cropped, replace(scene.frame(2), camera=None), scene.frame(3)]
    large = farfield.Frame(farfield.rgb(np.zeros((2000, 2000, 3), np.uint8)))

    def answers(address):
        with farfield.Client(address) as client:
            with pytest.raises(farfield.InvalidArgument, match="limit"):
                client.classify(large)
            return [
                (answer.frame_id, repr(answer.error or answer.ground_u8.tobytes()))
                for answer in client.classify_stream(frames, memory=address)
            ]

    on_socket = answers(node.socket)
    assert "camera" in on_socket[2][1]
    assert on_socket == answers(node.address)


def test_threads_that_share_a_client_get_their_own_answers(node, scene):
    with farfield.Client(node.socket) as client, ThreadPoolExecutor(4) as threads:
        answers = threads.map(client.classify, map(scene.frame, range(20)))
        assert [answer.frame_id for answer in answers] == list(range(20))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_stream_on_the_socket_survives_a_restart(node, scene, how):
    with farfield.Client(node.socket) as client, client.open_stream() as stream:
        stream.classify(scene.frame(1))
        node.stop(how)
        restart = threading.Timer(0.3, node.start)
        restart.start()
        assert stream.classify(scene.frame(2)).frame_id == 2
        restart.join()


def test_a_frozen_server_misses_the_deadline_and_its_late_reply_is_dropped(node, scene):
    with farfield.Client(node.socket, timeout_s=1) as client, client.open_stream() as stream:
        stream.classify(scene.frame(1))
        node.process.send_signal(signal.SIGSTOP)
        with pytest.raises(farfield.DeadlineExceeded, match="sock"):
            stream.classify(scene.frame(2))
        node.process.send_signal(signal.SIGCONT)
        assert stream.classify(scene.frame(3)).frame_id == 3


def test_a_call_that_waits_ends_when_it_is_cancelled_or_its_client_is_closed(node, scene):
    async def cancelled():
        async with farfield.AsyncClient(node.socket, timeout_s=3600) as client:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(client.classify(scene.frame()), 0.2)

    node.process.send_signal(signal.SIGSTOP)
    asyncio.run(cancelled())  # This waits for the worker threads.
    client = farfield.Client(node.socket, timeout_s=3600)
    threading.Timer(0.2, client.close).start()
    with pytest.raises(farfield.FarfieldError, match="closed"):
        client.classify(scene.frame())


def test_the_port_takes_no_call_over_http_1(node):
    link = http.client.HTTPConnection(node.address)
    route = "/farfield.v1.ModelMemory/ListMemories"
    link.request("POST", route, bytes(5), {"content-type": "application/grpc"})
    assert link.getresponse().status == http.HTTPStatus.NOT_FOUND
    link.close()
