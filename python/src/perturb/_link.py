"""One end of a stream: message numbers, heartbeats and the lease."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from perturb._errors import Error, LostError, ProtocolError, from_status

LEASE_HEADER = "perturb-lease-ms"
TOKEN_HEADER = "authorization"
MAX_MESSAGE_BYTES = 64 << 20

CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    # A static flow-control window spares the pings with which gRPC would size it.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 4 << 20),
]

_BEATS_PER_LEASE = 8
# Heartbeats are not read during a write, so a long one gets a further beat for each so many bytes.
_BYTES_PER_BEAT = 256 << 10

In = TypeVar("In", bound=Message)


class Link(Generic[In]):
    """Numbers what it sends, checks the numbers it receives, and keeps the lease.

    One thread sends and receives, so a message costs no hand-over beyond gRPC's own. A second
    thread sends heartbeats while the first is busy, and counts silence while it waits.
    """

    def __init__(
        self,
        kind: type[In],
        incoming: Iterator[bytes],
        write: Callable[[bytes], None],
        finish: Callable[[BaseException | None], object],
        cancel: Callable[[], object],
        lease: float,
    ) -> None:
        """`finish` ends the call in good order, with an error or none; `cancel` ends it at once."""
        self._kind, self._incoming, self._write = kind, incoming, write
        self._finish, self._cancel, self._lease = finish, cancel, lease
        self._sent = self._received = 0
        self._writing = threading.Lock()
        self._failing = threading.Lock()
        self._ended = threading.Event()
        self._waiting = False
        self._silent_beats = 0
        self._overdue: Callable[[], str] = lambda: ""
        self.failure: Error | None = None
        self.stop_timeout = 1.0  # How long a stopping daemon waits for this stream's handler.
        threading.Thread(target=self._keep_lease, name="perturb-lease", daemon=True).start()

    def send(self, message: Any) -> None:
        """Number a message and send it."""
        self._sent += 1
        message.number = self._sent
        data = message.SerializeToString()
        with self._writing:
            if self.failure:
                raise self.failure
            self._silent_beats, self._waiting = -(len(data) // _BYTES_PER_BEAT), True
            self._write(data)
            self._waiting = False

    def receive(self) -> In | None:
        """Return the next message, or None if the other side has ended its half of the stream."""
        self._waiting = True
        try:
            data: bytes | None = b""
            while data == b"" and not self.failure:
                self._silent_beats = 0
                data = next(self._incoming, None)
        except grpc.RpcError as error:
            raise self.failure or from_status(error) from None
        finally:
            self._waiting = False
        if self.failure:
            raise self.failure
        return None if data is None else self._parse(data)

    def limit(self, since: Callable[[], float], timeout: float, what: str) -> None:
        """End the link once the monotonic time that `since` gives is `timeout` seconds past."""
        late = f"{what} took longer than its timeout of {timeout:g}s"
        self._overdue = lambda: late if time.monotonic() > since() + timeout else ""

    def end(self, reason: BaseException | None = None) -> None:
        """End the link for good, from any thread. Only the first call counts."""
        with self._failing:
            if self.failure:
                return
            self.failure = reason if isinstance(reason, Error) else Error("the stream is closed")
        self._ended.set()
        # A write to a frozen peer never returns, and a status would wait behind it.
        if self._writing.acquire(timeout=0.5):
            try:
                self._finish(reason)
            finally:
                self._writing.release()
        else:
            self._cancel()

    def _parse(self, data: bytes) -> In:
        try:
            message: Any = self._kind.FromString(data)
        except DecodeError:
            raise ProtocolError(f"a message is not a {self._kind.__name__}") from None
        self._received += 1
        if message.number != self._received:
            raise ProtocolError(f"a message has the number {message.number}, want {self._received}")
        parsed: In = message
        return parsed

    def _keep_lease(self) -> None:
        """Count beats and not time, so that a suspended process does not blame its peer."""
        sent = 0
        while not self._ended.wait(self._lease / _BEATS_PER_LEASE):
            self._silent_beats += self._waiting
            if self._silent_beats > _BEATS_PER_LEASE:
                silence = f"no heartbeat came for {self._lease:g}s"
                self.end(LostError(f"{silence}, so the other end is frozen or cut off"))
            elif late := self._overdue():
                self.end(LostError(late))
            elif sent == self._sent and self._writing.acquire(blocking=False):
                try:
                    if not self.failure:
                        self._write(b"")
                finally:
                    self._writing.release()
            sent = self._sent
