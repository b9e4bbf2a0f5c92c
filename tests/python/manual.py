"""The manual's pages, their snippets, and the files and names that those take for granted."""

import re
import shutil
import subprocess

import cv2
import numpy as np

import farfield
from harness.bags import Ros
from harness.scene import CAMERA_FROM_CLOUD, HEIGHT_M, PITCH_DEG, render
from harness.server import BINARY, REPOSITORY
from test_replay_maps import journey

PAGES = sorted(
    str(path.relative_to(REPOSITORY))
    for pattern in ("README.md", "docs/*.md", "examples/*/README.md", "tools/*/README.md")
    for path in REPOSITORY.glob(pattern)
)
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)
LEVEL = ((0, 0, 0), (0, 0, 0, 1))


def text_of(page):
    return (REPOSITORY / page).read_text()


def snippets(language):
    """Each page that has any in this language, with them."""
    found = {page: FENCE.findall(text_of(page)) for page in PAGES}
    found = {page: [code for kind, code in found[page] if kind == language] for page in PAGES}
    return {page: codes for page, codes in found.items() if codes}


def write_drive(folder):
    scene, camera = render(160, 120), render(160, 120).camera
    pictures = {"images": scene.bgr, "labels": scene.truth, "depth": scene.depth_mm}
    for kind, picture in pictures.items():
        (folder / kind).mkdir(parents=True)
        for frame in range(2):
            cv2.imwrite(str(folder / kind / f"{frame}.png"), picture)
    (folder / "poses.txt").write_text("0 0 0 0 0 0 0 1\n1 0.5 0 0 0 0 0 1\n")
    (folder / "camera.toml").write_text(
        "".join(f"{field.name} = {value}\n" for field, value in camera.ListFields())
        + f"depth_scale = 0.001\n[mounting]\nheight_m = {HEIGHT_M}\npitch_deg = {PITCH_DEG}\n"
    )
    matrix = CAMERA_FROM_CLOUD.tolist()
    (folder / "camera_from_cloud.toml").write_text(f"matrix = {matrix}\n")


def write_files(folder):
    """What a reader's own folder would hold."""
    scene, large = render(160, 120), render(640, 480)
    write_drive(folder)
    for name in ("my-drive", "my-drives/first", "drives/first"):
        write_drive(folder / name)
    for name in ("left", "right", "scans", "features"):
        (folder / name).mkdir()
    for frame in range(2):
        cv2.imwrite(str(folder / f"left/{frame}.png"), scene.bgr)
        cv2.imwrite(str(folder / f"right/{frame}.png"), scene.right_bgr)
        np.save(folder / f"scans/{frame}.npy", scene.points)
        np.save(folder / f"features/{frame}.npy", scene.bgr)
    for name in ("photo.jpg", "later.jpg"):
        cv2.imwrite(str(folder / name), scene.bgr)
    cv2.imwrite(str(folder / "image.png"), large.bgr)
    cv2.imwrite(str(folder / "depth.png"), large.depth_mm)
    (folder / "farfield.toml").write_bytes(subprocess.check_output([BINARY, "config"]))
    Ros(1).write(folder / "drive.bag", journey(Ros(1)))
    for name in ("examples", "deploy"):
        shutil.copytree(REPOSITORY / name, folder / name)


def teach(server):
    """The robots and memories that commands name."""
    scene = render(160, 120)
    with server.client("rover-1") as rover, server.client("husky-2") as husky:
        rover.classify(scene.posed(LEVEL))
        husky.train_model(scene.frame(), memory="yard")


def names():
    """What a reader's own program would have defined."""
    scene = render(640, 480)
    return {
        "farfield": farfield,
        "image": scene.bgr,
        "depth_m": scene.depth_m,
        "camera": scene.camera,
        "features": scene.bgr[::8, ::8],
        "scan": scene.points,
        "matrix": CAMERA_FROM_CLOUD,
        "position": LEVEL[0],
        "quaternion": LEVEL[1],
        "frames": [scene.frame()] * 2,
        "plan": lambda grid: grid.cost_at(4, 0),
    }
