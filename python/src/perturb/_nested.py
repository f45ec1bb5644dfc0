"""Environments whose values are nests of arrays, as in Gymnasium and dm_env.

A layout says which channels a nested value becomes, and converts a list of such values, one for
each lane, to and from columns.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from perturb._channels import ELEMENT_TYPES, MAX_CHOICES, Array, Channel, Continuous, Discrete
from perturb._daemon import daemon_flags
from perturb._environment_service import BAD_OUTCOME
from perturb._lanes import Copies
from perturb._outcome import Declaration, Outcome
from perturb._space import Columns, Space, check_distinct

# A larger array of discrete values is one channel of integers, not one channel for each element.
MAX_SEPARATE_ELEMENTS = 64

_STEP = "observation", "reward", "terminated", "truncated", "info"


@dataclass(frozen=True)
class _Leaf:
    name: str
    channel: Channel
    dtype: np.dtype[Any]
    scalar: bool = False  # A value is a NumPy scalar, and not an array of no dimension.

    def channels(self) -> list[tuple[str, Channel]]:
        return [(self.name, self.channel)]

    def gather(self, values: Sequence[Any] | Array) -> dict[str, Any]:
        return {self.name: values}

    def scatter(self, columns: Columns, lanes: int) -> list[Any]:
        column = columns[self.name].astype(self.dtype, copy=False)
        if self.scalar or column.ndim > 1:
            return list(column)
        return [column[lane, ...] for lane in range(lanes)]


@dataclass(frozen=True)
class _Group:
    parts: Mapping[Any, "Layout"]
    build: Callable[[list[Any]], Any]  # Makes one value from its parts, in order.

    def channels(self) -> list[tuple[str, Channel]]:
        return [channel for part in self.parts.values() for channel in part.channels()]

    def gather(self, values: Sequence[Any] | Array) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for key, part in self.parts.items():
            try:
                members = [value[key] for value in values]
            except (LookupError, TypeError):
                raise ValueError(f"a value lacks its part {key!r}") from None
            columns |= part.gather(members)
        return columns

    def scatter(self, columns: Columns, lanes: int) -> list[Any]:
        members = [part.scatter(columns, lanes) for part in self.parts.values()]
        return [self.build([member[lane] for member in members]) for lane in range(lanes)]


Layout: TypeAlias = _Leaf | _Group


def array_layout(
    name: str, low: ArrayLike, high: ArrayLike, shape: tuple[int, ...], dtype: Any
) -> Layout:
    """Return one continuous channel, of the narrowest type that holds the dtype."""
    dtype = np.dtype(dtype)
    kinds = "f" if dtype.kind == "f" else "iu"
    fitting = [t for t in ELEMENT_TYPES if t.kind in kinds and np.can_cast(dtype, t)]
    if dtype == np.uint64:  # Encoding refuses the rare value that does not fit.
        fitting = [np.dtype(np.int64)]
    if not fitting:
        raise ValueError(f"{name!r} has the dtype {dtype}, which is not supported")
    stored = min(fitting, key=lambda t: t.itemsize)
    low, high = (np.broadcast_to(bound, shape) for bound in (low, high))
    return _Leaf(name, Continuous(low, high, shape=shape, dtype=stored), dtype)


def choice_layout(name: str, first: int, count: int, dtype: Any) -> Layout:
    """Return one channel for the integers from `first` on."""
    if count > MAX_CHOICES:
        return _Leaf(name, Continuous(first, first + count - 1, dtype=np.int64), dtype, scalar=True)
    return _Leaf(name, Discrete(range(first, first + count)), dtype, scalar=True)


def choices_layout(name: str, first: Array, count: Array, dtype: Any) -> Layout:
    """Return a discrete channel for each element of an array of integers, if there are few."""
    if count.size > MAX_SEPARATE_ELEMENTS:
        return array_layout(name, first, first + (count - 1), count.shape, dtype)
    parts = {}
    for at in np.ndindex(count.shape):
        key = at[0] if len(at) == 1 else at  # A flat value may well be a list.
        element = "_".join(map(str, (name, *at)))
        parts[key] = choice_layout(element, int(first[at]), int(count[at]), dtype)
    return _Group(parts, lambda members: np.array(members, dtype).reshape(count.shape))


def group_layout(
    name: str, members: Mapping[Any, Any] | Sequence[Any], layout: Callable[[Any, str], Layout]
) -> Layout:
    """Return the layout of a dict or a tuple. The keys of an outermost dict stand alone."""
    if isinstance(members, Mapping):
        prefix = "" if name in ("observation", "action") else f"{name}_"
        parts = {key: layout(member, f"{prefix}{key}") for key, member in members.items()}
        return _Group(parts, lambda values: dict(zip(parts, values, strict=True)))
    return _Group({i: layout(member, f"{name}_{i}") for i, member in enumerate(members)}, tuple)


class NestedWorld:
    """Copies of an environment with Gymnasium's `reset` and `step`, one for each lane."""

    def __init__(
        self,
        copies: Copies,
        layouts: Callable[[Any], tuple[Layout, Layout]],
        identity: str,
        check_bounds: bool,
    ) -> None:
        """`layouts` gives those of a copy's observations and actions, or raises ValueError."""
        self.copies, self._layouts = copies, layouts
        self._identity, self._check_bounds = identity, check_bounds

    def declare(self) -> Declaration:
        self._observations, self._actions = self._layouts(self.copies.first)
        observations, actions = self._observations.channels(), self._actions.channels()
        for channels in (observations, actions):
            check_distinct(name for name, _ in channels)
        if not self._check_bounds:
            observations = [(name, _unbounded(channel)) for name, channel in observations]
        spaces = Space(dict(observations)), Space(dict(actions), actions=True)
        return Declaration(*spaces, self._identity, rewards=True)

    def reset(self, lanes: Array, seeds: list[int]) -> Outcome:
        pairs = zip(self.copies.of(lanes), seeds, strict=True)
        results = [copy.reset(seed=seed) for copy, seed in pairs]
        with BAD_OUTCOME:
            observations, _ = _unzip(results, "reset", ("observation", "info"))
            return Outcome(self._observations.gather(observations))

    def step(self, lanes: Array, actions: Columns) -> Outcome:
        pairs = zip(self.copies.of(lanes), self._actions.scatter(actions, len(lanes)), strict=True)
        results = [copy.step(action) for copy, action in pairs]
        with BAD_OUTCOME:
            observations, rewards, terminated, truncated, _ = _unzip(results, "step", _STEP)
            return Outcome(
                self._observations.gather(observations),
                rewards,
                any(terminated) and terminated,
                any(truncated) and truncated,
            )

    def close(self) -> None:
        self.copies.close()


def _unzip(results: list[Any], method: str, parts: tuple[str, ...]) -> list[tuple[Any, ...]]:
    """Turn one tuple for each lane into one for each part. The older Gym's have other parts."""
    if not isinstance(results[0], tuple) or len(results[0]) != len(parts):
        raise ValueError(f"{method} returned {results[0]!r:.80}, want ({', '.join(parts)})")
    return list(zip(*results, strict=True))


def _unbounded(channel: Channel) -> Channel:
    if isinstance(channel, Discrete):
        return channel
    return Continuous(shape=channel.shape, dtype=channel.dtype)


def adaptor_flags(program: str, description: str) -> argparse.ArgumentParser:
    """Return the flags that the adaptors' commands share."""
    flags = argparse.ArgumentParser(
        program, description=description, parents=[daemon_flags()], allow_abbrev=False
    )
    flags.add_argument("--capacity", type=int, metavar="N", help="most lanes at once; 0: no limit")
    flags.add_argument(
        "--ignore-bounds", action="store_true", help="its observations leave their declared bounds"
    )
    return flags
