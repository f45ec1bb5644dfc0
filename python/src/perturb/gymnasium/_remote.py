"""A daemon's environment, opened as a Gymnasium environment."""

import math
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from perturb._channels import Array, Channel, Discrete
from perturb._client import Client, Options, Reply
from perturb._errors import InvalidError
from perturb._space import Columns, Space
from perturb.v1 import space_pb2


class RemoteVectorEnv(VectorEnv[Any, Any, Any]):
    """Many lanes of the environment at HOST:PORT, stepped in one message.

    One channel becomes its own space, and several a Dict. A discrete value is an index into the
    `choices` of its channel in `observations` or `actions`. An interrupted episode is truncated,
    with the cause in `info["interrupted"]`. A lane that has ended is reset by the next step.
    """

    def __init__(
        self,
        address: str,
        num_envs: int,
        *,
        max_episode_steps: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._client = Client(address, num_envs, options)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs = num_envs
        self.observations = self._client.observations.channels
        self.actions = self._client.actions.channels
        self.single_observation_space = _space(self._client.observations)
        self.single_action_space = _space(self._client.actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._max_steps = max_episode_steps or math.inf
        self._steps = np.zeros(num_envs, dtype=np.int64)
        self._ended: Array | None = None

    def reset(
        self,
        *,
        seed: int | Sequence[int] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode in every lane. Lane i gets `seed + i`, or the seed listed for it."""
        if options and "reset_mask" in options:
            raise InvalidError("`reset_mask` is not supported: a step resets the lanes that ended")
        if seed is None:
            seeds = self._draw_seeds(self.num_envs)
        else:
            seeds = [seed + i for i in range(self.num_envs)] if isinstance(seed, int) else [*seed]
            if len(seeds) != self.num_envs:
                raise InvalidError(f"there are {len(seeds)} seeds for {self.num_envs} lanes")
            super().reset(seed=seeds[0])
        lanes = list(range(self.num_envs))
        reply = self._client.reset(lanes, seeds)
        self._steps[:] = 0
        observation, _, terminated, truncated, info = self._merge([(lanes, reply)])
        if (ended := terminated | truncated).any():
            info["ended"], info["_ended"] = ended, ended
        return observation, info

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Apply one action in each lane, but reset those that ended last time."""
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if len(self.actions) < 2:
            actions = dict.fromkeys(self.actions, actions)
        live, ended = (~self._ended).nonzero()[0].tolist(), self._ended.nonzero()[0].tolist()
        replies = []
        if live:
            if ended:
                actions = {name: np.asarray(column)[live] for name, column in actions.items()}
            replies.append((live, self._client.step(live, actions)))
        self._steps += 1
        if ended:
            replies.append((ended, self._client.reset(ended, self._draw_seeds(len(ended)))))
            self._steps[ended] = 0
        return self._merge(replies)

    def close_extras(self, **kwargs: Any) -> None:
        """Wait until the environment is safe."""
        self._client.close()

    def _draw_seeds(self, count: int) -> list[int]:
        return list(self.np_random.integers(1 << 64, size=count, dtype=np.uint64).tolist())

    def _merge(
        self, replies: list[tuple[list[int], Reply]]
    ) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Join replies that cover every lane between them."""
        order = np.argsort(replies[0][0] + replies[1][0]) if len(replies) > 1 else None

        def join(parts: list[Any]) -> Any:
            return parts[0] if order is None else np.concatenate(parts)[order]

        columns: Columns = {
            name: join([reply.observations[name] for _, reply in replies])
            for name in self.observations
        }
        info: dict[str, Any] = {}
        if self._client.opened.times:
            info["time"] = join([reply.times for _, reply in replies])
            info["_time"] = np.ones(self.num_envs, dtype=bool)
        terminated, truncated = np.zeros(self.num_envs, dtype=bool), self._steps >= self._max_steps
        for end in (end for _, reply in replies for end in reply.ends):
            flags = terminated if end.ending == space_pb2.ENDING_TERMINATED else truncated
            flags[end.lane] = True
            if end.ending == space_pb2.ENDING_INTERRUPTED:
                info = self._add_info(info, {"interrupted": end.cause}, end.lane)
        self._ended = terminated | truncated
        observation = columns if len(columns) > 1 else next(iter(columns.values()))
        return observation, join([r.rewards for _, r in replies]), terminated, truncated, info


class RemoteEnv(gymnasium.Env[Any, Any]):
    """One lane of the environment at HOST:PORT. Its spaces are as in `RemoteVectorEnv`."""

    def __init__(
        self, address: str, *, max_episode_steps: int | None = None, **options: Unpack[Options]
    ) -> None:
        self._lane = RemoteVectorEnv(address, 1, max_episode_steps=max_episode_steps, **options)
        self.observations, self.actions = self._lane.observations, self._lane.actions
        self.observation_space = self._lane.single_observation_space
        self.action_space = self._lane.single_action_space
        self._live = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode. If it ends at once, `info["ended"]` says so."""
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(1 << 64, dtype=np.uint64))
        observation, info = self._lane.reset(seed=seed)
        self._live = "ended" not in info
        return self._observation(observation), _first(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Apply one action. Nothing resets by itself."""
        if not self._live:
            raise gymnasium.error.ResetNeeded("no episode is going on: call reset before step")
        actions = {k: [v] for k, v in action.items()} if len(self.actions) > 1 else [action]
        observation, reward, terminated, truncated, info = self._lane.step(actions)
        self._live = not (terminated[0] or truncated[0])
        ending = bool(terminated[0]), bool(truncated[0])
        return self._observation(observation), float(reward[0]), *ending, _first(info)

    def close(self) -> None:
        """Wait until the environment is safe."""
        self._lane.close()

    def _observation(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            return {name: _value(self.observations[name], batch[name]) for name in batch}
        return _value(next(iter(self.observations.values())), batch)


def _value(channel: Channel, column: Array) -> Any:
    return column[0] if isinstance(channel, Discrete) else column[0, ...]


def _first(info: dict[str, Any]) -> dict[str, Any]:
    return {key: values[0] for key, values in info.items() if not key.startswith("_")}


def _space(space: Space) -> spaces.Space[Any]:
    parts = [(name, _channel_space(channel)) for name, channel in space.channels.items()]
    if not parts:  # A world that can only be watched has the one action of going on.
        return spaces.Discrete(1)
    return spaces.Dict(parts) if len(parts) > 1 else parts[0][1]


def _channel_space(channel: Channel) -> spaces.Space[Any]:
    if isinstance(channel, Discrete):
        return spaces.Discrete(len(channel.choices))
    low, high = (np.broadcast_to(bound, channel.shape) for bound in (channel.low, channel.high))
    if channel.dtype.kind != "f":
        limits = np.iinfo(channel.dtype.name)
        top = np.floor(np.nextafter(limits.max + 1.0, 0))  # The largest int64 is no float64.
        low, high = np.clip(np.ceil(low), limits.min, top), np.clip(np.floor(high), limits.min, top)
    low, high = (np.array(bound, dtype=channel.dtype) for bound in (low, high))
    return spaces.Box(low, high, channel.shape, channel.dtype.type)
