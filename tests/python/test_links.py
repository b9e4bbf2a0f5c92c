"""Links that go silent, and streams that nobody closes."""

import asyncio
import contextlib
import gc
import socket
import threading
import time

import pytest

import farfield
from harness.server import Server


class Radio:
    """A TCP relay to the server. Its links can go silent, with no reset, while new ones work."""

    def __init__(self, server):
        self.links = []
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._silent = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self):
        self._silent.update(self.links)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        for end in [self._listener, *(end for link in self.links for end in link)]:
            end.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                robot, _ = self._listener.accept()
                link = robot, socket.create_connection(("127.0.0.1", self._server.port))
                self.links.append(link)
                for ends in (link, link[::-1]):
                    threading.Thread(target=self._carry, args=[link, *ends], daemon=True).start()

    def _carry(self, link, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if link not in self._silent:
                    sink.sendall(data)


def test_a_silent_link_is_replaced_within_the_default_deadline(server, memory, scene):
    async def main(radio):
        with farfield.Client(radio.address) as calling, farfield.Client(radio.address) as streaming:
            async with farfield.AsyncClient(radio.address) as awaiting:
                stream = streaming.open_stream(memory=memory)
                answers = awaiting.classify_stream(map(scene.frame, [1, 2]), memory=memory)
                # Side by side, so that the test waits out the silence once.
                for number in (1, 2):
                    answered = await asyncio.gather(
                        asyncio.to_thread(calling.classify, scene.frame(number), memory=memory),
                        asyncio.to_thread(stream.classify, scene.frame(number)),
                        anext(answers),
                    )
                    assert [answer.frame_id for answer in answered] == [number] * 3
                    assert len(radio.links) == 3 * number
                    radio.go_silent()

    with contextlib.closing(Radio(server)) as radio:
        asyncio.run(main(radio))


def drop_stream(address, frame):
    with farfield.Client(address) as client:
        while True:
            yield client.open_stream().classify(frame)


def drop_generator(address, frame):
    with farfield.Client(address) as client:
        while True:
            yield next(client.classify_stream([frame, frame]))


def drop_async_generator(address, frame):
    async def first_answer():
        return await anext(client.classify_stream([frame, frame]))

    client = farfield.AsyncClient(address)
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        try:
            while True:
                yield loop.run_until_complete(first_answer())
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.run_until_complete(client.close())


@pytest.mark.parametrize("dropping", [drop_stream, drop_generator, drop_async_generator])
def test_a_dropped_stream_keeps_no_thread_and_no_place(dropping, scene, tmp_path):
    places, streams = 16, 40
    with Server(tmp_path, FARFIELD__LIMITS__CALLS_IN_FLIGHT=str(places)) as server:
        threads = threading.active_count()
        with contextlib.closing(dropping(server.address, scene.frame())) as answers:
            for _ in range(streams):
                assert next(answers).error is None
            gc.collect()
            # The channel and asyncio's pool keep a few threads of their own.
            deadline = time.monotonic() + 30
            while threading.active_count() > threads + 8:
                assert time.monotonic() < deadline, threading.enumerate()
                time.sleep(0.01)
