"""The cost of METHOD_PAPER through gRPC, beside the peer."""

from bench import Bench
from server import Server
from timing import race, resized
from wire import Message, pb

PAPER = {"method": pb.METHOD_PAPER}
FROZEN = {**PAPER, "learning": pb.LEARNING_NEVER}


def train(server: Server, frames: list[Message]) -> None:
    for frame in frames:
        server.train(frame, **PAPER)


def stream(server: Server, frames: list[Message]) -> None:
    for reply in server.stream(pb.ClassifyRequest(frame=frame, k=20, **FROZEN) for frame in frames):
        assert len(reply.models) == 20


def unary(server: Server, frames: list[Message]) -> None:
    for frame in frames:
        assert len(server.classify(frame, k=20, **FROZEN).models) == 20


def run(bench: Bench) -> None:
    lessons = bench.lessons()
    width, height = bench.rng.integers((500, 300), (700, 500))
    odd = int(width) | 1, int(height) | 1

    def frames(size: tuple[int, int], count: int) -> list[Message]:
        return [resized(lessons[n % len(lessons)], size) for n in range(count)]

    with bench.product() as product, bench.peer() as peer:
        both = product, peer
        race(bench, "TrainModel 640x480", both, train, frames((640, 480), 100), 2)
        race(bench, "Classify {}x{}".format(*odd), both, unary, frames(odd, 100), 6)
        race(bench, "ClassifyStream 1280x720", both, stream, frames((1280, 720), 40), 6)
        race(bench, "ClassifyStream 320x240", both, stream, frames((320, 240), 400), 6)
        for server in both:
            for width in range(160, 160 + 2000 // 100):
                train(server, frames((width, 120), 100))
        race(
            bench, "ClassifyStream 320x240, 2,000 models", both, stream, frames((320, 240), 400), 6
        )
