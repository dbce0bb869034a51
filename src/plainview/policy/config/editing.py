"""Adds policy lines to the text of a policy file, and leaves all else as its owner wrote it."""

import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array

from plainview.errors import PlainviewError
from plainview.policy.config.additions import keys_of, merged
from plainview.policy.config.loading import parse_policy


def with_lines(text: str, lines: Sequence[str], source: str) -> str:
    """Raises PlainviewError if the file is not a valid policy, or would not be one."""
    parse_policy(text, source)
    edited = text.replace("\r\n", "\n")
    for line in lines:
        wanted = merged(tomllib.loads(edited), keys := keys_of(line))
        try:
            document = tomlkit.parse(edited if edited.endswith("\n") or not edited else edited + "\n")
            _extend(document, keys)
            edited = document.as_string()
            is_right = tomllib.loads(edited) == wanted
        except (TOMLKitError, tomllib.TOMLDecodeError):
            is_right = False
        if not is_right:
            raise PlainviewError(f"{source}: plainview can't edit a file of this shape; add by hand: {line}")
    parse_policy(edited, source)
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _extend(table: Any, keys: dict[str, Any]) -> None:
    for key, value in keys.items():
        old = table.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            _extend(old, value)
        elif isinstance(old, Array | AoT) and isinstance(value, list):
            for item in (item for item in value if item not in old.unwrap()):
                old.append(item if isinstance(old, AoT) else _inline(item))
        else:
            # A table with a header of its own can be added only at the top level: below, it would take in later keys.
            is_top = isinstance(table, tomlkit.TOMLDocument)
            table[key] = merged(old, value) if is_top else _inline(merged(old, value))


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table
