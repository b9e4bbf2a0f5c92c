"""Point clouds, transforms and lenses, as NumPy holds them."""

import cv2
import numpy as np
import pytest

import farfield
from farfield import geometry
from harness.scene import CAMERA_FROM_CLOUD, NEAR_BOARD, render

QUATERNION = (0.5, -0.5, 0.5, 0.5)


def scan(scene, points, transform=CAMERA_FROM_CLOUD, **others):
    others = {"camera": scene.camera, **others}
    image = farfield.bgr(scene.bgr)
    return farfield.Frame(image, points=points, camera_from_cloud=transform, **others)


def structured(points, dtype):
    records = np.zeros(len(points), dtype)
    records["x"], records["y"], records["z"] = points.T
    return records


def test_a_scan_fills_a_placed_grid_and_a_missed_one_is_warned_of(client, memory, scene):
    def answer(origin_x_m, **others):
        grid = farfield.CostGridSpec(length_m=20, origin_x_m=origin_x_m, origin_y_m=-5)
        return client.classify(scan(scene, scene.points, **others), memory=memory, cost_grid=grid)

    def board(grid):
        return max(grid.cost_at(NEAR_BOARD[0] + off, NEAR_BOARD[1]) for off in (-0.1, 0.1))

    placed = answer(-10)
    assert (placed.cost_grid.origin_x_m, placed.cost_grid.origin_y_m) == (-10, -5)
    assert (board(placed.cost_grid), placed.cost_grid.cost_at(4, -1)) == (100, 0)
    assert placed.warnings == []
    assert "origin_x_m" in answer(-40).warnings[0]
    assert board(answer(-10, footprint=farfield.Footprint(length_m=11, width_m=6)).cost_grid) < 100


def test_every_form_of_a_scan_gives_the_same_answer(answer_to, scene):
    points = scene.points.astype(np.float16).astype(np.float32)
    expected = answer_to(scan(scene, points))
    xyz = [(axis, "<f4") for axis in "xyz"]
    for form in (
        points.astype(np.float16),
        points.astype(">f8"),
        np.asfortranarray(points),
        np.pad(points, ((0, 0), (0, 1))),
        np.pad(points, ((0, 0), (0, 9))),
        points[None],
        structured(points, [*xyz, ("ring", "u2")]),
        structured(points, [("t", "f8"), ("z", "f8"), ("y", "f4"), ("x", "f4")]),
    ):
        assert answer_to(scan(scene, form)) == expected, form.dtype
    pose = farfield.Pose(**dict(zip(("qx", "qy", "qz", "qw"), QUATERNION, strict=True)))
    for form in (CAMERA_FROM_CLOUD[:3].tolist(), ((0, 0, 0), QUATERNION), pose):
        assert answer_to(scan(scene, points, form)) == expected


def test_a_drivers_float32_points_are_not_copied():
    for points in (np.ones((9, 4), "f4"), np.ones(9, [(name, "f4") for name in "xyzi"])):
        sent, stride = geometry.as_points(points)
        assert np.shares_memory(sent, points)
        assert stride == 16


def test_any_matrix_gives_its_own_quaternion():
    random = np.random.default_rng(1)
    for turn in [*random.uniform(-2, 2, (200, 3)), *(np.pi * np.eye(3))]:
        pose = geometry.as_pose("pose", np.c_[cv2.Rodrigues(turn)[0], (1, 2, 3)])
        angle = np.linalg.norm(turn)
        expected = np.r_[turn / angle * np.sin(angle / 2), np.cos(angle / 2)]
        assert abs(expected @ (pose.qx, pose.qy, pose.qz, pose.qw)) == pytest.approx(1)
        assert (pose.x_m, pose.y_m, pose.z_m) == (1, 2, 3)


def test_bad_scans_and_transforms_are_named(client, scene):
    points, shifted = scene.points, CAMERA_FROM_CLOUD + np.eye(4, k=3)
    for frame, cause in (
        (scan(scene, points.T), "points: expected floats in metres"),
        (scan(scene, points.astype(int)), "found int64"),
        (scan(scene, np.zeros(4, [("range", "f4")])), "named x, y and z"),
        (scan(scene, None), "expected points"),
        (scan(scene, points, None), "camera_from_cloud: expected a 4 x 4 matrix"),
        (scan(scene, points, shifted.T), "last row"),
        (scan(scene, points, 2 * shifted[:3]), "not a rotation"),
        (scan(scene, points, ((0, 0, 0), (1, 1, 1, 1))), "unit quaternion"),
    ):
        with pytest.raises(farfield.InvalidArgument, match=cause):
            client.classify(frame)


def test_points_fall_where_opencv_projects_them_through_a_lens(client, memory, scene):
    coefficients, camera = np.array([[-0.3, 0.1, 0.01, 0.0, 0.0]]), farfield.Camera()
    camera.CopyFrom(scene.camera)
    camera.distortion.CopyFrom(farfield.distortion("plumb_bob", coefficients))
    frame = scan(scene, scene.points, camera=camera)
    labels = client.classify(frame, memory=memory, near_labels=True).near_labels

    focal, centre = camera.focal_x_px, (camera.centre_x_px, camera.centre_y_px)
    matrix = np.array([(focal, 0, centre[0]), (0, focal, centre[1]), (0, 0, 1)])
    on_board = scene.near_labels[scene.depth_m < 60] == farfield.OBSTACLE
    optical = scene.points[on_board] @ CAMERA_FROM_CLOUD[:3, :3].T
    pixels, _ = cv2.projectPoints(optical, np.zeros(3), np.zeros(3), matrix, coefficients)
    leftmost = np.nonzero(labels == farfield.OBSTACLE)[1].min()
    assert leftmost == pytest.approx(pixels[..., 0].min(), abs=2)


@pytest.mark.parametrize(("width", "every"), [(640, 1), (640, 7), (1920, 23)])
@pytest.mark.parametrize("miscalibrated_rad", [0, 0.01])
def test_labels_that_spill_over_an_outline_do_not_wall_off_the_far_ground(
    client, memory, width, every, miscalibrated_rad
):
    scene = render(width, width * 9 // 16)
    points = scene.points[::every]
    points = points[points[:, 0] < 12]
    points[:, 1] += miscalibrated_rad * points[:, 0]
    level = (0, 0, 0), (0, 0, 0, 1)
    frame = scan(scene, points, camera=scene.posed(level).camera, pose=level)
    grid = client.classify(frame, memory=memory, map=True, confidences=False).map
    assert all(0 <= grid.cost_at(x_m, -1) < 50 for x_m in range(12, 30))
