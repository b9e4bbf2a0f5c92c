"""The default method's far-field error, online from an empty memory, against the paper's."""

import numpy as np
from bench import Bench
from drive import far_field_errors

BAR = 0.6


def run(bench: Bench) -> None:
    table = []
    with bench.product() as product, bench.peer() as peer:
        for sequence in bench.sequences():
            ours, theirs = (far_field_errors(server, sequence) for server in (product, peer))
            table.append([ours.balanced(), theirs.balanced(), ours.missed(), theirs.missed()])
            print(
                "      {}: error {:.1f}%, paper {:.1f}%; "
                "obstacles called ground {:.1f}%, paper {:.1f}%".format(sequence.name, *table[-1])
            )
    error, paper_error, missed, paper_missed = np.mean(table, 0)
    bench.expect(
        all(row[0] <= row[1] + 1 for row in table),
        "no sequence is over a point worse than the paper's",
    )
    bench.expect(
        missed <= 0.75 * paper_missed,
        f"obstacles called ground {missed:.1f}%, paper {paper_missed:.1f}% (bar: 0.75 of it)",
    )
    bench.expect(
        error <= BAR * paper_error,
        f"far-field error {error:.1f}%, paper {paper_error:.1f}%: "
        f"{error / paper_error:.2f} of it (bar {BAR})",
    )
