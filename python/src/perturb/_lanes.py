"""Lanes: which are in an episode, and the user's object in each."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from perturb._channels import Array
from perturb._errors import ExhaustedError, InvalidError
from perturb._space import MAX_BATCH_BYTES

MAX_LANES = 1 << 16


def check_lane_count(lanes: int, width: int = 1) -> None:
    """Refuse a number of lanes whose values, of `width` bytes each, would not fit in a message."""
    if not 1 <= lanes <= MAX_LANES:
        raise InvalidError(f"{lanes} lanes are asked for, want 1 to {MAX_LANES}")
    if lanes > (fit := max(1, MAX_BATCH_BYTES // width)):
        raise ExhaustedError(
            f"{lanes} lanes pass the limit of {MAX_BATCH_BYTES >> 20} MiB for one batch;"
            f" at most {fit} fit"
        )


class Lanes:
    """Tracks which lanes of a stream are in an episode. A bad list raises ValueError."""

    def __init__(self, count: int) -> None:
        self._all = np.arange(count)
        self._all.flags.writeable = False
        self._live = np.zeros(count, dtype=bool)
        self._idle = count

    def start(self, named: Sequence[int], seeds: Sequence[int]) -> Array:
        """Put lanes in an episode, and return them."""
        if len(seeds) != len(named):
            raise ValueError(f"there are {len(seeds)} seeds for {len(named)} lanes")
        if not named:
            raise ValueError("no lane is named")
        lanes = self._check(named)
        self._mark(lanes, live=True)
        return lanes

    def live(self, named: Sequence[int]) -> Array:
        """Return the lanes of a step, where none named means all. Each must be in an episode."""
        lanes = self._check(named) if named else self._all
        if self._idle and np.count_nonzero(live := self._live[lanes]) < len(lanes):
            raise ValueError(f"lane {lanes[~live][0]} is not in an episode")
        return lanes

    def end(self, lanes: Sequence[int]) -> None:
        """Take lanes out of their episodes."""
        self._mark(lanes, live=False)

    def _mark(self, lanes: Array | Sequence[int], *, live: bool) -> None:
        self._live[lanes] = live
        self._idle = len(self._live) - int(np.count_nonzero(self._live))

    def _check(self, named: Sequence[int]) -> Array:
        lanes = np.array(named[:], dtype=np.intp)
        if np.count_nonzero(lanes[1:] <= lanes[:-1]):
            raise ValueError("the lanes do not ascend")
        if lanes[-1] >= len(self._all):
            raise ValueError(f"lane {lanes[-1]} is outside the stream's {len(self._all)} lanes")
        lanes.flags.writeable = False
        return lanes


class Copies:
    """One object for each lane. The first is made at once, and the others when first used."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make
        self.first = make()
        self._made = {0: self.first}
        self.busy_since = math.inf  # When the turn of the lane now being served began.

    def of(self, lanes: Array) -> Iterator[Any]:
        """Yield the objects of some lanes."""
        made, now = self._made, time.monotonic
        for lane in lanes.tolist():
            self.busy_since = now()
            if lane not in made:
                made[lane] = self._make()
            yield made[lane]
        self.busy_since = math.inf

    def close(self) -> None:
        """Close every object, even if one fails to."""
        self.busy_since = math.inf
        with ExitStack() as closing:
            for copy in self._made.values():
                closing.callback(close, copy)


def close(instance: Any) -> None:
    """Call an object's `close`, if it has one."""
    if hasattr(instance, "close"):
        instance.close()
