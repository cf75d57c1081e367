"""Parse each distinct command once, while holding a bounded amount of text."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

_MAX_CHARS = 96 * 2**20
_CHARS_PER_ENTRY = 500
_caches: list[Any] = []
_n_chars = 0


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Like `functools.cache`, but everything is forgotten when the arguments held come to too much text."""

    @functools.wraps(function)
    def on_miss(*arguments: P.args, **options: P.kwargs) -> T:
        global _n_chars
        _n_chars += _CHARS_PER_ENTRY + sum(len(argument) for argument in arguments if isinstance(argument, str))
        if _n_chars > _MAX_CHARS:
            _forget()
        return function(*arguments, **options)

    _caches.append(cached := functools.cache(on_miss))
    return cast("Callable[P, T]", cached)


@contextmanager
def in_use() -> Iterator[None]:
    """Forget everything at the end. Until then the cycle collector rests: it would walk the caches again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        _forget()
        if was_enabled:
            gc.enable()


def _forget() -> None:
    global _n_chars
    _n_chars = 0
    for cache in _caches:
        cache.cache_clear()
    gc.collect(0)
