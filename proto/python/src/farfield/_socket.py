"""Calls that carry a frame over the node's Unix socket.

grpcio copies a request twice before it sends it, which is most of a large frame's latency. On its
socket the node also takes gRPC's messages over HTTP/1.1, so the pixels can go straight from their
arrays to the kernel.
"""

import contextlib
import http.client
import socket
import struct
import weakref
from collections import deque
from collections.abc import Callable
from urllib.parse import unquote

from farfield import errors
from farfield._wire import Pieces

# Not compressed, and the message's length.
_PREFIX = struct.Struct(">BI")


class Link(http.client.HTTPConnection):
    """For one call at a time."""

    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)

    def open(self, timeout_s: float) -> None:
        self.timeout = max(timeout_s, 1e-3)
        if self.sock:
            self.sock.settimeout(self.timeout)
        else:
            self.connect()

    def cancel(self) -> None:
        if open_socket := self.sock:
            with contextlib.suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)

    def exchange(self, route: str, request: Pieces, headers: dict[str, str]) -> bytes:
        length = sum(map(len, request))
        headers = headers | {"content-length": str(_PREFIX.size + length)}
        # A server that refuses a request does not read the rest of it, but it does say why.
        with contextlib.suppress(ConnectionError):
            self.request("POST", route, [_PREFIX.pack(0, length), *request], headers)
        reply = self.getresponse()
        prefix, message = reply.read(_PREFIX.size), reply.read()
        if status := int(reply.getheader("grpc-status", "0")):
            raise errors.from_status_number(status, unquote(reply.getheader("grpc-message", "")))
        if reply.status != http.HTTPStatus.OK or not prefix:
            raise http.client.HTTPException(f"HTTP status {reply.status}, with no answer")
        return message


class Links:
    """As many as there have been calls at once."""

    def __init__(self, path: str, metadata: dict[str, str]) -> None:
        self._path = path
        self._headers = metadata | {"content-type": "application/grpc"}
        self._idle: deque[Link] = deque()
        self._all: weakref.WeakSet[Link] = weakref.WeakSet()

    def call(
        self, route: str, request: Pieces, timeout_s: float, on_open: Callable[[Link], object]
    ) -> bytes:
        try:
            link = self._idle.pop()
        except IndexError:
            self._all.add(link := Link(self._path))
        try:
            link.open(timeout_s)
            on_open(link)
            reply = link.exchange(route, request, self._headers)
        except BaseException as failure:
            link.close()
            if isinstance(failure, errors.FarfieldError | TimeoutError):
                raise
            if isinstance(failure, OSError | http.client.HTTPException):
                self._close_idle()  # They are to the same server.
                raise errors.Unavailable(str(failure)) from None
            raise
        self._idle.append(link)
        return reply

    def close(self) -> None:
        self._close_idle()
        for link in list(self._all):
            link.cancel()

    def _close_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()
