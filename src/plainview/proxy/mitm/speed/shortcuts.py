"""Quicker equivalents of mitmproxy's helpers, most of which it calls dozens of times for each request."""

import contextlib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from mitmproxy import certs, hooks, http, optmanager
from mitmproxy.net.http import url
from mitmproxy.net.http.http1 import read
from mitmproxy.proxy.context import Context

from plainview.caching import cache_short

_IMMUTABLE = (str, int, bool, type(None))
_ABSOLUTE_FORM = re.compile(rb"([A-Z]{1,20} http://[\w.:-]{1,300})(/[!-~]*)( HTTP/1\.1)")
_stock_request_line = read._read_request_line
_known_request_line = lru_cache(maxsize=256)(_stock_request_line)
_stock_option = optmanager._Option.current


def _index(headers: Any) -> dict[bytes, list[bytes]]:
    """Every change to the headers replaces the tuple `fields`."""
    indexed, index = headers.__dict__.get("_index", (None, None))
    if indexed is not headers.fields:
        index = {}
        for name, value in headers.fields:
            if (key := name.lower()) in index:
                index[key].append(value)
            else:
                index[key] = [value]
        headers._index = headers.fields, index
    return index  # type: ignore[no-any-return]


@lru_cache(maxsize=256)
def _key(name: str | bytes) -> bytes:
    return (name if isinstance(name, bytes) else name.encode(errors="surrogateescape")).lower()


def _get_all(headers: http.Headers, name: str | bytes) -> list[str]:
    return [value.decode("utf-8", "surrogateescape") for value in _index(headers).get(_key(name), ())]


def _get(headers: http.Headers, name: str | bytes, default: Any = None) -> Any:
    values = _index(headers).get(_key(name))
    return b", ".join(values).decode("utf-8", "surrogateescape") if values else default


def _contains(headers: http.Headers, name: str | bytes) -> bool:
    return _key(name) in _index(headers)


def _set(headers: http.Headers, name: str | bytes, value: str | bytes) -> None:
    if _key(name) in (index := _index(headers)):
        headers.set_all(name, [value])
    else:
        headers.fields += ((http._always_bytes(name), http._always_bytes(value)),)
        headers._index = headers.fields, index | {_key(name): [headers.fields[-1][1]]}  # type: ignore[attr-defined]


def _option(option: Any) -> Any:
    """Stock mitmproxy makes a deep copy at each reading."""
    value = option._default if option.value is optmanager.unset else option.value
    return value if isinstance(value, _IMMUTABLE) else _stock_option(option)


def _fork(context: Context) -> Context:
    """Stock mitmproxy builds a server connection here, only to throw it away."""
    fork = Context.__new__(Context)
    fork.__dict__.update(context.__dict__, layers=context.layers.copy())
    return fork


def _read_request_line(line: bytes) -> tuple[Any, ...]:
    """Checking the origin is slow, and it is the same from line to line."""
    if match := _ABSOLUTE_FORM.fullmatch(line):
        with contextlib.suppress(ValueError):
            *start, _, version = _known_request_line(match[1] + b"/" + match[3])
            return *start, match[2], version
    return _stock_request_line(line)


def _arguments(hook: Any) -> list[Any]:
    return [getattr(hook, name) for name in hook.__match_args__]


def _load_key(data: bytes, password: bytes | None) -> Any:
    """Proving that its factors are prime takes 40 ms, and the key is one that plainview made or has just checked."""
    return load_pem_private_key(data, password, unsafe_skip_rsa_key_validation=True)


def patches() -> Iterator[tuple[object, str, object]]:
    yield from ((http.Headers, "get_all", _get_all), (http.Headers, "get", _get))
    yield from ((http.Headers, "__contains__", _contains), (http.Headers, "__setitem__", _set))
    yield optmanager._Option, "current", _option
    yield certs, "load_pem_private_key", _load_key
    yield Context, "fork", _fork
    yield hooks.Hook, "args", _arguments
    # A check of its own types, which mitmproxy also leaves out under `python -O`.
    yield http.MessageData, "__post_init__", lambda _: None
    yield read, "_read_request_line", _read_request_line
    yield url, "is_valid_host", cache_short(256, 255)(url.is_valid_host)
