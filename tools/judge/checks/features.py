"""A robot's own feature images train and classify, on a grid coarser than its labels."""

import numpy as np
from bench import GROUND, OBSTACLE, Bench, Errors
from wire import Message, called_ground, image, pb

LABELS_PER_CELL = 4


def scene(
    bench: Bench, space: str, looks: np.ndarray, size: tuple[int, int]
) -> tuple[Message, np.ndarray]:
    """Stripes of two well-separated looks. The lower half is labelled, the upper is scored."""
    columns, rows = size
    truth = np.tile(np.where(np.arange(columns) // 4 % 2, OBSTACLE, GROUND), (rows, 1)).astype(
        np.uint8
    )
    values = looks[truth - 1] + bench.rng.normal(
        0, 0.1 * looks.std(), (rows, columns, looks.shape[1])
    )
    grid = pb.FeatureImage(
        space=space,
        width=columns,
        height=rows,
        depth=looks.shape[1],
        encoding=pb.ENCODING_MONO8 if looks.dtype == np.uint8 else pb.ENCODING_FLOAT32,
        data=values.astype(looks.dtype).tobytes(),
    )
    is_near = np.arange(rows)[:, None] >= rows // 2
    labels = (truth * is_near).repeat(LABELS_PER_CELL, 0).repeat(LABELS_PER_CELL, 1)
    return pb.Frame(features=grid, labels=image(labels)), truth * ~is_near


def run(bench: Bench) -> None:
    spaces = {
        "bytes": (bench.rng.integers(60, 200, (2, 8)).astype(np.uint8), (160, 120)),
        "large floats": (bench.rng.normal(500, 100, (2, 384)).astype("<f4"), (28, 15)),
        "small floats": (bench.rng.normal(0, 1e-3, (2, 384)).astype("<f4"), (57, 31)),
    }
    with bench.product() as server:
        for method in pb.METHOD_PAPER, pb.METHOD_UNSPECIFIED:
            fields = {"method": method, "memory": pb.Method.Name(method).lower()}
            for space, (looks, size) in spaces.items():
                taught = server.train(scene(bench, space, looks, size)[0], **fields)
                frame, truth = scene(bench, space, looks, size)
                ranked = [model.id for model in server.score(frame, **fields)]
                errors = Errors()
                errors.add(
                    called_ground(server.classify(frame, **fields, learning=pb.LEARNING_NEVER)),
                    truth,
                )
                name = f"{fields['memory']}, {space}"
                bench.expect(ranked == [taught], f"{name}: meets its own space's model alone")
                bench.expect(
                    errors.balanced() <= 10, f"{name}: error {errors.balanced():.1f}% (bar 10%)"
                )
