"""Nodes share one memory through NATS, learn while it is down, and outlive the loss of its disk."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench import Bench
from server import Server, free_port
from timing import resized
from wire import pb

PAPER = {"method": pb.METHOD_PAPER}


@contextmanager
def nats(port: int, folder: str) -> Iterator[None]:
    command = [
        "nats-server",
        "--jetstream",
        "--addr",
        "127.0.0.1",
        "--port",
        str(port),
        "--store_dir",
        folder,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def run(bench: Bench) -> None:
    frames = [resized(shot, (320, 240)) for shot in bench.lessons()[:41]]
    probe, port = frames.pop(), free_port()
    learned: set[str] = set()

    def learn(node: Server, count: int) -> None:
        learned.update(node.train(frames.pop(), **PAPER) for _ in range(count))

    def converge(name: str, bar_s: float, *nodes: Server) -> None:
        start = time.monotonic()
        while True:
            known = [
                {model.id for model in node.score(probe, **PAPER, limit=1000)} for node in nodes
            ]
            waited, missing = time.monotonic() - start, max(len(learned - ids) for ids in known)
            if not missing or waited > bar_s:
                break
            time.sleep(0.02)
        bench.expect(
            not missing,
            f"{name}: {missing} of {len(learned)} missing after {waited:.2f} s (bar {bar_s} s)",
        )

    flags = "--fleet", f"nats://127.0.0.1:{port}"
    with (
        tempfile.TemporaryDirectory() as disk,
        bench.product(*flags) as a,
        bench.product(*flags) as b,
    ):
        learn(a, 5)
        with nats(port, f"{disk}/first"):
            converge("nodes started before NATS", 10, a, b)
            learn(b, 5)
            converge("connected", 1, a, b)
        learn(a, 10)
        learn(b, 10)
        b.kill()
        b.start()
        with nats(port, f"{disk}/first"):
            converge("after an outage and a crash", 10, a, b)
        with nats(port, f"{disk}/empty"), bench.product(*flags) as c:
            converge("a new node, after NATS lost its disk", 15, a, b, c)
