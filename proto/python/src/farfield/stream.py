"""ClassifyStream, one frame at a time, reopened whenever the link or the server fails."""

import queue
import threading
from collections.abc import Iterator

import grpc

from farfield import errors
from farfield._connection import SERVICE, Connection, cancellable
from farfield.classification import Classification
from farfield.frame import Frame
from farfield.options import with_frame
from farfield.v1 import classify_pb2 as pb


class Stream:
    """One camera's stream, from `Client.open_stream`, for use by one thread at a time.

    Only one frame is ever in flight, so nothing queues and no answer is older than it must be.
    """

    def __init__(self, connection: Connection, request: pb.ClassifyRequest) -> None:
        self._connection = connection
        self._request = request
        self._call: _OpenCall | None = None

    def classify(self, frame: Frame) -> Classification:
        """Sends a frame and waits for its answer.

        A refused frame comes back with `error` set. If this raises, as when the server stays away
        past the deadline, the stream can still be used again.
        """
        try:
            request = with_frame(self._request, frame)
            if self._connection.endpoint.socket:
                # There a call of its own costs less than a message on a stream.
                reply = self._connection.unary("Classify", request, pb.ClassifyResponse)
                return Classification(reply)
        except errors.OF_ONE_FRAME as error:
            return _refusal(frame, error)
        payload = b"".join(request)
        return self._connection.retry(lambda timeout_s: self._exchange(payload, timeout_s))

    def close(self) -> None:
        call, self._call = self._call, None
        if call:
            call.close()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        # The call's threads keep it alive, and with it a place on the server.
        self.close()

    def _exchange(self, payload: bytes, timeout_s: float) -> Classification:
        call = self._call = self._call or _OpenCall(self._connection)
        try:
            answer = Classification(call.exchange(payload, timeout_s))
            if isinstance(answer.error, errors.Unavailable):
                raise answer.error
        except BaseException:
            # Otherwise a late reply would be taken for the next frame's.
            self.close()
            raise
        return answer


class _OpenCall:
    """gRPC's blocking reads have no time limit of their own, so a thread does the reading."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
        method: grpc.StreamStreamMultiCallable[bytes, bytes]
        method = connection.channel.stream_stream(SERVICE + "ClassifyStream")
        self._call = method(iter(self._requests.get, None), metadata=connection.endpoint.metadata)
        threading.Thread(target=self._read, args=[self._call], daemon=True).start()

    def exchange(self, payload: bytes, timeout_s: float) -> pb.ClassifyResponse:
        cancellable(self._call)
        self._requests.put(payload)
        try:
            reply = self._replies.get(timeout=max(timeout_s, 0))
        except queue.Empty:
            raise self._connection.no_answer() from None
        if isinstance(reply, Exception):
            raise reply
        return pb.ClassifyResponse.FromString(reply)

    def close(self) -> None:
        self._requests.put(None)
        self._call.cancel()

    def _read(self, replies: Iterator[bytes]) -> None:
        try:
            for reply in replies:
                self._replies.put(reply)
            self._replies.put(errors.Unavailable("the server ended the stream"))
        except grpc.RpcError as error:
            self._replies.put(error)
        self._requests.put(None)


def _refusal(frame: Frame, error: errors.FarfieldError) -> Classification:
    """As the server words it on a stream."""
    reply = pb.ClassifyResponse(
        frame_id=frame.id,
        stamp_ns=frame.stamp_ns,
        frame_name=frame.frame_name,
        summary=f"not answered: {error}",
        error=pb.FrameError(code=errors.status_number(error), message=str(error)),
    )
    return Classification(reply)
