"""Drives a sequence through a server in time order, from an empty memory, as a robot would."""

from pathlib import Path

from bench import Errors, shots
from server import Server
from wire import called_ground, frame, pb


def far_field_errors(server: Server, sequence: Path, **fields: object) -> Errors:
    drive = list(shots(sequence))
    requests = (
        pb.ClassifyRequest(memory=sequence.name, frame=frame(s.rgb, s.near), **fields)
        for s in drive
    )
    errors = Errors()
    for reply, shot in zip(server.stream(requests), drive, strict=True):
        errors.add(called_ground(reply), shot.far)
    return errors
