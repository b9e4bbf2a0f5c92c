"""Measures what a robot gains from terrain that only another robot has driven.

    source tools/python-env && python tools/sharing.py SEQUENCES [--method paper]

SEQUENCES holds a folder for each drive, with images/, labels/ and sequence.toml. A drive is cut
into stretches of 20 frames. For each stretch, robot A drives other frames on a node of its own, and
robot B then drives the stretch twice from nothing: alone, and on a node that shares with A's
through a real nats-server. Both learn as they go. What A drove is given two ways:

    elsewhere    the rest of the drive, but for five frames on either side of B's stretch
    alongside    every second frame of the drive, where B's stretches are cut from the others

The error is the mean of two far-field rates, pooled over a drive: ground not called ground, and
obstacle called ground.
"""

import argparse
import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import tomllib

import farfield
from farfield.images import Array
from harness.server import Server, free_port

STRETCH_FRAMES = 20
GAP_FRAMES = 5
Method = Literal["default", "paper"]


@dataclass(frozen=True)
class Shot:
    frame: farfield.Frame
    far_truth: Array


@dataclass(frozen=True)
class Robots:
    a: farfield.Client
    b: farfield.Client
    b_alone: farfield.Client


def read_drive(folder: Path) -> list[Shot]:
    rows = tomllib.loads((folder / "sequence.toml").read_text())
    far_rows = slice(rows["far_top_row"], rows["near_top_row"])
    shots = []
    for path in sorted((folder / "images").iterdir()):
        image = np.asarray(cv2.imread(str(path)))
        labels = folder / "labels" / f"{path.stem}.png"
        truth = np.asarray(cv2.imread(str(labels), cv2.IMREAD_GRAYSCALE))
        near, far = truth.copy(), np.zeros_like(truth)
        near[: far_rows.stop], far[far_rows] = farfield.UNKNOWN, truth[far_rows]
        shots.append(Shot(farfield.Frame(farfield.bgr(image), labels=near), far))
    return shots


def splits(drive: list[Shot], way: str) -> Iterator[tuple[list[Shot], list[Shot]]]:
    """A's frames and B's, for each stretch."""
    ridden = drive if way == "elsewhere" else drive[1::2]
    for start in range(0, len(ridden) - STRETCH_FRAMES + 1, STRETCH_FRAMES):
        end = start + STRETCH_FRAMES
        rest = drive[: max(0, start - GAP_FRAMES)] + drive[end + GAP_FRAMES :]
        yield rest if way == "elsewhere" else drive[::2], ridden[start:end]


def mistakes(robot: farfield.Client, shots: list[Shot], memory: str, method: Method) -> Array:
    """For ground and then obstacle: the far pixels called wrongly, and all of them."""
    counts = np.zeros((2, 2))
    replies = robot.classify_stream((shot.frame for shot in shots), memory=memory, method=method)
    for shot, reply in zip(shots, replies, strict=True):
        called_ground = reply.ground > reply.obstacle
        for row, kind in enumerate((farfield.GROUND, farfield.OBSTACLE)):
            wrong = called_ground[shot.far_truth == kind] != (kind == farfield.GROUND)
            counts[row] += wrong.sum(), wrong.size
    return counts


def wait_until_shared(robots: Robots, memory: str) -> None:
    deadline = time.monotonic() + 60
    while len(robots.b.list_models(memory=memory)) < len(robots.a.list_models(memory=memory)):
        if time.monotonic() > deadline:
            raise TimeoutError(f"A's models did not reach B: {robots.b.get_fleet_status()}")
        time.sleep(0.02)


def errors(robots: Robots, name: str, drive: list[Shot], way: str, method: Method) -> Array:
    """B's error in per cent, alone and sharing."""
    counts = np.zeros((2, 2, 2))
    for stretch, (driven, new) in enumerate(splits(drive, way)):
        memory = f"{name} {way} {stretch}"
        mistakes(robots.a, driven, memory, method)
        wait_until_shared(robots, memory)
        counts += [mistakes(robot, new, memory, method) for robot in (robots.b_alone, robots.b)]
    return np.asarray(100 * (counts[..., 0] / counts[..., 1]).mean(axis=1))


@contextlib.contextmanager
def fleet() -> Iterator[Robots]:
    with contextlib.ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), str(free_port())
        command = ["nats-server", "-js", "-a", "127.0.0.1", "-p", port, "-sd", str(folder)]
        nats = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(nats.kill)

        def robot(name: str, *flags: str) -> farfield.Client:
            node = stack.enter_context(Server(folder / name, *flags, FARFIELD__LOG="error"))
            return stack.enter_context(farfield.Client(node.address, robot=name))

        joined = "--fleet", f"nats://127.0.0.1:{port}"
        yield Robots(robot("a", *joined), robot("b", *joined), robot("b-alone"))


def report(name: str, way: str, alone: float, sharing: float) -> None:
    print(f"{name:16} {way:10} {alone:6.1f}% {sharing:6.1f}% {1 - sharing / alone:8.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--method", choices=["default", "paper"], default="default")
    args = parser.parse_args()
    folders = sorted(path.parent for path in args.sequences.glob("*/sequence.toml"))
    if not folders:
        parser.error(f"no folder in {args.sequences} has a sequence.toml")
    drives = {folder.name: read_drive(folder) for folder in folders}

    print(f"{'drive':16} {'A drove':10}   alone sharing lower by")
    with fleet() as robots:
        for way in ("elsewhere", "alongside"):
            table = []
            for name, drive in drives.items():
                table.append(errors(robots, name, drive, way, args.method))
                report(name, way, *table[-1])
            report("mean", way, *np.mean(table, axis=0))


if __name__ == "__main__":
    main()
