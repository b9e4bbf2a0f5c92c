"""The long calls on a whole memory: export, import and prune."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import grpc

from farfield._connection import SERVICE, Connection, cancellable
from farfield.errors import InvalidArgument
from farfield.v1 import manage_pb2 as pb

_PIECE_BYTES = 1 << 20


def download(
    connection: Connection, request: pb.ExportModelsRequest, path: Path, timeout_s: float
) -> int:
    """One attempt. An earlier backup at `path` is replaced only by a whole one."""
    if path.exists() and not path.is_file():
        raise InvalidArgument(f"path: {path} is not an ordinary file")
    method: grpc.UnaryStreamMultiCallable[bytes, bytes]
    method = connection.channel.unary_stream(SERVICE + "ExportModels")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".farfield-") as scratch:
        partial = Path(scratch, path.name)
        with partial.open("wb") as file:
            call = method(request.SerializeToString(), timeout_s, connection.endpoint.metadata)
            for piece in cancellable(call):
                file.write(pb.ExportModelsResponse.FromString(piece).data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    return path.stat().st_size


def upload(
    connection: Connection, head: pb.ImportModelsRequest, path: Path, timeout_s: float
) -> pb.ImportModelsResponse:
    """One attempt."""
    method: grpc.StreamUnaryMultiCallable[bytes, bytes]
    method = connection.channel.stream_unary(SERVICE + "ImportModels")
    with path.open("rb") as file:
        call = method.future(_pieces(head, file), timeout_s, connection.endpoint.metadata)
        return pb.ImportModelsResponse.FromString(cancellable(call).result())


def prune(
    connection: Connection,
    request: pb.PruneModelsRequest,
    on_progress: Callable[[pb.PruneModelsProgress], object],
    timeout_s: float,
) -> pb.PruneModelsResponse:
    """One attempt. An exception, such as Ctrl-C's, cancels it."""
    method: grpc.UnaryStreamMultiCallable[bytes, bytes]
    method = connection.channel.unary_stream(SERVICE + "PruneModelsStream")
    call = method(request.SerializeToString(), timeout_s, connection.endpoint.metadata)
    report = pb.PruneModelsProgress()
    try:
        for message in cancellable(call):
            report = pb.PruneModelsProgress.FromString(message)
            on_progress(report)
    finally:
        call.cancel()
    return report.result


def _pieces(head: pb.ImportModelsRequest, file: BinaryIO) -> Iterator[bytes]:
    yield head.SerializeToString()
    # gRPC's thread may ask for more after a refusal has closed the file.
    while not file.closed and (data := file.read(_PIECE_BYTES)):
        yield pb.ImportModelsRequest(data=data).SerializeToString()
