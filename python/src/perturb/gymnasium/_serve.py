"""Serving a Gymnasium environment."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from perturb._environment_service import serve_worlds
from perturb._errors import InvalidError
from perturb._factory import configure
from perturb._lanes import Copies
from perturb._nested import (
    Layout,
    NestedWorld,
    array_layout,
    choice_layout,
    choices_layout,
    group_layout,
)


def serve(
    environment: str | Callable[..., gymnasium.Env[Any, Any]],
    *,
    reproducible: bool | None = None,
    capacity: int | None = None,
    check_bounds: bool = True,
) -> None:
    """Make this process a daemon for a Gymnasium environment, with one copy in each lane.

    Args:
        environment: A registered id, or a function that makes the environment. The experiment's
            `config:` gives the keyword arguments of `gymnasium.make`, or of that function.
        reproducible: As for `perturb.serve_environment`. By default true for an id that is not
            registered as nondeterministic, and false for a function.
        capacity: As for `perturb.serve_environment`.
        check_bounds: If false, observations are declared without their bounds.
    """
    spec = _find(environment) if isinstance(environment, str) else None
    if reproducible is None:
        reproducible = spec is not None and not spec.nondeterministic

    def open_world(config: dict[str, Any], _lanes: int) -> NestedWorld:
        if not isinstance(environment, str):
            copies = Copies(configure(environment, config))
            return NestedWorld(copies, _layouts, str(copies.first), check_bounds)
        # The SDK checks every value itself.
        make = partial(gymnasium.make, environment, **{"disable_env_checker": True, **config})
        try:
            return NestedWorld(Copies(make), _layouts, environment, check_bounds)
        except TypeError as error:
            if "keyword argument" not in str(error):
                raise
            raise InvalidError(f"the config does not suit {environment}: {error}") from None

    serve_worlds(open_world, reproducible=reproducible, capacity=capacity)


def _find(env_id: str) -> gymnasium.envs.registration.EnvSpec:
    """Look an id up as `gymnasium.make` does, without making what may be a device."""
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    versions = [s for s in gymnasium.registry.values() if s.id.rpartition("-v")[0] == name]
    return max(versions, key=lambda s: s.version or 0) if versions else gymnasium.spec(name)


def _layouts(env: gymnasium.Env[Any, Any]) -> tuple[Layout, Layout]:
    return _layout(env.observation_space, "observation"), _layout(env.action_space, "action")


def _layout(space: spaces.Space[Any], name: str) -> Layout:
    match space:
        case spaces.Discrete():
            return choice_layout(name, int(space.start), int(space.n), space.dtype)
        case spaces.MultiDiscrete():
            return choices_layout(name, space.start, space.nvec, space.dtype)
        case spaces.MultiBinary():
            first, count = np.zeros(space.shape, int), np.full(space.shape, 2)
            return choices_layout(name, first, count, space.dtype)
        case spaces.Box():
            return array_layout(name, space.low, space.high, space.shape, space.dtype)
        case spaces.Tuple() | spaces.Dict():
            return group_layout(name, space.spaces, _layout)
    raise ValueError(
        f"{name!r} is a {type(space).__name__} space, which is not supported;"
        " want Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict"
    )
