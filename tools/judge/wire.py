"""The API, compiled on import, and its images to and from arrays."""

import importlib
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from grpc_tools import protoc

with tempfile.TemporaryDirectory() as out:
    protos = Path(__file__).resolve().parents[2] / "proto"
    files = map(str, protos.glob("farfield/v1/*.proto"))
    protoc.main(["", f"-I{protos}", f"--python_out={out}", f"--grpc_python_out={out}", *files])
    sys.path.insert(0, out)
    modules = [importlib.import_module(f"farfield.v1.{name}_pb2") for name in ("frame", "classify")]
    pb: Any = SimpleNamespace(**vars(modules[0]) | vars(modules[1]))
    rpc: Any = importlib.import_module("farfield.v1.service_pb2_grpc")
    sys.path.remove(out)

Message = Any
LARGE_MESSAGES = [("grpc.max_receive_message_length", -1)]
RAW: dict[int, tuple[Any, int]] = {
    pb.ENCODING_RGB8: ("u1", 3),
    pb.ENCODING_BGR8: ("u1", 3),
    pb.ENCODING_RGBA8: ("u1", 4),
    pb.ENCODING_BGRA8: ("u1", 4),
    pb.ENCODING_MONO8: ("u1", 1),
    pb.ENCODING_UINT16: ("<u2", 1),
    pb.ENCODING_FLOAT32: ("<f4", 1),
}


def image(array: np.ndarray, encoding: int = 0) -> Message:
    layout = (array.dtype, array.shape[2] if array.ndim == 3 else 1)
    encoding = encoding or next(code for code, raw in RAW.items() if raw == layout)
    return pb.Image(
        width=array.shape[1], height=array.shape[0], encoding=encoding, data=array.tobytes()
    )


def array(raw: Message) -> np.ndarray:
    return np.frombuffer(raw.data, RAW[raw.encoding][0]).reshape(raw.height, raw.width)


def frame(rgb: np.ndarray, labels: np.ndarray) -> Message:
    return pb.Frame(image=image(rgb), labels=image(labels))


def called_ground(reply: Message) -> np.ndarray:
    return array(reply.ground) > array(reply.obstacle)
