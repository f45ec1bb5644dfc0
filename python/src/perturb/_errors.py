"""The kinds of error that keep their meaning across the wire."""

import traceback
from pathlib import Path
from urllib.parse import quote

import grpc
from grpc import StatusCode

# A status travels percent-encoded in a header, and gRPC libraries drop headers past 8 KiB.
_MAX_STATUS_BYTES = 7000


class Error(Exception):
    """A failure that is reported in its own words, without a traceback."""

    code = StatusCode.UNKNOWN


class InvalidError(Error, ValueError):
    """Settings or values are refused."""

    code = StatusCode.INVALID_ARGUMENT


class ExhaustedError(Error):
    """A limit is reached, or a device is in use."""

    code = StatusCode.RESOURCE_EXHAUSTED


class ProtocolError(Error):
    """One side broke a rule of the protocol."""

    code = StatusCode.FAILED_PRECONDITION


class DeniedError(Error):
    """The token is missing or wrong."""

    code = StatusCode.UNAUTHENTICATED


class LostError(Error):
    """The other side died, froze or is stopping. Only this kind is worth a retry."""

    code = StatusCode.UNAVAILABLE


_KINDS = {kind.code: kind for kind in Error.__subclasses__()} | {
    StatusCode.DEADLINE_EXCEEDED: LostError,
    StatusCode.CANCELLED: LostError,
    StatusCode.UNIMPLEMENTED: ProtocolError,
}


class Refusal:
    """A reusable `with` block that blames one side for a ValueError raised by a check."""

    def __init__(self, kind: type[Error], subject: str) -> None:
        self._kind, self._subject = kind, subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, ValueError):
            raise self._kind(f"{self._subject} is refused: {error}") from None


def describe(error: BaseException) -> str:
    """Return an error as its user should read it: a traceback begins in their own code."""
    if isinstance(error, Error):
        return str(error)
    trace, package = error.__traceback__, Path(__file__).parent
    while trace and Path(trace.tb_frame.f_code.co_filename).is_relative_to(package):
        trace = trace.tb_next
    lines = traceback.format_exception(type(error), error, trace or error.__traceback__)
    return "".join(lines).rstrip()


def printable(text: str) -> str:
    """Return text without lone surrogates, for one of which protobuf refuses a whole message."""
    return text.encode(errors="replace").decode()


def to_status(error: BaseException) -> tuple[StatusCode, str]:
    """Return the status that ends a call, with the middle of a long text left out."""
    text = printable(describe(error))
    while len(quote(text, safe=" \"/,:()'")) > _MAX_STATUS_BYTES:
        keep = min(len(text), _MAX_STATUS_BYTES) * 2 // 5
        text = f"{text[:keep]}\n[...]\n{text[-keep:]}"
    return error.code if isinstance(error, Error) else StatusCode.UNKNOWN, text


def from_status(error: grpc.RpcError) -> Error:
    """Return the error that a failed call stands for."""
    if not isinstance(error, grpc.Call):  # A server learns no more than that the call is over.
        return LostError("the other end cancelled the stream")
    return _KINDS.get(error.code(), Error)(error.details())
