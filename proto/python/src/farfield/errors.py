"""One exception for each way that a call can fail."""

from grpc import StatusCode


class FarfieldError(Exception):
    """Base of everything that the client raises."""


class InvalidArgument(FarfieldError, ValueError):
    """The request cannot be right. The message names the field."""


class NotFound(FarfieldError):
    """The memory has no such model, or the robot no map."""


class FailedPrecondition(FarfieldError):
    """The frame cannot teach a model, learning is paused, or the model was deleted."""


class ResourceExhausted(FarfieldError):
    """The server, the memory or the disk is full."""


class Unauthenticated(FarfieldError):
    """The token is missing or unknown, or the server's certificate is not trusted."""


class PermissionDenied(FarfieldError):
    """The token lacks the right on that memory."""


class Unavailable(FarfieldError, ConnectionError):
    """The server could not be reached before the deadline."""


class DeadlineExceeded(FarfieldError, TimeoutError):
    """The server did not answer before the deadline."""


OF_ONE_FRAME = (InvalidArgument, NotFound, FailedPrecondition, ResourceExhausted, PermissionDenied)
"""A stream goes on after these."""

_BY_STATUS: dict[StatusCode, type[FarfieldError]] = {
    StatusCode.INVALID_ARGUMENT: InvalidArgument,
    StatusCode.OUT_OF_RANGE: InvalidArgument,  # A message over the server's size limit.
    StatusCode.NOT_FOUND: NotFound,
    StatusCode.FAILED_PRECONDITION: FailedPrecondition,
    StatusCode.RESOURCE_EXHAUSTED: ResourceExhausted,
    StatusCode.UNAUTHENTICATED: Unauthenticated,
    StatusCode.PERMISSION_DENIED: PermissionDenied,
    StatusCode.UNAVAILABLE: Unavailable,
    StatusCode.DEADLINE_EXCEEDED: DeadlineExceeded,
}


def from_status(status: StatusCode, message: str) -> FarfieldError:
    kind = _BY_STATUS.get(status)
    if status is StatusCode.UNIMPLEMENTED:
        message = message or "the server does not know this call; upgrade it"
    return kind(message) if kind else FarfieldError(f"{status.name}: {message}")


def from_status_number(number: int, message: str) -> FarfieldError:
    status = next((code for code in StatusCode if code.value[0] == number), StatusCode.UNKNOWN)
    return from_status(status, message)


def status_number(error: FarfieldError) -> int:
    return next(status.value[0] for status, kind in _BY_STATUS.items() if kind is type(error))
