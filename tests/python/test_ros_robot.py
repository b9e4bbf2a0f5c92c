"""What the node and replay share: tf, clouds, difficulty, and the map's forms for Nav2."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import farfield
from farfield.ros import Assembler
from farfield.ros.clouds import to_points
from farfield.ros.difficulty import Difficulty
from farfield.ros.planning import nav2_map, obstacle_points
from farfield.ros.transforms import Link, NoTransform, Transform, TransformTree
from harness.bags import Ros
from harness.server import REPOSITORY

SECOND = 10**9


def turned(vector, position=(0, 0, 0)):
    angle = np.linalg.norm(vector)
    return Transform(tuple(position), (*(np.sin(angle / 2) * vector / angle), np.cos(angle / 2)))


def test_a_lookup_agrees_with_matrices_in_any_tree():
    random, tree, in_root = np.random.default_rng(3), TransformTree(), [np.eye(4)]
    for child in range(1, 20):
        parent, (vector, position) = random.integers(child), random.uniform(-2, 2, (2, 3))
        tree.add(Link(str(parent), str(child), 0, turned(vector, position)), static=True)
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(vector)[0], position
        in_root.append(in_root[parent] @ matrix)
    for target, source in random.integers(20, size=(50, 2)):
        found = tree.lookup(str(target), str(source), SECOND) @ Transform((1, 2, 3))
        expected = np.linalg.inv(in_root[target]) @ in_root[source] @ (1, 2, 3, 1)
        assert found.position == pytest.approx(expected[:3])


def test_a_pose_is_interpolated_and_never_guessed():
    tree = TransformTree()

    def add(seconds, x_m, yaw=0.1):
        pose = turned(np.array([0, 0, yaw]), (x_m, 0, 0))
        tree.add(Link("odom", "base", int(seconds * SECOND), pose))

    def at(seconds):
        return tree.lookup("odom", "base", int(seconds * SECOND))

    # Out of order, and across the heading at which a quaternion changes sign.
    add(10.5, 2, yaw=-3.1)
    add(10, 1, yaw=3.1)
    add(13, 9)
    add(13.5, np.nan)
    assert at(10.25).position[0] == 1.5
    assert at(10.25).rotate((1, 0, 0)) == pytest.approx((-1, 0, 0))
    assert at(0).position[0] == 9
    for seconds, reason in [(9, "is newer"), (12, "none for over"), (13.2, "is older")]:
        with pytest.raises(NoTransform, match=reason):
            at(seconds)
    add(1, -5)
    assert at(0).position[0] == -5
    tree.add(Link("base", "odom", SECOND, Transform()))
    with pytest.raises(NoTransform, match="joins"):
        tree.lookup("odom", "camera")


def test_a_cloud_is_read_in_any_layout_or_refused():
    points = np.random.default_rng(4).uniform(-9, 9, (12, 3)).astype("f4")
    cloud = Ros().cloud(points)
    assert np.array_equal(to_points(cloud), points)
    assert np.array_equal(to_points(cloud, 8).any(axis=1), np.linalg.norm(points, axis=1) >= 8)
    assert to_points(Ros().cloud(points[:0])).shape == (0, 3)

    rows = np.pad(points.astype(">f8").reshape(3, -1).view(np.uint8), ((0, 0), (0, 5)))
    fields = [replace(each, offset=8 * n, datatype=8) for n, each in enumerate(cloud.fields[1:])]
    shape = {"height": 3, "width": 4, "row_step": 101, "is_bigendian": True}
    assert np.array_equal(
        to_points(replace(cloud, fields=fields, data=rows.ravel(), **shape)), points
    )
    for changes in ({"width": 13}, {"point_step": 0}, {"fields": cloud.fields[:3]}):
        with pytest.raises(farfield.InvalidArgument, match="points: "):
            to_points(replace(cloud, **changes))


def test_only_speed_lost_under_a_steady_command_is_difficulty():
    ros, felt = Ros(), Difficulty()
    for tenth in range(1, 80):
        ros.stamp_ns = tenth * SECOND // 10
        if not 40 < tenth < 60:
            felt.command(ros.twist(2.0 if tenth > 10 else 0.0), ros.stamp_ns)
        felt.measure(ros.odometry("base", Transform(), speed_mps=0.5), 0)
    found = [felt.at(int(seconds * SECOND)) for seconds in (1.5, 3, 5, 6.3, 7.8, 9)]
    assert found == [None, 0.75, None, None, 0.75, None]
    felt.report(SimpleNamespace(data=0.25), 20 * SECOND)
    felt.report(SimpleNamespace(data=float("nan")), 22 * SECOND)
    assert [felt.at(seconds * SECOND) for seconds in (20, 21, 22)] == [0.25, None, None]


def test_nav2s_map_is_the_one_that_the_simulator_drives_on():
    rows = np.loadtxt(REPOSITORY / "tests/fixtures/nav2_map.txt", np.int8)
    before, after = np.split(rows, 2)
    assert np.array_equal(nav2_map(farfield.CostGrid(before, 0.25, 0, 0), 0.5).cells, after)


def test_obstacles_are_the_lethal_cells_in_the_robots_frame():
    cells = np.array([[98, -1, 0], [0, 0, 100]], np.int8)
    pose = turned(np.array([0, 0, np.pi / 2]), (500_000, 20, 7))
    points = obstacle_points(farfield.CostGrid(cells, 2.0, 500_000, 20), pose)
    assert points.tolist() == [pytest.approx([3, -5, 0.3])]


@pytest.mark.parametrize("order", [("depth", "image"), ("image", "depth")])
def test_lost_messages_never_shift_the_pairs_of_a_fast_camera(order):
    ros, assembler, pairs = Ros(), Assembler("depth"), []
    assembler.add("info", None)
    lost = {(3, "depth"), (9, "image"), (15, "depth"), (16, "depth")}
    for frame in range(20):
        ros.stamp_ns += SECOND // 60
        for role in order:
            message = SimpleNamespace(header=ros.header("optical"), frame=frame)
            if (frame, role) not in lost and (moment := assembler.add(role, message)):
                pairs.append((moment["image"].frame, moment["depth"].frame))
    assert pairs == [(frame, frame) for frame in range(20) if frame not in (3, 9, 15, 16)]
