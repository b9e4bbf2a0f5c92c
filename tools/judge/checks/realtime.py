"""The whole cost of the default method on a drive, learning included, beside the peer."""

from bench import Bench, shots
from server import Server
from timing import race, resized
from wire import Message, pb


def run(bench: Bench) -> None:
    longest = max(
        bench.sequences(), key=lambda sequence: len(list((sequence / "images").iterdir()))
    )
    drive = list(shots(longest))
    with bench.product() as product, bench.peer() as peer:
        for size, count in ((1280, 720), 100), ((640, 480), 300):

            def stream(server: Server, frames: list[Message], memory: str = f"{size[0]}") -> None:
                for reply in server.stream(
                    pb.ClassifyRequest(memory=memory, frame=frame) for frame in frames
                ):
                    assert reply.ground.width == frames[0].image.width

            frames = [resized(shot, size) for shot in drive[:count]]
            race(bench, "default method {}x{}".format(*size), (product, peer), stream, frames, 4)
