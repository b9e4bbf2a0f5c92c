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
from harness.scene import Scene, render
from harness.server import BINARY, Server

WIDTH, HEIGHT = 1920, 1080
FRAMES = 30


@dataclass(frozen=True)
class Route:
    binary: Path
    address: str
    is_map_alone: bool


def through_rust_ms(route: Route) -> float:
    """With that binary's own client."""
    flags = f"--json --robots 1 --rate 0 --seconds 2 --size {WIDTH}x{HEIGHT} --sensor depth".split()
    flags += ["--map", "--no-confidences"] if route.is_map_alone else []
    report = subprocess.check_output([route.binary, "bench", "--server", route.address, *flags])
    return float(json.loads(report)["p50_ms"])


def through_python_ms(route: Route, scene: Scene) -> float:
    times = []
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
    scene = render(WIDTH, HEIGHT)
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
        # The Rust client's load generator takes seconds to render its frames, so it runs only once.
        rust = [through_rust_ms(route) for route in routes.values()]
        rounds = [
            [through_python_ms(route, scene) for route in routes.values()] for _ in range(ROUNDS)
        ]
    python = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print_row("Median ms", "Rust", "ratio", "Python", "ratio")
    for name, rust_ms, python_ms in zip(routes, rust, python, strict=True):
        print_row(name, rust_ms, rust_ms / rust[0], python_ms, python_ms / python[0])
