"""The environment's side of the protocol."""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Protocol, TypeAlias

from perturb._channels import Array
from perturb._daemon import run_daemon
from perturb._errors import (
    ExhaustedError,
    InvalidError,
    ProtocolError,
    Refusal,
    describe,
    printable,
)
from perturb._factory import read_config
from perturb._lanes import Copies, Lanes, check_lane_count
from perturb._link import Link
from perturb._outcome import Declaration, Outcome
from perturb._server import Service
from perturb._space import Columns
from perturb.v1.environment_pb2 import Closed, Opened, RunRequest, RunResponse

SERVICE = "perturb.v1.EnvironmentService"
BAD_OUTCOME = Refusal(ProtocolError, "the environment's outcome")

_BAD_DECLARATION = Refusal(InvalidError, "the environment's declaration")
_BAD_RESET = Refusal(InvalidError, "a reset")
_BAD_STEP = Refusal(InvalidError, "a step")
_REWARD_TIME_AND_LANE_BYTES = 32
_LONGEST_TIMEOUT = 1e9  # Seconds. More would overflow a duration in Go.


class World(Protocol):
    """An environment as the service drives it: many lanes at once, with valid arguments."""

    @property
    def copies(self) -> Copies | None:
        """The objects that are stepped one after another, unless the world is vectorized."""

    def declare(self) -> Declaration:
        """Describe the environment, or raise ValueError."""

    def reset(self, lanes: Array, seeds: list[int]) -> Outcome:
        """Start an episode in each lane."""

    def step(self, lanes: Array, actions: Columns) -> Outcome:
        """Apply one action in each lane."""

    def close(self) -> None:
        """Go safe and let go."""


Opener: TypeAlias = Callable[[dict[str, Any], int], World]
"""Makes a world for one stream, from its config and its number of lanes."""


def serve_worlds(opener: Opener, *, reproducible: bool, capacity: int | None) -> None:
    """Make this process a daemon. No capacity means one lane, or any number if reproducible."""
    if capacity is None:
        capacity = 0 if reproducible else 1
    if not 0 <= capacity < 1 << 32:
        raise InvalidError(f"capacity is {capacity}, want a number of lanes, or 0 for no limit")
    service = _EnvironmentService(opener, reproducible, capacity)
    run_daemon(Service(SERVICE, {"Run": (RunRequest, service.run)}))
    if service.close_failed:
        raise SystemExit(1)


class _EnvironmentService:
    def __init__(self, opener: Opener, reproducible: bool, capacity: int) -> None:
        self._opener, self._reproducible, self._capacity = opener, reproducible, capacity
        self._free: float = capacity or math.inf
        self._freed = threading.Condition()
        self.close_failed = False

    def run(self, link: Link[RunRequest]) -> None:
        """Hold one world from the client's open to its close."""
        if (first := link.receive()) is None:
            return
        if not first.HasField("open"):
            raise ProtocolError("the first message is not an open")
        check_lane_count(first.open.lanes)
        count = min(first.open.lanes, self._capacity or first.open.lanes)
        config = read_config(first.open.kind, first.open.config_json)
        with self._reserve(count):
            world = self._opener(config, count)
            try:
                with _BAD_DECLARATION:
                    declared = world.declare()
                self._announce(link, declared, count, world.copies)
                asked_to_close = _play(link, world, declared, Lanes(count))
            finally:
                self._close(link, world)
        if asked_to_close:
            link.send(RunResponse(closed=Closed()))

    @contextmanager
    def _reserve(self, lanes: int) -> Iterator[None]:
        with self._freed:
            # A client that reconnects may get here just before its last stream has let go.
            if not self._freed.wait_for(lambda: self._free >= lanes, timeout=1):
                raise ExhaustedError(
                    f"the environment is in use: {self._free:g} of its {self._capacity} lanes"
                    f" are free, and {lanes} are asked for"
                )
            self._free -= lanes
        try:
            yield
        finally:
            with self._freed:
                self._free += lanes
                self._freed.notify_all()

    def _announce(
        self, link: Link[Any], declared: Declaration, lanes: int, copies: Copies | None
    ) -> None:
        width = max(declared.observations.width, declared.actions.width)
        check_lane_count(lanes, width + _REWARD_TIME_AND_LANE_BYTES)
        link.stop_timeout = declared.stop_timeout
        if not self._reproducible:
            # It may be a device, whose close() is worth waiting out a step for: Python cannot
            # interrupt one.
            link.stop_timeout += declared.step_timeout
        step_timeout = declared.step_timeout
        if copies:
            # The client must allow for every lane's turn, so each single turn is timed here.
            link.limit(lambda: copies.busy_since, step_timeout, "a reset or a step")
            step_timeout = min(step_timeout * lanes, _LONGEST_TIMEOUT)
        opened = Opened(
            observations=declared.observations.declare(),
            actions=declared.actions.declare(),
            capacity=self._capacity,
            reproducible=self._reproducible,
            identity=printable(declared.identity),
            step_timeout=timedelta(seconds=step_timeout),
            stop_timeout=timedelta(seconds=link.stop_timeout),
            rewards=declared.rewards,
            times=declared.times,
            period=timedelta(seconds=declared.period),
        )
        link.send(RunResponse(opened=opened))

    def _close(self, link: Link[Any], world: World) -> None:
        if not self._reproducible:
            link.stop_timeout = math.inf  # A ramp to safety is never abandoned half way.
        try:
            world.close()
        except BaseException as error:
            # The client may be gone, so the daemon's own log gets it too.
            self.close_failed = True
            print(f"the environment failed to close: {describe(error)}", file=sys.stderr)
            raise


def _play(link: Link[RunRequest], world: World, declared: Declaration, tracked: Lanes) -> bool:
    """Answer resets and steps, and report whether the stream ended with a close."""
    while (request := link.receive()) is not None:
        body = request.WhichOneof("body")
        if body == "step":
            step = request.step
            with _BAD_STEP:
                lanes = tracked.live(step.lanes)
                actions = declared.actions.decode(step.actions, len(lanes))
            outcome = world.step(lanes, actions)
        elif body == "reset":
            seeds = request.reset.seeds[:]
            with _BAD_RESET:
                lanes = tracked.start(request.reset.lanes, seeds)
            outcome = world.reset(lanes, seeds)
        elif body == "close":
            return True
        else:
            raise ProtocolError(f"message {request.number} is not a reset, a step or a close")
        reply = RunResponse()
        with BAD_OUTCOME:
            ended = declared.encode(outcome, lanes, reply.outcome, stepped=body == "step")
        link.send(reply)
        if ended:
            tracked.end(ended)
    return False
