"""Making a user's object from an experiment's `config:`, and checking that it has our methods."""

import inspect
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from perturb._errors import InvalidError


def read_config(kind: str, text: str) -> dict[str, Any]:
    """Return the settings of a request."""
    if kind:
        raise InvalidError(f"this program serves one thing, so it takes no kind, but got {kind!r}")
    try:
        config = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"the config is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise InvalidError(f"the config is {text:.80}, want a map")
    return config


def to_json(value: Any) -> str:
    """Return a config or a model as it travels. It may hold NumPy's arrays and numbers."""

    def plain(part: Any) -> Any:
        if not isinstance(part, np.ndarray | np.generic):
            raise ValueError(f"JSON cannot hold a {type(part).__name__}")
        return part.tolist()

    return json.dumps(value, allow_nan=False, default=plain)


def configure(
    factory: Callable[..., Any], config: dict[str, Any], **leading: Any
) -> Callable[..., Any]:
    """Bind a factory to its leading arguments, by position, and to settings that it must take."""
    if not callable(factory):
        kind = type(factory).__name__
        raise InvalidError(f"an instance of {kind} is served, want the class: {kind}, not {kind}()")
    if misfit := _misfit(factory, *leading.values(), **config):
        name, call = getattr(factory, "__name__", "factory"), ", ".join([*leading, "**config"])
        raise InvalidError(f"the call {name}({call}) does not suit {name}{misfit}")
    return partial(factory, *leading.values(), **config)


def check_methods(instance: Any, *calls: str, optional: bool = False) -> None:
    """Refuse an object that could not take calls such as "reset(seed)", before it is sent one."""
    for call in calls:
        name, *arguments = re.findall(r"\w+", call)
        method, where = getattr(instance, name, None), f"{type(instance).__name__}.{name}"
        if method is None and not optional:
            raise InvalidError(f"{where} is missing, want the method {call}")
        if method is not None and not callable(method):
            raise InvalidError(f"{where} is {method!r:.80}, want the method {call}")
        if method is not None and (misfit := _misfit(method, *arguments)):
            raise InvalidError(f"the call {call} does not suit {where}{misfit}")


def _misfit(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> str:
    """Return a function's signature and why it would refuse a call, or else nothing."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Compiled code, such as pybind11's, may not tell its signature.
        return ""
    try:
        signature.bind_partial(*arguments, **keywords)  # A misspelt key is unknown, not missing.
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        return f"{signature}: {error}"
    return ""
