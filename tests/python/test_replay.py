import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from harness.bags import Ros
from harness.scene import BASELINE_M, NEAR_BOARD
from test_ros import BARREL, occupancy_at, png


def depth_camera(ros, scene, name="/camera"):
    """The topics of a RealSense, whose raw depth and infrared pair are not what is wanted."""
    colour, infrared = f"{name}_colour", f"{name}_infrared"
    return {
        f"{name}/color/image_raw": ros.image(scene.bgr[..., ::-1], "rgb8", colour),
        f"{name}/color/image_raw/compressed": ros.compressed(png(scene.bgr), "png", colour),
        f"{name}/color/camera_info": ros.info(scene, colour),
        f"{name}/depth/image_rect_raw": ros.image(scene.depth_mm // 2, "16UC1", infrared),
        f"{name}/infra1/image_rect_raw": ros.image(scene.bgr[..., 1], "mono8", infrared),
        f"{name}/infra1/camera_info": ros.info(scene, infrared),
        f"{name}/aligned_depth_to_color/image_raw": ros.image(scene.depth_mm, "16UC1", colour),
    }


def compressed_camera(ros, scene):
    jpeg, depth = cv2.imencode(".jpg", scene.bgr)[1].tobytes(), bytes(12) + png(scene.depth_mm)
    return {
        "depth/image/compressedDepth": ros.compressed(depth, "16UC1; compressedDepth png"),
        "rgb/image_rect/compressed": ros.compressed(jpeg, "bgr8; jpeg compressed bgr8"),
        "calibration": ros.info(scene, d=BARREL),
    }


def left_camera(ros, scene):
    return {"/left/image_rect": ros.image(scene.bgr, "bgr8"), "/left/camera_info": ros.info(scene)}


def stereo_camera(ros, scene):
    return {
        **left_camera(ros, scene),
        "/right/image_rect": ros.image(scene.right_bgr, "bgr8", "right"),
        "/right/camera_info": ros.info(scene, "right", BASELINE_M),
    }


def disparity_camera(ros, scene):
    return {**stereo_camera(ros, scene), "/disparity": ros.disparity(scene)}


def zed(ros, scene):
    """Its confidence map is coded as its depth is, in the same frame."""
    confidence = np.full(scene.depth_m.shape, 50, np.float32)
    return {
        "/zed/confidence/confidence_map": ros.image(confidence, "32FC1"),
        "/zed/depth/depth_registered": ros.image(scene.depth_m, "32FC1"),
        "/zed/rgb/color/rect/image": ros.image(scene.bgr, "bgr8"),
        "/zed/rgb/color/rect/camera_info": ros.info(scene),
    }


def zed_disparity(ros, scene):
    """Negative, between limits that are swapped. ROS 1's wrapper also negates those, and t."""
    sign, message = -1 if ros.version == 1 else 1, ros.disparity(scene)
    product = message.f * BASELINE_M
    message.image = ros.image(-product / scene.depth_m, "32FC1")
    message.min_disparity, message.max_disparity = sign * product / 0.3, sign * product / 20
    message.T = sign * BASELINE_M
    return {**left_camera(ros, scene), "/disparity/disparity_image": message}


def oak_stereo(ros, scene):
    return {
        **stereo_camera(ros, scene),
        "/left/camera_info": ros.info(scene, baseline_m=BASELINE_M),
        "/right/camera_info": ros.info(scene, "right"),
    }


def oak_disparity(ros, scene):
    """In the right camera's frame, with the wrong byte order and a hundredth of the baseline."""
    message = ros.disparity(scene)
    message.image.is_bigendian, message.t = 1, BASELINE_M / 100
    message.T = message.t
    return {
        "/left/image_rect": ros.image(scene.right_bgr, "bgr8", "left"),
        "/left/camera_info": ros.info(scene, "left", BASELINE_M),
        "/right/image_rect": ros.image(scene.bgr, "bgr8"),
        "/right/camera_info": ros.info(scene),
        "/stereo/disparity": message,
    }


def drive(ros, scene, camera, frames=3):
    for _ in range(frames):
        ros.stamp_ns += 10**8
        yield from camera(ros, scene).items()


def read(bag):
    topics = defaultdict(list)
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            topics[connection.topic].append(reader.deserialize(data, connection.msgtype))
    return topics


@pytest.mark.parametrize("kind", ["ros1", "mcap", "sqlite"])
@pytest.mark.parametrize(
    ("camera", "chosen"),
    [
        (depth_camera, "/camera/color/image_raw --depth /camera/aligned_depth_to_color/image_raw"),
        (compressed_camera, "rgb/image_rect/compressed --depth depth/image/compressedDepth"),
        (stereo_camera, "/left/image_rect --right /right/image_rect"),
        (disparity_camera, "/left/image_rect --depth /disparity"),
        (zed, "/zed/rgb/color/rect/image --depth /zed/depth/depth_registered"),
        (zed_disparity, "/left/image_rect --depth /disparity/disparity_image"),
        (oak_stereo, "/left/image_rect --right /right/image_rect"),
        (oak_disparity, "/right/image_rect --depth /stereo/disparity"),
    ],
)
def test_a_bag_becomes_overlays_and_grids(replay, scene, tmp_path, kind, camera, chosen):
    ros = Ros(1 if kind == "ros1" else 2)
    path = tmp_path / ("in.bag" if kind == "ros1" else "in")
    status, said = replay(ros.write(path, drive(ros, scene, camera), mcap=kind == "mcap"))
    assert status == 0, said
    assert f"--image {chosen}\n" in said
    assert "Answered 3 of 3" in said

    topics = read(tmp_path / "out/out.mcap")
    assert [len(messages) for messages in topics.values()] == [3, 3, 3]
    grid, (x_m, y_m) = topics["/farfield/cost_grid"][-1], NEAR_BOARD
    assert grid.header.stamp.sec * 10**9 + grid.header.stamp.nanosec == ros.stamp_ns
    assert 100 in (occupancy_at(grid, x_m - 0.1, y_m), occupancy_at(grid, x_m + 0.1, y_m))
    overlay = cv2.imdecode(topics["/farfield/overlay/compressed"][-1].data, cv2.IMREAD_COLOR)
    assert overlay.shape == scene.bgr.shape


def test_two_cameras_must_be_told_apart(replay, scene, tmp_path):
    def both(ros, scene):
        return {**depth_camera(ros, scene, "/front"), **depth_camera(ros, scene, "/rear")}

    ros = Ros()
    bag = ros.write(tmp_path / "in", drive(ros, scene, both, frames=1))
    status, said = replay(bag)
    assert status == 1
    assert "several cameras" in said
    assert "has no image topic /side" in replay(bag, "--image", "/side")[1]
    status, said = replay(
        bag / "in.mcap", "--image", "rear/color/image_raw", "--confidences", "--overlay-side", "160"
    )
    assert "--depth /rear/aligned_depth_to_color/image_raw" in said
    assert read(tmp_path / "out")["/farfield/ground"][0].header.frame_id == "/rear_colour"[1:]
    overlay = read(tmp_path / "out")["/farfield/overlay/compressed"][0]
    assert cv2.imdecode(overlay.data, cv2.IMREAD_COLOR).shape == (120, 160, 3)
    assert "exists already" in replay(bag)[1]


def test_depth_that_is_not_registered_is_refused(replay, scene, tmp_path):
    def camera(ros, scene):
        return {**left_camera(ros, scene), "/ir/depth": ros.image(scene.depth_m, "32FC1", "ir")}

    ros = Ros()
    bag = ros.write(tmp_path / "in", drive(ros, scene, camera, frames=1))
    assert "not registered" in replay(bag)[1]
    assert not (tmp_path / "out").exists()
    assert replay(bag, "--registered")[0] == 0


def test_an_oaks_pair_may_be_named(replay, scene, tmp_path):
    ros = Ros()
    bag = ros.write(tmp_path / "in", drive(ros, scene, oak_stereo, frames=1))
    status, said = replay(bag, "--image", "/right/image_rect", "--right", "/left/image_rect")
    assert (status, "swapped" in said) == (1, True), said
    status, said = replay(bag, "--image", "/left/image_rect", "--right", "/right/image_rect")
    assert (status, "Learned 1" in said) == (0, True), said


@pytest.mark.parametrize(
    ("factor", "reason"), [(1000, "unit"), (0, "no frame's range"), (None, "has no depth")]
)
def test_a_replay_with_no_usable_range_says_why_and_fails(replay, scene, tmp_path, factor, reason):
    def camera(ros, scene):
        depth = ros.image(scene.depth_m.clip(0, 50) * (factor or 0), "32FC1")
        return left_camera(ros, scene) | ({} if factor is None else {"/depth": depth})

    ros = Ros()
    status, said = replay(ros.write(tmp_path / "in", drive(ros, scene, camera)))
    assert (status, reason in said) == (1, True), said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("mcap", [True, False])
@pytest.mark.parametrize("name", ["in.bag", "in"])
def test_a_ros2_folder_may_be_named_as_ros1s_or_lack_metadata(replay, scene, tmp_path, mcap, name):
    ros = Ros()
    bag = ros.write(tmp_path / name, drive(ros, scene, stereo_camera), mcap=mcap)
    if name == "in":
        (bag / "metadata.yaml").unlink()
    assert "Answered 3 of 3" in replay(bag)[1]


@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["short", "zeros"])
@pytest.mark.parametrize("kind", ["bag", "mcap", "db3"])
def test_a_recording_that_was_cut_off_is_replayed_up_to_the_cut(
    replay, scene, tmp_path, kind, tail
):
    ros = Ros(1 if kind == "bag" else 2)
    path = tmp_path / ("in.bag" if kind == "bag" else "in")
    bag = ros.write(path, drive(ros, scene, zed, frames=8), mcap=kind == "mcap")
    file = bag if kind == "bag" else bag / f"in.{kind}"
    cut = file.read_bytes()[: file.stat().st_size * 7 // 10] + tail
    file.write_bytes(cut)
    status, said = replay(bag)
    assert (status, "was cut off" in said) == (0, True), said
    assert 4 <= len(read(tmp_path / "out")["/farfield/cost_grid"]) <= 6
    assert file.read_bytes() == cut
    assert not list(tmp_path.glob(".farfield*"))


def test_bad_and_unpaired_frames_are_counted_and_passed_over(replay, scene, tmp_path):
    ros = Ros()
    messages = list(drive(ros, scene, compressed_camera, frames=5))
    messages[4][1].data = messages[4][1].data[:50]
    messages[6][1].data = np.zeros(0, np.uint8)
    del messages[9]
    status, said = replay(ros.write(tmp_path / "in", messages))
    assert status == 0
    assert "Answered 2 of 5" in said
    assert "1 had no depth" in said
    assert said.count("1 refused") == 2


def test_nothing_is_left_behind_when_nothing_is_answered(replay, scene, tmp_path):
    ros = Ros()
    bag = ros.write(tmp_path / "in", drive(ros, scene, stereo_camera, frames=1))
    status, said = replay(bag, "--grid-cell", "-1")
    assert status == 1
    assert "resolution_m" in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["missing.bag", "junk.bag", "junk.mcap", "junk.db3", "junk", "."])
def test_the_command_names_what_is_not_a_bag(tmp_path, name):
    if name.startswith("junk"):
        (tmp_path / name).write_text("not a bag")
    command = [Path(sys.executable).with_name("farfield-replay"), name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
    assert name in done.stderr
