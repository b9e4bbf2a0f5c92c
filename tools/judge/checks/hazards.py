"""A small thing lying on open ground in the far field is not called ground, or smoothed away."""

import cv2
import numpy as np
from bench import GROUND, OBSTACLE, Bench, Shot, shots
from wire import called_ground, frame, pb

HEIGHT, WIDTH, MARGIN, INSET = 16, 22, 6, 4
WARM_UP = 15


def room(rng: np.random.Generator, region: np.ndarray, margin: int) -> tuple[slice, slice] | None:
    kernel = np.ones((HEIGHT + 2 * margin, WIDTH + 2 * margin), np.uint8)
    centres = np.argwhere(cv2.erode(region.astype(np.uint8), kernel, borderValue=0))
    if len(centres) == 0:
        return None
    top, left = rng.choice(centres) - (HEIGHT // 2, WIDTH // 2)
    return np.s_[top : top + HEIGHT, left : left + WIDTH]


def patches(rng: np.random.Generator, shot: Shot) -> dict[str, np.ndarray]:
    """Something painted, in any hue but plants' yellows and greens; a piece of a near obstacle."""
    hsv = np.array(
        [[[rng.integers(90, 195) % 180, rng.integers(130, 230), rng.integers(90, 230)]]], np.uint8
    )
    paint = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB) * rng.normal(1, 0.06, (HEIGHT, WIDTH, 1))
    found = {"never seen": paint.clip(0, 255).astype(np.uint8)}
    if source := room(rng, shot.near == OBSTACLE, 2):
        found["seen nearby"] = shot.rgb[source]
    return found


def run(bench: Bench) -> None:
    missed: dict[str, list[list[float]]] = {"never seen": [], "seen nearby": []}
    with bench.product() as product, bench.peer() as peer:
        for sequence in bench.sequences():
            for n, shot in zip(range(120), shots(sequence), strict=False):
                for server in (product, peer):
                    server.classify(frame(shot.rgb, shot.near), memory=sequence.name)
                spot = room(bench.rng, shot.far == GROUND, MARGIN)
                if n < WARM_UP or spot is None:
                    continue
                for kind, patch in patches(bench.rng, shot).items():
                    rgb = shot.rgb.copy()
                    rgb[spot] = patch
                    replies = (
                        server.classify(
                            frame(rgb, shot.near), memory=sequence.name, learning=pb.LEARNING_NEVER
                        )
                        for server in (product, peer)
                    )
                    missed[kind].append(
                        [called_ground(r)[spot][INSET:-INSET, INSET:-INSET].mean() for r in replies]
                    )
    for kind, rows in missed.items():
        ours, theirs = 100 * np.mean(rows, 0)
        bar = 2 if kind == "never seen" else theirs
        figure = (
            f"{kind} ({len(rows)} patches): {ours:.1f}% called ground, "
            f"paper {theirs:.1f}% (bar {bar:.1f}%)"
        )
        bench.expect(ours <= bar, figure)
