"""The client's side of an environment's stream."""

import math
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import grpc
import numpy as np

from perturb._channels import Array, Discrete
from perturb._environment_service import BAD_OUTCOME, SERVICE
from perturb._episodes import rewards_of
from perturb._errors import InvalidError, LostError, ProtocolError, Refusal
from perturb._factory import to_json
from perturb._lanes import check_lane_count
from perturb._link import CHANNEL_OPTIONS, LEASE_HEADER, TOKEN_HEADER, Link
from perturb._outcome import DEFAULT_STEP_TIMEOUT, DEFAULT_STOP_TIMEOUT
from perturb._space import Columns, Space
from perturb._tls import is_loopback, read_tls, split_address
from perturb.v1 import space_pb2
from perturb.v1.environment_pb2 import Close, End, Open, Reset, RunRequest, RunResponse, Step

_OPEN_TIMEOUT = 600.0
_BAD_DECLARATION = Refusal(ProtocolError, "the environment's declaration")
_BAD_STEP = Refusal(InvalidError, "a step")


class Options(TypedDict, total=False):
    """What to ask a daemon for, and how to reach it."""

    kind: str
    """Which world, for a daemon that serves several."""
    config: Mapping[str, Any]
    """The world's settings: the other keys of an experiment's `environment` section."""
    resume: bool
    """Go on after a halt, such as an instrument's abort."""
    token: str
    """Default: PERTURB_TOKEN. It is sent only over loopback or TLS."""
    tls: str | os.PathLike[str]
    """A directory made by `orchestrator certs`. Default: PERTURB_TLS."""
    lease: float
    """The seconds of silence after which either side counts as lost. Default: 5."""


@dataclass(frozen=True)
class Reply:
    """What followed a reset or a step, for its lanes and in their order."""

    observations: Columns
    rewards: Array
    times: Array | None
    ends: Sequence[End]


def open_link(address: str, method: str, kind: type[Any], options: Options) -> Link[Any]:
    """Start a stream, on a connection of its own."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown options {sorted(unknown)}, want {list(Options.__annotations__)}")
    host, _ = split_address(address)
    token = options.get("token", os.environ.get("PERTURB_TOKEN"))
    tls = options.get("tls", os.environ.get("PERTURB_TLS"))
    lease = options.get("lease", 5.0)
    settings = [*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0), ("grpc.enable_retries", 0)]
    # A connection that is not shared is tried at once, whatever became of earlier ones.
    settings.append(("grpc.use_local_subchannel_pool", 1))
    if tls:
        credentials = grpc.ssl_channel_credentials(*read_tls(tls, "client"))
        channel = grpc.secure_channel(address, credentials, settings)
    else:
        channel = grpc.insecure_channel(address, settings)
    headers = [(LEASE_HEADER, str(round(lease * 1000)))]
    if token and (tls or is_loopback(host)):
        headers.append((TOKEN_HEADER, f"Bearer {token}"))

    outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    start: Callable[..., Any] = channel.stream_stream(method)
    incoming = start(iter(outgoing.get, None), metadata=headers)

    def hang_up(_reason: object = None) -> None:
        incoming.cancel()
        outgoing.put(None)
        channel.close()

    return Link(kind, incoming, outgoing.put, hang_up, hang_up, lease)


def _by_index(space: Space, *, actions: bool = False) -> Space:
    channels = {
        name: Discrete(len(channel.choices)) if isinstance(channel, Discrete) else channel
        for name, channel in space.channels.items()
    }
    return Space(channels, actions=actions)


class Client:
    """Holds one instance of a daemon's environment. Discrete values are indices here."""

    def __init__(self, address: str, lanes: int, options: Options) -> None:
        check_lane_count(lanes)
        request = Open(
            kind=options.get("kind", ""),
            config_json=to_json(dict(options.get("config", {}))),
            lanes=lanes,
            resume=options.get("resume", False),
        )
        self._lanes = lanes
        self._link: Link[RunResponse] = open_link(address, f"/{SERVICE}/Run", RunResponse, options)
        # The heartbeats of a forgotten client would hold a device for ever. The collector may run
        # on one of gRPC's own threads, where hanging up would wait for itself.
        weakref.finalize(self, threading.Thread(target=self._link.end).start).atexit = False
        self.opened = self._ask(RunRequest(open=request), "opened", _OPEN_TIMEOUT).opened
        with _BAD_DECLARATION:
            self.observations = Space.declared(self.opened.observations)
            self.actions = Space.declared(self.opened.actions, actions=True)
        self._observed = _by_index(self.observations)
        self._acted = _by_index(self.actions, actions=True)
        self._step_timeout = self.opened.step_timeout.ToNanoseconds() / 1e9 or DEFAULT_STEP_TIMEOUT
        if 0 < self.opened.capacity < lanes:
            self.close()
            raise InvalidError(f"{lanes} lanes are asked for, but it holds {self.opened.capacity}")

    def reset(self, lanes: list[int], seeds: list[int]) -> Reply:
        """Start an episode in each of some ascending lanes."""
        if not all(0 <= seed < 1 << 64 for seed in seeds):
            raise InvalidError(f"the seeds are {seeds!r:.80}, want 0 to 2**64 - 1")
        return self._exchange(RunRequest(reset=Reset(lanes=lanes, seeds=seeds)), lanes, False)

    def step(self, lanes: list[int], actions: Mapping[str, Any]) -> Reply:
        """Apply one action in each of some ascending lanes."""
        with _BAD_STEP:
            batch = self._acted.encode(actions, len(lanes))
        step = Step(lanes=lanes if len(lanes) < self._lanes else (), actions=batch)
        return self._exchange(RunRequest(step=step), lanes, self.opened.rewards)

    def close(self) -> None:
        """Wait until the environment is safe, unless the stream has already ended."""
        if not self._link.failure:
            timeout = self.opened.stop_timeout.ToNanoseconds() / 1e9 or DEFAULT_STOP_TIMEOUT
            self._ask(RunRequest(close=Close()), "closed", timeout)
            self._link.end()

    def _ask(self, request: RunRequest, body: Any, timeout: float) -> RunResponse:
        asked = time.monotonic()
        self._link.limit(lambda: asked, timeout, "the reply")
        try:
            self._link.send(request)
            reply = self._link.receive()
            asked = math.inf
            if reply is None:
                raise LostError("the environment ended the stream without an answer")
            if not reply.HasField(body):
                raise ProtocolError(f"reply {reply.number} is not the {body} that was due")
        except BaseException as error:  # After Ctrl-C too, a late reply must answer nothing.
            self._link.end(error)
            raise
        return reply

    def _exchange(self, request: RunRequest, lanes: list[int], rewards: bool) -> Reply:
        outcome = self._ask(request, "outcome", self._step_timeout).outcome
        with BAD_OUTCOME:
            if len(outcome.times) != len(lanes) * self.opened.times:
                raise ValueError(f"there are {len(outcome.times)} times for {len(lanes)} lanes")
            if outcome.ends and not {end.lane for end in outcome.ends} <= set(lanes):
                raise ValueError("a lane ends that was not in the request")
            if not all(0 < end.ending <= space_pb2.ENDING_INTERRUPTED for end in outcome.ends):
                raise ValueError("a lane ends neither terminated, truncated nor interrupted")
            return Reply(
                self._observed.decode(outcome.observations, len(lanes)),
                rewards_of(outcome.rewards, rewards, len(lanes)),
                np.array(outcome.times[:]) if self.opened.times else None,
                outcome.ends,
            )
