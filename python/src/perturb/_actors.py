"""A user's agent class, spread over the lanes of an Act stream."""

from collections.abc import Callable
from typing import Any

from perturb._agent_types import Decision
from perturb._channels import Array
from perturb._errors import ProtocolError, Refusal
from perturb._lanes import Copies, close
from perturb._random import LaneRandom
from perturb._space import Columns, Space, split

NO_STATE = 65535
BAD_DECISION = Refusal(ProtocolError, "the agent's decision")


def _decision(result: Any) -> Decision:
    return result if isinstance(result, Decision) else Decision(result)


class VectorizedActor:
    """One instance that holds every lane."""

    RESET, ACT = "reset(lanes, random)", "act(lanes, observation, reward, random)"

    def __init__(self, instance: Any, lanes: int) -> None:
        self._instance, self._random = instance, LaneRandom([0] * lanes)

    def start(self, lanes: Array, seeds: list[int]) -> None:
        """Begin an episode in each lane."""
        random = self._random[lanes]
        random.reseed(seeds)
        if hasattr(self._instance, "reset"):
            self._instance.reset(lanes, random)

    def act(self, lanes: Array, observations: Columns, rewards: Array) -> Decision:
        """Choose one action for each lane."""
        return _decision(self._instance.act(lanes, observations, rewards, self._random[lanes]))

    def close(self) -> None:
        """Free what the agent held."""
        close(self._instance)


class PlainActor:
    """One instance for each lane."""

    RESET, ACT = "reset(seed)", "act(observation, reward)"

    def __init__(self, make: Callable[[], Any], actions: Space) -> None:
        self._copies, self._actions = Copies(make), actions

    def start(self, lanes: Array, seeds: list[int]) -> None:
        """Begin an episode in each lane."""
        if hasattr(self._copies.first, "reset"):
            for copy, seed in zip(self._copies.of(lanes), seeds, strict=True):
                copy.reset(seed)

    def act(self, lanes: Array, observations: Columns, rewards: Array) -> Decision:
        """Choose one action for each lane."""
        rows = split(observations, len(lanes))
        turns = zip(self._copies.of(lanes), rows, rewards.tolist(), strict=True)
        each = [_decision(copy.act(row, reward)) for copy, row, reward in turns]
        with BAD_DECISION:
            actions = self._actions.join([decision.action for decision in each])
        if all(decision.state is None for decision in each):
            return Decision(actions)
        states: list[Any] = [NO_STATE if d.state is None else d.state for d in each]
        return Decision(actions, states)

    def close(self) -> None:
        """Free what the agents held."""
        self._copies.close()
