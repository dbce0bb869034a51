"""Takes secrets and personal data out of whatever is about to be logged."""

import dataclasses
import functools
import math
import re
import threading
from collections.abc import Mapping
from typing import Any

from plainview.caching import cache_short
from plainview.secrets.encodings import KnownValues, readings
from plainview.secrets.names import is_secret_name
from plainview.secrets.personal_data import find_personal_data
from plainview.secrets.shapes import find_secrets

REDACTED = "[redacted]"
MAX_SECRETS = 10_000
MAX_SECRET_CHARACTERS = 2_000_000
_MAX_CACHED_CHARACTERS = 400
# How far past a cut a secret is looked for.
_LONGEST_SECRET = 8192
_REDACTED = REDACTED.encode()
_SHA256 = re.compile("[0-9a-f]{64}")
_is_secret_name = cache_short(1024, 128)(is_secret_name)

type _Mask = tuple[int, int, bytes]


class _Secrets:
    """Known secrets. Past the bound, the one that was registered longest ago makes room, unless it is pinned."""

    def __init__(self) -> None:
        self.values = KnownValues()
        self.generation = 0
        self._by_age: dict[str, None] = {}
        self._characters = 0
        self._lock = threading.Lock()

    def add(self, value: str, pinned: bool) -> None:
        with self._lock:
            if value in self._by_age:
                del self._by_age[value]
                self._characters -= len(value)
            elif value in self.values:
                return
            known = len(self.values)
            self.values.add(value)
            self.generation += len(self.values) - known
            if not pinned and value in self.values:
                self._by_age[value] = None
                self._characters += len(value)
            while len(self._by_age) > MAX_SECRETS or self._characters > MAX_SECRET_CHARACTERS:
                oldest = next(iter(self._by_age))
                del self._by_age[oldest]
                self._characters -= len(oldest)
                self.values.discard(oldest)


# One set for the process, so that no log of it can miss a secret that another was told about.
_SECRETS = _Secrets()


class Redactor:
    def __init__(self, mask_personal_data: bool = True) -> None:
        self._mask_personal_data = mask_personal_data

    def add(self, value: str, *, pinned: bool = False) -> None:
        """Keep `value`, plain or encoded, out of every log of this process. Cheap to repeat, which keeps it fresh.

        Values under six bytes are ignored. Pin those from the owner's configuration: they never make room for others.
        """
        _SECRETS.add(value, pinned)

    def text(self, text: str, limit: int | None = None) -> str:
        """With `limit`, only that many characters. Never cut a text first: half a secret is not recognised."""
        if limit is not None and len(text) <= limit:  # An excerpt is redacted again with its entry, from the cache.
            return self.text(text)[:limit]
        if limit is not None:
            text = text[: limit + _LONGEST_SECRET]
        redact = _redact_cached if len(text) <= _MAX_CACHED_CHARACTERS else _redact
        return redact(text, limit, self._mask_personal_data, _SECRETS.generation)

    def registered(self, text: str) -> str:
        """Only without the secrets that were added, which no other process could take out. It is far quicker."""
        data = text.encode(errors="replace")
        return _apply(data, _registered_in(data)).decode(errors="replace")

    def fields(self, fields: Mapping[Any, Any]) -> dict[str, Any]:
        """A copy that JSON can hold, redacted at every depth."""
        redacted = {}
        for key, value in fields.items():
            name = str(key)
            if value and value is not True and _is_secret_name(name):
                redacted[name] = REDACTED
            elif name.endswith("_sha256") and isinstance(value, str) and _SHA256.fullmatch(value):
                redacted[name] = value
            else:
                redacted[name] = self.text(value) if isinstance(value, str) else self._value(value)
        return redacted

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if isinstance(value, (list, tuple, set, frozenset)):
            return [self._value(item) for item in value]
        if isinstance(value, Mapping):
            # Nested names may come from a page, as those of a form's fields do.
            return {self.text(name): item for name, item in self.fields(value).items()}
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return self.fields(dataclasses.asdict(value))
        return self.text(str(value))


def _registered_in(data: bytes) -> list[_Mask]:
    return [(found.start, found.end, _REDACTED) for found in _SECRETS.values.find(data)]


def _redact(text: str, limit: int | None, mask_personal_data: bool, _generation: int) -> str:
    data = text.encode(errors="replace")
    masks = _registered_in(data)
    for reading, locate in readings(data):
        masks += [(locate(start), locate(end), _REDACTED) for start, end in find_secrets(reading)]
        if mask_personal_data:
            masks += [(locate(start), locate(end), mask) for start, end, mask in find_personal_data(reading)]
    if limit is not None:
        data = text[:limit].encode(errors="replace")
        masks = [mask for mask in masks if mask[0] < len(data)]
    return (_apply(data, masks) if masks else data).decode(errors="replace")[:limit]


# The generation is part of the key, so that a new secret is also taken out of texts that were seen before.
_redact_cached = functools.lru_cache(maxsize=2048)(_redact)


def _apply(data: bytes, masks: list[_Mask]) -> bytes:
    parts = []
    done = 0
    for start, end, mask in sorted(masks, key=lambda mask: (mask[0], -mask[1])):
        if start >= done:
            parts += [data[done:start], mask]
        done = max(done, end)
    return b"".join([*parts, data[done:]])
