"""Grass against trail on real images, taught by a made-up track."""

import tempfile
from pathlib import Path

import numpy as np

import farfield
from farfield import GROUND
from farfield.images import Array
from farfield.v1.classify_pb2 import METHOD_DIFFICULTY
from harness.drives import read_pixels
from harness.measure.compare import print_row
from harness.server import Server

# The data set gives no camera, so this one is made up too, with about the images' horizon.
WIDTH, HEIGHT, FOCAL_PX, HEIGHT_M, PITCH_DEG = 512, 272, 400.0, 1.5, 5.0
CAMERA = farfield.Camera(
    focal_x_px=FOCAL_PX,
    focal_y_px=FOCAL_PX,
    centre_x_px=(WIDTH - 1) / 2,
    centre_y_px=(HEIGHT - 1) / 2,
    width_px=WIDTH,
    height_px=HEIGHT,
    mounting=farfield.Mounting(height_m=HEIGHT_M, pitch_deg=PITCH_DEG),
)
# Sent from along the track, where there is no real image. It shows nothing, so it is no keyframe.
BLANK = np.zeros((HEIGHT // 8, WIDTH // 8), np.uint8)
TRAIL, GRASS = 0, 1
TRACKS_A_CLASS = 2


def difficulty(data: Path) -> None:
    """How well driving over half of a drive tells its grass from its trail in the other half."""
    folders = sorted(path.parent for path in data.glob("sequences/*/grass"))
    if not folders:
        raise FileNotFoundError(f"{data} holds no sequences/NAME/grass")
    print_row("Per cent", "error", "trail", "grass", "models")
    for features, flags in ("colour", ()), ("encoder", ("--encoder", "mobilenet")):
        with (
            tempfile.TemporaryDirectory() as store,
            Server(Path(store), *flags) as server,
            server.client("rover") as client,
        ):
            rows = []
            for folder in folders:
                counts = _drive(client, folder)
                models = client.list_models(
                    memory=folder.name, where=farfield.ModelFilter(method=METHOD_DIFFICULTY)
                )
                _print(f"{features}, {folder.name}", counts, str(len(models)))
                rows.append(counts)
            _print(f"{features}, all pixels", np.sum(rows, axis=0), "")


def _print(name: str, counts: Array, models: str) -> None:
    errors = 100 * counts[:, 0] / counts[:, 1]
    print_row(name, errors.mean(), *errors, models)


def _drive(client: farfield.Client, folder: Path) -> Array:
    """For trail and for grass, the pixels that were mistaken and all the pixels."""
    paths, rng = sorted((folder / "images").iterdir()), np.random.default_rng(1)
    counts = np.zeros((2, 2))
    for number, path in enumerate(paths):
        labels, grass = (
            read_pixels(folder / f"{of}/{path.stem}.png") for of in ("labels", "grass")
        )
        image, truth = farfield.rgb(read_pixels(path)), np.where(labels == GROUND, grass > 0, -1)
        if number < len(paths) // 2:
            for kind in TRAIL, GRASS:
                for track in _tracks(truth == kind, rng):
                    _teach(client, folder.name, image, track, kind)
            continue
        # With no model, the paper's method finds no obstacle, which would hide a difficulty.
        answer = client.classify(
            farfield.Frame(image), memory=folder.name, method="paper", difficulty=True
        )
        assert answer.difficulty is not None
        for kind in TRAIL, GRASS:
            called = answer.difficulty[truth == kind] > 0.5
            counts[kind] += (called != kind).sum(), called.size
    return counts


def _tracks(mask: Array, rng: np.random.Generator) -> list[Array]:
    """Lines of three places a metre apart, along which a robot is almost wholly on the mask."""
    starts = rng.uniform((4, -4), (7, 4), (200, 2))
    along, across = (axis.ravel() for axis in np.mgrid[-0.6:1.6:12j, -0.4:0.4:5j])
    ahead_m, left_m = starts[:, :1] + along, starts[:, 1:] + across
    sin, cos = np.sin(np.radians(PITCH_DEG)), np.cos(np.radians(PITCH_DEG))
    depth_m = cos * ahead_m + sin * HEIGHT_M
    x = (CAMERA.centre_x_px - FOCAL_PX * left_m / depth_m).astype(int)
    y = (CAMERA.centre_y_px + FOCAL_PX * (cos * HEIGHT_M - sin * ahead_m) / depth_m).astype(int)
    is_on = (
        (x >= 0) & (x < WIDTH) & (y < HEIGHT) & mask[y.clip(0, HEIGHT - 1), x.clip(0, WIDTH - 1)]
    )
    chosen = starts[is_on.mean(axis=1) > 0.9][:TRACKS_A_CLASS]
    return [start + np.array([(0, 0), (1, 0), (2, 0)]) for start in chosen]


def _teach(
    client: farfield.Client, memory: str, image: farfield.Image, track: Array, felt: float
) -> None:
    client.reset_map(memory=memory)
    # The first report differs from the rest, so the stretch starts with the track.
    views: list[tuple[farfield.Image | Array, Array, float]] = [(image, np.zeros(2), 1 - felt)]
    for picture, (x_m, y_m), report in views + [(BLANK, place, felt) for place in track]:
        pose = farfield.Pose(x_m=x_m, y_m=y_m, qw=1)
        frame = farfield.Frame(picture, camera=CAMERA, pose=pose, difficulty=report)
        client.classify(frame, memory=memory, method="paper")
