"""Serving a user's class as an environment."""

from collections.abc import Callable
from typing import Any

from perturb._channels import Array
from perturb._environment_service import BAD_OUTCOME, World, serve_worlds
from perturb._factory import check_methods, configure
from perturb._lanes import Copies, close
from perturb._outcome import Declaration, Outcome
from perturb._random import LaneRandom
from perturb._space import Columns, split


def serve_environment(
    factory: Callable[..., Any],
    *,
    reproducible: bool = False,
    vectorized: bool = False,
    capacity: int | None = None,
) -> None:
    """Make this process a daemon for an environment, under `command:` or `address:`.

    Args:
        factory: A class, or a function that returns an instance. The experiment's `config:` gives
            its keyword arguments. An instance has the dicts `observations` and `actions` of
            channels by name, the methods `reset(seed)` and `step(action)`, and maybe `close()`.
            Both methods return a dict of observations, or an `Outcome`.
        reproducible: Promises that an episode depends on its seed and actions alone, and that
            instances share nothing. Without it the class is taken for a real device: one instance
            exists at a time, and a lost episode is never repeated.
        vectorized: One instance holds all the lanes of a stream. It is made as
            `factory(lanes, **config)`, and has `reset(lanes, random)` and
            `step(lanes, action, random)`, which take and return one array for each channel.
        capacity: The most lanes that may be open at once over all streams; 0 for no limit.
    """

    def open_world(config: dict[str, Any], lanes: int) -> World:
        if vectorized:
            return _Vectorized(configure(factory, config, lanes=lanes)(), lanes)
        return _Plain(Copies(configure(factory, config)))

    serve_worlds(open_world, reproducible=reproducible, capacity=capacity)


def _outcome(result: Any) -> Outcome:
    return result if isinstance(result, Outcome) else Outcome(result)


class _Vectorized:
    copies = None

    def __init__(self, instance: Any, lanes: int) -> None:
        self._instance, self._random = instance, LaneRandom([0] * lanes)

    def declare(self) -> Declaration:
        check_methods(self._instance, "reset(lanes, random)", "step(lanes, action, random)")
        return Declaration.of(self._instance)

    def reset(self, lanes: Array, seeds: list[int]) -> Outcome:
        random = self._random[lanes]
        random.reseed(seeds)
        return _outcome(self._instance.reset(lanes, random))

    def step(self, lanes: Array, actions: Columns) -> Outcome:
        return _outcome(self._instance.step(lanes, actions, self._random[lanes]))

    def close(self) -> None:
        close(self._instance)


class _Plain:
    def __init__(self, copies: Copies) -> None:
        self.copies = copies

    def declare(self) -> Declaration:
        check_methods(self.copies.first, "reset(seed)", "step(action)")
        self._declared = Declaration.of(self.copies.first)
        return self._declared

    def reset(self, lanes: Array, seeds: list[int]) -> Outcome:
        pairs = zip(self.copies.of(lanes), seeds, strict=True)
        return self._join([copy.reset(seed) for copy, seed in pairs])

    def step(self, lanes: Array, actions: Columns) -> Outcome:
        pairs = zip(self.copies.of(lanes), split(actions, len(lanes)), strict=True)
        return self._join([copy.step(action) for copy, action in pairs])

    def close(self) -> None:
        self.copies.close()

    def _join(self, results: list[Any]) -> Outcome:
        with BAD_OUTCOME:
            if not any(isinstance(result, Outcome) for result in results):
                return Outcome(self._declared.observations.join(results))
            each: list[Any] = [_outcome(result) for result in results]
            rewards, times = [o.reward for o in each], [o.time for o in each]
            causes = [o.interrupted for o in each]
            return Outcome(
                self._declared.observations.join([o.observation for o in each]),
                rewards if any(reward is not None for reward in rewards) else None,
                [bool(o.terminated) for o in each],
                [bool(o.truncated) for o in each],
                causes if any(causes) else "",
                times if any(time is not None for time in times) else None,
            )
