"""Tells the task what it has read and where, before anything that the agent does with it is judged."""

import asyncio
import codecs
import contextlib
import math
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urljoin

import structlog
from mitmproxy.websocket import WebSocketMessage

from plainview.content.decode.codings import Decompressor
from plainview.content.decode.routing import Route
from plainview.content.values import Document
from plainview.policy import Request
from plainview.policy.tracing.reading import (
    MAX_URL,
    SHORT_BYTES,
    Reading,
    read_document,
    read_text,
    text_id,
    withheld_texts,
)
from plainview.policy.tracing.sources import OWN
from plainview.policy.tracing.values import ACCOUNT, MAIL, NUMBER, URL, keys_of_url
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.tasks import StoreError

# Up to here, reading costs less than sending the job to a worker.
_INLINE_BYTES = 1 << 14
# Enough for a value that two chunks of a stream share.
_OVERLAP = 300

log = structlog.get_logger()


class _Unread(NamedTuple):
    document: Document
    withheld: list[str]
    digest: str


class Reads(Stage):
    """Comes after all cleaning and refusing, so that only what is delivered counts."""

    async def delivery(self, exchange: Exchange) -> None:
        request = exchange.request
        if exchange.parent or request.destination == "resource" or not exchange.is_shown:
            return
        unread = _unread(exchange)
        is_long = unread and len(unread.document.body) > SHORT_BYTES
        announced = f"{secrets.token_hex(8)} {request.url[:MAX_URL]}" if is_long else ""
        await self._note_addresses(exchange, announced)
        if unread and announced:
            self.runtime.workers.backlog.add(exchange.task.id, self._note_later(exchange, unread, announced))
        elif unread:
            await note_read(self.runtime, exchange, await self._read(exchange, unread))
        elif exchange.route is Route.STREAM:
            self._follow(exchange)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if not message.from_client and message.is_text and exchange.reader == "client":
            await task_read(
                self.runtime, exchange, message.content.decode(errors="replace"), exchange.request.url, addition=True
            )

    async def _note_addresses(self, exchange: Exchange, announced: str) -> None:
        """A page that quotes its own address is not where the agent got it, unless another page led there."""
        request = exchange.request
        if request.label == "subresource":
            await note_read(self.runtime, exchange, Reading(OWN, (), announced=announced))
            return
        source = OWN if _is_agents_own(request) else request.url
        await note_read(self.runtime, exchange, Reading(source, keys_of_url(request.url), announced=announced))
        with contextlib.suppress(ValueError):  # No client can follow such an address either.
            if location := exchange.response.headers.get("location"):
                target = keys_of_url(urljoin(request.url, location))
                await note_read(self.runtime, exchange, Reading(request.url, target))

    async def _read(self, exchange: Exchange, unread: _Unread) -> Reading:
        if exchange.read_ahead:
            cleaned, reading = exchange.read_ahead
            if (cleaned.sha256, withheld_texts(cleaned.findings)) == (unread.digest, unread.withheld):
                return reading
        body = unread.document.body
        # A compressed body, a PDF or an Office file may hold any amount of text.
        size = math.inf if unread.document.content_encoding or body.startswith((b"%PDF-", b"PK")) else len(body)
        return await _run(self.runtime, exchange, size, read_document, *unread)

    async def _note_later(self, exchange: Exchange, unread: _Unread, announced: str) -> None:
        """The client does not wait for this. Other processes, and this one after a crash, go by the announcement."""
        try:
            reading = await self._read(exchange, unread)
        except Exception as error:
            log.warning("the values of a page were not listed", url=exchange.request.url, reason=repr(error))
            reading = Reading(exchange.request.url[:MAX_URL], (), unlisted=MAIL + ACCOUNT + NUMBER + URL)
        await _note(self.runtime, exchange, replace(reading, settles=announced))

    def _follow(self, exchange: Exchange) -> None:
        decompressor = Decompressor(exchange.response.headers.get("content-encoding", ""))
        decoder, tail = codecs.getincrementaldecoder("utf-8")("replace"), ""

        async def note_chunk(chunk: bytes, *, last: bool) -> bytes:
            nonlocal tail
            if text := decoder.decode(decompressor.feed(chunk), last):
                await task_read(self.runtime, exchange, tail + text, exchange.request.url, addition=True)
                tail = (tail + text)[-_OVERLAP:].rpartition("\n")[2]
            return chunk

        exchange.filters.append(note_chunk)


async def task_read(runtime: Runtime, exchange: Exchange, text: str, source: str, *, addition: bool = False) -> None:
    """The exchange's task read this text from this source: a URL, or a name such as a tool's, which has low trust."""
    await read_with(runtime, exchange, len(text), read_text, source, text, (), addition)


async def read_with(
    runtime: Runtime, exchange: Exchange, size: float, read: Callable[..., Reading], *arguments: Any
) -> None:
    await note_read(runtime, exchange, await _run(runtime, exchange, size, read, *arguments))


async def note_read(runtime: Runtime, exchange: Exchange, reading: Reading) -> None:
    await runtime.workers.backlog.settle(exchange.task.id)  # A value belongs to the page that was delivered first.
    await _note(runtime, exchange, reading)


async def _run(
    runtime: Runtime, exchange: Exchange, size: float, read: Callable[..., Reading], *arguments: Any
) -> Reading:
    if size <= _INLINE_BYTES:
        return read(*arguments)
    async with asyncio.timeout(exchange.policy.content.timeout):
        return await runtime.workers.run(read, *arguments)


async def _note(runtime: Runtime, exchange: Exchange, reading: Reading) -> None:
    if not runtime.audit.evidence.is_kept:
        reading = replace(reading, text=None)
    if not (reading.text or exchange.memory.sources.news(reading.met)):
        return
    try:
        await runtime.call(runtime.memories.note, exchange.task, reading)
    except StoreError as error:  # Reads go on without the store, and this process keeps the values meanwhile.
        log.error("the task store is unavailable", reason=str(error))


def _unread(exchange: Exchange) -> _Unread | None:
    """None if there is no whole body, or it is the very one that the task read last."""
    url, response, digest = exchange.request.url, exchange.response, exchange.content_sha256
    if exchange.route is not Route.CLEAN or not response.raw_content or not digest:
        return None
    if (latest := exchange.memory.sources.latest) and latest.id == text_id(url, digest):
        return None
    label, coding = response.headers.get("content-type", ""), response.headers.get("content-encoding", "")
    return _Unread(Document(response.raw_content, label, coding, url), withheld_texts(exchange.findings), digest)


def _is_agents_own(request: Request) -> bool:
    return "referer" not in request.headers and request.headers.get("sec-fetch-site", "none") == "none"
