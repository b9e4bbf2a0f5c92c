"""Real stereo pairs in, with no labels given: near-field labels, far-field error and cost."""

import numpy as np
import tomllib
from bench import GROUND, OBSTACLE, Bench, Errors, pixels
from server import Server
from timing import race
from wire import Message, array, called_ground, image, pb


def run(bench: Bench) -> None:
    folder = bench.data / "stereo"
    names = sorted(path.stem for path in (folder / "left").iterdir())
    truths = [pixels(folder / f"truth/{name}.png") for name in names]
    frames = [
        pb.Frame(
            image=image(pixels(folder / f"left/{name}.jpg")),
            right=image(pixels(folder / f"right/{name}.jpg")),
            camera=pb.Camera(**tomllib.loads((folder / f"camera/{name}.toml").read_text())),
        )
        for name in names
    ]

    def measure(server: Server) -> tuple[np.ndarray, float]:
        counts, far = np.zeros((3, 3)), Errors()
        for frame, truth in zip(frames, truths, strict=False):
            reply = server.classify(frame, return_near_labels=True)
            for kind in GROUND, OBSTACLE:
                counts[kind] += np.bincount(array(reply.near_labels)[truth == kind], minlength=3)
            far.add(called_ground(reply), np.where(truth > 2, truth - 2, 0))
        return 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1), far.balanced()

    def classify(server: Server, batch: list[Message]) -> None:
        for frame in batch:
            server.classify(frame, memory="timed")

    with bench.product() as product, bench.peer() as peer:
        (ours, far), (theirs, peer_far) = measure(product), measure(peer)
        for kind, other, name in (GROUND, OBSTACLE, "road"), (OBSTACLE, GROUND, "obstacles"):
            wrong, right = (
                f"{ours[kind, c]:.1f}%, peer {theirs[kind, c]:.1f}%" for c in (other, kind)
            )
            bench.expect(ours[kind, other] <= 1, f"near {name} labelled wrongly {wrong} (bar 1%)")
            bench.expect(ours[kind, kind] >= 85, f"near {name} labelled rightly {right} (bar 85%)")
        bench.expect(
            far <= 0.6 * peer_far,
            f"far-field error {far:.1f}%, peer {peer_far:.1f}% (bar: 0.6 of it)",
        )
        race(bench, "stereo pair to confidences", (product, peer), classify, frames, 4)
