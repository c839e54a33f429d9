"""Joins a declaration in `signatures.py` to the function that does its work."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

Declared = TypeVar("Declared", bound=Callable[..., Any])


def implemented_in(module: str) -> Callable[[Declared], Declared]:
    """Decorates a function with no body, so that it calls its namesake in `module`.

    Only the arguments that the caller gave are passed on. The settings can then tell a default
    from a choice, and can answer an unknown key with the nearest known one.
    """

    def decorate(declared: Declared) -> Declared:
        @wraps(declared)
        def call(*arguments: Any, **keywords: Any) -> Any:
            return getattr(import_module(module), declared.__name__)(*arguments, **keywords)

        return cast(Declared, call)

    return decorate
