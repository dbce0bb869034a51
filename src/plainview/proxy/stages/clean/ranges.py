"""A piece of a document can't be judged, so the whole is fetched and cleaned, and the range is cut from that."""

import asyncio
import contextlib
import io
import tempfile
import weakref
from collections import deque
from dataclasses import dataclass
from typing import IO

from cachetools import TTLCache
from mitmproxy import http

from plainview.broker.byte_range import ByteRange, Window
from plainview.content.decode.readers import is_chromium
from plainview.content.decode.routing import Route
from plainview.content.limits import MAX_BODY_BYTES, MAX_RANGED_BYTES
from plainview.content.values import UnreadableError
from plainview.policy.decision import refusal
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.fetch import fetch
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.bodies import SPOOL_KEY, checksums_in, is_fetched_whole, set_length

_OK = 200
_PARTIAL_CONTENT = 206
_NOT_SATISFIABLE = 416
_REMEMBERED = 256
# A file that is downloaded in parts is fetched whole once.
_KEPT_WHOLES = 4
_KEPT_SECONDS = 120
_RANGE_HEADERS = ("range", "if-range")
_TOO_LARGE = refusal(
    "too-large",
    f"A range of text is cut from the cleaned whole, which is past the limit of {MAX_RANGED_BYTES >> 20} MiB.",
    "Download the file from its start.",
)


@dataclass(eq=False)
class _Whole:
    exchange: Exchange
    body: IO[bytes]

    def __post_init__(self) -> None:
        weakref.finalize(self, self.body.close)

    @property
    def size(self) -> int:
        return self.body.seek(0, io.SEEK_END)


class Ranges(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        # Players ask for a film in hundreds of ranges, so what was seen to be no document is not fetched again.
        self._passed: deque[int] = deque(maxlen=_REMEMBERED)
        self._wholes: TTLCache[int, asyncio.Task[_Whole]] = TTLCache(_KEPT_WHOLES, _KEPT_SECONDS)

    async def request(self, exchange: Exchange) -> None:
        if _is_for_a_tab(exchange):  # The guard goes into a page only when that comes whole.
            for name in _RANGE_HEADERS:
                exchange.flow.request.headers.pop(name, None)

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.parent:
            if exchange.route is Route.PASS:
                exchange.answer(http.Response.make(204))  # Its route was all that had to be known.
        elif exchange.response.status_code == _PARTIAL_CONTENT and _is_for_a_tab(exchange):
            raise UnreadableError("unreadable", "the origin sent a part of a page that was asked for whole")
        elif _may_be_of_a_document(exchange) and (
            exchange.route is not Route.PASS or _file(exchange) not in self._passed
        ):
            whole = await self._whole(exchange)
            if whole.exchange.route is Route.PASS:  # A stretch of a film or an archive, which may look like text.
                self._passed.append(_file(exchange))
                exchange.route = Route.PASS
            else:
                _answer_from(whole, exchange)

    async def delivery(self, exchange: Exchange) -> None:
        if exchange.parent and is_fetched_whole(exchange) and exchange.route is Route.STREAM:
            spool: IO[bytes] = exchange.parent.flow.metadata[SPOOL_KEY]

            async def keep(chunk: bytes, *, last: bool) -> bytes:
                if spool.write(chunk) and spool.tell() > MAX_RANGED_BYTES:
                    raise RefusedError(_TOO_LARGE)
                return b""

            exchange.filters.append(keep)

    async def _whole(self, exchange: Exchange) -> _Whole:
        key, headers = _file(exchange), exchange.response.headers
        if not (fetching := self._wholes.get(key)):
            fetching = asyncio.create_task(_fetch_whole(exchange))
            if "etag" in headers or "last-modified" in headers:
                self._wholes[key] = fetching
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._wholes.pop, key, None)
            whole = await asyncio.shield(fetching)
            on_failure.pop_all()
        return whole


def _is_for_a_tab(exchange: Exchange) -> bool:
    request = exchange.request
    is_page = request.destination == "document" and "html" in request.headers.get("accept", "")
    return is_page and is_chromium(request.headers)


def _may_be_of_a_document(exchange: Exchange) -> bool:
    """The middle of a PDF looks like the middle of an archive. A cleaned file may go on past the origin's end."""
    request, response = exchange.request, exchange.response
    if request.method != "GET" or not exchange.is_shown:
        return False
    if response.status_code == _NOT_SATISFIABLE:
        return "range" in request.headers and request.destination != "resource"
    is_known = request.destination == "resource" or response.headers.get("content-range", "").startswith("bytes 0-")
    return response.status_code == _PARTIAL_CONTENT and not (exchange.route is Route.PASS and is_known)


def _file(exchange: Exchange) -> int:
    """Stands for one version of what a range was cut from."""
    headers = exchange.response.headers
    version = (_stated_size(exchange), *map(headers.get, ("etag", "last-modified", "content-encoding")))
    return hash((exchange.task.run, exchange.request.url, exchange.settings, version))


def _stated_size(exchange: Exchange) -> int:
    size = exchange.response.headers.get("content-range", "").rpartition("/")[2]
    return int(size) if size.isdecimal() and len(size) < 20 else 0


async def _fetch_whole(exchange: Exchange) -> _Whole:
    request, metadata = exchange.request, exchange.flow.metadata
    unwanted = (*_RANGE_HEADERS, "host", "content-length")
    headers = {name: value for name, value in request.headers.items() if name not in unwanted}
    headers["accept-encoding"] = exchange.response.headers.get("content-encoding", "identity")
    seconds = exchange.content.timeout * (1 + min(_stated_size(exchange), MAX_RANGED_BYTES) // MAX_BODY_BYTES)
    metadata[SPOOL_KEY] = spool = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115
    try:
        async with asyncio.timeout(seconds):
            whole = _Whole(await fetch(exchange, request.url, headers), spool)
    finally:
        del metadata[SPOOL_KEY]
    fetched = whole.exchange
    if fetched.decision and fetched.refused:
        raise RefusedError(fetched.decision)
    if fetched.failure or not fetched.flow.response:
        raise UnreadableError("unreadable", "the whole of the file, from which a range is cut, did not arrive")
    await asyncio.to_thread(spool.write, fetched.response.raw_content or b"")
    fetched.response.raw_content = b""
    return whole


def _answer_from(whole: _Whole, exchange: Exchange) -> None:
    """The origin's own range is never sent. It only sets the pace, so that a slow client holds back the rest."""
    response, fetched, size = exchange.response, whole.exchange.response, whole.size
    asked = ByteRange.parse(exchange.request.headers.get("range", ""), 0) if fetched.status_code == _OK else None
    window = asked.window(f"bytes 0-{size - 1}/{size}") if asked else Window("", 0, size)
    if not window:
        exchange.answer(http.Response.make(_NOT_SATISFIABLE, b"", {"Content-Range": f"bytes */{size}"}))
        return
    connection = [field for field in response.headers.fields if field[0].lower() == b"connection"]
    unwanted = {b"connection", *(name.lower().encode() for name in checksums_in(fetched.headers))}
    response.headers.fields = (
        *connection,
        *(item for item in fetched.headers.fields if item[0].lower() not in unwanted),
    )
    response.status_code = _PARTIAL_CONTENT if asked else fetched.status_code
    response.reason = response.reason and http.status_codes.RESPONSES.get(response.status_code, "")
    if asked:
        response.headers["content-range"] = window.content_range
    set_length(response, window.length)
    exchange.route, exchange.content_sha256 = Route.PASS, whole.exchange.content_sha256
    exchange.findings += whole.exchange.findings
    position, end = window.skip, window.skip + window.length

    async def send(chunk: bytes, *, last: bool) -> bytes:
        nonlocal position
        if last and end - position > 2 * MAX_BODY_BYTES:
            raise UnreadableError("unreadable", "the origin's range is far shorter than the one asked for")
        whole.body.seek(position)
        data = whole.body.read(end - position if last else min(len(chunk), end - position))
        position += len(data)
        return data

    exchange.filters[:] = [send]
