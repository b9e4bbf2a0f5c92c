"""The blocking client. `farfield.aio` derives the asyncio one from it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from farfield import _transfer
from farfield._connection import Connection
from farfield._endpoint import Endpoint
from farfield.classification import Classification, RobotMap, robot_map
from farfield.frame import Frame
from farfield.options import (
    ClassifyOptions,
    ModelOptions,
    as_list,
    classify_request,
    model_fields,
    with_frame,
)
from farfield.stream import Stream
from farfield.v1 import classify_pb2, frame_pb2, manage_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_TIMEOUT_S = 30.0
TRANSFER_TIMEOUT_S = 3600.0
PAGE_SIZE = 1000


class Client:
    """A connection to a Farfield server, which threads may share.

    `server` is HOST:PORT, or unix:PATH for a node's socket, which has no TLS.
    `server`, `token` and `ca` (the path of a PEM certificate to trust, which implies TLS) default
    to FARFIELD_SERVER, FARFIELD_TOKEN and FARFIELD_CA. `robot` owns the map, and is recorded as the
    teacher of what is learned. Each call, or frame of a stream, has `timeout_s` in which to reach
    the server and be answered.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        robot: str = "",
        token: str | None = None,
        ca: str | Path | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
    ) -> None:
        self._connection = Connection(Endpoint.resolve(server, token, ca), timeout_s)
        self._unary = self._connection.unary
        self._robot = robot

    def __repr__(self) -> str:
        return f"<Client of {self._connection.endpoint.address}>"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def classify(self, frame: Frame, **options: Unpack[ClassifyOptions]) -> Classification:
        """Classifies every pixel, learning from the near field if the memory needs to."""
        request = with_frame(classify_request(options, self._robot), frame)
        return Classification(self._unary("Classify", request, classify_pb2.ClassifyResponse))

    def classify_stream(
        self, frames: Iterable[Frame], **options: Unpack[ClassifyOptions]
    ) -> Generator[Classification, None, None]:
        """One answer for each frame. A frame is taken only when its answer is wanted."""
        with self.open_stream(**options) as stream:
            yield from map(stream.classify, frames)

    def open_stream(self, **options: Unpack[ClassifyOptions]) -> Stream:
        """`classify_stream` for frames that arrive by callback."""
        return Stream(self._connection, classify_request(options, self._robot))

    def train_model(
        self, frame: Frame, **options: Unpack[ModelOptions]
    ) -> classify_pb2.TrainModelResponse:
        """Learns one model from the near field. It is on disk when this returns."""
        head = classify_pb2.TrainModelRequest(**model_fields(options), robot=self._robot)
        return self._unary("TrainModel", with_frame(head, frame), classify_pb2.TrainModelResponse)

    def score_models(
        self, frame: Frame, *, limit: int = 0, **options: Unpack[ModelOptions]
    ) -> list[classify_pb2.ScoredModel]:
        """Ranks the stored models on the near field, best first. No `limit`: the server's K."""
        fields = model_fields(options)
        head = classify_pb2.ScoreModelsRequest(**fields, limit=limit, robot=self._robot)
        request = with_frame(head, frame)
        return list(self._unary("ScoreModels", request, classify_pb2.ScoreModelsResponse).models)

    def get_map(
        self, *, memory: str = "", robot: str = "", resolution_m: float = 0, size_m: float = 0
    ) -> RobotMap:
        """The map of `robot`, or else of this client's. Raises `NotFound` if it has none."""
        spec = frame_pb2.MapSpec(resolution_m=resolution_m, size_m=size_m)
        request = classify_pb2.GetMapRequest(memory=memory, robot=robot or self._robot, map=spec)
        return robot_map(self._unary("GetMap", request, classify_pb2.GetMapResponse))

    def reset_map(self, *, memory: str = "", robot: str = "") -> None:
        """Forgets the map of `robot`, or else of this client's, if there is one."""
        request = classify_pb2.ResetMapRequest(memory=memory, robot=robot or self._robot)
        self._unary("ResetMap", request, classify_pb2.ResetMapResponse)

    def list_models(
        self, *, memory: str = "", where: manage_pb2.ModelFilter | None = None
    ) -> list[manage_pb2.ModelInfo]:
        """Every model that matches, from all pages."""
        request = manage_pb2.ListModelsRequest(memory=memory, filter=where, page_size=PAGE_SIZE)
        models: list[manage_pb2.ModelInfo] = []
        while True:
            page = self._unary("ListModels", request, manage_pb2.ListModelsResponse)
            models += page.models
            if not page.next_page_token:
                return models
            request.page_token = page.next_page_token

    def get_model(self, model_id: str, *, memory: str = "") -> manage_pb2.GetModelResponse:
        request = manage_pb2.GetModelRequest(memory=memory, model_id=model_id)
        return self._unary("GetModel", request, manage_pb2.GetModelResponse)

    def list_memories(self) -> manage_pb2.ListMemoriesResponse:
        request = manage_pb2.ListMemoriesRequest()
        return self._unary("ListMemories", request, manage_pb2.ListMemoriesResponse)

    def get_server_info(self) -> manage_pb2.GetServerInfoResponse:
        request = manage_pb2.GetServerInfoRequest()
        return self._unary("GetServerInfo", request, manage_pb2.GetServerInfoResponse)

    def get_fleet_status(self) -> manage_pb2.GetFleetStatusResponse:
        request = manage_pb2.GetFleetStatusRequest()
        return self._unary("GetFleetStatus", request, manage_pb2.GetFleetStatusResponse)

    def delete_models(
        self,
        model_ids: Sequence[str] = (),
        *,
        memory: str = "",
        where: manage_pb2.ModelFilter | None = None,
        dry_run: bool = False,
    ) -> list[str]:
        """Deletes, for good and on every node, the models named or matched. Returns their ids."""
        request = manage_pb2.DeleteModelsRequest(
            memory=memory, model_ids=as_list(model_ids), filter=where, dry_run=dry_run
        )
        return list(self._unary("DeleteModels", request, manage_pb2.DeleteModelsResponse).model_ids)

    def prune_models(
        self, *, memory: str = "", dry_run: bool = False
    ) -> manage_pb2.PruneModelsResponse:
        """Deletes the models that another one makes redundant."""
        request = manage_pb2.PruneModelsRequest(memory=memory, dry_run=dry_run)
        return self._unary("PruneModels", request, manage_pb2.PruneModelsResponse)

    def prune_models_stream(
        self,
        on_progress: Callable[[manage_pb2.PruneModelsProgress], object],
        *,
        memory: str = "",
        dry_run: bool = False,
    ) -> manage_pb2.PruneModelsResponse:
        """`prune_models` for a large memory: it reports progress, and may outlast `timeout_s`."""
        request = manage_pb2.PruneModelsRequest(memory=memory, dry_run=dry_run)
        prune = partial(_transfer.prune, self._connection, request, on_progress)
        return self._connection.retry(lambda _: prune(TRANSFER_TIMEOUT_S))

    def set_learning_paused(self, paused: bool, *, memory: str = "", robot: str = "") -> None:
        """Stops or resumes learning for a memory or else a robot, on every node."""
        request = manage_pb2.SetLearningPausedRequest(memory=memory, robot=robot, paused=paused)
        self._unary("SetLearningPaused", request, manage_pb2.SetLearningPausedResponse)

    def export_models(self, path: str | Path, *, memories: Sequence[str] = ()) -> int:
        """Backs up the memories named, or all, to a file. Returns its size in bytes."""
        request = manage_pb2.ExportModelsRequest(memories=as_list(memories))
        download = partial(_transfer.download, self._connection, request, Path(path))
        return self._connection.retry(lambda _: download(TRANSFER_TIMEOUT_S))

    def import_models(
        self, path: str | Path, *, into_memory: str = "", from_memory: str = ""
    ) -> manage_pb2.ImportModelsResponse:
        """Merges an exported file, into the memories that it came from unless told otherwise."""
        head = manage_pb2.ImportModelsRequest(into_memory=into_memory, from_memory=from_memory)
        upload = partial(_transfer.upload, self._connection, head, Path(path))
        return self._connection.retry(lambda _: upload(TRANSFER_TIMEOUT_S))
