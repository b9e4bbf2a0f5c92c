"""Each camera's spelling of a frame gives the same answer; a bad frame is refused by field name."""

import io

import grpc
import numpy as np
import tomllib
from bench import Bench, pixels
from PIL import Image
from server import Server
from wire import Message, array, called_ground, frame, image, pb


def encoded(picture: Image.Image, kind: str, **options: object) -> Message:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return pb.Image(encoding=getattr(pb, f"ENCODING_{kind}"), data=file.getvalue())


def padded(raw: Message) -> Message:
    rows = np.frombuffer(raw.data, np.uint8).reshape(raw.height, -1)
    rows = np.pad(rows, ((0, 0), (0, 52)), constant_values=255)
    return changed(raw, row_stride=rows.shape[1], data=rows.tobytes())


def changed(message: Message, **fields: object) -> Message:
    return type(message)(**{field.name: value for field, value in message.ListFields()} | fields)


def colour(bench: Bench, server: Server) -> Message:
    *taught, shot = bench.lessons()[:6]
    for lesson in taught:
        server.train(frame(lesson.rgb, lesson.near))
    clean = frame(shot.rgb, shot.near)
    rgba = np.dstack([shot.rgb, np.zeros_like(shot.near)])
    expected = called_ground(server.classify(clean, learning=pb.LEARNING_NEVER))
    bench.expect(0.05 < expected.mean() < 0.95, "the clean frame has both ground and obstacle")
    for name, fields, bar in [
        ("the same frame again", {}, 1),
        ("bgr8", {"image": image(shot.rgb[..., ::-1], pb.ENCODING_BGR8)}, 1),
        ("rgba8 with zero alpha", {"image": image(rgba)}, 1),
        ("bgra8", {"image": image(rgba[..., [2, 1, 0, 3]], pb.ENCODING_BGRA8)}, 1),
        ("padded rows", {"image": padded(clean.image), "labels": padded(clean.labels)}, 1),
        ("PNG", {"image": encoded(Image.fromarray(shot.rgb), "PNG")}, 1),
        ("PNG labels", {"labels": encoded(Image.fromarray(shot.near), "PNG")}, 1),
        (
            "JPEG",
            {"image": encoded(Image.fromarray(shot.rgb), "JPEG", quality=97, subsampling=0)},
            0.93,
        ),
    ]:
        reply = server.classify(changed(clean, **fields), learning=pb.LEARNING_NEVER)
        same = (called_ground(reply) == expected).mean()
        bench.expect(same >= bar, f"{name}: {same:.1%} of pixels agree")
    blind = server.classify(pb.Frame(id=7, image=clean.image))
    bench.expect(
        blind.frame_id == 7 and called_ground(blind).any(), "with no near field, memory answers"
    )
    return clean


def depth(bench: Bench, server: Server) -> Message:
    folder = bench.data / "rgbd"
    camera = pb.Camera(baseline_m=0.12, **tomllib.loads((folder / "camera.toml").read_text()))
    raw = pixels(folder / "depth/0000.png").astype(np.uint16)
    metres = raw.astype(np.float32) / 256
    base = pb.Frame(image=image(pixels(folder / "images/0000.jpg")), camera=camera)
    holes = np.where(
        raw == 0, bench.rng.choice([np.nan, np.inf, -np.inf], raw.shape), metres
    ).astype("f4")
    disparity = camera.focal_x_px * camera.baseline_m / np.where(raw == 0, np.inf, metres)

    def labels(kind: str, samples: Message, scale: float) -> np.ndarray:
        sent = changed(base, **{kind: pb.RangeImage(image=samples, scale=scale)})
        return array(
            server.classify(sent, learning=pb.LEARNING_NEVER, return_near_labels=True).near_labels
        )

    expected = labels("depth", image(metres), 0)
    trail, shrubs = expected[520:700, 300:600], expected[300:360, 20:150]
    bench.expect(
        (trail == 1).mean() > 0.8, f"real depth: {(trail == 1).mean():.0%} of the trail is ground"
    )
    bench.expect(
        (shrubs == 2).mean() > 0.4,
        f"real depth: {(shrubs == 2).mean():.0%} of the shrubs are obstacle",
    )
    for name, kind, samples, scale, bar in [
        ("NaN and infinities", "depth", image(holes), 1, 1),
        ("16-bit in 1/256 m", "depth", image(raw), 1 / 256, 0.99),
        ("16-bit PNG", "depth", encoded(Image.fromarray(raw), "PNG"), 1 / 256, 0.99),
        (
            "millimetres, padded",
            "depth",
            padded(image((metres * 1000).clip(0, 65535).astype("u2"))),
            1e-3,
            0.95,
        ),
        ("half-size depth", "depth", image(metres[::2, ::2]), 1, 0.9),
        ("float disparity", "disparity", image(disparity.astype("f4")), 1, 0.95),
        ("disparity x16", "disparity", image((disparity * 16).round().astype("u2")), 1 / 16, 0.9),
    ]:
        same = (labels(kind, samples, scale) == expected).mean()
        bench.expect(same >= bar, f"{name}: {same:.1%} of near labels agree")
    bench.expect(
        not labels("depth", image(metres * np.nan), 1).any(),
        "depth without a reading labels nothing",
    )
    return changed(base, depth=pb.RangeImage(image=image(raw), scale=1 / 256))


def refusals(bench: Bench, server: Server, clean: Message, rgbd: Message) -> None:
    png = encoded(Image.new("RGB", (64, 64)), "PNG")
    huge = encoded(Image.new("1", (20_000, 20_000)), "PNG")
    for name, word, bad in [
        ("no image", "image", pb.Frame()),
        (
            "one byte short",
            "image",
            changed(clean, image=changed(clean.image, data=clean.image.data[:-1])),
        ),
        ("no encoding", "encoding", changed(clean, image=changed(clean.image, encoding=0))),
        (
            "an encoding from the future",
            "encoding",
            changed(clean, image=changed(clean.image, encoding=999)),
        ),
        (
            "a stride under the width",
            "stride",
            changed(clean, image=changed(clean.image, row_stride=10)),
        ),
        (
            "an absurd size",
            "image",
            pb.Frame(image=changed(clean.image, width=2**32 - 1, height=2**32 - 1)),
        ),
        ("half a PNG", "image", pb.Frame(image=changed(png, data=png.data[:50]))),
        ("a 400-megapixel PNG", "image", pb.Frame(image=huge)),
        (
            "labels of 0 and 255",
            "labels",
            changed(clean, labels=image((array(clean.labels) > 0) * np.uint8(255))),
        ),
        (
            "labels on their side",
            "labels",
            changed(clean, labels=image(array(clean.labels).T[:, :200])),
        ),
        ("integer depth, no scale", "scale", changed(rgbd, depth=changed(rgbd.depth, scale=0))),
        ("depth, no camera", "camera", changed(rgbd, camera=None)),
        (
            "a NaN focal length",
            "focal",
            changed(rgbd, camera=changed(rgbd.camera, focal_x_px=np.nan)),
        ),
    ]:
        try:
            server.classify(bad)
            bench.expect(False, f"{name}: accepted")
        except grpc.RpcError as error:
            details = error.details() or ""
            named = error.code() == grpc.StatusCode.INVALID_ARGUMENT and word in details.lower()
            bench.expect(named, f"{name}: {error.code().name}, to name '{word}': {details[:120]!r}")
    bench.expect(called_ground(server.classify(clean)).any(), "the server still answers")


def run(bench: Bench) -> None:
    with bench.product() as server:
        refusals(bench, server, colour(bench, server), depth(bench, server))
