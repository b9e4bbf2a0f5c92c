"""Where the server is, and how to be let in."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import grpc

from farfield.errors import InvalidArgument

_ADDRESS = re.compile(r"(?:(https?)://)?(\[[0-9a-f:.]+\]|[\w.-]+):(\d{1,5})/?", re.IGNORECASE)
_SOCKET = re.compile(r"unix:(?://)?(.+)")

# On a weak radio, a ping waits behind the frame that is being sent.
_PING_TIMEOUT_MS = 10_000

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    # A silent link is given up after 15 s, leaving half of a call's default time for a new one.
    ("grpc.keepalive_time_ms", 5_000),
    ("grpc.keepalive_timeout_ms", _PING_TIMEOUT_MS),
    # Newer releases of grpcio wait this long for a ping's reply, whatever the option above says.
    ("grpc.http2.ping_timeout_ms", _PING_TIMEOUT_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # gRPC's own wait between connections grows to two minutes, and is shared between channels.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.use_local_subchannel_pool", 1),
    # A proxy would carry a loopback token off the machine in clear.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
)


@dataclass(frozen=True)
class Endpoint:
    address: str
    tls: bool
    certificate: bytes | None = field(repr=False)
    token: str = field(repr=False)

    @classmethod
    def resolve(cls, server: str | None, token: str | None, ca: str | Path | None) -> "Endpoint":
        """Takes whatever is None from the environment."""
        server = _setting(server, "FARFIELD_SERVER") or "127.0.0.1:50051"
        token = _setting(token, "FARFIELD_TOKEN")
        ca = _setting(ca, "FARFIELD_CA")

        if not re.fullmatch(r"[!-~]*", token):
            raise InvalidArgument("token: expected printable ASCII without spaces")
        if socket := _SOCKET.fullmatch(server):
            return cls(f"unix:{socket[1]}", False, None, token)
        parts = _ADDRESS.fullmatch(server)
        if not parts or int(parts[3]) > 65535:
            shown = server.rpartition("@")[2]  # What comes before is likely a secret.
            raise InvalidArgument(
                f"server: expected HOST:PORT, http(s)://HOST:PORT or unix:PATH, found {shown!r}"
            )
        scheme, host, port = parts.groups("")
        tls = bool(ca) or scheme.lower() == "https"
        if token and not tls and not _is_loopback(host):
            raise InvalidArgument(
                f"token: it would reach {host} in clear; "
                "give the server's certificate (ca or FARFIELD_CA) or an https:// address"
            )
        return cls(f"{host}:{port}", tls, _read_certificate(ca) if ca else None, token)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()

    @property
    def socket(self) -> str | None:
        """The path of the node's Unix socket, if that is the way to it."""
        return found[1] if (found := _SOCKET.fullmatch(self.address)) else None

    def open_channel(self) -> grpc.Channel:
        if self.socket:
            # gRPC would give the path as the authority, which is not a valid one.
            options = (*_CHANNEL_OPTIONS, ("grpc.default_authority", "localhost"))
            return grpc.insecure_channel(f"unix:{quote(os.fsencode(self.socket))}", options)
        target = f"dns:///{self.address}"
        if not self.tls:
            return grpc.insecure_channel(target, _CHANNEL_OPTIONS)
        credentials = grpc.ssl_channel_credentials(self.certificate)
        return grpc.secure_channel(target, credentials, _CHANNEL_OPTIONS)


def _setting(given: str | Path | None, variable: str) -> str:
    return str(os.environ.get(variable, "") if given is None else given).strip()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _read_certificate(path: str) -> bytes:
    try:
        pem = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InvalidArgument(f"ca: cannot read {path}: {error.strerror}") from None
    if b"-----BEGIN CERTIFICATE-----" not in pem:
        raise InvalidArgument(f"ca: expected a PEM certificate in {path}, found none")
    return pem
