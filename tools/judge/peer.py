"""The baseline: the service as a capable team would write it in Python. Paper method only."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Idle BLAS threads would spin and count as its cost.

import argparse
import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from pathlib import Path

import cv2
import grpc
import numpy as np
import peer_geometry as geometry
import peer_method as method
from wire import LARGE_MESSAGES, RAW, Message, image, pb, rpc

K = 20
TO_RGB = {
    pb.ENCODING_BGR8: cv2.COLOR_BGR2RGB,
    pb.ENCODING_RGBA8: cv2.COLOR_RGBA2RGB,
    pb.ENCODING_BGRA8: cv2.COLOR_BGRA2RGB,
}


def decode(raw: Message) -> np.ndarray:
    if raw.encoding in (pb.ENCODING_PNG, pb.ENCODING_JPEG):
        decoded = cv2.imdecode(np.frombuffer(raw.data, np.uint8), cv2.IMREAD_UNCHANGED)
        if decoded is None:
            raise ValueError("image data does not decode")
        return cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB) if decoded.ndim == 3 else decoded
    dtype, channels = RAW[raw.encoding]
    row = raw.width * channels * np.dtype(dtype).itemsize
    rows = np.frombuffer(raw.data, np.uint8).reshape(raw.height, raw.row_stride or row)[:, :row]
    out = np.ascontiguousarray(rows).view(dtype).reshape(raw.height, raw.width, channels)
    if raw.encoding in TO_RGB:
        return cv2.cvtColor(out, TO_RGB[raw.encoding])
    return out if channels > 1 else out[..., 0]


def near_labels(frame: Message, rgb: np.ndarray) -> np.ndarray:
    kind = frame.WhichOneof("near_field")
    if kind is None:
        return np.zeros(rgb.shape[:2], np.uint8)
    if kind == "labels":
        labels = decode(frame.labels).reshape(rgb.shape[:2])
        if labels.max() > 2:
            raise ValueError("labels must be 0, 1 or 2")
        return labels
    if kind == "right":
        readings = geometry.disparity(rgb, decode(frame.right))
    else:
        source = getattr(frame, kind)
        readings = decode(source.image).astype(np.float32) * (source.scale or 1)
        readings = cv2.resize(readings, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    with np.errstate(divide="ignore"):
        depth = (
            readings
            if kind == "depth"
            else frame.camera.focal_x_px * frame.camera.baseline_m / readings
        )
    return geometry.labels_from_depth(depth, frame.camera)


def observe(frame: Message) -> tuple[np.ndarray, np.ndarray]:
    rgb = decode(frame.image)
    return method.colour_histograms(rgb), near_labels(frame, rgb)


class Memory:
    def __init__(self, path: Path) -> None:
        self.file = path.open("ab")
        self.lock = threading.Lock()
        self.rows: dict[str, int] = {}
        self.ids: list[str] = []
        self.models = np.zeros((200_000, method.MODEL_SIZE), np.float32)
        for model in np.fromfile(path, np.float32).reshape(-1, method.MODEL_SIZE):
            self.index(model)

    def index(self, model: np.ndarray) -> str:
        name = hashlib.sha256(model.tobytes()).hexdigest()[:16]
        if name not in self.rows:
            self.models[len(self.ids)] = model
            self.rows[name] = len(self.ids)
            self.ids.append(name)
        return name

    def learn(self, counts: np.ndarray, labels: np.ndarray) -> str | None:
        model = method.train(counts, labels.ravel())
        if model is None:
            return None
        with self.lock:
            self.file.write(model.tobytes())
            self.file.flush()
            os.fsync(self.file.fileno())
            return self.index(model)

    def best(self, counts: np.ndarray, labels: np.ndarray, k: int) -> list[Message]:
        scores = method.score(self.models[: len(self.ids)], counts, labels.ravel())
        top = np.argpartition(-scores, k)[:k] if len(scores) > k else np.arange(len(scores))
        return [
            pb.ScoredModel(id=self.ids[i], score=scores[i]) for i in top[np.argsort(-scores[top])]
        ]


def refusing(handler: Callable[..., Message]) -> Callable[..., Message]:
    @wraps(handler)
    def guarded(self: "Service", request: Message, context: grpc.ServicerContext) -> Message:
        try:
            return handler(self, request, context)
        except (ValueError, KeyError, cv2.error) as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))

    return guarded


class Service(rpc.ModelMemoryServicer):  # type: ignore[misc]
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.lock = threading.Lock()
        self.memories: dict[str, Memory] = {}

    def memory(self, name: str) -> Memory:
        with self.lock:
            if name not in self.memories:
                self.memories[name] = Memory(self.folder / f"{name.encode().hex()}.models")
            return self.memories[name]

    @refusing
    def TrainModel(self, request: Message, context: grpc.ServicerContext) -> Message:
        name = self.memory(request.memory).learn(*observe(request.frame))
        if name is None:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "too few labels of one class")
        return pb.TrainModelResponse(model_id=name)

    @refusing
    def ScoreModels(self, request: Message, context: grpc.ServicerContext) -> Message:
        best = self.memory(request.memory).best(*observe(request.frame), request.limit or K)
        return pb.ScoreModelsResponse(models=best)

    @refusing
    def Classify(self, request: Message, context: grpc.ServicerContext) -> Message:
        memory = self.memory(request.memory)
        counts, labels = observe(request.frame)
        if request.learning != pb.LEARNING_NEVER:
            memory.learn(counts, labels)
        named = [pb.ScoredModel(id=name) for name in request.model_ids]
        voters = named or memory.best(counts, labels, request.k or K)
        confidence = method.combine(memory.models[[memory.rows[v.id] for v in voters]], counts)
        if request.output != pb.ENCODING_FLOAT32:
            confidence = cv2.convertScaleAbs(confidence, alpha=255)
        ground, obstacle = (image(plane.reshape(labels.shape)) for plane in confidence)
        near = image(labels) if request.return_near_labels else None
        return pb.ClassifyResponse(
            frame_id=request.frame.id,
            ground=ground,
            obstacle=obstacle,
            models=voters,
            near_labels=near,
        )

    def ClassifyStream(
        self, requests: Iterator[Message], context: grpc.ServicerContext
    ) -> Iterator[Message]:
        return (self.Classify(request, context) for request in requests)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listen", required=True)
    parser.add_argument("--data-dir", type=Path, required=True)
    args = parser.parse_args()
    server = grpc.server(ThreadPoolExecutor(8), options=LARGE_MESSAGES)
    rpc.add_ModelMemoryServicer_to_server(Service(args.data_dir), server)
    server.add_insecure_port(args.listen)
    server.start()
    server.wait_for_termination()
