"""Serving a user's class as an agent: the agent's side of the protocol."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal

from perturb._actors import BAD_DECISION, NO_STATE, PlainActor, VectorizedActor
from perturb._agent_types import Evaluation, Learned, Lesson, Task
from perturb._daemon import run_daemon
from perturb._episodes import EpisodeReader, rewards_of
from perturb._errors import ExhaustedError, InvalidError, ProtocolError, Refusal
from perturb._factory import check_methods, configure, read_config, to_json
from perturb._lanes import Lanes, check_lane_count, close
from perturb._link import Link
from perturb._outcome import for_each_lane, seconds
from perturb._server import Service
from perturb._space import Space
from perturb.v1 import agent_pb2 as pb

MAX_SNAPSHOT_BYTES = 1 << 30

_CHUNK_BYTES = 1 << 20
_REPLAYS = {"new": pb.REPLAY_NEW, "all": pb.REPLAY_ALL}
_BAD_SETUP = Refusal(InvalidError, "the setup")
_BAD_DECLARATION = Refusal(InvalidError, "the agent's declaration")
_BAD_TURN = Refusal(InvalidError, "an observation")
_BAD_MODEL = Refusal(ProtocolError, "the agent's model")


def serve_agent(
    factory: Callable[..., Any], *, vectorized: bool = False, replay: Literal["new", "all"] = "new"
) -> None:
    """Make this process a daemon for an agent, under `command:` or `address:`.

    An instance lives for one call from the orchestrator. All that it learns must go into the
    snapshot that `learn` returns, which later instances find in their `Task`.

    Args:
        factory: A class, or a function that returns an instance, called as
            `factory(task, **config)`. An instance has `act(observation, reward)`, which returns a
            dict of actions or a `Decision`. It may also have `reset(seed)`, `learn(lesson)`,
            `score(lesson)` and `close()`.
        vectorized: One instance holds all the lanes of a stream, and has
            `act(lanes, observation, reward, random)` and maybe `reset(lanes, random)`.
        replay: Whether `learn` gets the episodes of the round just played, or of all so far.
    """
    if replay not in _REPLAYS:
        raise InvalidError(f"replay is {replay!r}, want 'new' or 'all'")
    service = _AgentService(factory, vectorized, _REPLAYS[replay])
    streams: Any = {
        "Act": (pb.ActRequest, service.act),
        "Learn": (pb.LearnRequest, service.learn),
        "Score": (pb.ScoreRequest, service.score),
    }
    unary = {"Describe": (pb.DescribeRequest, service.describe)}
    run_daemon(Service("perturb.v1.AgentService", streams, unary))


class _Setup:
    """The task that a call begins with."""

    def __init__(self, opening: Any) -> None:
        if not opening.HasField("setup"):
            raise ProtocolError("the call does not begin with a setup")
        setup: pb.Setup = opening.setup
        with _BAD_SETUP:
            self.observations = Space.declared(setup.observations)
            self.actions = Space.declared(setup.actions, actions=True)
        self.config = read_config(setup.kind, setup.config_json)
        self.task = Task(self.observations.channels, self.actions.channels, setup.rewards)


class _AgentService:
    def __init__(self, factory: Callable[..., Any], vectorized: bool, replay: pb.Replay) -> None:
        self._factory, self._vectorized, self._replay = factory, vectorized, replay

    def describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        setup = _Setup(request)
        agent = configure(self._factory, setup.config, task=setup.task)()
        try:
            with _BAD_DECLARATION:
                actor = VectorizedActor if self._vectorized else PlainActor
                check_methods(agent, actor.ACT)
                check_methods(agent, actor.RESET, "learn(lesson)", "score(lesson)", optional=True)
                return pb.DescribeResponse(
                    replay=self._replay if hasattr(agent, "learn") else pb.REPLAY_UNSPECIFIED,
                    act_timeout=timedelta(seconds=seconds(agent, "act_timeout", 0)),
                    learn_timeout=timedelta(seconds=seconds(agent, "learn_timeout", 0)),
                )
        finally:
            close(agent)

    def act(self, link: Link[pb.ActRequest]) -> None:
        if (first := link.receive()) is None:
            return
        setup, count = _Setup(first.open), first.open.lanes
        check_lane_count(count, max(setup.observations.width, setup.actions.width))
        snapshot = _receive_snapshot(link, first.open.snapshot_size)
        task = replace(setup.task, snapshot=snapshot, explore=first.open.explore, lanes=count)
        make = configure(self._factory, setup.config, task=task)
        actor = (
            VectorizedActor(make(), count) if self._vectorized else PlainActor(make, setup.actions)
        )
        with closing(actor):
            tracked = Lanes(count)
            link.send(pb.ActResponse(ready=pb.Ready()))
            while (request := link.receive()) is not None:
                if not request.HasField("observe"):
                    raise ProtocolError(f"message {request.number} is not an observe")
                link.send(_decide(request.observe, actor, setup, tracked))

    def learn(self, link: Link[pb.LearnRequest]) -> None:
        with self._lesson(link) as (agent, lesson):
            result = agent.learn(lesson)
        learned = result if isinstance(result, Learned) else Learned(result)
        if not isinstance(learned.snapshot, bytes):
            kind = type(learned.snapshot).__name__
            raise ProtocolError(f"learn gave a snapshot of the type {kind}, want bytes")
        with _BAD_MODEL:
            model = to_json(learned.model).encode()
        for chunk in _chunks(learned.snapshot):
            link.send(pb.LearnResponse(snapshot=chunk))
        for chunk in _chunks(b"" if learned.model is None else model):
            link.send(pb.LearnResponse(model=chunk))
        link.send(pb.LearnResponse(done=pb.Done()))

    def score(self, link: Link[pb.ScoreRequest]) -> None:
        with self._lesson(link) as (agent, lesson):
            result = agent.score(lesson) if hasattr(agent, "score") else None
        link.send(pb.ScoreResponse(evaluation=None if result is None else _evaluation(result)))

    @contextmanager
    def _lesson(self, link: Link[Any]) -> Iterator[tuple[Any, Lesson]]:
        opening = (link.receive() or pb.LearnRequest()).open
        setup = _Setup(opening)
        task = replace(setup.task, snapshot=_receive_snapshot(link, opening.snapshot_size))
        episodes = EpisodeReader(link, setup.observations, setup.actions, task.rewards)
        agent = configure(self._factory, setup.config, task=task)()
        try:
            if not hasattr(agent, "learn"):
                raise ProtocolError("this agent does not learn")
            yield (
                agent,
                Lesson(episodes, opening.round, opening.rounds, opening.seed, opening.recorded),
            )
        finally:
            close(agent)
        episodes.skip_rest()  # The client listens only once it has sent everything.


def _decide(
    turn: pb.Observe, actor: PlainActor | VectorizedActor, setup: _Setup, tracked: Lanes
) -> pb.ActResponse:
    with _BAD_TURN:
        started = tracked.start(turn.started, turn.seeds) if turn.started or turn.seeds else None
        lanes = tracked.live(turn.lanes)
        if started is not None and turn.lanes and not set(turn.started) <= set(turn.lanes):
            raise ValueError("a lane starts without an observation")
        observations = setup.observations.decode(turn.observations, len(lanes))
        rewards = rewards_of(turn.rewards, setup.task.rewards, len(lanes))
    if started is not None:
        actor.start(started, turn.seeds[:])
    decision = actor.act(lanes, observations, rewards)
    reply = pb.ActResponse()
    reply.decision.SetInParent()
    with BAD_DECISION:
        reply.decision.actions.extend(setup.actions.encode(decision.action, len(lanes)))
        if decision.state is not None:
            states = for_each_lane("state", decision.state, len(lanes))
            if states.dtype.kind == "f" or states.min() < 0 or states.max() > NO_STATE:
                raise ValueError(f"`state` is {states}, want integers from 0 to {NO_STATE}")
            reply.decision.states = states.astype("<u2").tobytes()
    return reply


def _receive_snapshot(link: Link[Any], size: int) -> bytes:
    """Grow with what really arrives, not with the size claimed."""
    if size > MAX_SNAPSHOT_BYTES:
        limit = f"the limit of {MAX_SNAPSHOT_BYTES >> 20} MiB"
        raise ExhaustedError(f"a snapshot of {size} bytes is larger than {limit}")
    snapshot = bytearray()
    while len(snapshot) < size:
        chunk = getattr(link.receive(), "snapshot", b"")
        snapshot += chunk
        if not chunk or len(snapshot) > size:
            raise ProtocolError(
                f"the snapshot has {len(snapshot)} bytes, want the {size} announced"
            )
    return bytes(snapshot)


def _chunks(data: bytes) -> Iterator[bytes]:
    return (data[at : at + _CHUNK_BYTES] for at in range(0, len(data), _CHUNK_BYTES))


def _evaluation(result: Any) -> pb.Evaluation:
    if not isinstance(result, Evaluation):
        raise ProtocolError(f"score returned {result!r:.80}, want a perturb.Evaluation or None")
    figures = [result.predictive_information, *result.interval, result.log_loss]
    if not all(map(math.isfinite, [*figures, *result.baselines.values()])):
        raise ProtocolError(f"the agent's evaluation is {result}, want finite numbers")
    return pb.Evaluation(
        predictive_information=result.predictive_information,
        interval_low=result.interval[0],
        interval_high=result.interval[1],
        log_loss=result.log_loss,
        steps=result.steps,
        baselines=result.baselines,
    )
