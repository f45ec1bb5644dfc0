"""The `config:` of an experiment file, which becomes a class's keyword arguments."""

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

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


def configure(
    factory: Callable[..., Any], config: dict[str, Any], *arguments: Any
) -> Callable[..., Any]:
    """Bind a factory to its arguments. Settings that it does not take are refused by name."""
    signature = inspect.signature(factory)
    try:
        signature.bind_partial(*arguments, **config)  # A misspelt key is unknown, not missing.
        signature.bind(*arguments, **config)
    except TypeError as error:
        name = getattr(factory, "__name__", "the factory")
        raise InvalidError(f"the config does not suit {name}{signature}: {error}") from None
    return partial(factory, *arguments, **config)
