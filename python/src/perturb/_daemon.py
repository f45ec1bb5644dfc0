"""What makes a process a daemon: its flags, the ready line, signals and the end of its parent."""

import argparse
import contextlib
import io
import os
import queue
import signal
import sys
import threading
from functools import partial
from typing import Any, TextIO

from perturb._errors import InvalidError
from perturb._server import Server, Service

READY_PREFIX = "perturb 1 "


def daemon_flags() -> argparse.ArgumentParser:
    """Return the flags that every daemon takes, for use as a parent parser."""
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_argument("--listen", metavar="HOST:PORT", help="default: a free port on loopback")
    flags.add_argument("--tls", metavar="DIR", help="a directory made by `orchestrator certs`")
    return flags


def run_daemon(service: Service) -> None:
    """Listen, print the ready line, and serve until a signal comes or the parent is gone."""
    # gRPC's fork handlers can hang a worker that the user's code forks from a running server.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    flags, _ = daemon_flags().parse_known_args()
    assigned = None if flags.listen else os.environ.get("PERTURB_LISTEN")
    stop: queue.SimpleQueue[None] = queue.SimpleQueue()  # Unlike an Event, safe in a handler.
    _stop_on_signals(stop)
    parent = _take_stdin() if assigned else None
    try:
        server = Server(
            service,
            address=flags.listen or assigned or "127.0.0.1:0",
            token=os.environ.get("PERTURB_TOKEN", ""),
            tls=flags.tls or os.environ.get("PERTURB_TLS", ""),
        )
    except InvalidError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None

    sys.stdout, sys.stderr = _log_to(sys.stdout), _log_to(sys.stderr)
    # The newline ends whatever the user's code has half printed. One write keeps the line whole.
    opening = "\n" if assigned else ""
    os.write(1, f"{opening}{READY_PREFIX}{server.address}\n".encode())
    if parent is not None:
        threading.Thread(target=_await_parent, args=(parent, stop), daemon=True).start()
    while True:
        with contextlib.suppress(queue.Empty):
            stop.get(timeout=0.5)  # Only a wait that ends lets handlers run on every platform.
            break

    if not server.stop():
        print("stopping without close(): a call into your code has not returned", file=sys.stderr)
        os._exit(1)  # A normal exit would wait for that call's thread.


def _stop_on_signals(stop: queue.SimpleQueue[None]) -> None:
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, SIGHUP stays ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    for number in numbers:
        before = signal.signal(number, lambda *_: stop.put(None))
        if sys.platform != "win32":  # A worker that the user's code forks must stay killable.
            os.register_at_fork(
                after_in_child=partial(signal.signal, number, before or signal.SIG_DFL)
            )


def _take_stdin() -> int:
    """Keep the parent's pipe from input() and subprocesses, which would wait on it for ever."""
    pipe = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _await_parent(pipe: int, stop: queue.SimpleQueue[None]) -> None:
    with contextlib.suppress(OSError):  # An error is an end too.
        while os.read(pipe, 4096):
            pass
    stop.put(None)


class _Log(io.FileIO):
    """Output that never fails: a print to a dead parent must not keep a device from going safe."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def _log_to(stream: TextIO) -> TextIO:
    """Return a standard stream that is flushed at each line, and cannot raise."""
    if stream is None or stream not in (sys.__stdout__, sys.__stderr__):
        return stream
    stream.flush()
    file = io.BufferedWriter(_Log(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(file, stream.encoding, "backslashreplace", line_buffering=True)
