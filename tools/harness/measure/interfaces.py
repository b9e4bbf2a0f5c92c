"""Times every feature through raw gRPC, the Python client, the CLI and bag replay.

Figures are milliseconds of wall time a frame, with learning off and a few models in memory.
`server` is the server's own total, and `raw` a gRPC round trip of a request already in bytes. Those
and `python` are the best of many. `cli` and `replay` read and write files, and exclude start-up.
The CLI is built on the Rust client. The Python client is always this checkout's.
"""

import contextlib
import io
import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import grpc
import numpy as np

import farfield
from farfield import Frame, bgr
from farfield.bags.command import run as run_replay
from farfield.options import ClassifyOptions, classify_request, with_frame
from harness.bags import Message, Ros
from harness.scene import BASELINE_M, Scene, render
from harness.server import Server

SIZES = ["160x120", "333x251", "640x480", "1242x375", "1920x1080", "3840x2160"]
FILES = 12
ROBOT = "rover"


@dataclass
class Case:
    name: str
    frame: Frame
    options: ClassifyOptions = field(default_factory=ClassifyOptions)
    cli: str = ""
    """Arguments, with paths relative to what `write_files` makes."""
    topics: dict[str, Message] = field(default_factory=dict)
    is_released: bool = True


def encoded(extension: str, pixels: np.ndarray) -> bytes:
    return cv2.imencode(extension, pixels)[1].tobytes()


def features_of(scene: Scene) -> np.ndarray:
    """Shaped like DINOv2-small's: 384 values for each patch of 14 pixels, at up to 1080p."""
    random, patch = np.random.default_rng(0), 14 * math.ceil(len(scene.bgr) / 1080)
    values = scene.bgr[::patch, ::patch] / 255 @ random.normal(size=(3, 384))
    return np.asarray(values + random.normal(0, 0.05, values.shape), np.float32)


def cases(scene: Scene) -> Iterator[Case]:
    ros, jpeg = Ros(), encoded(".jpg", scene.bgr)
    labelled = Frame(bgr(scene.bgr), labels=scene.near_labels)
    depth = replace(scene.frame(), depth=scene.depth_mm, scale=0.001)
    stereo = Frame(bgr(scene.bgr), right=bgr(scene.right_bgr), camera=scene.camera)
    features = replace(labelled, image=farfield.Features("patches", features_of(scene)))
    ranged = "png --camera camera.toml --depth depth --scale 0.001"
    left = {"/left/image": ros.image(scene.bgr, "bgr8"), "/left/camera_info": ros.info(scene)}
    right = {
        "/right/image": ros.image(scene.right_bgr, "bgr8"),
        "/right/camera_info": ros.info(scene, baseline_m=BASELINE_M),
    }
    yield Case("default", labelled, cli="png --labels labels")
    yield Case("paper", labelled, {"method": "paper"}, "png --labels labels --method paper")
    yield Case("path", labelled, {"method": "path"}, "png --labels labels --method path")
    yield Case("jpeg", replace(labelled, image=jpeg), cli="jpeg --labels labels")
    yield Case("features", features, cli="features --labels labels --space patches")
    yield Case("depth", depth, cli=ranged)
    yield Case("+ grid", depth, {"cost_grid": True}, f"{ranged} --cost-grid")
    yield Case(
        "+ overlay",
        depth,
        {"cost_grid": True, "overlay": True},
        f"{ranged} --cost-grid --overlay",
        {**left, "/depth": ros.image(scene.depth_mm, "16UC1")},
    )
    yield Case("stereo", stereo, {}, "png --camera camera.toml --right right", {**left, **right})
    new = partial(Case, is_released=False)
    yield new(
        "preview",
        depth,
        {"cost_grid": True, "overlay": True, "overlay_max_side_px": 640},
        f"{ranged} --cost-grid --overlay --overlay-max-side 640",
    )
    yield new(
        "map alone",
        replace(scene.posed(((0, 0, 0), (0, 0, 0, 1))), depth=scene.depth_mm, scale=0.001),
        {"map": True, "confidences": False},
        "png --camera camera.toml --depth depth --scale 0.001 --no-confidences --cost-grid",
    )
    yield new(
        "embedding",
        replace(labelled, embedding=farfield.Features("patches", features_of(scene))),
        cli="png --labels labels --embedding features --space patches",
    )


def write_files(folder: Path, scene: Scene) -> None:
    features = io.BytesIO()
    np.save(features, features_of(scene))
    for name, extension, contents in (
        ("png", "png", encoded(".png", scene.bgr)),
        ("jpeg", "jpg", encoded(".jpg", scene.bgr)),
        ("right", "png", encoded(".png", scene.right_bgr)),
        ("labels", "png", encoded(".png", scene.near_labels)),
        ("depth", "png", encoded(".png", scene.depth_mm)),
        ("features", "npy", features.getvalue()),
    ):
        (folder / name).mkdir()
        for number in range(FILES):
            (folder / name / f"{number}.{extension}").write_bytes(contents)
    lines = [f"{key.name} = {value}\n" for key, value in scene.camera.ListFields()]
    (folder / "camera.toml").write_text("".join(lines))


def best_ms(*jobs: Callable[[], object], for_s: float = 0.5) -> list[float]:
    """The jobs take turns, so that noise meets them alike."""
    rounds: list[list[float]] = []
    deadline = time.monotonic() + for_s
    while len(rounds) < 2 or time.monotonic() < deadline:
        rounds.append([])
        for job in jobs:
            started = time.perf_counter()
            job()
            rounds[-1].append(1000 * (time.perf_counter() - started))
    return [min(times) for times in zip(*rounds, strict=True)]


def time_grpc(server: Server, memory: str, case: Case) -> list[float]:
    options: ClassifyOptions = {**case.options, "memory": memory, "learning": "never"}
    request, totals = b"".join(with_frame(classify_request(options, ROBOT), case.frame)), []
    unlimited = [("grpc.max_receive_message_length", -1)]
    with (
        server.client(ROBOT) as client,
        grpc.insecure_channel(server.address, unlimited) as channel,
    ):
        raw: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        raw = channel.unary_unary("/farfield.v1.ModelMemory/Classify")

        def classify() -> object:
            answer = client.classify(case.frame, **options)
            totals.append(answer.timings.total_ms)
            return answer.map or (answer.ground, answer.obstacle, answer.cost_grid)

        round_trips = best_ms(lambda: raw(request), classify)
    return [min(totals), *round_trips]


def time_cli(binary: Path, folder: Path, common: list[str], case: Case) -> float:
    images, *flags = case.cli.split()

    def classify(path: Path) -> None:
        command = [str(binary), "classify", str(path), *flags, *common]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    first = min((folder / images).iterdir())
    one, many = best_ms(lambda: classify(first), lambda: classify(folder / images), for_s=0)
    return (many - one) / (FILES - 1)


def time_replay(folder: Path, common: list[str], case: Case) -> float:
    def replay(bag: Path) -> None:
        with contextlib.redirect_stdout(io.StringIO()) as said:
            status = run_replay([str(bag), "--output", str(folder / "replayed"), *common])
        assert status == 0, said.getvalue()
        shutil.rmtree(folder / "replayed")

    short, long = (
        Ros().write(folder / f"{case.name} {count}", [*case.topics.items()] * count)
        for count in (1, FILES)
    )
    one, many = best_ms(lambda: replay(short), lambda: replay(long), for_s=0)
    shutil.rmtree(short)
    shutil.rmtree(long)
    return (many - one) / (FILES - 1)


def measure(servers: dict[str, Server], folder: Path, size: str) -> None:
    width, height = map(int, size.split("x"))

    def runs(scene: Scene) -> Iterator[tuple[Case, str, Server]]:
        for case in cases(scene):
            yield case, "", servers[""]
            if case.is_released and "release" in servers:
                yield case, "release", servers["release"]
            if case.name in ("default", "map alone"):
                yield case, "encoder", servers["encoder"]

    for seed in (2, 1, 0):
        scene = render(width, height, seed)
        for case, _, server in runs(scene):
            with server.client(ROBOT) as client:
                method = case.options.get("method", "default")
                client.classify(case.frame, memory=size, method=method, learning="always")
    write_files(folder, scene)
    for case, kind, server in runs(scene):
        common = ["--server", server.address, "--memory", size, "--learning", "never"]
        figures = [*time_grpc(server, size, case), time_cli(server.binary, folder, common, case)]
        if case.topics and kind != "release":
            figures.append(time_replay(folder, common, case))
        print(f"{size:10}{case.name:10}{kind:8}", *(f"{ms:8.2f}" for ms in figures), flush=True)


def interfaces(sizes: list[str], release: Path | None) -> None:
    """Wall time a frame through raw gRPC, the Python client, the CLI and bag replay."""
    print(f"{'ms':28}", *(f"{name:>8}" for name in ("server", "raw", "python", "cli", "replay")))
    with contextlib.ExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = {"": Server(data / "a"), "encoder": Server(data / "b", "--encoder", "mobilenet")}
        if release:
            servers["release"] = Server(data / "c", binary=release)
        for server in servers.values():
            stack.enter_context(server)
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                measure(servers, Path(folder), size)
