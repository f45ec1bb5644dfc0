"""What an environment declares, and what follows each reset and step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perturb._channels import Array, as_numbers
from perturb._errors import printable
from perturb._space import Space
from perturb.v1 import environment_pb2, space_pb2

DEFAULT_STEP_TIMEOUT = 60.0
DEFAULT_STOP_TIMEOUT = 5.0


@dataclass(slots=True)
class Outcome:
    """What `reset` or `step` returns when there is more to say than the observation.

    In a vectorized environment each field holds one value for each lane, or one for all.
    """

    observation: Mapping[str, Any]
    reward: ArrayLike | None = None
    """After a step, if the environment has `rewards = True`."""
    terminated: ArrayLike = False
    """The world reached a final state."""
    truncated: ArrayLike = False
    """A limit on the episode's length was reached."""
    interrupted: str | Sequence[str] = ""
    """The fault that cut the episode short. This last row is logged, but never learned from."""
    time: ArrayLike | None = None
    """When it was observed, in seconds, if the environment has `times = True`."""


@dataclass(frozen=True)
class Declaration:
    """An environment's channels and promises. Durations are in seconds."""

    observations: Space
    actions: Space
    identity: str
    rewards: bool = False
    times: bool = False
    step_timeout: float = DEFAULT_STEP_TIMEOUT
    stop_timeout: float = DEFAULT_STOP_TIMEOUT
    period: float = 0.0

    @classmethod
    def of(cls, instance: Any) -> "Declaration":
        """Read the attributes of a user's environment."""
        return cls(
            Space(getattr(instance, "observations", {})),
            Space(getattr(instance, "actions", {}), actions=True),
            str(getattr(instance, "identity", type(instance).__name__)),
            # A simulator may well keep a list of its own under either name.
            getattr(instance, "rewards", False) is True,
            getattr(instance, "times", False) is True,
            seconds(instance, "step_timeout", DEFAULT_STEP_TIMEOUT),
            seconds(instance, "stop_timeout", DEFAULT_STOP_TIMEOUT),
            seconds(instance, "period", 0.0),
        )

    def encode(
        self, outcome: Outcome, lanes: Array, message: environment_pb2.Outcome, *, stepped: bool
    ) -> list[int]:
        """Fill in a reply, and return the lanes that ended. A fault raises ValueError."""
        count = len(lanes)
        message.observations.extend(self.observations.encode(outcome.observation, count))
        if stepped and (self.rewards or outcome.reward is not None):
            message.rewards.extend(_declared("reward", outcome.reward, self.rewards, count))
        if self.times or outcome.time is not None:
            message.times.extend(_declared("time", outcome.time, self.times, count))

        endings: dict[int, tuple[space_pb2.Ending, str]] = {}
        for at in _flagged("truncated", outcome.truncated, count):
            endings[at] = space_pb2.ENDING_TRUNCATED, ""
        for at in _flagged("terminated", outcome.terminated, count):
            endings[at] = space_pb2.ENDING_TERMINATED, ""
        causes = outcome.interrupted
        if not isinstance(causes, str) or causes:
            causes = np.broadcast_to(np.asarray(causes, dtype=object), count).tolist()
            for at, cause in enumerate(causes):
                if cause:
                    endings[at] = space_pb2.ENDING_INTERRUPTED, printable(str(cause))
        ended = []
        for at, (ending, cause) in sorted(endings.items()):
            ended.append(int(lanes[at]))
            message.ends.add(lane=ended[-1], ending=ending, cause=cause)
        return ended


def seconds(instance: Any, name: str, default: float) -> float:
    """Return an attribute that holds a duration."""
    value = getattr(instance, name, default)
    if not (isinstance(value, Real) and (value == default or 0 < float(value) <= 1e7)):
        raise ValueError(f"`{name}` is {value!r}, want seconds above 0 and at most 1e7")
    return float(value)


def for_each_lane(name: str, values: Any, count: int) -> Array:
    """Return one number for each lane, given that or one for all."""
    try:
        array = np.asarray(values)
        return as_numbers(array if array.ndim else array.repeat(count), (count,))
    except ValueError as error:
        raise ValueError(f"`{name}` {error}") from None


def _declared(name: str, values: Any, declared: bool, count: int) -> list[float]:
    if not declared:
        raise ValueError(f"it has a {name}, so the environment must declare `{name}s = True`")
    return list(for_each_lane(name, values, count).astype(float, copy=False).tolist())


def _flagged(name: str, flags: Any, count: int) -> list[int]:
    return [] if flags is False else for_each_lane(name, flags, count).nonzero()[0].tolist()
