"""Serve a dm_env environment. The experiment's `config:` goes to the function that makes it."""

import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from perturb._environment_service import serve_worlds
from perturb._errors import InvalidError
from perturb._factory import configure
from perturb._lanes import Copies
from perturb._nested import (
    Layout,
    NestedWorld,
    adaptor_flags,
    array_layout,
    choice_layout,
    group_layout,
)

__all__ = ["serve"]

# An integer with more values than this is a quantity, not a choice.
_MOST_CHOICES = 256


def serve(
    factory: Callable[..., dm_env.Environment],
    *,
    seed_argument: str | None = None,
    capacity: int | None = None,
    check_bounds: bool = True,
) -> None:
    """Make this process a daemon for a dm_env environment, with one copy in each lane.

    An episode whose last discount is 0 is terminated, and any other truncated.

    Args:
        factory: Makes the environment. The experiment's `config:` gives its keyword arguments.
        seed_argument: The keyword by which the factory takes a seed, since a dm_env reset takes
            none. Each episode then gets a new environment, made with the low 32 bits of its seed,
            and is reproducible. Without it the environment is not.
        capacity: As for `perturb.serve_environment`.
        check_bounds: If false, observations are declared without their bounds.
    """

    def open_world(config: dict[str, Any], _lanes: int) -> NestedWorld:
        if seed_argument in config:
            raise InvalidError(f"the config sets {seed_argument!r}, but episodes have own seeds")
        make = configure(factory, {**config, seed_argument: 0} if seed_argument else config)
        copies = Copies(lambda: _Lane(make, seed_argument))
        return NestedWorld(copies, _layouts, type(copies.first.env).__name__, check_bounds)

    serve_worlds(open_world, reproducible=seed_argument is not None, capacity=capacity)


class _Lane:
    """A dm_env environment behind Gymnasium's `reset` and `step`."""

    def __init__(self, make: Callable[..., dm_env.Environment], seed_argument: str | None) -> None:
        self._make, self._seed_argument = make, seed_argument
        self.env = make()

    def reset(self, seed: int) -> tuple[Any, None]:
        if self._seed_argument:
            used, self.env = self.env, self._make(**{self._seed_argument: seed % 2**32})
            used.close()
        return self.env.reset().observation, None

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, None]:
        step = self.env.step(action)
        terminated = step.last() and not np.any(step.discount)
        reward = 0.0 if step.reward is None else step.reward
        return step.observation, reward, terminated, step.last() and not terminated, None

    def close(self) -> None:
        self.env.close()


def _layouts(lane: _Lane) -> tuple[Layout, Layout]:
    if getattr(reward := lane.env.reward_spec(), "shape", None) != ():
        raise ValueError(f"the reward is {reward}, which is not supported; want a single number")
    observations, actions = lane.env.observation_spec(), lane.env.action_spec()
    return _layout(observations, "observation"), _layout(actions, "action")


def _layout(spec: Any, name: str) -> Layout:
    match spec:
        case Mapping() | list() | tuple():
            return group_layout(name, spec, _layout)
        case specs.DiscreteArray():
            return choice_layout(name, 0, spec.num_values, spec.dtype)
        case specs.BoundedArray():
            if spec.shape == () and spec.dtype.kind in "iu":
                first, count = int(spec.minimum), int(spec.maximum) - int(spec.minimum) + 1
                if count <= _MOST_CHOICES:
                    return choice_layout(name, first, count, spec.dtype)
            return array_layout(name, spec.minimum, spec.maximum, spec.shape, spec.dtype)
        case specs.Array() if not isinstance(spec, specs.StringArray):
            return array_layout(name, -np.inf, np.inf, spec.shape, spec.dtype)
    raise ValueError(f"{name!r} is a {type(spec).__name__}, which is not supported")


def _main() -> None:
    parser = adaptor_flags("python -m perturb.dm_env", __doc__)
    parser.add_argument("factory", metavar="MODULE:NAME", help="what makes the environment")
    parser.add_argument("--seed-argument", metavar="NAME", help="the keyword that takes its seed")
    flags = parser.parse_args()
    try:
        factory = pkgutil.resolve_name(flags.factory)
    except (ImportError, AttributeError, ValueError) as error:
        parser.error(str(error))
    serve(
        factory,
        seed_argument=flags.seed_argument,
        capacity=flags.capacity,
        check_bounds=not flags.ignore_bounds,
    )


if __name__ == "__main__":
    _main()
