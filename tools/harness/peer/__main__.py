"""Serves the calls that the measurements make, on raw RGB frames with labels or a right image."""

import argparse
import hashlib
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import grpc
import numpy as np

from farfield.v1 import classify_pb2 as pb
from farfield.v1.frame_pb2 import ENCODING_MONO8, ENCODING_RGB8, ENCODING_UINT16, Frame, Image
from harness.peer import geometry, method

K = 20
LAYOUTS = {ENCODING_RGB8: ("u1", (3,)), ENCODING_MONO8: ("u1", ()), ENCODING_UINT16: ("<u2", ())}


def to_array(image: Image) -> np.ndarray:
    dtype, channels = LAYOUTS[image.encoding]
    return np.frombuffer(image.data, dtype).reshape(image.height, image.width, *channels)


def to_image(plane: np.ndarray) -> Image:
    height, width = plane.shape
    return Image(width=width, height=height, encoding=ENCODING_MONO8, data=plane.tobytes())


def observe(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's colour histogram, and its near-field label."""
    rgb, camera = to_array(frame.image), frame.camera
    if frame.HasField("right"):
        disparity_px = geometry.disparity(rgb, to_array(frame.right))
        with np.errstate(divide="ignore"):
            depth_m = camera.focal_x_px * camera.baseline_m / disparity_px
        labels = geometry.labels_from_depth(depth_m, camera)
    elif frame.HasField("depth"):
        depth_m = to_array(frame.depth.image) * np.float32(frame.depth.scale)
        labels = geometry.labels_from_depth(depth_m, camera)
    else:
        labels = to_array(frame.labels)
    return method.colour_histograms(rgb), labels


class Memory:
    def __init__(self, path: Path) -> None:
        self.file = path.open("ab")
        self.lock = threading.Lock()
        self.rows: dict[str, int] = {}
        self.ids: list[str] = []
        self.models = np.zeros((200_000, method.MODEL_SIZE), np.float32)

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

    def best(self, counts: np.ndarray, labels: np.ndarray, k: int) -> list[pb.ScoredModel]:
        scores = method.score(self.models[: len(self.ids)], counts, labels.ravel())
        top = np.argpartition(-scores, k)[:k] if len(scores) > k else np.arange(len(scores))
        return [
            pb.ScoredModel(id=self.ids[i], score=scores[i]) for i in top[np.argsort(-scores[top])]
        ]


class Service:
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

    def train_model(
        self, request: pb.TrainModelRequest, context: grpc.ServicerContext
    ) -> pb.TrainModelResponse:
        name = self.memory(request.memory).learn(*observe(request.frame))
        if name is None:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "too few labels of one class")
        return pb.TrainModelResponse(model_id=name)

    def classify(self, request: pb.ClassifyRequest, _: grpc.ServicerContext) -> pb.ClassifyResponse:
        memory = self.memory(request.memory)
        counts, labels = observe(request.frame)
        if request.learning != pb.LEARNING_NEVER:
            memory.learn(counts, labels)
        voters = memory.best(counts, labels, request.k or K)
        confidence = method.combine(memory.models[[memory.rows[v.id] for v in voters]], counts)
        levels = cv2.convertScaleAbs(confidence, alpha=255)
        ground, obstacle = (to_image(plane.reshape(labels.shape)) for plane in levels)
        near = to_image(labels) if request.return_near_labels else None
        return pb.ClassifyResponse(
            ground=ground, obstacle=obstacle, models=voters, near_labels=near
        )

    def classify_stream(
        self, requests: Iterator[pb.ClassifyRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.ClassifyResponse]:
        return (self.classify(request, context) for request in requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("data_dir", type=Path)
    arguments = parser.parse_args()
    service = Service(arguments.data_dir)
    training = pb.TrainModelRequest.FromString, pb.TrainModelResponse.SerializeToString
    classifying = pb.ClassifyRequest.FromString, pb.ClassifyResponse.SerializeToString
    calls: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
        "TrainModel": grpc.unary_unary_rpc_method_handler(service.train_model, *training),
        "Classify": grpc.unary_unary_rpc_method_handler(service.classify, *classifying),
        "ClassifyStream": grpc.stream_stream_rpc_method_handler(
            service.classify_stream, *classifying
        ),
    }
    handler = grpc.method_handlers_generic_handler("farfield.v1.ModelMemory", calls)
    options = [("grpc.max_receive_message_length", -1)]
    server = grpc.server(ThreadPoolExecutor(8), [handler], options=options)
    server.add_insecure_port(arguments.address)
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
