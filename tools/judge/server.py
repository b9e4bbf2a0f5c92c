"""A server process on loopback, with a data folder of its own."""

import os
import queue
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import grpc
from wire import LARGE_MESSAGES, Message, pb, rpc

PEER = [sys.executable, "-B", str(Path(__file__).with_name("peer.py"))]
TIMEOUT_S = 30
STREAM_TIMEOUT_S = 600


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.folder = tempfile.TemporaryDirectory()

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.folder.cleanup()

    def start(self) -> None:
        address = f"127.0.0.1:{free_port()}"
        log = Path(self.folder.name, "log")
        # These two would hold the peer's BLAS to an older, slower kernel.
        env = {
            k: v
            for k, v in os.environ.items()
            if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
        }
        flags = ["--listen", address, "--data-dir", f"{self.folder.name}/data"]
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command + flags, stdout=output, stderr=output, env=env
            )
        retry = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
        self.channel = grpc.insecure_channel(address, LARGE_MESSAGES + retry)
        self.stub = rpc.ModelMemoryStub(self.channel)
        ready = grpc.channel_ready_future(self.channel)
        deadline = time.monotonic() + TIMEOUT_S
        while not ready.done():
            if self.process.poll() is not None or time.monotonic() > deadline:
                ready.cancel()
                self.kill()
                raise OSError(f"the server did not start: {log.read_text()[-300:].strip()}")
            time.sleep(0.02)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def cpu_s(self) -> float:
        """Processor time of all its threads: the clock that clock_getcpuclockid(3) names."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def train(self, frame: Message, **fields: object) -> str:
        return self.stub.TrainModel(pb.TrainModelRequest(frame=frame, **fields), TIMEOUT_S).model_id

    def score(self, frame: Message, **fields: object) -> list[Message]:
        return list(
            self.stub.ScoreModels(pb.ScoreModelsRequest(frame=frame, **fields), TIMEOUT_S).models
        )

    def classify(self, frame: Message, **fields: object) -> Message:
        return self.stub.Classify(pb.ClassifyRequest(frame=frame, **fields), TIMEOUT_S)

    def stream(self, requests: Iterable[Message]) -> Iterator[Message]:
        """Sends each request once the reply to the last has come."""
        outbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        replies = self.stub.ClassifyStream(iter(outbox.get, None), STREAM_TIMEOUT_S)
        try:
            for request in requests:
                outbox.put(request)
                yield next(replies)
        finally:
            outbox.put(None)
