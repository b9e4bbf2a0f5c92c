"""Deadlines, retries and cancellation, for every call of both clients."""

import contextlib
import random
import re
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar, cast

import grpc
from google.protobuf.message import Message

from farfield import errors
from farfield._endpoint import Endpoint
from farfield._socket import Link, Links
from farfield._wire import Pieces

SERVICE = "/farfield.v1.ModelMemory/"
FIRST_BACKOFF_S = 0.1
MAX_BACKOFF_S = 5.0
# grpcio's deadline waits for a write that is stuck. The kernel's buffer takes at least this much.
_ALWAYS_WRITTEN_BYTES = 1 << 14

# gRPC reports these as UNAVAILABLE, but waiting does not cure them.
_UNTRUSTED = re.compile("CERTIFICATE_VERIFY_FAILED|not in peer certificate|Hostname Verification")

T = TypeVar("T")
Reply = TypeVar("Reply", bound=Message)
Call = TypeVar("Call", bound=grpc.RpcContext | Link)


class Cancellation:
    """Lets an asyncio task end the blocking call that a thread is making for it."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self.call: grpc.RpcContext | Link | None = None

    def cancel(self) -> None:
        self.requested.set()
        if self.call:
            self.call.cancel()


CANCELLATION: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def cancellable(call: Call) -> Call:
    if cancellation := CANCELLATION.get():
        cancellation.call = call
        if cancellation.requested.is_set():
            call.cancel()
    return call


class Connection:
    def __init__(self, endpoint: Endpoint, timeout_s: float) -> None:
        if not 0 < timeout_s < 1e9:
            raise errors.InvalidArgument(f"timeout_s: expected 0 to 1e9, found {timeout_s}")
        self.endpoint = endpoint
        self.timeout_s = timeout_s
        self.channel = endpoint.open_channel()
        self._links = Links(endpoint.socket, dict(endpoint.metadata)) if endpoint.socket else None
        self._closed = threading.Event()

    def close(self) -> None:
        self._closed.set()
        self.channel.close()
        if self._links:
            self._links.close()

    def unary(self, name: str, request: Message | Pieces, reply_type: type[Reply]) -> Reply:
        if isinstance(request, list) and (links := self._links):
            route = SERVICE + name
            reply = self.retry(lambda left_s: links.call(route, request, left_s, cancellable))
            return reply_type.FromString(reply)
        payload = b"".join(request) if isinstance(request, list) else request.SerializeToString()
        metadata = self.endpoint.metadata

        def attempt(timeout_s: float) -> bytes:
            method: grpc.UnaryUnaryMultiCallable[bytes, bytes]
            method = self.channel.unary_unary(SERVICE + name)
            if CANCELLATION.get() is None and len(payload) <= _ALWAYS_WRITTEN_BYTES:
                return method(payload, timeout_s, metadata)  # A future would cost a thread.
            future = cancellable(method.future(payload, timeout_s, metadata))
            try:
                return future.result(max(timeout_s, 0))
            finally:
                future.cancel()

        return reply_type.FromString(self.retry(attempt))

    def retry(self, attempt: Callable[[float], T]) -> T:
        """Calls `attempt` with the time left, for as long as the server is unavailable.

        Repeating a call is always safe, because models are named by their content.
        """
        deadline = time.monotonic() + self.timeout_s
        cancellation = CANCELLATION.get()
        interrupted = cancellation.requested if cancellation else self._closed
        backoff_s = FIRST_BACKOFF_S
        while not (self._closed.is_set() or interrupted.is_set()):
            try:
                return attempt(deadline - time.monotonic())
            except grpc.RpcError as failure:
                error = self._explain(cast(grpc.Call, failure))
            except errors.Unavailable as failure:
                error = failure
            except (TimeoutError, grpc.FutureTimeoutError):
                error = self.no_answer()
            if not isinstance(error, errors.Unavailable):
                raise error
            # Jitter keeps a fleet from coming back in step. The last attempt gets time to fail.
            spare_s = deadline - time.monotonic() - FIRST_BACKOFF_S
            if spare_s < FIRST_BACKOFF_S:
                tls = ", with TLS" if self.endpoint.tls else ", without TLS"
                how = "" if self.endpoint.socket else tls
                raise errors.Unavailable(
                    f"cannot reach {self.endpoint.address} in {self.timeout_s:g} s; is the server "
                    f"running there{how}? ({error})"
                )
            self._pause(min(backoff_s * random.uniform(0.5, 1), spare_s), interrupted)
            backoff_s = min(2 * backoff_s, MAX_BACKOFF_S)
        raise errors.FarfieldError("the client is closed")

    def no_answer(self) -> errors.DeadlineExceeded:
        return errors.DeadlineExceeded(f"no answer from {self.endpoint.address} in time")

    def _pause(self, pause_s: float, interrupted: threading.Event) -> None:
        # An old grpcio, such as 1.51, barely moves a connection along unless a call waits for it.
        health: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        health = self.channel.unary_unary("/grpc.health.v1.Health/Check")
        with contextlib.suppress(ValueError):  # The channel has been closed meanwhile.
            waiting = health.future(b"", pause_s, wait_for_ready=True)
            interrupted.wait(pause_s)
            waiting.cancel()

    def _explain(self, failure: grpc.Call) -> errors.FarfieldError:
        status, details = failure.code(), failure.details()
        if status is grpc.StatusCode.DEADLINE_EXCEEDED:
            return self.no_answer()
        if status is grpc.StatusCode.UNAVAILABLE and _UNTRUSTED.search(details):
            return errors.Unauthenticated(
                f"the certificate of {self.endpoint.address} is not trusted, or is for another "
                f"name; give its cert.pem as ca or FARFIELD_CA ({details})"
            )
        return errors.from_status(status, details)
