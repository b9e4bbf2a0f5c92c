"""What a check is given: the server under test, the data, and a place for its verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tomllib
from PIL import Image
from server import PEER, Server

GROUND, OBSTACLE = 1, 2


def pixels(path: Path) -> np.ndarray:
    return np.array(Image.open(path))


@dataclass
class Shot:
    """A frame, the labels that a robot would have, and the truth that it is scored on."""

    rgb: np.ndarray
    near: np.ndarray
    far: np.ndarray

    def teaches(self) -> bool:
        return (
            min((self.near == GROUND).sum(), (self.near == OBSTACLE).sum()) > 0.02 * self.near.size
        )


def shots(sequence: Path) -> Iterator[Shot]:
    rows = tomllib.loads((sequence / "sequence.toml").read_text())
    far_top, near_top = rows["far_top_row"], rows["near_top_row"]
    for path in sorted((sequence / "images").iterdir()):
        truth = pixels(sequence / "labels" / f"{path.stem}.png")
        near, far = np.zeros_like(truth), np.zeros_like(truth)
        near[near_top:] = truth[near_top:]
        far[far_top:near_top] = truth[far_top:near_top]
        yield Shot(pixels(path), near, far)


@dataclass
class Errors:
    """Pixel counts pooled over frames. As in the paper, a tie is not ground."""

    wrong: np.ndarray = field(default_factory=lambda: np.zeros(2))
    total: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def add(self, called_ground: np.ndarray, truth: np.ndarray) -> None:
        ground, obstacle = truth == GROUND, truth == OBSTACLE
        self.wrong += [(ground & ~called_ground).sum(), (obstacle & called_ground).sum()]
        self.total += [ground.sum(), obstacle.sum()]

    def balanced(self) -> float:
        return float(100 * (self.wrong / self.total).mean())

    def missed(self) -> float:
        return float(100 * self.wrong[1] / self.total[1])


class Bench:
    def __init__(self, command: list[str], data: Path, seed: int) -> None:
        self.command = command
        self.data = data
        self.rng = np.random.default_rng(seed)
        self.short: list[str] = []
        self.held: list[str] = []

    def product(self, *flags: str) -> Server:
        return Server([*self.command, *flags])

    def peer(self) -> Server:
        return Server(PEER)

    def sequences(self) -> list[Path]:
        return sorted((self.data / "sequences").iterdir())

    def lessons(self) -> list[Shot]:
        """Off-road frames with plenty of both classes near, in an order that the seed picks."""
        found = [s for q in self.sequences() if "ycor" in q.name for s in shots(q) if s.teaches()]
        return [found[i] for i in self.rng.permutation(len(found))]

    def expect(self, holds: bool | np.bool_, figure: str) -> None:
        print(f"{'ok   ' if holds else 'SHORT'} {figure}", flush=True)
        (self.held if holds else self.short).append(figure)

    def summary(self) -> str:
        if self.short:
            return f"{len(self.short)} of {len(self.short) + len(self.held)} short: {self.short[0]}"
        return f"all {len(self.held)} hold: {self.held[-1]}"
