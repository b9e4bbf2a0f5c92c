"""METHOD_PAPER follows the paper's formulas and gets the peer's accuracy on real drives."""

import numpy as np
from bench import OBSTACLE, Bench
from drive import far_field_errors
from server import Server
from wire import array, frame, image, pb

PAPER = {"method": pb.METHOD_PAPER}
FROZEN = {**PAPER, "learning": pb.LEARNING_NEVER, "output": pb.ENCODING_FLOAT32}


def formulas(bench: Bench, server: Server) -> None:
    *taught, shot = bench.lessons()[:9]
    probe = frame(shot.rgb, shot.near)

    def confidences(**fields: object) -> np.ndarray:
        reply = server.classify(probe, **FROZEN, **fields)
        return np.array([array(reply.ground), array(reply.obstacle)])

    bench.expect(not confidences().any(), "an empty memory answers zero")
    ids = [server.train(frame(s.rgb, s.near), **PAPER) for s in taught]
    alone = np.array([confidences(model_ids=[name]) for name in ids])
    bench.expect(alone.min() >= 0 and 0.9 < alone.max() <= 1, "confidences span 0 to 1")
    mean = alone.sum(0) / np.maximum((alone > 0).sum(0), 1)
    gap = np.abs(confidences(model_ids=ids) - mean).max()
    bench.expect(
        gap < 0.01, f"models combine as the mean of their non-zero outputs (off by {gap:.4f})"
    )

    cropped = server.classify(pb.Frame(image=image(shot.rgb[1:, 1:])), **FROZEN, model_ids=ids[:1])
    same = np.isclose(array(cropped.ground)[3:, 3:], alone[0, 0, 4:, 4:], atol=0.01).mean()
    bench.expect(
        same > 0.999, f"each pixel depends on its own 7x7 window alone ({same:.1%} survive a crop)"
    )

    ranked = server.score(probe, **PAPER, limit=100)
    scores = [model.score for model in ranked]
    complete = sorted(model.id for model in ranked) == sorted(ids)
    bench.expect(
        complete and scores == sorted(scores, reverse=True), "every model is ranked, best first"
    )
    best = [model.id for model in ranked[:3]]
    bench.expect(
        np.allclose(confidences(k=3), confidences(model_ids=best), atol=0.01), "k takes the best k"
    )

    # With one labelled point, the score does not depend on how points are sampled.
    rows, columns = np.nonzero(shot.near == OBSTACLE)
    point = rows[len(rows) // 2], columns[len(rows) // 2]
    labels = np.zeros_like(shot.near)
    labels[point] = OBSTACLE
    exact = {
        name: abs(1 + p[1][point] - p[0][point]) / 2 for name, p in zip(ids, alone, strict=False)
    }
    scored = server.score(pb.Frame(image=probe.image, labels=image(labels)), **PAPER, limit=100)
    gap = max(abs(model.score - exact[model.id]) for model in scored)
    bench.expect(gap < 0.01, f"a score is the mean of |y + q| / 2 (off by {gap:.4f})")
    bench.expect(not server.score(probe, **PAPER, memory="other"), "memories are separate")


def run(bench: Bench) -> None:
    with bench.product() as product, bench.peer() as peer:
        formulas(bench, product)
        table = []
        for sequence in bench.sequences():
            runs = [
                far_field_errors(s, sequence, **PAPER, learning=pb.LEARNING_ALWAYS)
                for s in (product, peer)
            ]
            table.append([errors.balanced() for errors in runs])
            print(
                f"      {sequence.name}: far-field error {table[-1][0]:.1f}%, "
                f"peer {table[-1][1]:.1f}%"
            )
    ours, theirs = np.mean(table, 0)
    bench.expect(
        abs(ours - theirs) <= 2,
        f"mean far-field error {ours:.1f}%, peer {theirs:.1f}% (bar: within 2)",
    )
