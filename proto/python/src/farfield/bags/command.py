"""`farfield-replay`, from its flags to its report."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag1 import ReaderError as Ros1ReaderError
from rosbags.rosbag2 import ReaderError as Ros2ReaderError

from farfield import Client, FarfieldError, InvalidArgument, Mounting, NotFound, PermissionDenied
from farfield.bags.arguments import parser
from farfield.bags.drive import DriveWriter
from farfield.bags.messages import FLOATS, ODOMETRY, TWISTS
from farfield.bags.placement import Placement
from farfield.bags.reading import named, open_recording
from farfield.bags.recorder import Recorder
from farfield.bags.replay import Replay
from farfield.bags.topics import find_source
from farfield.ros import MAP_OUTPUTS, OUTPUTS, Rig, Role
from farfield.ros._message import frame_name
from farfield.ros.health import UNMAPPED, Health
from farfield.ros.robot import Feed, Robot
from farfield.ros.settings import CameraSettings, RobotSettings


def run(arguments: Sequence[str]) -> int:
    args = parser().parse_args(arguments)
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
    for folder, flag in ((output, "--output"), (args.drive, "--drive")):
        if folder and folder.exists():
            raise InvalidArgument(f"{folder} exists already; name a new folder with {flag}")
    if missing := [str(bag) for bag in args.bags if not bag.exists()]:
        raise InvalidArgument(f"no such bag: {', '.join(missing)}")
    if args.camera_pitch and not args.camera_height:
        raise InvalidArgument("--camera-pitch needs --camera-height")
    if args.cmd_vel and not args.odometry:
        raise InvalidArgument("--cmd-vel needs --odometry, for the speed over the ground")
    topics = {*OUTPUTS, *MAP_OUTPUTS} - (set() if args.confidences else {"ground", "obstacle"})
    output.parent.mkdir(parents=True, exist_ok=True)

    with (
        open_recording(args.bags, output.parent) as reader,
        Client(args.server, robot=args.robot, ca=args.ca) as client,
    ):
        replay, feed = _prepare(args, reader, client)
        is_posed = not replay.placement.why_no_map
        if is_posed:
            _reset_map(args, client)
        drive = args.drive and DriveWriter(
            args.drive, is_posed=is_posed, is_felt=bool(replay.listeners), mask=args.mask
        )
        with closing(Recorder(output, replay.placement.base_frame)) as recorder:
            replay.run(feed, topics, recorder, drive)
        images = reader.topics[replay.source.topics["image"]].msgcount
    _report(replay, feed.health, images, is_posed=is_posed)
    return _conclude(args, feed.health, output, drive, has_range=bool(replay.source.partner))


def _prepare(args: argparse.Namespace, reader: AnyReader, client: Client) -> tuple[Replay, Feed]:
    settings = RobotSettings(
        args.memory,
        args.method,
        args.learning,
        crossable_m=args.crossable,
        map_resolution_m=args.map_cell,
        map_size_m=args.map_size,
        grid_resolution_m=args.grid_cell,
        grid_length_m=args.grid_size,
        grid_width_m=args.grid_size,
        overlay_max_side_px=args.overlay_side,
    )
    placement = Placement.of(reader)
    given = {role: topic for role in get_args(Role) if (topic := getattr(args, role))}
    source = find_source(reader, given, Rig(args.rectified, args.registered), placement.tree)
    print(f"Replaying {source}", flush=True)
    camera = CameraSettings(
        source.partner if source.partner in ("right", "points") else "depth",
        source.rig.rectified,
        args.registered,
        near_range_m=args.near_range,
        least_range_m=args.least_range,
        mask=args.mask,
    )
    try:
        # Fail before making the output.
        with suppress(NotFound):
            client.get_map(memory=args.memory, resolution_m=args.map_cell, size_m=args.map_size)
    except InvalidArgument as reason:
        raise InvalidArgument(f"--memory, --map-size or --map-cell: {reason}") from None
    replay = Replay(reader, source, placement, args.tolerance)

    optical = frame_name(source.first["image"])
    odometry = placement.find_odom(reader, optical, args.odom_frame, args.odometry)
    mounting = Mounting(height_m=args.camera_height, pitch_deg=args.camera_pitch)
    onlooker = Robot(client, replace(settings, learning="never"), placement.tree)
    probe = Feed(onlooker, camera, Mounting())
    placement.find_base(
        optical, args.base_frame, mounting, odometry, lambda: replay.first_planes(probe)
    )
    if placement.why_no_map:
        print(f"There will be no map: {placement.why_no_map}.")
    else:
        origin = placement.odometry or "tf"
        print(
            f"Mapping in {placement.odom_frame}, with {placement.base_frame}'s poses from {origin}"
        )

    settings = replace(settings, base_frame=placement.base_frame, odom_frame=placement.odom_frame)
    robot = Robot(client, settings, placement.tree)
    felt = robot.difficulty
    if args.difficulty:
        replay.listeners[named(reader, args.difficulty, FLOATS, "difficulty")] = felt.report
    if args.cmd_vel:
        replay.listeners[named(reader, args.cmd_vel, TWISTS, "cmd_vel")] = felt.command
        replay.listeners[named(reader, args.odometry, [ODOMETRY], "odometry")] = felt.measure
    return replay, Feed(robot, camera, placement.mounting)


def _reset_map(args: argparse.Namespace, client: Client) -> None:
    try:
        client.reset_map(memory=args.memory)
    except PermissionDenied:
        # With a token, frames go to the map of the token's robot.
        with Client(args.server, ca=args.ca) as nameless:
            nameless.reset_map(memory=args.memory)


def _report(replay: Replay, health: Health, images: int, *, is_posed: bool) -> None:
    mapped = f", and mapped {health.mapped}" if is_posed else ""
    print(f"Answered {health.answered} of {images} images{mapped}.")
    if unpaired := images - health.answered - health.refused:
        partner = "right image" if replay.source.partner == "right" else replay.source.partner
        print(f"{unpaired} had no {partner} near enough to their stamp (--tolerance).")
    problems = [
        each for each in health.problems.most_common() if is_posed or each[0][0] != UNMAPPED
    ]
    for (kind, reason), count in problems[:8]:
        print(f"{count} {kind}: {reason}")


def _conclude(
    args: argparse.Namespace,
    health: Health,
    output: Path,
    drive: DriveWriter | None,
    *,
    has_range: bool,
) -> int:
    if health.ranged or (health.recognised and not has_range):
        (recording,) = output.glob("*.mcap")
        print(f"Learned {health.learned} models in memory {args.memory!r}. Wrote {recording}")
    else:
        shutil.rmtree(output)
    if drive and drive.frames:
        print(f"Wrote {drive.frames} frames to {drive.folder}")
    if has_range and not health.ranged:
        raise InvalidArgument("no frame's range could be used, for the reasons above")
    if not (has_range or health.recognised):
        raise InvalidArgument(
            "the bag has no depth, stereo pair or point cloud to learn from, and no model in "
            f"memory {args.memory!r} answered"
        )
    if drive and not drive.frames:
        raise InvalidArgument("no frame had a pose, for the reasons above, so there is no drive")
    return 0
