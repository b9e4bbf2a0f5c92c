"""Lays small patches on open ground in the far field."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from farfield import GROUND, OBSTACLE
from farfield.images import Array
from harness.drives import Shot, called_ground, read_drives
from harness.measure.compare import farfield_and_peer, print_row

HEIGHT_PX, WIDTH_PX = 16, 22
# A patch has open ground around it, and its rim is not scored, since any window blurs that.
MARGIN_PX = 6
SCORED = np.s_[4:-4, 4:-4]
WARM_UP_FRAMES, FRAMES = 15, 120


def hazards(data: Path, seed: int) -> None:
    """How much of a small thing lying on far ground is called ground."""
    rng = np.random.default_rng(seed)
    missed = defaultdict(list)
    with farfield_and_peer() as sides:
        for name, shots in read_drives(data).items():
            for number, shot in enumerate(shots[:FRAMES]):
                for side in sides:
                    side.client.classify(shot.frame(), memory=name)
                spot = _room(rng, shot.far == GROUND, MARGIN_PX)
                if number < WARM_UP_FRAMES or spot is None:
                    continue
                for kind, patch in _patches(rng, shot).items():
                    rgb = shot.rgb.copy()
                    rgb[spot] = patch
                    frame = replace(shot, rgb=rgb).frame()
                    answers = (
                        s.client.classify(frame, memory=name, learning="never") for s in sides
                    )
                    missed[kind].append([called_ground(a)[spot][SCORED].mean() for a in answers])
    print_row("Per cent called ground", "Farfield", "peer")
    for kind, rows in missed.items():
        print_row(f"{kind} ({len(rows)} patches)", *100 * np.mean(rows, axis=0))


def _room(rng: np.random.Generator, region: Array, margin_px: int) -> tuple[slice, slice] | None:
    kernel = np.ones((HEIGHT_PX + 2 * margin_px, WIDTH_PX + 2 * margin_px), np.uint8)
    centres = np.argwhere(cv2.erode(region.astype(np.uint8), kernel, borderValue=0))
    if len(centres) == 0:
        return None
    top, left = rng.choice(centres) - (HEIGHT_PX // 2, WIDTH_PX // 2)
    return np.s_[top : top + HEIGHT_PX, left : left + WIDTH_PX]


def _patches(rng: np.random.Generator, shot: Shot) -> dict[str, Array]:
    """Something painted, in any hue but plants' yellows and greens; a piece of a near obstacle."""
    hsv = rng.integers(90, 195) % 180, rng.integers(130, 230), rng.integers(90, 230)
    colour = cv2.cvtColor(np.array([[hsv]], np.uint8), cv2.COLOR_HSV2RGB)
    paint = colour * rng.normal(1, 0.06, (HEIGHT_PX, WIDTH_PX, 1))
    found = {"never seen": paint.clip(0, 255).astype(np.uint8)}
    if source := _room(rng, shot.near == OBSTACLE, 2):
        found["seen nearby"] = shot.rgb[source]
    return found
