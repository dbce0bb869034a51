"""A cache for functions of text that others choose."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, cast


def cache_short[F: Callable[..., Any]](
    entries: int, longest: int, size: Callable[[Any], int] = len
) -> Callable[[F], F]:
    """Remember results only where the first argument is short, so that the cache is bounded in bytes too."""

    def decorate(function: F) -> F:
        remembering = lru_cache(entries)(function)

        @wraps(function)
        def call(first: Any, /, *others: Any, **named: Any) -> Any:
            return (remembering if size(first) <= longest else function)(first, *others, **named)

        return cast(F, call)

    return decorate
