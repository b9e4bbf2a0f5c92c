"""Maps under load: many robots at once, and one robot for a long way."""

import json
import math
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from harness.measure.compare import print_row
from harness.scene import render
from harness.server import BINARY, Server

ROBOTS = "--robots 32 --rate 10 --size 640x480 --sensor depth --map"
SAMPLES = 10
# Far enough apart that every frame is a keyframe, which costs the most.
STEP_M = 0.5
# Askew to the map's axes, so that new ground enters on two sides.
HEADING_RAD = 0.5


def load(seconds: int) -> None:
    """The latency of 32 robots with maps at 10 Hz, and the server's memory meanwhile."""
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        flags = f"--json --server {server.address} --seconds {seconds} {ROBOTS}".split()
        idle_s = server.processor_s()
        with subprocess.Popen([BINARY, "bench", *flags], stdout=subprocess.PIPE) as robots:
            # They render their frames first.
            while robots.poll() is None and server.processor_s() < idle_s + 0.5:
                time.sleep(0.1)
            print_row("Seconds", "resident MB")
            for sample in range(1, SAMPLES + 1):
                time.sleep(seconds / SAMPLES)
                print_row(f"{sample * seconds / SAMPLES:.0f}", server.resident_mb())
            report = json.loads(robots.communicate()[0])
        for name in "sent", "answered", "dropped", "refused", "p50_ms", "p99_ms", "max_ms":
            print_row(name, f"{report[name]:g}")
        print_row("Processor ms a frame", 1000 * server.processor_s() / report["answered"])


def long_drive(kilometres: int) -> None:
    """The cost of a frame with a map, and the server's memory, in each kilometre of one drive."""
    scene, frames = render(640, 480), round(1000 / STEP_M)
    frame = replace(scene.posed(None), depth=scene.depth_mm, scale=0.001)
    turn = (0, 0, math.sin(HEADING_RAD / 2), math.cos(HEADING_RAD / 2))
    print_row("Kilometre", "processor ms", "resident MB")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder)) as server,
        server.client("rover") as client,
        client.open_stream(map=True, confidences=False) as stream,
    ):
        for kilometre in range(kilometres):
            before = server.processor_s()
            for step in range(kilometre * frames, (kilometre + 1) * frames):
                along_m = step * STEP_M
                place = (along_m * math.cos(HEADING_RAD), along_m * math.sin(HEADING_RAD), 0)
                answer = stream.classify(replace(frame, pose=(place, turn)))
                assert answer.map
                assert step == 0 or not answer.map_started
            processor_ms = 1000 * (server.processor_s() - before) / frames
            print_row(str(kilometre + 1), processor_ms, server.resident_mb())
