"""Far-field error on a first visit, from an empty memory."""

from pathlib import Path

import numpy as np
from typing_extensions import Unpack

from farfield.options import ClassifyOptions
from harness.drives import FarFieldErrors, read_drives
from harness.measure.compare import farfield_and_peer, print_row


def accuracy(data: Path) -> None:
    """The default method's far-field error, beside the peer's."""
    _compare(data)


def paper(data: Path) -> None:
    """The same for the paper's method, learning from every frame as the peer does."""
    _compare(data, method="paper", learning="always")


def _compare(data: Path, **options: Unpack[ClassifyOptions]) -> None:
    print_row("Per cent", "error", "obstacles", "peer: error", "obstacles")
    table = []
    with farfield_and_peer() as sides:
        for name, shots in read_drives(data).items():
            options["memory"], row = name, []
            for side in sides:
                errors = FarFieldErrors().drive(side.client, shots, **options)
                row += [errors.balanced_percent, errors.obstacles_called_ground_percent]
            print_row(name, *row)
            table.append(row)
    print_row("mean", *np.mean(table, axis=0))
