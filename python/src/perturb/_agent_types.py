"""What an agent is given, and what it gives back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import ArrayLike

from perturb._channels import Array, Channel


@dataclass(frozen=True)
class Task:
    """All that an agent is told when it is made."""

    observations: Mapping[str, Channel]
    actions: Mapping[str, Channel]
    rewards: bool = False
    """Whether the environment gives rewards."""
    snapshot: bytes = b""
    """What `learn` last returned. Empty before the first round."""
    explore: bool = False
    """True when acting in a learning round, and false when frozen for evaluation."""
    lanes: int = 1
    """The lanes that a vectorized agent must hold."""


@dataclass(slots=True)
class Decision:
    """What `act` returns when the agent has an internal state to log beside its action."""

    action: Mapping[str, Any]
    state: ArrayLike | None = None
    """0 to 65534; None or 65535 for no state yet. If vectorized, one for each lane."""


@dataclass(frozen=True)
class Episode:
    """A logged episode. Action t was chosen after observation t, and led to reward t.

    There is one observation more than there are actions. The last row of an interrupted episode
    is not data, and has been left out.
    """

    round: int
    number: int
    observations: dict[str, Array]
    actions: dict[str, Array]
    rewards: Array
    """Zeros, if the environment gives none."""
    ending: Literal["terminated", "truncated", "interrupted"]


@dataclass(frozen=True)
class Lesson:
    """The argument of `learn` and `score`."""

    episodes: Iterable[Episode]
    """In order of round and number. They arrive as they are read, and can be read once."""
    round: int
    """The round just played, from 1."""
    rounds: int
    """The learning rounds in all."""
    seed: int
    """The call's only source of randomness."""
    recorded: bool
    """The actions come from a recording, not from this agent."""


@dataclass(frozen=True)
class Learned:
    """What `learn` returns when it has more to give than the snapshot."""

    snapshot: bytes
    model: Any = None
    """Anything that JSON can hold, for people to read. It is stored in the run directory."""


@dataclass(frozen=True)
class Evaluation:
    """What `score` returns: a model's performance on held-out data, in bits per future."""

    predictive_information: float
    interval: tuple[float, float]
    """The 95% interval of `predictive_information`."""
    log_loss: float
    steps: int
    baselines: Mapping[str, float] = field(default_factory=dict)
    """The log loss of simpler models on the same steps, by name."""
