"""Labelled drives, laid out as README.md says, and the far-field error on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import tomllib
from typing_extensions import Unpack

import farfield
from farfield import GROUND, OBSTACLE
from farfield.images import Array
from farfield.options import ClassifyOptions


@dataclass(frozen=True)
class Shot:
    """An image, the labels that a robot would have, and the truth that it is scored on."""

    rgb: Array
    near: Array
    far: Array

    def frame(self) -> farfield.Frame:
        return farfield.Frame(farfield.rgb(self.rgb), labels=self.near)


class FarFieldErrors:
    """Pixel counts pooled over frames, for ground and then for obstacle."""

    def __init__(self) -> None:
        self._wrong, self._total = np.zeros(2), np.zeros(2)

    def add(self, answer: farfield.Classification, truth: Array) -> None:
        called, ground, obstacle = called_ground(answer), truth == GROUND, truth == OBSTACLE
        self._wrong += [(ground & ~called).sum(), (obstacle & called).sum()]
        self._total += [ground.sum(), obstacle.sum()]

    def drive(
        self, client: farfield.Client, shots: Sequence[Shot], **options: Unpack[ClassifyOptions]
    ) -> "FarFieldErrors":
        """Streams the shots in order, as a robot would, and counts the mistakes."""
        answers = client.classify_stream(map(Shot.frame, shots), **options)
        for shot, answer in zip(shots, answers, strict=True):
            self.add(answer, shot.far)
        return self

    @property
    def balanced_percent(self) -> float:
        return float(100 * (self._wrong / self._total).mean())

    @property
    def obstacles_called_ground_percent(self) -> float:
        return float(100 * self._wrong[1] / self._total[1])


def called_ground(answer: farfield.Classification) -> Array:
    """As in the paper, a tie is not ground."""
    return answer.ground_u8 > answer.obstacle_u8


def read_pixels(path: Path) -> Array:
    return np.array(PIL.Image.open(path))


def read_drives(data: Path) -> dict[str, list[Shot]]:
    folders = sorted(path.parent for path in data.glob("sequences/*/sequence.toml"))
    if not folders:
        raise FileNotFoundError(f"{data} holds no sequences/NAME/sequence.toml")
    return {folder.name: _read_drive(folder) for folder in folders}


def _read_drive(folder: Path) -> list[Shot]:
    rows = tomllib.loads((folder / "sequence.toml").read_text())
    far_top, near_top = rows["far_top_row"], rows["near_top_row"]
    shots = []
    for path in sorted((folder / "images").iterdir()):
        truth = read_pixels(folder / "labels" / f"{path.stem}.png")
        near, far = np.zeros_like(truth), np.zeros_like(truth)
        near[near_top:] = truth[near_top:]
        far[far_top:near_top] = truth[far_top:near_top]
        shots.append(Shot(read_pixels(path), near, far))
    return shots
