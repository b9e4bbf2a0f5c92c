"""Replay of a robot that moves: its poses, its map, and the drive's folder."""

import json
import subprocess

import cv2
import numpy as np
import pytest

from farfield.ros.transforms import TransformTree, links
from harness import rover
from harness.bags import Ros
from harness.scene import NEAR_BOARD, render
from harness.server import BINARY
from test_replay import read
from test_ros import BARREL

STEP_M, STEP_NS = 0.25, 200_000_000


def journey(ros, poses="tf", base="base_footprint", sensor="depth", frames=4):
    """Poses are recorded after the images that they surround, and never at an image's stamp."""
    fixed = rover.fixed_links(ros)
    if base != "base_footprint":
        del fixed[0]
    if base != "front":
        yield "/tf_static", ros.tf(*fixed)
    on_robot = TransformTree()
    for link in links(ros.tf(*rover.fixed_links(ros))):
        on_robot.add(link, static=True)
    start_ns = ros.stamp_ns

    def at(step):
        ros.stamp_ns = start_ns + int(step * STEP_NS)
        return step * STEP_M

    for step in range(-1, frames):
        if step >= 0:
            for topic, message in rover.camera(ros, "front", at(step)).items():
                if sensor == "depth" or "depth" not in topic:
                    yield f"/{topic}", message
            if sensor == "points":
                yield "/points", ros.cloud(rover.scan(at(step + 0.25)))
        pose = rover.pose(at(step + 0.5)) @ on_robot.lookup("base_footprint", base)
        if poses == "tf":
            yield "/tf", ros.tf(ros.link("odom", base, pose))
        else:
            yield "/odom", ros.odometry(base, pose, STEP_M / STEP_NS * 1e9)


def farfield(*arguments, cwd):
    done = subprocess.run([BINARY, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("poses", ["tf", "odometry"])
@pytest.mark.parametrize("base", ["base_footprint", "base_link", "front"])
def test_the_map_lies_in_odom_with_its_transforms(replay, tmp_path, version, poses, base):
    ros = Ros(version)
    bag = ros.write(tmp_path / ("in.bag" if version == 1 else "in"), journey(ros, poses, base))
    status, said = replay(bag)
    assert (status, "and mapped 4" in said) == (0, True), said
    topics = read(tmp_path / "out")
    last, grid = topics["/farfield/map"][-1], topics["/farfield/cost_grid"][-1]
    assert (last.header.frame_id, rover.boards_on(last)) == ("odom", {"front"})

    tree = TransformTree()
    for topic in ("/tf", "/tf_static"):
        for link in (link for message in topics[topic] for link in links(message)):
            tree.add(link, static=topic == "/tf_static")
    stamp_ns = grid.header.stamp.sec * 10**9 + grid.header.stamp.nanosec
    pose, truth = tree.lookup("odom", grid.header.frame_id, stamp_ns), rover.pose(3 * STEP_M)
    assert pose.position == pytest.approx(truth.position, abs=0.02)
    assert abs(np.dot(pose.rotation, truth.rotation)) > 0.9999


@pytest.mark.parametrize("sensor", ["depth", "points"])
def test_the_drives_folder_gives_the_same_map_and_is_scored(replay, server, tmp_path, sensor):
    ros = Ros()
    bag = ros.write(tmp_path / "in", journey(ros, sensor=sensor))
    status, said = replay(bag, "--drive", str(tmp_path / "drive"))
    assert (status, f"--{sensor} " in said) == (0, True), said
    last = read(tmp_path / "out")["/farfield/map"][-1]
    assert rover.boards_on(last) == ({"front"} if sensor == "depth" else {*rover.BOARDS})

    common = ("--server", server.address, "--robot", "cli", "--memory", f"drive-{sensor}")
    farfield("classify", "drive", *common, cwd=tmp_path)
    with server.client("cli") as client:
        cells = client.get_map(memory=f"drive-{sensor}").cells
    assert np.array_equal(cells.ravel(), last.data)
    rows = farfield("eval", "drive", "--compare", "hindsight", "--json", cwd=tmp_path)
    assert json.loads(rows.splitlines()[0])["drive"] == "drive"


def test_speed_that_was_lost_is_difficulty_in_the_drives_folder(replay, server, tmp_path):
    def commanded(messages):
        for topic, message in messages:
            yield topic, message
            if topic == "/odom":
                yield "/cmd_vel", ros.twist(2 * message.twist.twist.linear.x)

    ros = Ros()
    bag = ros.write(tmp_path / "in", commanded(journey(ros, "odometry", frames=8)), on_time=True)
    flags = ("--cmd-vel", "cmd_vel", "--odometry", "odom", "--drive", str(tmp_path / "drive"))
    assert replay(bag, *flags)[0] == 0
    felt = (tmp_path / "drive/difficulty.txt").read_text().split()
    assert felt == 5 * ["nan"] + 3 * ["0.5"]
    farfield("classify", "drive", "--server", server.address, "--memory", "felt", cwd=tmp_path)


def test_a_replay_fails_if_it_cannot_give_the_map_or_drive_asked_for(replay, tmp_path):
    ros = Ros()
    messages = list(journey(ros))
    for topic, message in messages:
        if topic == "/tf":
            message.transforms[0].header.stamp.sec += 37
    bag = ros.write(tmp_path / "in", messages)
    status, said = replay(bag, "--map-size", "900")
    assert (status, "--map-size" in said) == (1, True), said
    status, said = replay(bag, "--drive", str(tmp_path / "drive"))
    assert (status, "by 37 s" in said, "no drive" in said) == (1, True, True), said


def test_a_scan_is_placed_by_its_own_stamp(replay, tmp_path):
    ros = Ros()
    bag = ros.write(tmp_path / "in", journey(ros, sensor="points", frames=1))
    assert replay(bag, "--drive", str(tmp_path / "drive"))[0] == 0
    table = (tmp_path / "drive/camera/000000.toml").read_text().partition("[camera_from_cloud]")[2]
    position = [float(line.partition("=")[2]) for line in table.split("\n")[1:4]]
    # The LiDAR is 0.2 m above the camera, and scanned a quarter of a step later.
    assert np.linalg.norm(position) == pytest.approx(np.hypot(0.2, STEP_M / 4))


@pytest.mark.parametrize("encoding", ["rgba8", "mono16", "yuv422", "yuv422_yuy2", "nv12"])
def test_a_drive_keeps_the_picture_the_lens_and_the_mask(replay, server, tmp_path, encoding):
    ros, scene = Ros(), render()
    expected = cv2.GaussianBlur(scene.bgr, (0, 0), 4)
    if encoding == "nv12":
        planes = cv2.cvtColor(expected, cv2.COLOR_BGR2YUV_I420)
        chroma = np.dstack(planes[240:].reshape(2, 120, 160)).reshape(120, 320)
        pixels = np.vstack([planes[:240], chroma])
    elif encoding == "mono16":
        pixels, expected = expected[..., 1] * np.uint16(257), expected[..., [1, 1, 1]]
    else:
        codes = {"rgba8": "RGBA", "yuv422": "YUV_UYVY", "yuv422_yuy2": "YUV_YUY2"}
        pixels = cv2.cvtColor(expected, getattr(cv2, f"COLOR_BGR2{codes[encoding]}"))
    image = ros.image(pixels, encoding, padding=4)
    image.height = 240
    depth, info = ros.image(scene.depth_m, "32FC1"), ros.info(scene, d=BARREL / 10)
    bag = ros.write(tmp_path / "in", [("/camera_info", info), ("/image", image), ("/depth", depth)])
    cv2.imwrite(str(tmp_path / "body.png"), np.uint8(255) * (np.mgrid[:240, :320][0] > 220))
    flags = ("--drive", str(tmp_path / "drive"), "--mask", str(tmp_path / "body.png"))
    assert replay(bag, *flags)[0] == 0

    written = cv2.imread(str(tmp_path / "drive/images/000000.png"))
    assert np.abs(written.astype(int) - expected).mean() < 1.5
    assert "plumb_bob" in (tmp_path / "drive/camera/000000.toml").read_text()
    farfield("classify", "drive", "--server", server.address, "--memory", encoding, cwd=tmp_path)
    ground = cv2.imread(str(tmp_path / "farfield-output/000000.ground.png"))
    assert (ground[200:215].any(), ground[225:].any()) == (True, False)


def test_odometry_with_no_tf_needs_the_cameras_height(replay, tmp_path):
    ros = Ros()
    messages = [each for each in journey(ros, "odometry") if each[0] != "/tf_static"]
    bag = ros.write(tmp_path / "in", messages)
    assert "no map: no transform joins" in replay(bag, "-o", str(tmp_path / "first"))[1]
    grid = read(tmp_path / "first")["/farfield/cost_grid"][0]
    assert grid.header.frame_id == "camera_footprint"
    assert 100 in rover.costs_near(grid, *NEAR_BOARD)
    assert replay(bag, "--camera-height", "1.2", "--camera-pitch", "8")[0] == 0
    assert rover.boards_on(read(tmp_path / "out")["/farfield/map"][-1]) == {"front"}
