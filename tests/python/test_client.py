import asyncio
import inspect
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

import farfield
from farfield import Frame, bgr, rgb
from farfield.v1 import service_pb2
from harness.scene import FAR_BOARD, HEIGHT_M, NEAR_BOARD, PITCH_DEG, render


def test_a_depth_frame_gives_confidences_and_a_cost_grid(client, memory, scene):
    frame = replace(scene.frame(7), stamp_ns=-5, frame_name="optical")
    result = client.classify(frame, memory=memory, cost_grid=True, overlay=True)

    assert (result.frame_id, result.stamp_ns, result.frame_name) == (7, -5, "optical")
    assert result.learned
    assert result.ground.dtype == np.float32
    far = (scene.depth_m > 12) & (scene.depth_m < 30)
    is_ground = result.ground > result.obstacle
    assert is_ground[far & (scene.truth == farfield.GROUND)].mean() > 0.7
    assert is_ground[far & (scene.truth == farfield.OBSTACLE)].mean() < 0.1
    assert result.plane.camera_height_m == pytest.approx(HEIGHT_M, abs=0.05)
    assert result.plane.pitch_deg == pytest.approx(PITCH_DEG, abs=0.5)

    grid, (x_m, y_m) = result.cost_grid, NEAR_BOARD
    assert max(grid.cost_at(x_m - 0.1, y_m), grid.cost_at(x_m + 0.1, y_m)) == 100
    assert grid.cost_at(x_m, -y_m) == 0
    assert grid.cost_at(FAR_BOARD[0] * 1.5, FAR_BOARD[1] * 1.5) == -1
    assert grid.cost_at(-1, 0) == grid.cost_at(5, -1000) == -1
    overlay = cv2.imdecode(np.frombuffer(result.overlay_png, np.uint8), cv2.IMREAD_COLOR)
    assert overlay.shape == scene.bgr.shape


def test_what_was_not_asked_for_is_none(client, memory, scene):
    result = client.classify(Frame(bgr(scene.bgr)), memory=memory)
    assert [result.cost_grid, result.overlay_png, result.near_labels, result.plane] == [None] * 4
    assert not result.ground.any()


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


@pytest.mark.parametrize(
    "spell",
    [
        lambda pixels: rgb(pixels[..., ::-1]),
        lambda pixels: rgb(pixels[..., ::-1].copy()),
        lambda pixels: bgr(pixels[..., ::-1].copy()[..., ::-1]),
        lambda pixels: bgr(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)),
        lambda pixels: rgb(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGBA)),
        lambda pixels: bgr(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)[..., :3]),
        lambda pixels: bgr(np.asfortranarray(pixels)),
        lambda pixels: bgr(np.hstack([pixels, pixels])[:, :320]),
        lambda pixels: bgr(pixels[::-1].copy()[::-1]),
        png,
    ],
)
def test_every_layout_of_an_image_gives_one_answer(answer_to, scene, spell):
    frame = scene.frame()
    assert answer_to(replace(frame, image=spell(scene.bgr))) == answer_to(frame)


@pytest.mark.parametrize(
    "spell",
    [
        lambda depth: depth.astype(">u2"),
        lambda depth: depth.astype(np.float64),
        lambda depth: depth[..., None],
        lambda depth: depth.T.copy().T,
        lambda depth: np.where((depth == 0) | (depth > 32767), -16, depth).astype(np.int16),
        lambda depth: np.ma.masked_equal(np.where(depth == 0, 1234.5, depth), 1234.5),
        png,
    ],
)
def test_every_layout_of_depth_gives_one_answer(answer_to, scene, spell):
    depth = np.where(scene.depth_mm < 30000, scene.depth_mm, 0)
    frame = replace(scene.frame(), depth=depth, scale=0.001)
    assert answer_to(replace(frame, depth=spell(depth))) == answer_to(frame)


def test_yuv_cameras_keep_their_colours(client, memory, scene):
    client.train_model(scene.frame(), memory=memory, method="paper")
    y, u, v = np.split(cv2.cvtColor(scene.bgr, cv2.COLOR_BGR2YUV_I420), [240, 300])
    pairs = np.stack([u.reshape(120, 160), v.reshape(120, 160)], axis=2).reshape(120, 320)
    chroma = pairs.repeat(2, axis=0)
    for image in (
        farfield.nv12(np.vstack([y, pairs])),
        farfield.yuyv(np.dstack([y, chroma])),
        farfield.uyvy(np.dstack([chroma, y])),
    ):
        frame = replace(scene.frame(), image=image)
        assert client.score_models(frame, memory=memory, method="paper")[0].score > 0.55


def test_stereo_disparity_and_the_callers_own_masks(client, memory, scene):
    disparity = scene.camera.focal_x_px * scene.camera.baseline_m / scene.depth_m
    body = np.zeros(scene.truth.shape, bool)
    body[-20:] = True
    crossable = np.where(scene.near_labels == farfield.OBSTACLE, farfield.GROUND, 0)
    for near_field in ({"right": bgr(scene.right_bgr)}, {"disparity": disparity}):
        frame = Frame(bgr(scene.bgr), camera=scene.camera, **near_field)
        labels = client.classify(frame, memory=memory, near_labels=True).near_labels
        assert (labels == scene.truth)[labels > 0].mean() > 0.9
        frame = replace(frame, ignore=body, label_overrides=crossable)
        labels = client.classify(frame, memory=memory, near_labels=True).near_labels
        assert not labels[body].any()
        assert (labels[crossable > 0] == farfield.GROUND).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float64])
def test_own_features_are_answered_at_their_grid(client, memory, scene, dtype):
    channels_first = scene.bgr[::4, ::4].transpose(2, 0, 1).astype(dtype, order="C")
    features = farfield.Features("colour", channels_first.transpose(1, 2, 0))
    result = client.classify(Frame(features, labels=scene.near_labels), memory=memory)
    near = scene.near_labels[::4, ::4]
    assert ((result.ground > result.obstacle) == (near == farfield.GROUND))[near > 0].mean() > 0.9


def test_1080p_works_by_default(client, memory):
    result = client.classify(render(1920, 1080).frame(), memory=memory, near_labels=True)
    assert result.ground.shape == result.near_labels.shape == (1080, 1920)
    assert 0.5 < result.ground.max() <= 1


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda s: Frame(s.bgr), "colour order"),
        (lambda s: Frame(bgr(None)), "found NoneType"),
        (lambda s: Frame(None), "found NoneType"),
        (lambda s: Frame(bgr(s.bgr / 255)), "found float64"),
        (lambda s: Frame(bgr(s.bgr[:0])), "image"),
        (lambda s: Frame(b"GIF89a"), "PNG or JPEG"),
        (lambda s: Frame(bgr(s.bgr), labels=s.truth.astype(int) + 256), "labels: .* 257"),
        (lambda s: Frame(bgr(s.bgr), labels=s.truth > 0), "labels: .* True"),
        (lambda s: Frame(bgr(s.bgr), labels=s.truth, depth=s.depth_m), "labels and depth"),
        (lambda s: Frame(bgr(s.bgr), depth=s.depth_mm, camera=s.camera), "scale"),
        (lambda s: Frame(bgr(s.bgr), depth=s.depth_m), "camera"),
        (lambda s: Frame(bgr(s.bgr), depth=None, scale=0.001), "depth or disparity"),
        (lambda s: Frame(farfield.Features("f", s.depth_m)), "height x width x depth"),
    ],
)
def test_a_bad_frame_is_refused_with_the_reason(client, scene, spoil, reason):
    with pytest.raises(farfield.InvalidArgument, match=reason):
        client.classify(spoil(scene))


def test_a_mistyped_option_is_not_ignored(client, scene):
    with pytest.raises(TypeError, match="costgrid"):
        client.classify(scene.frame(), costgrid=True)
    with pytest.raises(farfield.InvalidArgument, match=r"default, paper, path, .*found 'papers'"):
        client.classify(scene.frame(), method="papers")


def test_models_are_trained_scored_listed_and_deleted(client, memory, scene):
    first = client.train_model(scene.frame(), memory=memory).model_id
    assert client.train_model(scene.frame(), memory=memory).already_known
    path = {"memory": memory, "method": "path", "path_distance": "polynomial-4"}
    second = client.train_model(scene.frame(), **path).model_id

    assert [model.id for model in client.score_models(scene.frame(), **path)] == [second]
    assert {model.id for model in client.list_models(memory=memory)} == {first, second}
    assert client.list_models(memory=memory, where=farfield.ModelFilter(robot="other")) == []
    assert client.get_model(first, memory=memory).model.robot == "rover"
    voted = client.classify(scene.frame(), memory=memory, model_ids=[first], learning="never")
    assert [model.id for model in voted.models] == [first]
    assert client.prune_models(memory=memory, dry_run=True).kept == 2
    reports = []
    assert client.prune_models_stream(reports.append, memory=memory, dry_run=True).kept == 2
    assert reports[-1].examined == reports[-1].models >= 2
    assert client.delete_models(first, memory=memory, dry_run=True) == [first]
    assert client.delete_models([first], memory=memory) == [first]
    with pytest.raises(farfield.NotFound):
        client.get_model(first, memory=memory)
    with pytest.raises(farfield.FailedPrecondition, match="deleted"):
        client.train_model(scene.frame(), memory=memory)


def test_listing_reads_every_page(client, memory, monkeypatch):
    monkeypatch.setattr("farfield.client.PAGE_SIZE", 2)
    taught = {client.train_model(render(seed=n).frame(), memory=memory).model_id for n in range(5)}
    assert sorted(model.id for model in client.list_models(memory=memory)) == sorted(taught)


def test_a_node_is_described_paused_and_backed_up(client, memory, scene, tmp_path):
    assert client.get_server_info().limits.image_pixels >= 1920 * 1080
    assert not client.get_fleet_status().enabled
    model_id = client.train_model(scene.frame(), memory=memory).model_id
    client.set_learning_paused(True, memory=memory)
    assert [each.paused for each in client.list_memories().memories if each.name == memory] == [
        True
    ]

    backup = tmp_path / "backup"
    assert client.export_models(backup, memories=[memory]) == backup.stat().st_size
    assert client.import_models(backup, into_memory=f"{memory}-copy").added == 1
    assert [model.id for model in client.list_models(memory=f"{memory}-copy")] == [model_id]

    whole = backup.read_bytes()
    with pytest.raises(farfield.FarfieldError):
        client.export_models(backup, memories=["x" * 10_000])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [whole]
    for junk in (b"", b"not an export" * 10**6):
        backup.write_bytes(junk)
        with pytest.raises(farfield.InvalidArgument):
            client.import_models(backup)


def test_both_clients_have_every_rpc_with_one_signature():
    for rpc in service_pb2.DESCRIPTOR.services_by_name["ModelMemory"].methods:
        name = re.sub("(?<!^)(?=[A-Z])", "_", rpc.name).lower()
        blocking, awaited = (getattr(c, name) for c in (farfield.Client, farfield.AsyncClient))
        assert [*inspect.signature(blocking).parameters] == [*inspect.signature(awaited).parameters]


def test_asyncio_gives_the_same_answers(server, client, memory, scene):
    async def camera():
        for number in range(3):
            yield scene.frame(number)

    async def main():
        async with farfield.AsyncClient(server.address) as robot:
            await robot.train_model(scene.frame(), memory=memory)
            for frames in (camera(), map(scene.frame, range(3))):
                answers = robot.classify_stream(frames, **options)
                assert [answer.frame_id async for answer in answers] == [0, 1, 2]
            with pytest.raises(farfield.InvalidArgument, match="camera"):
                await robot.classify(replace(scene.frame(), camera=None))
            return await asyncio.gather(*(robot.classify(scene.frame(), **options) for _ in "1234"))

    options = {"memory": memory, "learning": "never"}
    for answer in asyncio.run(main()):
        assert np.array_equal(answer.ground, client.classify(scene.frame(), **options).ground)


@pytest.mark.parametrize(
    ("max_side_px", "factor"), [(0, 1), (2**32 - 1, 1), (315, 1), (105, 3), (64, 5), (1, 315)]
)
def test_a_small_overlay_samples_the_whole_one(client, memory, max_side_px, factor):
    def overlay(**options):
        frame = render(315, 225).frame()
        answer = client.classify(frame, memory=memory, learning="never", overlay=True, **options)
        return cv2.imdecode(np.frombuffer(answer.overlay_png, np.uint8), cv2.IMREAD_COLOR)

    sampled = overlay()[min(factor, 225) // 2 :: factor, factor // 2 :: factor]
    assert np.array_equal(overlay(overlay_max_side_px=max_side_px), sampled)
