"""Reads the head of a response as leniently as Chromium does, and leaves a strict one to be sent on.

The client never sees the origin's own spelling, so it can't disagree with plainview on where the body ends.
"""

import re
import time
from collections.abc import Iterable
from typing import override

from mitmproxy import http
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import http as layers

type Field = tuple[bytes, bytes]

_STATUS_LINE = re.compile(rb".{0,4}?HTTP(?:/(\d)\.(\d))?\S*[ \t]*(\d{3}(?!\d))?[ \t]*(.*)", re.IGNORECASE)
_NAME = re.compile(rb"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_LINE_BREAK = re.compile(rb"[\0\r\n]")
_BLANKS = b" \t"
_FRAMING = (b"content-length", b"transfer-encoding")
_NOT_IN_HTTP2 = (b"connection", b"keep-alive", b"proxy-connection", b"te", b"transfer-encoding", b"upgrade")
_COMPRESSIONS = frozenset((b"gzip", b"x-gzip", b"deflate", b"compress", b"br", b"zstd"))
_CHUNKED = (b"Transfer-Encoding", b"chunked")


class MalformedHeadError(ValueError):
    """Its message is for the client, and quotes nothing."""

    PREFIX = "The origin sent "

    def __init__(self, what: str) -> None:
        super().__init__(f"{self.PREFIX}{what}.")


class LenientHttp2Client(layers.Http2Client):
    @override
    def __init__(self, context: Context) -> None:
        """h2 would end the connection over a space after a value. `tidy_http2` checks the fields in its place."""
        super().__init__(context)
        self.h2_conf.validate_inbound_headers = False


def read_response_head(lines: list[bytes]) -> http.Response:
    """In the place of mitmproxy's function of this name. Raises ValueError."""
    first, *rest = b"\r".join(lines).split(b"\r")  # A bare CR ends a line too.
    if not (status := _STATUS_LINE.fullmatch(first)) or (not status[3] and status[4][:1].isdigit()):
        raise ValueError("not HTTP")
    is_http11, code = (status[1] or b"1", status[2] or b"0") >= (b"1", b"1"), int(status[3] or 200)
    fields = _with_one_length(_tidy(_unfolded(rest)), may_be_chunked=is_http11 and code >= 200 and code != 204)
    version = b"HTTP/1.1" if is_http11 else b"HTTP/1.0"
    return http.Response(version, code, status[4], tuple(fields), None, None, time.time(), None)


def tidy_http2(headers: http.Headers) -> None:
    """Raises MalformedHeadError."""
    fields = ((name.lower(), value) for name, value in _tidy(headers.fields))
    headers.fields = tuple(_with_one_length([field for field in fields if field[0] not in _NOT_IN_HTTP2], close=False))


def _unfolded(lines: list[bytes]) -> list[Field]:
    whole: list[list[bytes]] = []
    for line in filter(None, lines):
        if line[0] in _BLANKS and whole:
            whole[-1].append(line.strip(_BLANKS))
        else:
            whole.append([line])
    parts = (b" ".join(pieces).partition(b":") for pieces in whole)
    return [(name.rstrip(_BLANKS), value) for name, colon, value in parts if colon]


def _tidy(fields: Iterable[Field]) -> list[Field]:
    """Without the fields whose names are not tokens."""
    tidy = [(name, value.strip(_BLANKS)) for name, value in fields if _NAME.fullmatch(name)]
    if _LINE_BREAK.search(b"".join(value for _, value in tidy)):
        raise MalformedHeadError("a header with a NUL or a line break in it")
    return tidy


def _with_one_length(fields: list[Field], *, may_be_chunked: bool = False, close: bool = True) -> list[Field]:
    """If the length could be read in two ways, the origin's connection serves no further request."""
    framing = [(name.lower(), value) for name, value in fields if name.lower() in _FRAMING]
    if not framing:
        return fields
    lengths, codings = (_items(value for name, value in framing if name == wanted) for wanted in _FRAMING)
    if codings & _COMPRESSIONS:  # mitmproxy passes such a body on as it is, and a client might inflate it.
        raise MalformedHeadError("a body in a transfer coding other than chunked")
    if may_be_chunked and b"chunked" in codings:
        kept = [_CHUNKED]
    elif len(lengths) > 1:
        raise MalformedHeadError("different values of Content-Length")
    else:
        kept = [(b"Content-Length", b"%d" % int(text)) for text in lengths if text.isdigit() and len(text) < 20]
    if framing == [(name.lower(), value) for name, value in kept]:
        return fields
    others = [field for field in fields if field[0].lower() not in _FRAMING]
    if not close:
        return [*others, *((name.lower(), value) for name, value in kept)]
    is_in_doubt = not kept or bool(lengths and codings)
    return [*others, *kept, *[(b"Connection", b"close")] * is_in_doubt]


def _items(values: Iterable[bytes]) -> set[bytes]:
    return {item.strip(_BLANKS).lower() for value in values for item in value.split(b",")}
