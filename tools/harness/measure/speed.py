"""The server's processor time for a frame, beside the peer's."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import farfield
from farfield import GROUND, OBSTACLE, Client, Frame
from harness.drives import Shot, read_drives
from harness.measure.compare import farfield_and_peer, print_time, print_time_header
from harness.scene import render

K = 20


def realtime(data: Path) -> None:
    """The default method's processor time on the longest drive, learning included."""
    drive = max(read_drives(data).values(), key=len)
    print_time_header()
    with farfield_and_peer() as sides:
        for width, height, count in (1280, 720, 100), (640, 480, 300):
            name, frames = (
                f"default method {width}x{height}",
                _resized(drive[:count], width, height),
            )
            print_time(name, sides, partial(_drive, memory=name), frames)


def pace() -> None:
    """From depth and a pose to a 100 m map, learning included. The peer makes no map."""
    rng, frames = np.random.default_rng(1), []
    for step in range(150):
        scene = render(640, 360, seed=step % 10)
        # A stereo camera's error: 15 cm at 10 m.
        noise = cv2.resize(rng.normal(0, 0.0022, (90, 160)), (640, 360))
        depth_m = np.where(scene.depth_m < 12, scene.depth_m, 0)
        depth_mm = (1000 * (depth_m + noise * depth_m**2)).astype(np.uint16)
        frame = scene.posed(((0.1 * step, 0, 0), (0, 0, 0, 1)), stamp_ns=(step + 1) * 10**8)
        frames.append(replace(frame, image=farfield.rgb(scene.bgr), depth=depth_mm, scale=0.001))
    print_time_header()
    with farfield_and_peer() as sides:
        print_time("Depth to a map, 640x360", sides, _map, frames)


def speed(data: Path, seed: int) -> None:
    """The paper method's processor time, for training and for classifying."""
    rng = np.random.default_rng(seed)
    off_road = [shots for name, shots in read_drives(data).items() if "ycor" in name]
    usable = list(filter(_has_both_classes, itertools.chain(*off_road)))
    shots = [usable[index] for index in rng.permutation(len(usable))]
    odd_width, odd_height = (int(side) | 1 for side in rng.integers((500, 300), (700, 500)))

    def frames(count: int, width: int, height: int) -> list[Frame]:
        return _resized(itertools.islice(itertools.cycle(shots), count), width, height)

    print_time_header()
    with farfield_and_peer() as sides:
        print_time("TrainModel 640x480", sides, _train, frames(100, 640, 480))
        odd = frames(100, odd_width, odd_height)
        print_time(f"Classify {odd_width}x{odd_height}", sides, _classify, odd)
        print_time("ClassifyStream 1280x720", sides, _stream, frames(40, 1280, 720))
        small = frames(400, 320, 240)
        print_time("ClassifyStream 320x240", sides, _stream, small)
        # Each width gives other models from the same shots.
        for side, width in itertools.product(sides, range(160, 180)):
            _train(side.client, frames(100, width, 120))
        print_time("ClassifyStream 320x240, 2,000 models", sides, _stream, small)


def _has_both_classes(shot: Shot) -> bool:
    return all((shot.near == kind).mean() > 0.02 for kind in (GROUND, OBSTACLE))


def _resized(shots: Iterable[Shot], width: int, height: int) -> list[Frame]:
    return [
        Frame(
            farfield.rgb(cv2.resize(shot.rgb, (width, height))),
            labels=cv2.resize(shot.near, (width, height), interpolation=cv2.INTER_NEAREST),
        )
        for shot in shots
    ]


def _drive(client: Client, frames: Sequence[Frame], memory: str) -> None:
    for answer in client.classify_stream(frames, memory=memory):
        assert not answer.error, answer.error


def _map(client: Client, frames: Sequence[Frame]) -> None:
    for answer in client.classify_stream(frames, map=True):
        assert not answer.error, answer.error


def _train(client: Client, frames: Sequence[Frame]) -> None:
    for frame in frames:
        client.train_model(frame, method="paper")


def _classify(client: Client, frames: Sequence[Frame]) -> None:
    for frame in frames:
        assert len(client.classify(frame, method="paper", learning="never", k=K).models) == K


def _stream(client: Client, frames: Sequence[Frame]) -> None:
    for answer in client.classify_stream(frames, method="paper", learning="never", k=K):
        assert len(answer.models) == K
