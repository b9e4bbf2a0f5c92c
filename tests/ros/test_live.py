"""The node as its own process, on real rclpy and Fast DDS, against the real server."""

import signal
import time

import numpy as np
import PIL.Image
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data

from farfield.ros.clouds import to_points
from farfield_ros import parameters
from farfield_ros.messages import build
from harness import rover
from harness.dds.live import CONFIG, LATCHED
from harness.rover import FRONT
from harness.scene import NEAR_BOARD, render


def shooter(live, leave_out="", **where):
    def shoot():
        live.locate(**where)
        messages = rover.camera(live.ros, "front")
        live.publish({topic: each for topic, each in messages.items() if topic != leave_out})

    return shoot


def stated(file):
    return yaml.safe_load((CONFIG / f"{file}.yaml").read_text())["/**"]["ros__parameters"]


def test_the_parameter_files_state_the_defaults():
    assert stated("farfield") == parameters.defaults([""])
    nav2 = yaml.safe_load((CONFIG / "nav2_costmap.yaml").read_text())
    assert nav2["/**/farfield"]["ros__parameters"].items() <= stated("farfield").items()


def test_two_cameras_and_a_lidar_make_one_map_in_odom(start):
    live = start("rig")
    maps, for_nav2 = live.listen("map", LATCHED), live.listen("nav2_map", LATCHED)
    clouds, overlays = live.listen("obstacles"), live.listen("rear/overlay/compressed")
    live.until(lambda: maps and for_nav2)
    assert set(maps[0].data) == set(for_nav2[0].data) == {-1}

    live.mount()
    places_m = iter(np.arange(0, 1, 0.125).tolist())

    def drive():
        ahead_m = next(places_m, 1.0)
        live.locate(ahead_m)
        live.publish(rover.camera(live.ros, "front", ahead_m))
        live.publish(rover.camera(live.ros, "rear", ahead_m))
        live.ros.stamp_ns += 30_000_000
        live.publish({"points": live.ros.cloud(rover.scan(ahead_m))})
        live.locate(ahead_m, age_s=-0.05)

    def has_all():
        is_well = all(live.says(camera) == "OK" for camera in rover.BOARDS)
        return is_well and overlays and clouds and rover.boards_on(maps[-1]) == {*rover.BOARDS}

    live.until(lambda: next(places_m, None) is None and has_all(), drive)
    count = len(clouds)
    live.until(lambda: len(clouds) > count + 2, drive)
    assert maps[-1].header.frame_id == for_nav2[-1].header.frame_id == "odom"
    assert rover.boards_on(for_nav2[-1]) == {*rover.BOARDS}
    assert 0 <= rover.costs_near(maps[-1], *rover.in_odom(5, -1.5)).max() < 50
    assert (overlays[-1].header.frame_id, clouds[-1].header.frame_id) == ("rear", "base_footprint")
    for x_m, y_m in rover.BOARDS.values():
        assert np.hypot(*(to_points(clouds[-1])[:, :2] - (x_m - 1, y_m)).T).min() < 0.4


def test_the_released_topics_and_remapping_still_work_with_no_odometry(start, server):
    flags = [flag for role, topic in FRONT.items() for flag in ("-r", f"{role}:={topic}")]
    live = start(flags=flags, stale_s=2.0, near_range_m=8)
    live.qos = qos_profile_sensor_data
    grids = live.listen("cost_grid")
    others = [live.listen(name) for name in ("overlay/compressed", "ground", "obstacle", "summary")]
    live.mount()

    def shoot():
        live.ros.stamp_ns = time.time_ns()
        live.publish(rover.camera(live.ros, "front", size=(160, 120)))

    def sees_the_board():
        return grids and 100 in rover.costs_near(grids[-1], *NEAR_BOARD)

    live.until(lambda: sees_the_board() and all(others) and "'odom'" in live.says(), shoot)
    assert grids[-1].header.frame_id == "base_footprint"
    server.stop(signal.SIGKILL)
    live.until(lambda: set(grids[-1].data) == {-1} and server.address in live.says(), shoot)
    server.start()
    live.until(sees_the_board, shoot)


@pytest.mark.parametrize("preset", ["realsense", "zed", "oak"])
def test_a_preset_hears_its_driver(start, preset):
    live, topics = start(preset), stated(preset)
    maps = live.listen("map")
    live.mount()

    def shoot():
        live.locate()
        messages = rover.camera(live.ros, "front")
        live.publish({topics[role]: messages[topic] for role, topic in FRONT.items()})

    live.until(lambda: maps and rover.boards_on(maps[-1]) == {"front"}, shoot)
    assert "not a parameter" not in live.log.read_text()


def test_a_parameter_takes_effect_or_is_refused(start, tmp_path):
    live = start(**FRONT, near_rnage_m=3)
    grids, grounds, maps = live.listen("cost_grid"), live.listen("ground"), live.listen("map")
    live.mount()
    shoot = shooter(live)

    def board_is_lethal():
        return 100 in rover.costs_near(grids[-1], *NEAR_BOARD)

    def bottom_left():
        return np.reshape(grounds[-1].data, (240, 320))[230:, :100]

    live.until(lambda: grids and grounds and board_is_lethal() and bottom_left().any(), shoot)
    assert "near_rnage_m is not a parameter" in live.log.read_text()
    for name, value, reason in [
        ("near_range_m", -1, "zero or more"),
        ("near_range_m", "far", "a number"),
        ("near_rnage_m", 4, "cannot be set"),
        ("ground_m", 3.0, "obstacle_m: expected 3 to"),
        ("crossable_m", 50, "crossable_m"),
        ("map_size_m", 900, "size_m"),
        ("method", "best", "default, paper, path"),
        ("mask", "/no/such.png", "cannot read"),
        ("image", "other", "read-only"),
    ]:
        assert reason in live.set(name, value)

    mask = np.zeros((240, 320), np.uint8)
    mask[200:, :120] = 255
    PIL.Image.fromarray(mask).save(tmp_path / "body.png")
    for name, value, default, has_effect in [
        ("near_range_m", 3, 0, lambda: not board_is_lethal()),
        ("obstacle_m", 2.0, 0, lambda: not board_is_lethal()),
        ("mask", str(tmp_path / "body.png"), "", lambda: not bottom_left().any()),
        ("least_range_m", 3.0, 0, lambda: not bottom_left().any()),
        ("map_size_m", 40, 100, lambda: maps[-1].info.width == 160),
    ]:
        assert not live.set(name, value)
        live.until(has_effect, shoot)
        assert not live.set(name, default)
        live.until(lambda has_effect=has_effect: not has_effect(), shoot)

    def reliability():
        readers = live.node.get_subscriptions_info_by_topic(f"{live.namespace}/front/image_raw")
        return [reader.qos_profile.reliability.name for reader in readers]

    assert reliability() == ["RELIABLE"]
    assert not live.set("reliability", "best-effort")
    live.until(lambda: reliability() == ["BEST_EFFORT"])


def test_what_is_wrong_is_named_in_diagnostics_and_the_log(start):
    live = start(**FRONT)
    grids = live.listen("cost_grid")

    def is_named(words, step):
        live.until(lambda: words in live.says(), step)
        assert words in live.log.read_text()

    is_named("no camera_info: nothing publishes", shooter(live, leave_out="front/camera_info"))
    is_named("refused: no transform joins 'base_footprint' and 'front'", shooter(live))
    assert live.figure("refused")
    assert not grids
    live.mount(height_m=1.0)
    is_named("disagrees with the ground: the camera is 1.2 m up", shooter(live))
    live.mount()
    is_named("s old, which is over max_age_s", shooter(live, age_s=30))
    grids.clear()
    answered = live.figure("answered")
    live.until(lambda: live.figure("answered") > answered + 3, shooter(live, age_s=30))
    assert not any(100 in grid.data for grid in grids)

    def unpaired():
        shooter(live, leave_out="front/depth")()
        live.ros.stamp_ns -= 10**10
        live.publish({"front/depth": live.ros.image(render().depth_mm, "16UC1", "front")})

    def lossy():
        shooter(live)()
        for _ in range(5):
            live.publish({"front/camera_info": live.ros.info(render(), "front")})

    is_named("lost in transport", lossy)
    is_named("no image has depth within 0.02 s", unpaired)
    live.until(lambda: live.says() == "OK", shooter(live))

    def without_tf():
        live.ros.stamp_ns = time.time_ns()
        live.publish(rover.camera(live.ros, "front"))

    is_named("left out of the map: no transform", without_tf)
    live.until(lambda: live.statuses["camera"].level == DiagnosticStatus.ERROR, without_tf)


def test_frames_that_a_stalled_server_had_no_time_for_are_counted(start, server):
    live = start(**FRONT)
    live.mount()
    live.until(lambda: live.figure("answered"), shooter(live))
    server.process.send_signal(signal.SIGSTOP)
    live.until(lambda: live.figure("dropped for a newer frame") >= 3, shooter(live))
    server.process.send_signal(signal.SIGCONT)
    fates = ("answered", "refused", "not answered", "dropped for a newer frame", "unpaired")
    live.until(lambda: sum(map(live.figure, fates)) == live.figure("images"))


def test_no_large_frame_is_lost_and_pictures_are_made_only_for_a_subscriber(start):
    live = start(**FRONT)
    summaries = live.listen("summary")
    live.mount()
    live.until(lambda: summaries, shooter(live))
    live.until(lambda: live.figure("answered") and live.says().startswith("no image"))
    before, messages = live.figure("answered"), rover.camera(live.ros, "front", size=(1280, 720))
    for _ in range(10):
        summaries.clear()
        live.send_again(messages)
        live.until(lambda: summaries)
    live.until(lambda: live.figure("answered") == before + 10)
    assert not live.figure("with pictures")
    overlays = live.listen("overlay/compressed")
    live.until(lambda: overlays and live.figure("with pictures"), shooter(live))


@pytest.mark.parametrize("source", ["topic", "speed"])
def test_difficulty_reaches_the_frames(start, source):
    live = start(**FRONT, difficulty_from=source)
    live.mount()

    def struggle():
        shooter(live)()
        command = build("geometry_msgs/msg/TwistStamped", twist=live.ros.twist(1.0))
        odometry = live.ros.odometry("base_link", rover.START, speed_mps=0.25)
        felt = build("std_msgs/msg/Float32", data=0.5)
        live.publish({"cmd_vel": command, "odom": odometry, "difficulty": felt})

    live.until(lambda: live.figure("difficulty") == {"topic": 0.5, "speed": 0.75}[source], struggle)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("server_state", [signal.SIGCONT, signal.SIGSTOP, signal.SIGKILL])
def test_a_signal_ends_the_node_whatever_the_server_is_doing(start, server, how, server_state):
    live = start(**FRONT)
    live.mount()
    summaries = live.listen("summary")
    live.until(lambda: summaries, shooter(live))
    server.process.send_signal(server_state)
    for _ in range(3):
        shooter(live)()
        live.spin(0.05)
    live.process.send_signal(how)
    assert live.process.wait(timeout=30) == 0
    assert "Traceback" not in live.log.read_text()


def test_a_bad_parameter_at_the_start_is_named(start):
    live = start(near_field="sonar")
    assert live.process.wait(timeout=60) == 1
    assert live.log.read_text().startswith("error: near_field: expected one of depth")
