"""Walks the JSON values that a server sends."""

from collections.abc import Callable, Iterator
from typing import Any


def strings_in(value: Any) -> Iterator[str]:
    """Every string in a JSON value, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings_in(item)


def without_media(value: Any, notice: str) -> Any:
    """The JSON value with a block of text in place of each picture or sound."""
    if isinstance(value, dict):
        if value.get("type") in ("image", "audio") and "data" in value:
            return {"type": "text", "text": notice}
        return {key: without_media(item, notice) for key, item in value.items()}
    return [without_media(item, notice) for item in value] if isinstance(value, list) else value


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
