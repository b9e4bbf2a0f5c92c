"""Real stereo pairs, with no labels given."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tomllib

import farfield
from farfield import GROUND, OBSTACLE
from harness.drives import FarFieldErrors, read_pixels
from harness.measure.compare import farfield_and_peer, print_row, print_time, print_time_header

# In the truth, a far pixel's code is its class plus this.
FAR = 2


def stereo(data: Path) -> None:
    """Near-field labels, far-field error and processor time from stereo pairs."""
    folder = data / "stereo"
    names = sorted(path.stem for path in (folder / "left").iterdir())
    frames = [_read_frame(folder, name) for name in names]
    truths = [read_pixels(folder / f"truth/{name}.png") for name in names]

    def percentages(client: farfield.Client) -> dict[str, float]:
        confusion, far = np.zeros((3, 3)), FarFieldErrors()
        for frame, truth in zip(frames, truths, strict=True):
            answer = client.classify(frame, near_labels=True)
            assert answer.near_labels is not None
            for kind in GROUND, OBSTACLE:
                confusion[kind] += np.bincount(answer.near_labels[truth == kind], minlength=3)
            far.add(answer, np.where(truth > FAR, truth - FAR, 0))
        road, obstacles = (100 * confusion[k] / confusion[k].sum() for k in (GROUND, OBSTACLE))
        return {
            "near road labelled rightly": road[GROUND],
            "near road labelled wrongly": road[OBSTACLE],
            "near obstacles labelled rightly": obstacles[OBSTACLE],
            "near obstacles labelled wrongly": obstacles[GROUND],
            "far-field error": far.balanced_percent,
        }

    with farfield_and_peer() as sides:
        ours, theirs = (percentages(side.client) for side in sides)
        print_row("Per cent", "Farfield", "peer")
        for name in ours:
            print_row(name, ours[name], theirs[name])
        print_time_header()
        print_time("stereo pair to confidences", sides, _classify, frames)


def _read_frame(folder: Path, name: str) -> farfield.Frame:
    left, right = (farfield.rgb(read_pixels(folder / f"{s}/{name}.jpg")) for s in ("left", "right"))
    camera = farfield.Camera(**tomllib.loads((folder / f"camera/{name}.toml").read_text()))
    return farfield.Frame(left, right=right, camera=camera)


def _classify(client: farfield.Client, frames: Sequence[farfield.Frame]) -> None:
    for frame in frames:
        client.classify(frame, memory="timed")
