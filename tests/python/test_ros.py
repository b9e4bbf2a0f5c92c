import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest

import farfield
from farfield import ros as converters
from farfield.bags.messages import TYPES, build
from farfield.ros import Assembler, Rig, to_camera, to_frame, to_mounting
from farfield.ros.depth import to_depth
from harness.bags import Ros
from harness.scene import BASELINE_M, HEIGHT_M, NEAR_BOARD, PITCH_DEG

BARREL = np.array([-0.3, 0.1, 0, 0, 0])


@pytest.fixture(params=[1, 2], ids=["ros1", "ros2"])
def ros(request):
    return Ros(request.param)


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def rvl(depth):
    """The codec written plainly, a pixel at a time."""
    numbers, previous, pixels, at = [], 0, depth.ravel().tolist(), 0
    while at < len(pixels):
        start = at
        while at < len(pixels) and not pixels[at]:
            at += 1
        middle = at
        while at < len(pixels) and pixels[at]:
            at += 1
        numbers += [middle - start, at - middle]
        for pixel in pixels[middle:at]:
            numbers.append(
                2 * (pixel - previous) if pixel >= previous else 2 * (previous - pixel) - 1
            )
            previous = pixel
    nibbles = ""
    for number in numbers:
        *low, top = map(int, reversed(f"{number:o}"))
        nibbles += "".join(f"{digit | 8:x}" for digit in low) + str(top)
    words = [int(nibbles[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(nibbles), 8)]
    return struct.pack(f"<{2 + len(words)}I", depth.shape[1], depth.shape[0], *words)


def test_every_drivers_spelling_gives_one_answer(ros, scene, answer_to):
    rgb, millimetres, header = scene.bgr[..., ::-1], scene.depth_mm, bytes(12)
    image, depth = ros.image(scene.bgr, "bgr8"), ros.image(millimetres, "16UC1")
    images = [
        ros.image(rgb, "rgb8", padding=5),
        ros.image(cv2.cvtColor(scene.bgr, cv2.COLOR_BGR2BGRA), "bgra8", frame="/optical"),
        ros.compressed(png(scene.bgr), "rgb8; png compressed bgr8"),
        ros.compressed(png(rgb), "bgr8; png compressed rgb8"),
    ]
    depths = [
        ros.image(millimetres.astype(">u2"), "mono16", padding=3),
        ros.compressed(header + png(millimetres), "16UC1; compressedDepth"),
        ros.compressed(header + rvl(millimetres), "16UC1; compressedDepth rvl"),
        ros.compressed(png(millimetres), "16UC1; png compressed "),
    ]
    expected = answer_to(to_frame(image, ros.info(scene), depth=depth))
    for pair in [(each, depth) for each in images] + [(image, each) for each in depths]:
        assert answer_to(to_frame(pair[0], ros.info(scene), depth=pair[1])) == expected


def test_float_depth_in_each_form_finds_the_same_ground(ros, scene, client, memory):
    numerator, offset = 100 * 101.0, 1 - 100 * 101.0 / 10
    inverse = np.where(scene.depth_m < 10, numerator / scene.depth_m + offset, 0).astype(np.uint16)
    header = struct.pack("<iff", 0, numerator, offset)
    for near in (
        {"depth": ros.image(scene.depth_m, "32FC1")},
        {"depth": ros.image(scene.depth_m[::2, ::2].astype(">f4"), "32FC1", padding=2)},
        {"depth": ros.compressed(header + png(inverse), "32FC1; compressedDepth png")},
        {"depth": ros.compressed(header + rvl(inverse), "32FC1; compressedDepth rvl")},
        {"depth": ros.disparity(scene)},
        {
            "right": ros.image(scene.right_bgr, "bgr8"),
            "right_info": ros.info(scene, baseline_m=BASELINE_M),
        },
    ):
        frame = to_frame(ros.image(scene.bgr, "bgr8"), ros.info(scene), **near)
        plane = client.classify(frame, memory=memory).plane
        assert plane.camera_height_m == pytest.approx(HEIGHT_M, abs=0.05)
        assert plane.pitch_deg == pytest.approx(PITCH_DEG, abs=0.7)


@pytest.mark.parametrize("step", [1, 2])
def test_what_is_too_close_to_measure_is_never_ground(ros, scene, client, memory, step):
    depth = scene.depth_m.copy()
    depth[200:, :40], depth[200:, 40:80] = -np.inf, np.nan
    depth = ros.image(depth[::step, ::step], "32FC1")
    frame = to_frame(ros.image(scene.bgr, "bgr8"), ros.info(scene), depth=depth)
    answer = client.classify(frame, memory=memory)
    assert not answer.ground[200:, :40].any()
    assert answer.ground[200:, 45:80].mean() > 0.3


def test_invalid_disparities_are_no_reading(ros, scene):
    message = replace(
        ros.disparity(scene),
        image=ros.image(np.array([[8, 8, 3.9, -1, np.nan, 8]] * 3, np.float32), "32FC1"),
        min_disparity=4.0,
        valid_window=ros.window(1, 1, 4, 1),
    )
    expected = np.zeros((3, 6))
    expected[1, 1] = scene.camera.focal_x_px * BASELINE_M / 8
    assert np.array_equal(to_depth(message).samples, expected)


def test_rvl_round_trips_and_damage_is_refused():
    ros, random = Ros(), np.random.default_rng(1)

    def decode(contents):
        return to_depth(ros.compressed(bytes(12) + contents, "16UC1; compressedDepth rvl")).samples

    # Two zeros, then 5 and 4: the numbers 2, 2, 10 and 1.
    assert decode(struct.pack("<3I", 4, 1, 0x22A11000)).tolist() == [[0, 0, 5, 4]]
    for _ in range(200):
        shape = random.integers(1, 12, 2)
        depth = random.integers(0, 65536, shape) * (random.random(shape) < random.random())
        contents = bytearray(rvl(depth))
        assert np.array_equal(decode(bytes(contents)), depth)
        contents[random.integers(len(contents))] = random.integers(256)
        try:
            assert decode(bytes(contents[: random.integers(len(contents)) + 4])).ndim == 2
        except farfield.InvalidArgument:
            continue


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (
            lambda r, s: {"info": r.info(s, d=BARREL), "depth": r.disparity(s)},
            "distorted by up to 2.* px.*image_proc",
        ),
        (lambda r, s: {"info": r.info(s, d=BARREL, distortion_model="fov")}, "found 'fov'"),
        (lambda r, s: {"info": r.info(s, k=np.zeros(9), p=np.zeros(12))}, "not calibrated"),
        (lambda r, s: {"depth": r.image(s.depth_mm, "16UC1", "ir")}, "not registered.*'ir'"),
        (lambda r, s: {"depth_info": r.info(s, width=500)}, "not registered.*another view"),
        (lambda r, s: {"depth": r.image(s.truth, "mono8")}, "32FC1 metres or 16UC1"),
        (lambda r, s: {"depth": replace(r.image(s.depth_mm, "16UC1"), height=9)}, "rows"),
        (lambda r, s: {"depth": r.compressed(b"\xff\xd8", "16UC1; jpeg compressed")}, "JPEG"),
        (lambda r, s: {"depth": r.compressed(b"", "16UC1; compressedDepth")}, "0 bytes"),
        (lambda r, s: {"depth": r.compressed(png(s.truth), "png")}, "16-bit"),
        (
            lambda r, s: {"depth": r.compressed(bytes(12) + png(s.depth_mm)[:99], "32FC1; png")},
            "damaged",
        ),
        (lambda r, s: {"depth": replace(r.disparity(s), f=0.0)}, "positive f"),
        (lambda r, s: {"image": r.image(s.truth, "bayer_rggb8")}, "debayer"),
        (lambda r, s: {"image": r.image(s.bgr, "8UC3")}, "found '8UC3'"),
        (lambda r, s: {"right": r.image(s.bgr, "bgr8"), "right_info": r.info(s)}, "baseline"),
    ],
)
def test_what_would_give_wrong_geometry_is_refused(ros, scene, changes, reason):
    messages = {
        "image": ros.image(scene.bgr, "bgr8"),
        "info": ros.info(scene),
        "depth": ros.image(scene.depth_mm, "16UC1"),
    }
    with pytest.raises(farfield.InvalidArgument, match=reason):
        to_frame(**{**messages, **changes(ros, scene)})


def test_rectified_images_use_p_and_nearly_straight_raw_ones_k(ros, scene):
    projection = np.array([200.0, 0, 150, 0, 0, 200, 110, 0, 0, 0, 1, 0])
    image, depth = ros.image(scene.bgr, "bgr8"), ros.image(scene.depth_mm, "16UC1", "ir")
    info = ros.info(scene, d=BARREL, p=projection)
    frame = to_frame(image, info, depth=depth, rig=Rig(rectified=True, registered=True))
    assert (frame.camera.focal_x_px, frame.camera.centre_y_px) == (200, 110)
    assert (frame.stamp_ns, frame.frame_name) == (ros.stamp_ns, "optical")

    slight = ros.info(scene, d=np.array([-0.056, 0.065, 0, 0, -0.021]), p=projection)
    assert to_camera(slight).focal_x_px == scene.camera.focal_x_px
    with pytest.raises(farfield.InvalidArgument, match="distorted"):
        to_camera(slight, stereo=True)
    assert converters.is_rectified_topic("/zed/left/image_rect_color/compressed")
    assert not converters.is_rectified_topic("/direct/image_raw")


@pytest.mark.parametrize(
    ("model", "coefficients"),
    [
        ("plumb_bob", [-0.2, 0.05, 0.001, 0]),
        ("rational_polynomial", [0.1, 0, 0, 0, 0, 0.3, 0, 0, 0, 0, 0, 0, 0, 0]),
        ("equidistant", [0.02, 0, 0, 0]),
    ],
)
def test_a_raw_image_is_sent_with_its_distortion(scene, client, memory, model, coefficients):
    ros, d = Ros(), np.array(coefficients, float)
    info = ros.info(scene, distortion_model=model, d=d)
    k, pixels = info.k.reshape(3, 3), np.dstack(np.mgrid[:240, :320][::-1]).astype("f4")
    undistort = (cv2.fisheye if model == "equidistant" else cv2).undistortPoints
    source = undistort(pixels.reshape(-1, 1, 2), k, d, P=k).reshape(pixels.shape)
    image, depth = (
        cv2.remap(a, source, None, cv2.INTER_NEAREST) for a in (scene.bgr, scene.depth_mm)
    )
    messages = {"image": ros.image(image, "bgr8"), "depth": ros.image(depth, "16UC1"), "info": info}
    right, wrong = (
        abs(
            client.classify(to_frame(**messages, rig=rig), memory=memory).plane.camera_height_m
            - 1.2
        )
        for rig in (Rig(), Rig(rectified=True))
    )
    assert right < min(0.01, wrong / 3)


def test_nv21_is_nv12_with_its_colours_swapped(ros, scene, answer_to):
    planes = cv2.cvtColor(scene.bgr, cv2.COLOR_BGR2YUV_I420)
    u, v = planes[240:].reshape(2, 120, 160)

    def answer(encoding, *chroma):
        pixels = np.vstack([planes[:240], np.dstack(chroma).reshape(120, 320)])
        image = replace(ros.image(pixels, encoding, padding=3), height=240)
        return answer_to(to_frame(image, ros.info(scene), depth=ros.image(scene.depth_mm, "16UC1")))

    assert answer("nv21", v, u) == answer("nv12", u, v) != answer("nv12", v, u)


def test_a_cropped_and_binned_camera(ros, scene):
    camera = to_camera(ros.info(scene, roi=ros.window(40, 20, 200, 100), binning_x=2, binning_y=2))
    assert (camera.width_px, camera.height_px, camera.focal_x_px) == (100, 50, 128)
    assert (camera.centre_x_px, camera.centre_y_px) == (59.75, 49.75)


def transform(body_from_camera, position=(0.3, -0.1, 1.2)):
    vector = cv2.Rodrigues(body_from_camera)[0].ravel()
    angle = np.linalg.norm(vector)
    x, y, z = vector * np.sinc(angle / 2 / np.pi) / 2
    return build(
        "geometry_msgs/msg/Transform",
        translation=build("geometry_msgs/msg/Vector3", **dict(zip("xyz", position, strict=True))),
        rotation=build("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=np.cos(angle / 2)),
    )


def optical(roll=0.0, pitch=0.0, yaw=0.0):
    """REP 103's fixed-axis roll, pitch and yaw of a body, then its optical frame."""
    x, y, z = (cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians([roll, pitch, yaw])))
    return z @ y @ x @ np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def test_mounting_follows_rep_103():
    for angles in np.random.default_rng(2).uniform(-40, 40, (20, 3)):
        mounting = to_mounting(transform(optical(*angles)))
        found = (mounting.roll_deg, mounting.pitch_deg, mounting.yaw_deg)
        assert found == pytest.approx(angles, abs=1e-3)
    found = (mounting.forward_m, mounting.left_m, mounting.height_m)
    assert found == pytest.approx((0.3, -0.1, 1.2))
    with pytest.raises(farfield.InvalidArgument, match="optical frame"):
        to_mounting(transform(np.eye(3)))


def occupancy_at(grid, x_m, y_m):
    origin, resolution = grid.info.origin.position, grid.info.resolution
    column, row = int((x_m - origin.x) / resolution), int((y_m - origin.y) / resolution)
    return grid.data[row * grid.info.width + column]


def test_answers_fit_the_real_message_definitions(client, memory, scene):
    frame = replace(scene.frame(), stamp_ns=5_000_000_007, frame_name="optical")
    spec = farfield.CostGridSpec(length_m=30, width_m=10)
    answer = client.classify(frame, memory=memory, cost_grid=spec, overlay=True)
    messages = {}
    for topic, message in converters.Messages(build, "base_footprint").from_answer(answer).items():
        kind = converters.OUTPUTS[topic]
        messages[topic] = TYPES.deserialize_cdr(TYPES.serialize_cdr(message, kind), kind)

    assert messages.keys() == converters.OUTPUTS.keys()
    grid, ground, (x_m, y_m) = messages["cost_grid"], messages["ground"], NEAR_BOARD
    assert (grid.header.frame_id, ground.header.frame_id) == ("base_footprint", "optical")
    assert (grid.header.stamp.sec, grid.header.stamp.nanosec) == (5, 7)
    assert 100 in (occupancy_at(grid, x_m - 0.1, y_m), occupancy_at(grid, x_m + 0.1, y_m))
    assert occupancy_at(grid, x_m, -y_m) == 0
    assert np.array_equal(ground.data.reshape(ground.height, ground.step), answer.ground_u8)


@pytest.mark.parametrize(
    ("arrivals", "pairs"),
    [
        ("i0 d0 d33 i33", [(0, 0), (33, 33)]),
        ("i0 i33 i66 d2 d35 d68", [(0, 2), (33, 35), (66, 68)]),
        ("d0 d11 d22 i11 i22", [(11, 11), (22, 22)]),
        ("i0 i100 d100 d50 i200 d200", [(100, 100), (200, 200)]),
        ("i900 d900 i0 d0", [(900, 900), (0, 0)]),
        ("i0 d0 i0 d0", [(0, 0), (0, 0)]),
    ],
)
def test_images_pair_with_the_nearest_depth(scene, arrivals, pairs):
    ros, assembler, found = Ros(), Assembler("depth"), []
    assembler.add("info", ros.info(scene))
    for arrival in arrivals.split():
        ros.stamp_ns = int(arrival[1:]) * 10**6
        role = "image" if arrival[0] == "i" else "depth"
        if moment := assembler.add(role, ros.compressed(b"", "")):
            found.append(tuple(moment[r].header.stamp.nanosec // 10**6 for r in ("image", "depth")))
    assert found == pairs
