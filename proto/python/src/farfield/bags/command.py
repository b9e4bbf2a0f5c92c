"""The command line of `farfield-replay`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag1 import ReaderError as Ros1ReaderError
from rosbags.rosbag2 import ReaderError as Ros2ReaderError

from farfield import Client, CostGridSpec, FarfieldError, InvalidArgument, Mounting
from farfield.bags.replay import TYPES, Tally, replay
from farfield.bags.topics import find_source
from farfield.options import Learning, Method
from farfield.ros import OUTPUTS, Rig, Role
from farfield.ros.assembler import DEFAULT_TOLERANCE_S


def run(arguments: Sequence[str]) -> int:
    args = _parser().parse_args(arguments)
    try:
        return _run(args)
    except (AnyReaderError, Ros1ReaderError, Ros2ReaderError) as error:
        print(f"error: cannot read {args.bags[0]} as a bag: {error}", file=sys.stderr)
    except (FarfieldError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


def _run(args: argparse.Namespace) -> int:
    output: Path = args.output or Path(f"{args.bags[0].resolve().stem}_farfield")
    if output.exists():
        raise InvalidArgument(f"{output} exists already; name a new folder with --output")
    if missing := [str(bag) for bag in args.bags if not bag.exists()]:
        raise InvalidArgument(f"no such bag: {', '.join(missing)}")
    if args.camera_pitch and not args.camera_height:
        raise InvalidArgument("--camera-pitch needs --camera-height")
    named = {role: topic for role in get_args(Role) if (topic := getattr(args, role))}
    mounting = Mounting(height_m=args.camera_height, pitch_deg=args.camera_pitch)
    rig = Rig(args.rectified, args.registered, mounting, args.near_range)
    grid = CostGridSpec(
        resolution_m=args.grid_cell, length_m=args.grid_size, width_m=args.grid_size
    )
    topics = [each for each in OUTPUTS if args.confidences or each not in ("ground", "obstacle")]

    with (
        AnyReader(args.bags, default_typestore=TYPES) as reader,
        Client(args.server, robot="replay", ca=args.ca) as client,
        client.open_stream(
            memory=args.memory,
            method=args.method,
            learning=args.learning,
            cost_grid=grid,
            overlay=True,
        ) as stream,
    ):
        source = find_source(reader, named, rig)
        print(f"Replaying {source}", flush=True)
        if not source.partner:
            print("The bag has no depth or stereo pair, so nothing can be learned from it.")
        client.get_server_info()  # Fail before making the output.
        tally = replay(
            reader, source, stream, tolerance_s=args.tolerance, output=output, topics=topics
        )
    return _report(tally, args, output)


def _report(tally: Tally, args: argparse.Namespace, output: Path) -> int:
    print(f"Answered {tally.answered} of {tally.images} images.")
    if tally.unpaired:
        print(
            f"{tally.unpaired} had no depth or right image within {args.tolerance} s (--tolerance)."
        )
    for reason, count in tally.refusals.most_common(5):
        print(f"{count} refused: {reason}")
    (recording,) = output.glob("*.mcap")
    if not tally.answered:
        recording.unlink()
        (output / "metadata.yaml").unlink()
        output.rmdir()
        return 1
    print(f"Learned {tally.learned} models in memory {args.memory!r}. Wrote {recording}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="farfield-replay",
        description="Replays a bag through a Farfield server, and writes an MCAP bag of overlays "
        "and cost grids for Foxglove or RViz. The token comes from FARFIELD_TOKEN.",
    )
    add = parser.add_argument
    add("bags", nargs="+", type=Path, metavar="BAG", help=".bag, .mcap, .db3 or a ROS 2 folder")
    add("-o", "--output", type=Path, metavar="DIR", help="a new folder (default: BAG_farfield)")
    add("--server", metavar="ADDR", help="default: FARFIELD_SERVER, or 127.0.0.1:50051")
    add("--ca", metavar="PEM", help="the certificate to trust (default: FARFIELD_CA)")
    add("--memory", default="replay", help="default: %(default)s, apart from the robots' own")
    add("--method", choices=get_args(Method), default="default")
    add("--learning", choices=get_args(Learning), default="as-needed")
    add("--confidences", action="store_true", help="also record both confidence images")
    add("--grid-cell", type=float, default=0, metavar="M", help="side of a cost grid cell")
    add("--grid-size", type=float, default=0, metavar="M", help="length and width of the grid")

    topics = parser.add_argument_group("topics, found in the bag unless named")
    for role in get_args(Role):
        topics.add_argument(f"--{role.replace('_', '-')}", metavar="TOPIC")

    add = parser.add_argument_group("camera").add_argument
    add("--rectified", action="store_true", help="the image is, though its topic does not say so")
    add("--registered", action="store_true", help="depth is, though its frame_id differs")
    add("--near-range", type=float, default=0, metavar="M", help="how far depth is trusted")
    add("--camera-height", type=float, default=0, metavar="M", help="helps to find the ground")
    add("--camera-pitch", type=float, default=0, metavar="DEG", help="positive looks down")
    add(
        "--tolerance",
        type=float,
        default=DEFAULT_TOLERANCE_S,
        metavar="S",
        help="largest gap between the stamps of a pair (default: %(default)s)",
    )
    return parser
