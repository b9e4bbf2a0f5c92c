"""The asyncio client: each call of `Client`, made on a worker thread and cancelled with its task.

That also keeps the copying of large frames off the event loop.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Coroutine, Iterable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from farfield._connection import CANCELLATION, Cancellation
from farfield.classification import Classification
from farfield.client import DEFAULT_TIMEOUT_S, Client
from farfield.frame import Frame
from farfield.options import ClassifyOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
T = TypeVar("T")


async def _in_thread(call: Callable[[], T]) -> T:
    cancellation = Cancellation()

    def run() -> T:
        CANCELLATION.set(cancellation)  # The thread has its own copy of the context.
        return call()

    try:
        return await asyncio.to_thread(run)
    except asyncio.CancelledError:
        cancellation.cancel()
        raise


def _awaitable(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _in_thread(lambda: method(self._client, *args, **kwargs))

    return call


async def _each(frames: Iterable[Frame]) -> AsyncGenerator[Frame, None]:
    remaining = iter(frames)
    # Reading a camera blocks.
    while frame := await asyncio.to_thread(next, remaining, None):
        yield frame


class AsyncClient:
    """`Client` for asyncio, with the same arguments and methods."""

    def __init__(
        self,
        server: str | None = None,
        *,
        robot: str = "",
        token: str | None = None,
        ca: str | Path | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
    ) -> None:
        self._client = Client(server, robot=robot, token=token, ca=ca, timeout_s=timeout_s)

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._client.close()

    async def classify_stream(
        self, frames: AsyncIterable[Frame] | Iterable[Frame], **options: Unpack[ClassifyOptions]
    ) -> AsyncGenerator[Classification, None]:
        """One answer for each frame. A frame is taken only when its answer is wanted."""
        with self._client.open_stream(**options) as stream:
            async for frame in frames if isinstance(frames, AsyncIterable) else _each(frames):
                yield await _in_thread(partial(stream.classify, frame))

    classify = _awaitable(Client.classify)
    train_model = _awaitable(Client.train_model)
    score_models = _awaitable(Client.score_models)
    get_map = _awaitable(Client.get_map)
    reset_map = _awaitable(Client.reset_map)
    list_models = _awaitable(Client.list_models)
    get_model = _awaitable(Client.get_model)
    list_memories = _awaitable(Client.list_memories)
    get_server_info = _awaitable(Client.get_server_info)
    get_fleet_status = _awaitable(Client.get_fleet_status)
    delete_models = _awaitable(Client.delete_models)
    prune_models = _awaitable(Client.prune_models)
    prune_models_stream = _awaitable(Client.prune_models_stream)
    set_learning_paused = _awaitable(Client.set_learning_paused)
    export_models = _awaitable(Client.export_models)
    import_models = _awaitable(Client.import_models)
