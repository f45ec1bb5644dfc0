"""A gRPC server with health, reflection, the token and the protocol's limits."""

import hmac
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from perturb._errors import InvalidError, LostError, to_status
from perturb._link import CHANNEL_OPTIONS, LEASE_HEADER, TOKEN_HEADER, Link
from perturb._tls import is_loopback, read_tls, split_address

MAX_STREAMS = 1024

_MIN_LEASE_MS, _UNSTATED_LEASE_MS, _MAX_LEASE_MS = 100, 30_000, 600_000
_STOPPING = "the daemon is stopping"


@dataclass(frozen=True)
class Service:
    """A service's full name, and by name each method's request type and handler."""

    name: str
    streams: Mapping[str, tuple[type[Message], Callable[[Link[Any]], None]]]
    unary: Mapping[str, tuple[type[Message], Callable[[Any], Message]]] = field(
        default_factory=dict
    )


class Server:
    """Serves one service from the moment it is made."""

    def __init__(self, service: Service, address: str, token: str, tls: str) -> None:
        self._links: set[Link[Any]] = set()
        self._changed = threading.Condition()
        self._stopping = False
        self._grpc = grpc.server(
            ThreadPoolExecutor(MAX_STREAMS, thread_name_prefix="perturb"),
            interceptors=[_TokenCheck(token)] if token else [],
            # With gRPC's default, a second daemon would share the port and take half the calls.
            options=[*CHANNEL_OPTIONS, ("grpc.so_reuseport", 0)],
            maximum_concurrent_rpcs=MAX_STREAMS,
        )
        handlers = {name: self._stream(*method) for name, method in service.streams.items()}
        handlers |= {name: _unary(*method) for name, method in service.unary.items()}
        self._grpc.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service.name, handlers)]
        )
        healthy = health.HealthServicer()
        healthy.set(service.name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(healthy, self._grpc)
        reflection.enable_server_reflection(
            [service.name, health.SERVICE_NAME, reflection.SERVICE_NAME], self._grpc
        )
        self.address = self._bind(address, tls)
        self._grpc.start()

    def stop(self) -> bool:
        """End every stream, and report whether each cleaned up within its stop timeout."""
        began = time.monotonic()
        with self._changed:
            self._stopping = True
            links = list(self._links)
        for link in links:
            link.end(LostError(_STOPPING))
        with self._changed:
            while any(time.monotonic() < began + link.stop_timeout for link in self._links):
                self._changed.wait(0.1)
            clean = not self._links
        self._grpc.stop(grace=0.2).wait(1)  # Clients get a moment to read their last status.
        return clean

    def _bind(self, address: str, tls: str) -> str:
        host, port = split_address(address)
        try:
            found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise InvalidError(f"cannot listen on {address}: {error}") from None
        ip = str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
        if not tls and not is_loopback(ip):
            raise InvalidError(
                f"listening on {address}, beyond loopback, needs mutual TLS:"
                " run `orchestrator certs DIR` and pass --tls DIR"
            )
        host = f"[{ip}]" if ":" in ip else ip
        try:
            if not tls:
                return f"{host}:{self._grpc.add_insecure_port(f'{host}:{port}')}"
            authority, key, certificate = read_tls(tls, "server")
            credentials = grpc.ssl_server_credentials([(key, certificate)], authority, True)
            return f"{host}:{self._grpc.add_secure_port(f'{host}:{port}', credentials)}"
        except RuntimeError:
            raise InvalidError(
                f"cannot listen on {address}: the port is taken, or the host is not this machine"
            ) from None

    def _stream(
        self, kind: type[Message], handle: Callable[[Link[Any]], None]
    ) -> "grpc.RpcMethodHandler[Any, Any]":
        def call(
            requests: Iterator[bytes],
            context: grpc.ServicerContext,
            write: Callable[[bytes | None], None],
        ) -> None:
            def finish(error: BaseException | None) -> None:
                if error is not None:
                    code, details = to_status(error)
                    context.set_code(code)
                    context.set_details(details)
                write(None)

            self._run(Link(kind, requests, write, finish, context.cancel, _lease(context)), handle)

        # This asks gRPC for a callback to write with, as its own health service does. Replies
        # that were yielded would keep heartbeats waiting for the user's step.
        behaviour: Any = call
        behaviour.experimental_non_blocking = True
        return grpc.stream_stream_rpc_method_handler(behaviour)

    def _run(self, link: Link[Any], handle: Callable[[Link[Any]], None]) -> None:
        try:
            with self._changed:
                if self._stopping:
                    raise LostError(_STOPPING)
                self._links.add(link)
            handle(link)
            link.end()
        except BaseException as error:  # Even sys.exit() in the user's code ends just one stream.
            link.end(error)
        finally:
            with self._changed:
                self._links.discard(link)
                self._changed.notify_all()


def _unary(
    kind: type[Message], handle: Callable[[Any], Message]
) -> "grpc.RpcMethodHandler[Any, Any]":
    def call(request: Message, context: grpc.ServicerContext) -> bytes:
        try:
            return handle(request).SerializeToString()
        except BaseException as error:
            context.abort(*to_status(error))

    return grpc.unary_unary_rpc_method_handler(call, kind.FromString)


def _lease(context: grpc.ServicerContext) -> float:
    """Return the lease that a call asks for, in seconds."""
    text = str(dict(context.invocation_metadata()).get(LEASE_HEADER, _UNSTATED_LEASE_MS))
    if not (text.isdecimal() and len(text) < 10 and _MIN_LEASE_MS <= int(text) <= _MAX_LEASE_MS):
        want = f"{_MIN_LEASE_MS} to {_MAX_LEASE_MS}"
        context.abort(InvalidError.code, f"{LEASE_HEADER} is {text!r:.40}, want {want}")
    return int(text) / 1000


class _TokenCheck(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._expected = f"Bearer {token}".encode()

    def intercept_service(self, continuation: Callable[[Any], Any], call: Any) -> Any:
        given = [value for key, value in call.invocation_metadata if key == TOKEN_HEADER]
        if len(given) == 1 and hmac.compare_digest(given[0].encode(), self._expected):
            return continuation(call)
        return grpc.stream_stream_rpc_method_handler(self._deny)

    @staticmethod
    def _deny(_requests: object, context: grpc.ServicerContext) -> None:
        context.abort(grpc.StatusCode.UNAUTHENTICATED, "the call lacks the daemon's PERTURB_TOKEN")
