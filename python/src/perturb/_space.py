"""Spaces: the named channels of one direction, and batches of their values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from perturb._channels import Array, Channel, Continuous, Discrete, declared_channel
from perturb._errors import printable
from perturb.v1 import space_pb2

MAX_CHANNELS = 1024
MAX_BATCH_BYTES = 32 << 20

Columns: TypeAlias = dict[str, Array]


class Space:
    """Channels in order. Every fault, in them or in a batch, raises ValueError."""

    def __init__(self, channels: Mapping[str, Channel], *, actions: bool = False) -> None:
        self._actions = actions
        self._role = "action" if actions else "observation"
        if not isinstance(channels, Mapping) or not (channels or actions):
            raise ValueError(f"`{self._role}s` is {channels!r}, want a dict of channels by name")
        if len(channels) > MAX_CHANNELS:
            raise ValueError(f"{len(channels)} channels are more than the limit of {MAX_CHANNELS}")
        for name, channel in channels.items():
            if not isinstance(name, str) or not name or printable(name) != name:
                raise ValueError(f"a channel has the name {name!r}, want some text")
            if not isinstance(channel, Discrete | Continuous):
                raise ValueError(f"{name!r} is {channel!r}, want perturb.Discrete or Continuous")
        check_distinct(channels)
        self.channels = dict(channels)
        self.width = sum(channel.width for channel in channels.values())
        if self.width > MAX_BATCH_BYTES:
            raise ValueError(
                f"the channels take {self.width} bytes a step,"
                f" more than the limit of {MAX_BATCH_BYTES >> 20} MiB"
            )

    @classmethod
    def declared(cls, messages: Sequence[space_pb2.Channel], *, actions: bool = False) -> Self:
        """Return the space that a peer declared."""
        check_distinct(message.name for message in messages)
        return cls({m.name: declared_channel(m) for m in messages}, actions=actions)

    def declare(self) -> list[space_pb2.Channel]:
        """Return the space as it travels."""
        return [channel.declare(name) for name, channel in self.channels.items()]

    def encode(self, columns: Mapping[str, Any], lanes: int) -> list[bytes]:
        """Return the batch that holds, for each channel, one value for each lane."""
        self._check_names(columns)
        batch = []
        for name, channel in self.channels.items():
            try:
                batch.append(channel.encode(columns[name], lanes))
                if isinstance(channel, Continuous):
                    channel.check(batch[-1], finite=self._actions)
            except ValueError as error:
                raise ValueError(f"{self._role} {name!r} {error}") from None
        return batch

    def decode(self, batch: Sequence[bytes], lanes: int, *, bounded: bool = True) -> Columns:
        """Return the values of a batch. Logged rows are not `bounded`: row 0 is zero bytes."""
        if len(batch) != len(self.channels):
            raise ValueError(f"the batch has {len(batch)} channels, want {len(self.channels)}")
        columns = {}
        for (name, channel), column in zip(self.channels.items(), batch[:], strict=True):
            try:
                if len(column) != lanes * channel.width:
                    want = f"{lanes * channel.width} for {lanes} values"
                    raise ValueError(f"has {len(column)} bytes, want {want}")
                if bounded and isinstance(channel, Continuous):
                    channel.check(column, finite=self._actions)
                columns[name] = channel.decode(column)
            except ValueError as error:
                raise ValueError(f"{self._role} {name!r} {error}") from None
        return columns

    def join(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
        """Turn one dict for each lane into one list for each channel."""
        for row in rows:
            self._check_names(row)
        return {name: [row[name] for row in rows] for name in self.channels}

    def _check_names(self, values: Any) -> None:
        names = values.keys() if hasattr(values, "keys") else None
        if names != self.channels.keys():
            got = f"is {values!r:.80}" if names is None else f"has the keys {list(names)}"
            want = f"a dict with the keys {list(self.channels)}"
            if isinstance(values, tuple) and not self._actions:
                want += "; perturb.Outcome adds a reward or an ending"
            raise ValueError(f"the {self._role} {got}, want {want}")


def check_distinct(names: Iterable[str]) -> None:
    """Refuse names that differ only in letter case, which the SQL engines that read logs ignore."""
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise ValueError(f"two channels are named {name!r}")
        seen.add(name.lower())


def split(columns: Columns, lanes: int) -> list[dict[str, Any]]:
    """Turn one array for each channel into one dict for each lane, with plain Python scalars."""
    rows: list[dict[str, Any]] = [{} for _ in range(lanes)]
    for name, column in columns.items():
        for row, value in zip(rows, column.tolist() if column.ndim == 1 else column, strict=True):
            row[name] = value
    return rows
