"""How many of a camera's frames the node answers at 10 Hz, and what time it adds to each.

Every frame gives a `nav2_map`. `added` runs from a frame's pairing to its publishing, less the
server's own time. `processor` is all of the node's, DDS included. `stamp to map` is what a
subscriber waits, with the camera's publishing and the server.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from rclpy.qos import qos_profile_sensor_data

from farfield.ros import stamp_ns
from farfield_ros.messages import message_type
from harness import rover
from harness.dds.live import Live, start_ros
from harness.server import Server, processor_s

HEADINGS = ("answered", "added ms", "processor ms", "stamp to map ms")


def measure(live: Live, size: str, frames: int) -> tuple[str, ...]:
    width, height = map(int, size.split("x"))
    messages = rover.camera(live.ros, "front", size=(width, height))
    waits_ms: list[float] = []
    live.node.create_subscription(
        message_type("nav_msgs/msg/OccupancyGrid"),
        "farfield/nav2_map",
        lambda grid: waits_ms.append((time.time_ns() - stamp_ns(grid)) / 1e6),
        10,
    )
    live.mount()
    live.until(lambda: len(waits_ms) > 5, lambda: live.send_again(messages))
    live.spin(2)
    waits_ms.clear()
    added_ms, start, before_s = [], time.monotonic(), processor_s(live.process.pid)
    for frame in range(1, frames + 1):
        live.send_again(messages)
        live.spin(max(start + frame / 10 - time.monotonic(), 0.01))
        if frame > 10:
            added_ms.append(live.figure("added ms"))
    spent_ms = 1000 * (processor_s(live.process.pid) - before_s) / frames
    live.spin(2)
    figures = statistics.median(added_ms), spent_ms, statistics.median(waits_ms or [float("nan")])
    return f"{len(waits_ms)} of {frames}", *(f"{figure:.1f}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/test-ros --measure", description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1280x720"], metavar="WIDTHxHEIGHT")
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--best-effort", action="store_true", help="for the camera's publishers")
    parser.add_argument("--stock", action="store_true", help="the camera has no Fast DDS profile")
    args = parser.parse_args()
    start_ros(with_profile=not args.stock)
    print(" " * 10, *(f"{heading:>16}" for heading in HEADINGS))
    for size in args.sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            Server(Path(folder) / "data") as server,
            Live(server.address, Path(folder) / "log", {"map_period_s": 0, **rover.FRONT}) as live,
        ):
            live.qos = qos_profile_sensor_data if args.best_effort else 10
            cells = measure(live, size, args.frames)
        print(f"{size:10}", *(f"{cell:>16}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
