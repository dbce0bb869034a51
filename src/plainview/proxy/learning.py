"""Has each allowed exchange teach its task, before the origin or the agent gets anything."""

import asyncio
import contextlib
import time
from dataclasses import replace

import structlog
from mitmproxy.websocket import WebSocketMessage

from plainview.content.media import media_type
from plainview.content.routing import Route
from plainview.content.values import Document, UnreadableError
from plainview.policy import Request, lessons
from plainview.policy.decision import refusal
from plainview.policy.memory import Lesson, MemoryFullError
from plainview.policy.open_web import has_open_web
from plainview.policy.survey import is_worth_surveying, survey_body
from plainview.proxy.exchange import Exchange, RefusedError, lowered
from plainview.proxy.runtime import Runtime
from plainview.proxy.searching import INLINE_BYTES, carried_by, off_loop_if, weight
from plainview.proxy.stage import Stage
from plainview.tasks import StoreError

# Of a streamed style sheet or script. A longer one teaches nothing, and so permits nothing.
MAX_TAPPED_BYTES = 8 << 20
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf")

log = structlog.get_logger()


class Learning(Stage):
    """Sees responses before they are cleaned, so that a page's style sheets are known when the proxy fetches them."""

    async def request(self, exchange: Exchange) -> None:
        if not exchange.parent:
            await self._learn_from(exchange, exchange.request)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if message.from_client:
            await self._learn_from(exchange, replace(exchange.request, body=message.content, is_message=True))

    async def response_head(self, exchange: Exchange) -> None:
        policy, task, response = exchange.policy, exchange.task, exchange.response
        request, status = exchange.request, response.status_code
        arguments = (policy, task, request, status, lowered(response.headers), exchange.memory, time.time())
        await teach(self.runtime, exchange, await off_loop_if(weight(request), lessons.from_head, *arguments))
        if exchange.route is Route.PASS and request.destination == "resource":
            essence = media_type(response.headers.get("content-type", "")).essence
            if essence.endswith("javascript") or (essence == "text/css" and has_open_web(policy, task)):
                self._tap(exchange)

    async def response(self, exchange: Exchange) -> None:
        if body := exchange.response.raw_content:
            await self._survey(exchange, body)

    async def _learn_from(self, exchange: Exchange, request: Request) -> None:
        carried = await carried_by(self.runtime, exchange, request)
        arguments = (exchange.policy, exchange.task, request, exchange.memory, carried, time.time())
        await teach(self.runtime, exchange, await off_loop_if(weight(request), lessons.from_request, *arguments))

    def _tap(self, exchange: Exchange) -> None:
        body = bytearray()
        held = b""

        async def learn_at_end(chunk: bytes, *, last: bool) -> bytes:
            """The final byte waits, or the browser would ask for what a sheet names before the task knew of it."""
            nonlocal held
            if len(body) <= MAX_TAPPED_BYTES:
                body.extend(chunk)
                exchange.kept = len(body)
            if last and 0 < len(body) <= MAX_TAPPED_BYTES:
                await self._survey(exchange, bytes(body))
            data = held + chunk
            ready, held = (data, b"") if last else (data[:-1], data[-1:])
            return ready

        exchange.filters.append(learn_at_end)

    async def _survey(self, exchange: Exchange, body: bytes) -> None:
        policy, task, request, memory = exchange.policy, exchange.task, exchange.request, exchange.memory
        headers = exchange.response.headers
        document = Document(body, headers.get("content-type", ""), headers.get("content-encoding", ""))
        if document.content_type.lower().startswith(_NOT_TEXT):
            return
        scope = lessons.scope_of(policy, task, request, memory, time.time())
        if not is_worth_surveying(request, document, scope, memory.needles):
            return
        with contextlib.suppress(UnreadableError):  # Cleaning refuses such a body, and says why.
            async with asyncio.timeout(policy.content.timeout):
                survey = await self.runtime.workers.run(survey_body, request, document, scope)
            size = len(request.body) + sum(len(outlet.text) for outlet in survey.outlets)
            size += INLINE_BYTES * (len(survey.keys) + len(survey.tokens)) // 8
            lesson = await off_loop_if(size, lessons.from_survey, policy, task, request, survey, memory, time.time())
            await teach(self.runtime, exchange, lesson)


async def teach(runtime: Runtime, exchange: Exchange, lesson: Lesson) -> None:
    """Add to the task's memory, keep the lesson's secrets out of the logs, and make the task private if it says so.

    Cheap to repeat. Raises RefusedError if the memory is full.
    """
    if lesson is lessons.NOTHING:
        return
    task = exchange.task
    try:
        news = exchange.memory.news(lesson) if lesson.has_facts else lesson
        if news.has_facts or (news.private and not (task.private and runtime.memories.last_known(task.id)[0].private)):
            await runtime.call(runtime.memories.teach, task, news)
    except MemoryFullError as error:
        remedy = f"Start the task afresh: plainview task new {exchange.task.id}"
        raise RefusedError(refusal("memory-full", str(error), remedy, rule="secrets")) from error
    except StoreError as error:  # Reads go on without the store, and this process keeps the lesson meanwhile.
        log.error("the task store is unavailable", reason=str(error))
    if lesson.private and not exchange.task.private:
        exchange.task = exchange.task.but(private=lesson.private)
        runtime.audit.append("private", task=exchange.task.id, reason=lesson.private)
