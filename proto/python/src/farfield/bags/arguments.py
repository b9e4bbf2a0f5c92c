"""The flags of `farfield-replay`."""

import argparse
from pathlib import Path
from typing import get_args

from farfield.options import Learning, Method
from farfield.ros import Role
from farfield.ros.assembler import DEFAULT_TOLERANCE_S


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="farfield-replay",
        description="Replays a bag through a Farfield server, and writes an MCAP bag of its map, "
        "cost grids and overlays for Foxglove or RViz. The token comes from FARFIELD_TOKEN.",
    )
    add = parser.add_argument
    add("bags", nargs="+", type=Path, metavar="BAG", help=".bag, .mcap, .db3 or a ROS 2 folder")
    add("-o", "--output", type=Path, metavar="DIR", help="a new folder (default: BAG_farfield)")
    add(
        "--drive", type=Path, metavar="DIR", help="also write a drive's folder, for `farfield eval`"
    )
    add("--server", metavar="ADDR", help="default: FARFIELD_SERVER, or 127.0.0.1:50051")
    add("--ca", metavar="PEM", help="the certificate to trust (default: FARFIELD_CA)")
    add("--memory", default="replay", help="default: %(default)s, apart from the robots' own")
    add("--robot", default="replay", help="owns the map, which starts afresh (default: replay)")
    add("--method", choices=get_args(Method), default="default")
    add("--learning", choices=get_args(Learning), default="as-needed")
    add("--confidences", action="store_true", help="also record both confidence images")
    add("--grid-cell", type=float, default=0, metavar="M", help="side of a cost grid cell")
    add("--grid-size", type=float, default=0, metavar="M", help="length and width of the grid")
    add("--overlay-side", type=int, default=1280, metavar="PX", help="at most; 0: the image's")
    add("--map-cell", type=float, default=0.25, metavar="M", help="side of a map's cell")
    add("--map-size", type=float, default=100, metavar="M", help="side of the map")

    topics = parser.add_argument_group("topics, found in the bag unless named")
    for role in get_args(Role):
        topics.add_argument(f"--{role.replace('_', '-')}", metavar="TOPIC")
    topics.add_argument("--odometry", metavar="TOPIC", help="for poses, if tf has none")

    add = parser.add_argument_group("robot").add_argument
    add("--base-frame", default="", metavar="FRAME", help="on the ground (default: found)")
    add("--odom-frame", default="", metavar="FRAME", help="the map's (default: found)")
    add("--difficulty", metavar="TOPIC", help="how the ground felt, as a Float32 from 0 to 1")
    add("--cmd-vel", metavar="TOPIC", help="or else the speed that was lost, against --odometry")
    add(
        "--crossable",
        type=float,
        default=0,
        metavar="M",
        help="how tall a thing may be driven through",
    )

    add = parser.add_argument_group("camera").add_argument
    add("--rectified", action="store_true", help="the image is, though its topic does not say so")
    add("--registered", action="store_true", help="depth is, though its frame_id differs")
    add("--near-range", type=float, default=0, metavar="M", help="how far depth is trusted")
    add("--least-range", type=float, default=0, metavar="M", help="nearer readings are not trusted")
    add("--mask", default="", metavar="PNG", help="the robot's own body, painted on black")
    add("--camera-height", type=float, default=0, metavar="M", help="in place of tf's")
    add("--camera-pitch", type=float, default=0, metavar="DEG", help="positive looks down")
    add(
        "--tolerance",
        type=float,
        default=DEFAULT_TOLERANCE_S,
        metavar="S",
        help="largest gap between the stamps of a pair (default: %(default)s)",
    )
    return parser
