"""Measures what a robot gains from terrain that only another robot has driven.

A drive is cut into stretches of 20 frames. For each stretch, robot A drives other frames on a node
of its own, and robot B then drives the stretch twice from nothing: alone, and on a node that shares
with A's through a real nats-server. Both learn as they go. What A drove is given two ways:

    elsewhere    the rest of the drive, but for five frames on either side of B's stretch
    alongside    every second frame of the drive, where B's stretches are cut from the others

The error is the mean of two far-field rates, pooled over a drive: ground not called ground, and
obstacle called ground.
"""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import farfield
from farfield.options import Method
from harness.drives import FarFieldErrors, Shot, read_drives
from harness.server import Server, free_port

STRETCH_FRAMES = 20
GAP_FRAMES = 5


@dataclass(frozen=True)
class Robots:
    a: farfield.Client
    b: farfield.Client
    b_alone: farfield.Client


def splits(drive: list[Shot], way: str) -> Iterator[tuple[list[Shot], list[Shot]]]:
    """A's frames and B's, for each stretch."""
    ridden = drive if way == "elsewhere" else drive[1::2]
    for start in range(0, len(ridden) - STRETCH_FRAMES + 1, STRETCH_FRAMES):
        end = start + STRETCH_FRAMES
        rest = drive[: max(0, start - GAP_FRAMES)] + drive[end + GAP_FRAMES :]
        yield rest if way == "elsewhere" else drive[::2], ridden[start:end]


def wait_until_shared(robots: Robots, memory: str) -> None:
    deadline = time.monotonic() + 60
    while len(robots.b.list_models(memory=memory)) < len(robots.a.list_models(memory=memory)):
        if time.monotonic() > deadline:
            raise TimeoutError(f"A's models did not reach B: {robots.b.get_fleet_status()}")
        time.sleep(0.02)


def errors(robots: Robots, name: str, drive: list[Shot], way: str, method: Method) -> list[float]:
    """B's error in per cent, alone and sharing."""
    alone, shared = FarFieldErrors(), FarFieldErrors()
    for stretch, (driven, new) in enumerate(splits(drive, way)):
        memory = f"{name} {way} {stretch}"
        FarFieldErrors().drive(robots.a, driven, memory=memory, method=method)
        wait_until_shared(robots, memory)
        alone.drive(robots.b_alone, new, memory=memory, method=method)
        shared.drive(robots.b, new, memory=memory, method=method)
    return [alone.balanced_percent, shared.balanced_percent]


@contextlib.contextmanager
def fleet() -> Iterator[Robots]:
    with contextlib.ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), str(free_port())
        command = ["nats-server", "-js", "-a", "127.0.0.1", "-p", port, "-sd", str(folder)]
        nats = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(nats.kill)

        def robot(name: str, *flags: str) -> farfield.Client:
            node = stack.enter_context(Server(folder / name, *flags, FARFIELD__LOG="error"))
            return stack.enter_context(node.client(name))

        joined = "--fleet", f"nats://127.0.0.1:{port}"
        yield Robots(robot("a", *joined), robot("b", *joined), robot("b-alone"))


def report(name: str, way: str, alone: float, sharing: float) -> None:
    print(f"{name:16} {way:10} {alone:6.1f}% {sharing:6.1f}% {1 - sharing / alone:8.0%}")


def sharing(data: Path, method: Method) -> None:
    """What a robot gains from the models of another. Needs nats-server."""
    drives = read_drives(data)
    print(f"{'drive':16} {'A drove':10}   alone sharing lower by")
    with fleet() as robots:
        for way in ("elsewhere", "alongside"):
            table = []
            for name, drive in drives.items():
                table.append(errors(robots, name, drive, way, method))
                report(name, way, *table[-1])
            report("mean", way, *np.mean(table, axis=0))
