"""Files that Pillow, OpenCV and NumPy wrote, through the server and the command line."""

import io
import itertools
import json
import subprocess

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

import farfield
from harness.server import BINARY

ORIENTATION_TAG = 0x0112


def encoded(pixels, kind="JPEG", orientation=1, **options):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[ORIENTATION_TAG] = orientation
    PIL.Image.fromarray(pixels).save(file, kind, exif=exif, **options)
    return file.getvalue()


@pytest.fixture
def cli(server, tmp_path, scene):
    """Runs in tmp_path, where the scene's camera.toml is."""
    lines = [f"{field.name} = {value}" for field, value in scene.camera.ListFields()]
    (tmp_path / "camera.toml").write_text("\n".join([*lines, "depth_scale = 0.001"]))

    def run(*arguments):
        environment = {"FARFIELD_SERVER": server.address}
        command = [BINARY, *arguments, "--json"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    return run


def save(path, contents):
    path.parent.mkdir(exist_ok=True)
    if isinstance(contents, bytes):
        path.write_bytes(contents)
    elif path.suffix == ".npy":
        np.save(path, contents)
    else:
        assert cv2.imwrite(str(path), contents)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_labels_drawn_in_a_viewer_fit_a_turned_jpeg(client, memory, scene, orientation):
    # Only the two quarter turns are not their own inverse.
    undoing = encoded(scene.bgr, "PNG", {6: 8, 8: 6}.get(orientation, orientation))
    stored = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(undoing))))
    turned = encoded(stored, orientation=orientation, quality=98, subsampling=0)
    client.train_model(farfield.Frame(turned, labels=scene.near_labels), memory=memory)
    answer = client.classify(farfield.Frame(farfield.rgb(scene.bgr)), memory=memory)
    near = scene.near_labels != farfield.UNKNOWN
    assert ((answer.ground > answer.obstacle) == (scene.truth == farfield.GROUND))[
        near
    ].mean() > 0.95


def test_a_turned_picture_is_refused_with_a_camera(client, cli, tmp_path, scene):
    upright, turned = encoded(scene.bgr), encoded(scene.bgr, orientation=3)
    for field, frame in [
        ("image", farfield.Frame(turned, depth=scene.depth_m, camera=scene.camera)),
        ("right", farfield.Frame(upright, right=turned, camera=scene.camera)),
    ]:
        with pytest.raises(farfield.InvalidArgument, match=f"frame.{field}.data.*orientation 3"):
            client.classify(frame)
    save(tmp_path / "images/0.webp", encoded(scene.bgr, "WEBP", orientation=3))
    save(tmp_path / "depth/0.png", scene.depth_mm)
    for command in ("classify", "eval"):
        assert "0.webp: has EXIF orientation 3" in cli(command, ".")[1]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_must_be_whole_but_may_be_padded(client, answer_to, scene, options):
    whole, end = encoded(scene.bgr, **options), b"\xff\xd9"
    # With an end marker, a progressive file that is cut passes for a coarser picture.
    endings = [b""] if "progressive" in options else [b"", end]
    for share, ending in itertools.product((0.2, 0.4, 0.95), endings):
        cut = whole[: int(share * len(whole))] + ending
        with pytest.raises(farfield.InvalidArgument, match=r"frame\.image\.data: not a whole JPEG"):
            client.train_model(farfield.Frame(cut, labels=scene.near_labels))
    padded = [
        whole + b"\xff\xda trailer",
        whole.removesuffix(end) + bytes(9) + end,
        whole.replace(b"\xff\xdb", b"junk\xff\xdb", 1),
    ]
    answers = {answer_to(farfield.Frame(f, labels=scene.near_labels)) for f in [whole, *padded]}
    assert len(answers) == 1


def test_every_format_in_a_mixed_folder_teaches_the_same_model(cli, tmp_path, memory, scene):
    beyond_16_bits = np.where(scene.depth_mm > 0, scene.depth_mm.astype("i4"), 70_000)
    formats = [
        ("png", "png", scene.depth_mm),
        ("bmp", "pgm", scene.depth_mm),
        ("webp", "tiff", scene.depth_mm),
        ("tif", "npy", scene.depth_mm.astype("i4")),
        ("ppm", "pgm", b"P5 320 240 60000\n" + scene.depth_mm.astype(">u2").tobytes()),
        (
            "png",
            "npy",
            np.where(scene.depth_mm < 30_000, scene.depth_mm, 0).astype("i2")
            - (scene.depth_mm == 0),
        ),
        ("png", "npy", beyond_16_bits),
    ]
    for number, (image_format, depth_format, depth) in enumerate(formats):
        save(tmp_path / f"images/{number}.{image_format}", scene.bgr)
        save(tmp_path / f"depth/{number}.{depth_format}", depth)
    save(tmp_path / "images/9.heic", b"")
    taught, notes = cli("train", ".", "--memory", memory)
    assert len(taught) == len(formats), notes
    assert len({reply["model_id"] for reply in taught[:5]}) == 1
    assert "9.heic" in notes
    replies, _ = cli("classify", ".", "--memory", memory)
    assert np.ptp([reply["plane"]["camera_height_m"] for reply in replies]) < 0.01


def test_lossy_labels_are_refused(cli, tmp_path, scene):
    save(tmp_path / "image.png", scene.bgr)
    save(tmp_path / "labels.webp", encoded(scene.near_labels, "WEBP"))
    assert "lossy WebP" in cli("train", "image.png", "--labels", "labels.webp")[1]


def test_a_tum_folder_is_paired_by_nearest_stamp(cli, tmp_path, memory, scene):
    for stamp in ("05", "125", "5", "9"):
        save(tmp_path / f"rgb/1700000000.{stamp}.png", scene.bgr)
    for stamp, stretch in (("041", 1), ("13", 1.1), ("14", 5), ("512", 1.2)):
        depth_mm = (1000 * stretch * np.where(scene.depth_m < 12, scene.depth_m, 0)).astype("f2")
        save(tmp_path / f"depth/1700000000.{stamp}.npy", depth_mm)
    replies, notes = cli("classify", ".", "--memory", memory)
    heights_m = [reply["plane"]["camera_height_m"] for reply in replies]
    assert heights_m == pytest.approx([1.2, 1.32, 1.44], abs=0.02)
    assert "1700000000.9.png: ./depth holds no file within 20ms" in notes
