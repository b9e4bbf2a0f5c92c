import asyncio
import itertools
import os
import signal
import threading
import time
import traceback
from dataclasses import replace

import numpy as np
import pytest

import farfield
from farfield import _connection
from farfield._endpoint import Endpoint
from harness.server import Server, free_port


def test_an_endless_camera_is_read_only_as_it_is_answered(client, memory, scene):
    numbers = itertools.count()
    answers = client.classify_stream(map(scene.frame, numbers), memory=memory)
    assert [next(answers).frame_id for _ in range(3)] == [0, 1, 2]
    answers.close()
    assert next(numbers) == 3


def test_a_bad_frame_does_not_end_the_stream_or_pass_for_an_answer(client, memory, scene):
    frames = [
        replace(scene.frame(0), camera=None),
        replace(scene.frame(1), image=scene.bgr),
        scene.frame(2),
    ]
    *refused, good = client.classify_stream(frames, memory=memory)
    for number, answer in enumerate(refused):
        assert answer.frame_id == number
        assert isinstance(answer.error, farfield.InvalidArgument)
        for output in ("ground", "obstacle", "cost_grid", "near_labels", "overlay_png"):
            with pytest.raises(farfield.InvalidArgument):
                getattr(answer, output)
    assert good.error is None
    assert good.ground.any()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_stream_survives_a_restart(own_server, scene, how):
    with farfield.Client(own_server.address) as client, client.open_stream() as stream:
        taught = stream.classify(scene.frame(1)).lesson.model_id
        own_server.stop(how)
        restart = threading.Timer(0.3, own_server.start)
        restart.start()
        answer = stream.classify(scene.frame(2))
        restart.join()
    assert answer.frame_id == 2
    assert taught in [model.id for model in answer.models]


def test_a_frozen_server_misses_the_deadline_and_its_late_reply_is_dropped(own_server, scene):
    with farfield.Client(own_server.address, timeout_s=2) as client, client.open_stream() as stream:
        stream.classify(scene.frame(1))
        own_server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(farfield.DeadlineExceeded, match=own_server.address):
            stream.classify(scene.frame(2))
        with pytest.raises(TimeoutError):
            client.get_server_info()
        own_server.process.send_signal(signal.SIGCONT)
        assert stream.classify(scene.frame(3)).frame_id == 3


def test_a_deadline_holds_while_a_large_frame_is_stuck_on_its_way(own_server, scene):
    with farfield.Client(own_server.address, timeout_s=1) as client:
        client.get_server_info()
        own_server.process.send_signal(signal.SIGSTOP)
        thaw = threading.Timer(6, own_server.process.send_signal, [signal.SIGCONT])
        thaw.start()
        with pytest.raises(farfield.DeadlineExceeded):
            client.classify(farfield.Frame(np.zeros((4000, 4000), np.uint8)))
        assert thaw.is_alive()
        thaw.cancel()


def test_an_absent_server_is_named(scene):
    address = f"127.0.0.1:{free_port()}"
    with farfield.Client(address, timeout_s=0.5) as client:
        with pytest.raises(farfield.Unavailable, match=address):
            client.list_memories()
        with pytest.raises(ConnectionError, match=address):
            next(client.classify_stream([scene.frame()]))
    with pytest.raises(farfield.FarfieldError, match="closed"):
        client.list_memories()


def test_backoff_is_jittered_and_capped(monkeypatch):
    pauses = []

    def attempt(_):
        raise farfield.Unavailable("down")

    connection = _connection.Connection(Endpoint.resolve(f"127.0.0.1:{free_port()}", "", ""), 30)
    monkeypatch.setattr(connection._closed, "wait", pauses.append)
    with monkeypatch.context() as clock:
        clock.setattr(_connection.time, "monotonic", lambda: sum(pauses))
        with pytest.raises(farfield.Unavailable):
            connection.retry(attempt)
    assert 29 < sum(pauses) < 30
    for number, pause in enumerate(pauses[:-1]):
        assert 0.5 <= pause / min(0.1 * 2**number, 5) <= 1
    assert len(set(pauses)) == len(pauses)


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL])
def test_cancelling_a_task_ends_its_call(own_server, scene, how):
    async def main():
        await client.get_server_info()
        own_server.process.send_signal(how)
        os.waitid(os.P_PID, own_server.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        for call in (client.get_server_info(), anext(client.classify_stream([scene.frame()]))):
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(call, 0.2)

    client = farfield.AsyncClient(own_server.address, timeout_s=60)
    started = time.monotonic()
    asyncio.run(main())  # This waits for the worker threads.
    assert time.monotonic() - started < 15


@pytest.fixture
def secured(tmp_path):
    server = Server(tmp_path / "secured")
    server.teacher = server.secure("rover-7", "--teach", "field")
    with server:
        yield server


def test_tls_and_tokens_come_from_the_environment(secured, scene, monkeypatch):
    monkeypatch.setenv("FARFIELD_SERVER", f"localhost:{secured.port}")
    monkeypatch.setenv("FARFIELD_TOKEN", secured.teacher + "\n")
    monkeypatch.setenv("FARFIELD_CA", str(secured.certificate))
    with farfield.Client(robot="another name") as client:
        assert next(client.classify_stream([scene.frame()], memory="field")).learned
        assert [model.robot for model in client.list_models(memory="field")] == ["rover-7"]
        assert secured.teacher not in repr([client, vars(client), vars(client._connection)])
        with pytest.raises(farfield.PermissionDenied):
            client.prune_models(memory="field")
    with farfield.Client(token="ff_wrong") as client:
        with pytest.raises(farfield.Unauthenticated):
            client.list_memories()
        with pytest.raises(farfield.Unauthenticated):
            next(client.classify_stream([scene.frame()]))


def test_an_untrusted_certificate_is_not_retried(secured, tmp_path):
    other = Server(tmp_path / "other")
    other.secure("rover")
    for address, ca in ((secured.address, other.certificate), (f"https://{secured.address}", None)):
        with pytest.raises(farfield.Unauthenticated, match="certificate"):
            farfield.Client(address, token=secured.teacher, ca=ca).list_memories()


@pytest.mark.parametrize(
    ("server", "address", "tls"),
    [
        (None, "127.0.0.1:50051", False),
        ("http://localhost:1/", "localhost:1", False),
        ("[::1]:50051", "[::1]:50051", False),
        (" HTTPS://rover.invalid:443 ", "rover.invalid:443", True),
    ],
)
def test_addresses_that_may_carry_a_token(server, address, tls):
    endpoint = Endpoint.resolve(server, "secret", None)
    assert (endpoint.address, endpoint.tls) == (address, tls)


@pytest.mark.parametrize(
    ("server", "token", "ca", "reason"),
    [
        ("rover.invalid:1", "{}", None, "in clear"),
        ("http://localhost.invalid:1", "{}", None, "in clear"),
        ("localhost", None, None, "HOST:PORT"),
        ("localhost:65536", None, None, "HOST:PORT"),
        ("https://me:{}@localhost:1", None, None, "HOST:PORT"),
        (None, "{}\nx: y", None, "printable"),
        (None, "{}", "missing.pem", "cannot read"),
        (None, "{}", __file__, "PEM"),
    ],
)
def test_unsafe_settings_are_refused_without_showing_the_token(server, token, ca, reason):
    secret = "ff_0123"
    with pytest.raises(farfield.InvalidArgument, match=reason) as refusal:
        Endpoint.resolve(server and server.format(secret), token and token.format(secret), ca)
    assert secret not in "".join(traceback.format_exception(refusal.value))
