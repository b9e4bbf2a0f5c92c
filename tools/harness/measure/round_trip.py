"""From 1080p colour and depth to something to plan on, beside an earlier release."""

import contextlib
import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import farfield
from farfield.options import ClassifyOptions
from harness.measure.compare import ROUNDS, print_row
from harness.scene import render
from harness.server import BINARY, Server

WIDTH, HEIGHT = 1920, 1080
FRAMES = 40


@dataclass(frozen=True)
class Route:
    binary: Path
    address: str
    is_map_alone: bool


def through_rust_ms(route: Route) -> float:
    """With that binary's own client."""
    flags = f"--json --robots 1 --rate 0 --seconds 1 --size {WIDTH}x{HEIGHT} --sensor depth".split()
    flags += ["--map", "--no-confidences"] if route.is_map_alone else []
    report = subprocess.check_output([route.binary, "bench", "--server", route.address, *flags])
    return float(json.loads(report)["p50_ms"])


def through_python_ms(route: Route) -> float:
    scene, times = render(WIDTH, HEIGHT), []
    frame = replace(
        scene.posed(None), image=farfield.rgb(scene.bgr), depth=scene.depth_mm, scale=0.001
    )
    options: ClassifyOptions = {"cost_grid": True}
    if route.is_map_alone:
        options = {"map": True, "confidences": False}
    with (
        farfield.Client(route.address, robot="rover") as client,
        client.open_stream(**options) as stream,
    ):
        for step in range(FRAMES):
            pose = ((0.2 * step, 0, 0), (0, 0, 0, 1)) if route.is_map_alone else None
            started = time.perf_counter()
            answer = stream.classify(replace(frame, pose=pose))
            assert answer.map or answer.cost_grid
            times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def round_trip(release: Path) -> None:
    """1080p colour and depth to a map, beside an earlier release's time to a grid."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        old = stack.enter_context(Server(folder / "old", binary=release))
        new = stack.enter_context(Server(folder / "new", "--socket", str(folder / "socket")))
        routes = {
            "The release: grid and confidences": Route(release, old.address, False),
            "Grid and confidences": Route(BINARY, new.address, False),
            "The map alone": Route(BINARY, new.address, True),
            "The map alone, on the socket": Route(BINARY, f"unix:{folder}/socket", True),
        }
        rounds = [
            [(through_rust_ms(route), through_python_ms(route)) for route in routes.values()]
            for _ in range(ROUNDS)
        ]
    best = [
        [min(times) for times in zip(*route, strict=True)] for route in zip(*rounds, strict=True)
    ]
    print_row("Median ms, in the best round", "Rust", "ratio", "Python", "ratio")
    for name, (rust, python) in zip(routes, best, strict=True):
        print_row(name, rust, rust / best[0][0], python, python / best[0][1])
