"""A random generator with one independent stream for each lane."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perturb._channels import Array

# SplitMix64: Steele, Lea and Flood (2014). Arrays of no dimension make the cheapest operands.
_GAMMA, _MIX_1, _MIX_2, _11, _27, _30, _31 = (
    np.array(constant, dtype=np.uint64)
    for constant in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 11, 27, 30, 31)
)


def _mix(z: Array) -> Array:
    z = z.copy()
    z ^= z >> _30
    z *= _MIX_1
    z ^= z >> _27
    z *= _MIX_2
    z ^= z >> _31
    return z


class LaneRandom:
    """Draws one value for each lane of a call, from that lane's own stream.

    A stream depends on nothing but the seed of the lane's episode, so an episode is the same
    whichever lanes it is batched with. To keep it so, never let other lanes decide how often a
    lane draws: where only some lanes need a number, draw it from `random[mask]`.

    Every method returns an array of the shape `(lanes, *shape)`, and its parameters broadcast
    against that.
    """

    def __init__(self, seeds: Sequence[int] | Array) -> None:
        """Make a generator with one lane for each seed."""
        self._seeds = np.array(seeds, dtype=np.uint64)
        self._states = _mix(self._seeds)
        self._lanes = np.arange(len(self._seeds))

    def __len__(self) -> int:
        return len(self._lanes)

    def __getitem__(self, which: Array | Sequence[int] | slice) -> Self:
        """Return a generator for some of these lanes, which shares their streams."""
        part = object.__new__(type(self))
        part._seeds, part._states, part._lanes = self._seeds, self._states, self._lanes[which]
        return part

    @property
    def seeds(self) -> list[int]:
        """The seed of each lane's episode."""
        return list(self._seeds[self._lanes].tolist())

    def reseed(self, seeds: Sequence[int]) -> None:
        """Start each lane's stream anew."""
        self._seeds[self._lanes] = np.array(seeds, dtype=np.uint64)
        self._states[self._lanes] = _mix(self._seeds[self._lanes])

    def random(self, shape: int | tuple[int, ...] = ()) -> NDArray[np.float64]:
        """Draw uniformly from [0, 1)."""
        states = self._states[self._lanes]
        if shape == ():
            states += _GAMMA
            self._states[self._lanes] = states
        else:
            shape = (shape,) if isinstance(shape, int | np.integer) else shape
            strides = np.arange(math.prod(shape) + 1, dtype=np.uint64) * _GAMMA
            self._states[self._lanes] = states + strides[-1]
            states = (states[:, None] + strides[1:]).reshape(len(self), *shape)
        return (_mix(states) >> _11) * 2.0**-53

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, shape: int | tuple[int, ...] = ()
    ) -> NDArray[np.float64]:
        """Draw uniformly from [low, high)."""
        return np.asarray(self.random(shape) * np.subtract(high, low) + np.asarray(low))

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, shape: int | tuple[int, ...] = ()
    ) -> NDArray[np.float64]:
        """Draw from a normal distribution, by the Box–Muller transform."""
        radius = np.sqrt(-2 * np.log1p(-self.random(shape)))
        return np.asarray(radius * np.cos(2 * np.pi * self.random(shape)) * scale + loc)

    def integers(self, count: ArrayLike, shape: int | tuple[int, ...] = ()) -> NDArray[np.int64]:
        """Draw uniformly from 0 to count − 1. The bias is below count / 2⁵³."""
        return np.asarray(np.multiply(self.random(shape), count), dtype=np.int64)

    def choice(self, options: ArrayLike, shape: int | tuple[int, ...] = ()) -> Array:
        """Draw uniformly from a list."""
        listed = np.asarray(options)
        return listed[self.integers(len(listed), shape)]
