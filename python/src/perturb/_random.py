"""A random generator with one independent stream for each lane."""

import math
from collections.abc import Sequence
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perturb._channels import Array

Shape: TypeAlias = int | tuple[int, ...]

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

    def random(self, *, shape: Shape = ()) -> NDArray[np.float64]:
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
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, *, shape: Shape = ()
    ) -> NDArray[np.float64]:
        """Draw uniformly from [low, high)."""
        return np.asarray(self.random(shape=shape) * np.subtract(high, low) + np.asarray(low))

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, *, shape: Shape = ()
    ) -> NDArray[np.float64]:
        """Draw from a normal distribution, by the Box–Muller transform."""
        radius = np.sqrt(-2 * np.log1p(-self.random(shape=shape)))
        return np.asarray(radius * np.cos(2 * np.pi * self.random(shape=shape)) * scale + loc)

    def integers(
        self, low: ArrayLike, high: ArrayLike | None = None, *, shape: Shape = ()
    ) -> NDArray[np.int64]:
        """Draw uniformly from [low, high), or from [0, low). The bias is below the range / 2⁵³."""
        low, high = (0, low) if high is None else (low, high)
        count = np.subtract(high, low)
        if (count < 1).any():
            raise ValueError(f"there is no integer from {low!r} to below {high!r}")
        return np.asarray((self.random(shape=shape) * count).astype(np.int64) + np.asarray(low))

    def choice(self, options: ArrayLike, *, p: ArrayLike | None = None, shape: Shape = ()) -> Array:
        """Draw from a list, uniformly or with the probabilities along the last axis of `p`."""
        listed = np.asarray(options)
        if p is None:
            return listed[self.integers(len(listed), shape=shape)]
        weights = np.asarray(p, dtype=np.float64)
        totals = weights.cumsum(axis=-1)
        sums = totals[..., -1:]
        if weights.shape[-1] != len(listed) or not ((weights >= 0) & (abs(sums - 1) < 1e-6)).all():
            raise ValueError(f"p is {p!r:.200}, want {len(listed)} probabilities that add up to 1")
        # The last quotient is exactly 1, so rounding can never pick past the end.
        past = totals / sums > self.random(shape=shape)[..., None]
        return np.asarray(listed[past.argmax(axis=-1)])
