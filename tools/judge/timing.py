"""Times two servers on the same work, in alternating rounds so that noise hits both."""

import time
from collections.abc import Callable

import cv2
import numpy as np
from bench import Bench, Shot
from server import Server
from wire import Message, frame

ROUNDS = 5


def resized(shot: Shot, size: tuple[int, int]) -> Message:
    return frame(
        cv2.resize(shot.rgb, size), cv2.resize(shot.near, size, interpolation=cv2.INTER_NEAREST)
    )


def race(
    bench: Bench,
    name: str,
    servers: tuple[Server, Server],
    work: Callable[[Server, list[Message]], object],
    frames: list[Message],
    bar: float,
) -> None:
    """The figure is the server's processor time: it covers transport and every thread."""
    cost = np.zeros((2, 2))
    for n in range(ROUNDS):
        batch = frames[n * len(frames) // ROUNDS : (n + 1) * len(frames) // ROUNDS]
        for side, server in enumerate(servers):
            cpu, wall = server.cpu_s(), time.perf_counter()
            work(server, batch)
            wall = time.perf_counter() - wall
            time.sleep(0.05)  # Work left to the background counts too.
            cost[side] += server.cpu_s() - cpu, wall
    (cpu, wall), (peer_cpu, peer_wall) = 1000 * cost / len(frames)
    bench.expect(
        peer_cpu / cpu >= bar and wall <= peer_wall,
        f"{name}: {peer_cpu / cpu:.1f}x the peer (bar {bar}x); ms a frame, processor "
        f"{cpu:.2f} vs {peer_cpu:.2f}, round trip {wall:.2f} vs {peer_wall:.2f}",
    )
