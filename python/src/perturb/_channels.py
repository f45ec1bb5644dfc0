"""Channels: what values one quantity may take, and how a column of them is stored."""

import math
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from perturb._errors import InvalidError
from perturb.v1 import space_pb2

MAX_CHOICES = 1 << 16

Array: TypeAlias = NDArray[Any]

ELEMENT_TYPES: dict[np.dtype[Any], space_pb2.ElementType] = {
    np.dtype("<f8"): space_pb2.ELEMENT_TYPE_FLOAT64,
    np.dtype("<f4"): space_pb2.ELEMENT_TYPE_FLOAT32,
    np.dtype("u1"): space_pb2.ELEMENT_TYPE_UINT8,
    np.dtype("<i4"): space_pb2.ELEMENT_TYPE_INT32,
    np.dtype("<i8"): space_pb2.ELEMENT_TYPE_INT64,
}


def as_numbers(values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return values as an array of the given shape, whose first axis counts lanes."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"has values of unequal shapes, want {shape[1:]} for each") from None
    if array.dtype.kind not in "biuf":
        flat = np.asarray(values, dtype=object).flat
        odd = next((v for v in flat if not isinstance(v, numbers.Real)), values)
        raise ValueError(f"has the value {odd!r}, want a number")
    if array.shape[:1] != shape[:1]:
        raise ValueError(f"has the shape {array.shape}, want {shape}: one value for each lane")
    if array.shape != shape:
        raise ValueError(f"has a value of the shape {array.shape[1:]}, want {shape[1:]}")
    return array


class Discrete:
    """A channel whose value is one of a list of numbers, or one of a list of strings.

    `Discrete(3)` is short for `Discrete([0, 1, 2])`. Your code sees and gives the choices
    themselves, never their positions in the list.
    """

    def __init__(self, choices: int | Iterable[float] | Iterable[str], *, unit: str = "") -> None:
        # A set's order differs between processes.
        if isinstance(choices, str | float | set | frozenset):
            raise InvalidError(f"a channel has the choices {choices!r:.80}, want a list")
        listed = range(choices) if isinstance(choices, int | np.integer) else tuple(choices)
        if not 1 <= len(listed) <= MAX_CHOICES:
            raise InvalidError(f"a channel has {len(listed)} choices, want 1 to {MAX_CHOICES}")
        self.choices: tuple[Any, ...] = tuple(listed)
        self.unit = unit
        self._values = np.array(self.choices)
        self._labelled = all(isinstance(choice, str) for choice in self.choices)
        if not self._labelled and not (
            self._values.dtype.kind in "biuf"
            and self._values.ndim == 1
            and np.isfinite(self._values).all()
        ):
            raise InvalidError(f"{self!r} wants only finite numbers, or only strings")
        if len(set(self.choices)) < len(self.choices):
            raise InvalidError(f"{self!r} lists a choice twice")
        self._stored = np.dtype("u1" if len(listed) <= 256 else "<u2")
        self._order = np.argsort(self._values).astype(self._stored)
        self._sorted = self._values[self._order]
        self.width = self._stored.itemsize

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self.choices[:8]))
        return f"Discrete([{shown}{', ...' if len(self.choices) > 8 else ''}])"

    def declare(self, name: str) -> space_pb2.Channel:
        """Return the channel as it travels."""
        kind = (
            space_pb2.Discrete(labels=self.choices)
            if self._labelled
            else space_pb2.Discrete(levels=map(float, self.choices))
        )
        return space_pb2.Channel(name=name, unit=self.unit, discrete=kind)

    def encode(self, values: ArrayLike, lanes: int) -> bytes:
        """Return the column that holds one choice for each lane."""
        choices = self._sorted
        if self._labelled:
            array = np.asarray(values, dtype=str)
            if array.shape != (lanes,):
                raise ValueError(f"has the shape {array.shape}, want one string for each lane")
        else:
            array = as_numbers(values, (lanes,))
            if array.dtype == np.float32:  # A float32 0.1 means the level 0.1.
                choices = choices.astype(np.float32)
        at = choices.searchsorted(array)
        wrong = choices.take(at, mode="clip") != array
        if np.count_nonzero(wrong):
            raise ValueError(f"has the value {array[wrong][0].item()!r}, outside {self!r}")
        return self._order.take(at).tobytes()

    def decode(self, column: bytes) -> Array:
        """Return the choices that a column holds."""
        indices = np.frombuffer(column, self._stored)
        try:
            return self._values.take(indices)
        except IndexError:
            raise ValueError(
                f"has the index {indices.max()}, outside its {len(self.choices)} choices"
            ) from None


class Continuous:
    """A channel whose value is a number, or an array of numbers, within inclusive bounds.

    Each bound is one number or an array of the channel's shape. The dtype is float64, float32,
    uint8, int32 or int64. An observation may be NaN, which marks a missing reading.
    """

    def __init__(
        self,
        low: ArrayLike = -math.inf,
        high: ArrayLike = math.inf,
        *,
        shape: Sequence[int] | None = None,
        dtype: DTypeLike = np.float64,
        unit: str = "",
    ) -> None:
        self.low: Array = np.array(low, dtype=np.float64)
        self.high: Array = np.array(high, dtype=np.float64)
        self.shape = tuple(map(int, self.low.shape or self.high.shape if shape is None else shape))
        self.dtype = np.dtype(dtype)
        self.unit = unit
        if self.dtype not in ELEMENT_TYPES:
            known = ", ".join(map(str, ELEMENT_TYPES))
            raise InvalidError(f"a channel has the dtype {self.dtype}, want one of {known}")
        if min(self.shape, default=1) < 1:
            raise InvalidError(f"a channel has the shape {self.shape}, want sizes of at least 1")
        if {self.low.shape, self.high.shape} - {(), self.shape}:
            raise InvalidError(f"{self!r} wants one bound for all elements, or one for each")
        if not (self.low <= self.high).all():
            raise InvalidError(f"{self!r} wants low at most high")
        self.width = self.dtype.itemsize * math.prod(self.shape)
        self._bounded = bool((self.low > -math.inf).any() or (self.high < math.inf).any())
        # The nearest float32 to a bound may lie just outside it.
        compared = np.float32 if self.dtype == np.float32 else np.float64
        with np.errstate(over="ignore"):
            self._low, self._high = self.low.astype(compared), self.high.astype(compared)

    def __repr__(self) -> str:
        return f"Continuous({self.low}, {self.high}, shape={self.shape}, dtype={self.dtype})"

    def declare(self, name: str) -> space_pb2.Channel:
        """Return the channel as it travels."""
        low, high = (
            [b.flat[0]] if (b == b.flat[0]).all() else b.ravel().tolist()
            for b in (self.low, self.high)
        )
        kind = space_pb2.Continuous(
            type=ELEMENT_TYPES[self.dtype], low=low, high=high, shape=self.shape
        )
        return space_pb2.Channel(name=name, unit=self.unit, continuous=kind)

    def encode(self, values: ArrayLike, lanes: int) -> bytes:
        """Return the column that holds one value for each lane."""
        array = as_numbers(values, (lanes, *self.shape))
        if self.dtype.kind == "f" or array.dtype == self.dtype:
            return array.astype(self.dtype, copy=False).tobytes()
        with np.errstate(invalid="ignore"):
            stored = array.astype(self.dtype)
        if np.count_nonzero(changed := stored != array):
            raise ValueError(f"has the value {array[changed][0]}, which {self.dtype} cannot hold")
        return stored.tobytes()

    def decode(self, column: bytes) -> Array:
        """Return the values that a column holds, in memory that may be written to."""
        return self._view(column).copy()

    def check(self, column: bytes, *, finite: bool) -> None:
        """Raise ValueError unless a column is within bounds. NaN passes unless `finite` is set."""
        if not (self._bounded or finite):
            return
        array = self._view(column)
        wrong = (array < self._low) | (array > self._high)
        if finite:
            wrong |= ~np.isfinite(array)
        if np.count_nonzero(wrong):
            low, high = (np.broadcast_to(b, array.shape)[wrong][0] for b in (self.low, self.high))
            raise ValueError(f"has the value {array[wrong][0]}, outside [{low}, {high}]")

    def _view(self, column: bytes) -> Array:
        return np.frombuffer(column, self.dtype).reshape(-1, *self.shape)


Channel: TypeAlias = Discrete | Continuous


def declared_channel(message: space_pb2.Channel) -> Channel:
    """Return the channel that a peer declared. Whole levels become ints."""
    if message.HasField("discrete"):
        levels: list[Any] = list(message.discrete.levels)
        if all(level.is_integer() and abs(level) <= 2**53 for level in levels):
            levels = [int(level) for level in levels]
        return Discrete([*levels, *message.discrete.labels], unit=message.unit)
    kind = message.continuous
    dtypes = {code: dtype for dtype, code in ELEMENT_TYPES.items()}
    dtype = dtypes.get(kind.type or space_pb2.ELEMENT_TYPE_FLOAT64)
    if dtype is None or not message.HasField("continuous"):
        raise InvalidError(f"channel {message.name!r} is of an unknown kind")
    low, high = (
        np.reshape(given, kind.shape if len(given) > 1 else ()) if given else absent
        for given, absent in ((list(kind.low), -math.inf), (list(kind.high), math.inf))
    )
    return Continuous(low, high, shape=kind.shape, dtype=dtype, unit=message.unit)
