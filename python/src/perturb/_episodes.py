"""Turning the chunks of a Learn or Score stream back into whole episodes."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from perturb._agent_types import Episode
from perturb._channels import Array
from perturb._errors import InvalidError, ProtocolError, Refusal
from perturb._link import Link
from perturb._space import Columns, Space
from perturb.v1 import agent_pb2, space_pb2

MAX_EPISODE_BYTES = 1 << 30

_BAD_EPISODES = Refusal(InvalidError, "a chunk of episodes")
_ENDINGS: dict[int, Any] = {
    space_pb2.ENDING_TERMINATED: "terminated",
    space_pb2.ENDING_TRUNCATED: "truncated",
    space_pb2.ENDING_INTERRUPTED: "interrupted",
}


def rewards_of(given: Any, declared: bool, rows: int) -> Array:
    """Return one reward for each row, which is zero if the environment gives none."""
    if len(given) != (rows if declared else 0):
        raise ValueError(f"there are {len(given)} rewards, want {rows if declared else 0}")
    return np.array(given[:], dtype=np.float64) if declared else np.zeros(rows)


class EpisodeReader:
    """The episodes of one lesson, which can be gone through once."""

    def __init__(self, link: Link[Any], observations: Space, actions: Space, rewards: bool) -> None:
        self._link = link
        self._observations, self._actions, self._rewards = observations, actions, rewards
        self._row_bytes = observations.width + actions.width + 8 * rewards
        # The rows so far of an episode that has not ended, and the piece that must come next.
        self._parts: list[tuple[Columns, Columns, Array]] = []
        self._expected: tuple[int, int, int] | None = None
        self._episodes, self._begun = self._read(), False

    def __iter__(self) -> Iterator[Episode]:
        if self._begun:  # A second loop over a generator would learn from nothing, and not say so.
            raise RuntimeError("lesson.episodes can be read once; keep list(lesson.episodes)")
        self._begun = True
        return self._episodes

    def skip_rest(self) -> None:
        """Read past whatever the agent has left unread."""
        deque(self._episodes, maxlen=0)

    def _read(self) -> Iterator[Episode]:
        """Yield whole episodes until the client says that it is done."""
        while (message := self._link.receive()) is not None and message.HasField("episodes"):
            with _BAD_EPISODES:
                episodes = list(self._add(message.episodes))
            yield from episodes
        if message is None or not message.HasField("done"):
            raise ProtocolError("the episodes end without a done")
        if self._expected:
            raise InvalidError(f"episode {self._expected[1]} has no ending")

    def _add(self, chunk: agent_pb2.Episodes) -> Iterator[Episode]:
        rows = sum(piece.rows for piece in chunk.pieces)
        observations = self._observations.decode(chunk.observations, rows, bounded=False)
        actions = self._actions.decode(chunk.actions, rows, bounded=False)
        rewards = rewards_of(chunk.rewards, self._rewards, rows)
        start = 0
        for piece in chunk.pieces:
            self._check(piece)
            span = slice(start, start + piece.rows)
            start = span.stop
            self._parts.append((_cut(observations, span), _cut(actions, span), rewards[span]))
            total = piece.first_step + piece.rows
            self._expected = None if piece.ending else (piece.round, piece.episode, total)
            if piece.ending:
                parts, self._parts = self._parts, []
                if kept := total - (piece.ending == space_pb2.ENDING_INTERRUPTED):
                    yield _episode(piece, parts, kept)

    def _check(self, piece: agent_pb2.Piece) -> None:
        if piece.rows < 1 or (piece.ending and piece.ending not in _ENDINGS):
            raise ValueError(f"episode {piece.episode} has an empty piece, or an unknown ending")
        if self._expected and self._expected != (piece.round, piece.episode, piece.first_step):
            raise ValueError(f"episode {self._expected[1]} has no ending")
        if not self._expected and piece.first_step:
            raise ValueError(f"episode {piece.episode} starts at step {piece.first_step}, want 0")
        if (piece.first_step + piece.rows) * self._row_bytes > MAX_EPISODE_BYTES:
            limit = f"the limit of {MAX_EPISODE_BYTES >> 20} MiB"
            raise ValueError(f"episode {piece.episode} is larger than {limit}")


def _cut(columns: Columns, rows: slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _episode(
    last: agent_pb2.Piece, parts: list[tuple[Columns, Columns, Array]], rows: int
) -> Episode:
    observations, actions = (
        {name: np.concatenate([part[name] for part in side]) for name in side[0]}
        for side in ([part[0] for part in parts], [part[1] for part in parts])
    )
    return Episode(
        round=last.round,
        number=last.episode,
        observations=_cut(observations, slice(rows)),
        actions=_cut(actions, slice(1, rows)),
        rewards=np.concatenate([part[2] for part in parts])[1:rows],
        ending=_ENDINGS[last.ending],
    )
