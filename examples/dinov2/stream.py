"""Streams DINOv2-small features of recorded drives to a Farfield server, and scores the answers.

Each drive is a folder with images/, labels/ and sequence.toml. It is driven once, in order, into a
new memory. Labels from `near_top_row` down are sent; those from `far_top_row` to there are scored.
"""

import argparse
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tomllib
import torch
from PIL import Image
from transformers import AutoModel

import farfield
from farfield.images import Array

MODEL = "facebook/dinov2-small"
PATCH_PX = 14
COLUMNS = 32
# The statistics that the model was trained with.
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)

Extractor = Callable[[Image.Image], Array]


def load_extractor() -> Extractor:
    """A function from a picture to its rows x columns x 384 patch features."""
    model = AutoModel.from_pretrained(MODEL).eval()

    def extract(picture: Image.Image) -> Array:
        # Resized and never cropped, since the labels must cover the same view as the features.
        rows = max(1, round(COLUMNS * picture.height / picture.width))
        size = COLUMNS * PATCH_PX, rows * PATCH_PX
        resized = picture.convert("RGB").resize(size, Image.Resampling.BICUBIC)
        pixels = (np.asarray(resized, np.float32) / 255 - MEAN) / DEVIATION
        with torch.inference_mode():
            tokens = model(torch.from_numpy(pixels).permute(2, 0, 1)[None]).last_hidden_state
        # The first token describes the whole picture.
        return np.asarray(tokens[0, 1:]).reshape(rows, COLUMNS, -1)

    return extract


def drive(client: farfield.Client, extract: Extractor, folder: Path) -> Array:
    """The shares of far ground not called ground, and of far obstacle called ground."""
    rows = tomllib.loads((folder / "sequence.toml").read_text())
    far_rows = slice(rows["far_top_row"], rows["near_top_row"])
    wrong, total = np.zeros(2), np.zeros(2)
    with client.open_stream(memory=f"dinov2-{uuid.uuid4().hex[:8]}") as stream:
        for path in sorted((folder / "images").iterdir()):
            truth = np.asarray(Image.open(folder / "labels" / f"{path.stem}.png"))
            near = truth.copy()
            near[: far_rows.stop] = farfield.UNKNOWN
            features = farfield.Features(f"dinov2-small-{COLUMNS}", extract(Image.open(path)))
            reply = stream.classify(farfield.Frame(features, labels=near))

            # Answers come at the size of the feature grid.
            lean = Image.fromarray(reply.ground - reply.obstacle)
            enlarged = lean.resize((truth.shape[1], truth.shape[0]), Image.Resampling.BILINEAR)
            called_ground = np.asarray(enlarged)[far_rows] > 0
            ground, obstacle = (truth[far_rows] == c for c in (farfield.GROUND, farfield.OBSTACLE))
            wrong += (ground & ~called_ground).sum(), (obstacle & called_ground).sum()
            total += ground.sum(), obstacle.sum()
    return wrong / total


def report(name: str, rates: Array) -> None:
    print(f"{name}: far-field error {rates.mean():.1%}, obstacles called ground {rates[1]:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drives", type=Path, nargs="+", help="folders that hold a sequence.toml")
    parser.add_argument("--server", default="127.0.0.1:50051")
    args = parser.parse_args()
    for folder in args.drives:
        if not (folder / "sequence.toml").is_file():
            parser.error(f"{folder} has no sequence.toml")
    extract, table = load_extractor(), []
    with farfield.Client(args.server) as client:
        for folder in args.drives:
            table.append(drive(client, extract, folder))
            report(folder.name, table[-1])
    report("mean", np.mean(table, axis=0))


if __name__ == "__main__":
    main()
