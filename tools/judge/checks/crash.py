"""Killed again and again while four clients train, the server keeps every model it acknowledged."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
from bench import Bench
from timing import resized
from wire import array, pb

KILLS, CLIENTS = 10, 4
PAPER = {"method": pb.METHOD_PAPER}


def run(bench: Bench) -> None:
    lessons = bench.lessons()[:100]
    probe = resized(lessons[0], (160, 120))
    counter = itertools.count()
    with bench.product() as server:
        acknowledged = {first := server.train(probe, **PAPER)}

        def answer() -> np.ndarray:
            return array(
                server.classify(
                    probe, **PAPER, model_ids=[first], learning=pb.LEARNING_NEVER
                ).ground
            )

        def train_until_killed() -> None:
            while server.process.poll() is None:
                widening, lesson = divmod(next(counter), len(lessons))
                try:
                    acknowledged.add(
                        server.train(resized(lessons[lesson], (161 + widening, 120)), **PAPER)
                    )
                except grpc.RpcError:
                    time.sleep(0.01)

        before = answer()
        for _ in range(KILLS):
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients = [pool.submit(train_until_killed) for _ in range(CLIENTS)]
                time.sleep(bench.rng.uniform(0.1, 0.5))
                server.kill()
            for client in clients:
                client.result()
            server.start()
        lost = acknowledged - {model.id for model in server.score(probe, **PAPER, limit=100_000)}
        bench.expect(
            before.any() and np.array_equal(before, answer()), "a model answers as it did before"
        )
    figure = f"{KILLS} kills: {len(lost)} of {len(acknowledged)} acknowledged models lost"
    bench.expect(not lost and len(acknowledged) > 10 * KILLS, figure)
