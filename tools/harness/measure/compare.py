"""Farfield and the peer side by side, each with an empty memory."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import farfield
from harness.server import Peer, Server

ROUNDS = 5
# Long enough for work that a server leaves to the background to be counted.
SETTLE_S = 0.05


@dataclass(frozen=True)
class Side:
    server: Server
    client: farfield.Client


@contextlib.contextmanager
def farfield_and_peer() -> Iterator[list[Side]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = Server(folder / "farfield"), Peer(folder / "peer")
        for server in servers:
            stack.enter_context(server)
        yield [Side(server, stack.enter_context(server.client("rover"))) for server in servers]


def print_row(name: str, *cells: str | float) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
    print(f"{name:40}", *(f"{text:>12}" for text in texts), flush=True)


def print_time_header() -> None:
    print_row("Processor ms a frame", "Farfield", "peer", "ratio")


def print_time(
    name: str,
    sides: Sequence[Side],
    work: Callable[[farfield.Client, Sequence[farfield.Frame]], object],
    frames: Sequence[farfield.Frame],
) -> None:
    """Times both servers on the same frames, in alternating rounds so that noise hits both."""
    seconds = np.zeros(len(sides))
    for number in range(ROUNDS):
        batch = frames[number * len(frames) // ROUNDS : (number + 1) * len(frames) // ROUNDS]
        for index, side in enumerate(sides):
            before = side.server.processor_s()
            work(side.client, batch)
            time.sleep(SETTLE_S)
            seconds[index] += side.server.processor_s() - before
    ours, theirs = 1000 * seconds / len(frames)
    print_row(name, ours, theirs, theirs / ours)
