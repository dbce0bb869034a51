"""Keeps brokered secrets out of all that the agent receives. It runs before cleaning, whose seals could hide one."""

import asyncio
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from mitmproxy import http
from mitmproxy.websocket import WebSocketMessage

from plainview.broker.byte_range import ByteRange, Window
from plainview.broker.frames import Frames, has_frames
from plainview.broker.scrub import StreamScrubber, Watched, scrub_body, scrubber_for, stand_in_for
from plainview.content.decode.media import media_type
from plainview.content.decode.readers import has_framed_label
from plainview.content.decode.routing import Route
from plainview.content.values import UnreadableError
from plainview.policy.decision import refusal
from plainview.policy.urls.sites import site_of
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.bodies import replace_body, set_length, undo_coding, unknown_length

# Searching this much costs less than the trip to a worker or a thread.
_INLINE_BYTES = 1 << 15
# A shorter secret is sought only on its own site. Elsewhere a page could list guesses, and see which one vanishes.
_UNGUESSABLE_CHARACTERS = 20
_PARTIAL_CONTENT = 206
_RANGE_NOT_SATISFIABLE = 416


@dataclass
class _Watch:
    secrets: frozenset[Watched]
    # The site owns one of the secrets, so even its scripts and binary bodies are searched.
    is_home: bool
    stand_in: bytes
    range: ByteRange | None = None
    window: Window | None = None


class Echoes(Stage):
    sees_model_calls = True

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._watches: WeakKeyDictionary[Exchange, _Watch] = WeakKeyDictionary()

    async def request(self, exchange: Exchange) -> None:
        watch, headers = self._watch(exchange), exchange.flow.request.headers
        if not watch or not watch.is_home:
            return
        headers.pop("request-range", None)
        if (asked := headers.pop("range", None)) is not None:
            watch.range = ByteRange.parse(asked, scrubber_for(watch.secrets).reach)
        if watch.range:
            headers["range"], headers["accept-encoding"] = watch.range.widened, "identity"

    async def response_head(self, exchange: Exchange) -> None:
        watch, response = self._watch(exchange), exchange.response
        if not watch:
            return
        _scrub_fields(response.headers, watch)
        if watch.range and response.status_code == _PARTIAL_CONTENT:
            watch.window = _narrow(exchange, watch.range)
        if exchange.route is Route.STREAM or (exchange.route is Route.PASS and watch.is_home):
            _filter(exchange, watch)

    async def response(self, exchange: Exchange) -> None:
        watch, response = self._watches.get(exchange), exchange.response
        if not watch or not response.raw_content:
            return
        coding = response.headers.get("content-encoding", "")
        is_partial = response.status_code == _PARTIAL_CONTENT
        if scrubbed := await self._scrub(watch, response.raw_content, coding, _stand_in(exchange, watch)):
            replace_body(response, scrubbed[0])
            exchange.content_sha256 = None if is_partial else scrubbed[1]
        if watch.window:
            response.raw_content = watch.window.cut(response.raw_content)
            set_length(response, len(response.raw_content))

    async def trailers(self, exchange: Exchange) -> None:
        if (watch := self._watch(exchange)) and exchange.response.trailers:
            _scrub_fields(exchange.response.trailers, watch)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if not message.from_client and (watch := self._watch(exchange)):
            scrubbed = await self._scrub(watch, message.content, "", watch.stand_in if message.is_text else None)
            message.content = scrubbed[0] if scrubbed else message.content

    async def _scrub(self, watch: _Watch, body: bytes, coding: str, stand_in: bytes | None) -> tuple[bytes, str] | None:
        if len(body) <= _INLINE_BYTES and not coding:
            return scrub_body(watch.secrets, body, coding, stand_in)
        return await self.runtime.workers.run(scrub_body, watch.secrets, body, coding, stand_in)

    def _watch(self, exchange: Exchange) -> _Watch | None:
        """What a request was sent with stays watched, even once a reload or a new cookie has replaced it."""
        watch = self._watches.get(exchange)
        if not self.runtime.keys and not exchange.task.session:
            return watch
        site, session = site_of(exchange.request.origin.host), self.runtime.session_of(exchange.task)
        own = {Watched(cookie.value) for cookie in session.cookies if cookie.site == site and cookie.is_secret}
        others = set()
        for key in (*self.runtime.keys, *self.runtime.keyring.replaced):
            if key.site == site:
                own |= {*key.watched, *([Watched(session.renewed[key.id])] if key.id in session.renewed else [])}
            elif len(key.value) >= _UNGUESSABLE_CHARACTERS:
                others.add(Watched(key.value))
        if own or others:
            watch = self._watches.setdefault(exchange, _Watch(frozenset(), False, stand_in_for(site)))
            watch.secrets |= own | others
            watch.is_home |= bool(own)
        return watch


class RefuseSavedStandIns(Stage):
    """Refuses to save a stand-in over the secret that it replaced.

    Putting the secret back would let the agent have it published, by writing the stand-in in a comment.
    """

    async def request(self, exchange: Exchange) -> None:
        self._check(exchange, exchange.request.body)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if message.from_client:
            self._check(exchange, message.content)

    def _check(self, exchange: Exchange, body: bytes) -> None:
        origin = exchange.request.origin
        if body and (self.runtime.keys or exchange.task.session) and stand_in_for(site_of(origin.host)) in body:
            reason = f"A secret was removed from a response of {origin}, and this would save its stand-in there."
            raise RefusedError(refusal("stand-in", reason, "Leave that field out, or make this change by hand."))


def _scrub_fields(headers: http.Headers, watch: _Watch) -> None:
    scrub = scrubber_for(watch.secrets).scrub
    headers.fields = tuple((scrub(name, None), scrub(value, watch.stand_in)) for name, value in headers.fields)


def _narrow(exchange: Exchange, asked: ByteRange) -> Window | None:
    headers = exchange.response.headers
    if headers.get("content-encoding", "identity") != "identity":
        raise UnreadableError("unreadable", "a range of a compressed body can't be searched for secrets")
    content_range = headers.get("content-range", "")
    if window := asked.window(content_range):
        headers["content-range"], headers["content-length"] = window.content_range, str(window.length)
        headers.pop("transfer-encoding", None)
    else:
        size = content_range.rpartition("/")[2]
        known = {"Content-Range": f"bytes */{size}"} if size.isdecimal() else {}
        exchange.answer(http.Response.make(_RANGE_NOT_SATISFIABLE, b"", known))
    return window


def _filter(exchange: Exchange, watch: _Watch) -> None:
    """It goes before every filter that reads the stream."""
    stand_in = _stand_in(exchange, watch) if exchange.route is Route.STREAM or exchange.model else None
    stream = StreamScrubber(scrubber_for(watch.secrets), stand_in)
    frames = Frames() if has_frames(media_type(exchange.response.headers.get("content-type", "")).essence) else None
    if stand_in:
        unknown_length(exchange)

    def scrub(chunk: bytes, last: bool) -> bytes:
        ready = stream.feed(chunk, last or bool(frames and frames.ends_with(chunk)))
        return watch.window.cut(ready) if watch.window else ready

    async def scrub_chunk(chunk: bytes, *, last: bool) -> bytes:
        return scrub(chunk, last) if len(chunk) <= _INLINE_BYTES else await asyncio.to_thread(scrub, chunk, last)

    exchange.filters.insert(0, scrub_chunk)
    if not watch.window:
        undo_coding(exchange)


def _stand_in(exchange: Exchange, watch: _Watch) -> bytes | None:
    """None where every byte has to keep its offset."""
    is_partial = exchange.response.status_code == _PARTIAL_CONTENT
    is_framed = has_framed_label(media_type(exchange.response.headers.get("content-type", "")))
    return None if is_partial or is_framed else watch.stand_in
