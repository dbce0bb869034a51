"""Has each allowed exchange teach its task, before the origin or the agent gets anything."""

import asyncio
import contextlib
import time
from dataclasses import replace

import structlog
from mitmproxy.websocket import WebSocketMessage

from plainview.content.decode.media import media_type
from plainview.content.decode.routing import PDF, Route
from plainview.content.values import Document, UnreadableError
from plainview.policy import Request
from plainview.policy.addresses import classify_address
from plainview.policy.decision import refusal
from plainview.policy.leaks import learning
from plainview.policy.leaks.memory import Lesson, MemoryFullError, digest
from plainview.policy.leaks.response_facts import is_worth_surveying, survey_body
from plainview.policy.leaks.standing import has_open_web
from plainview.proxy.exchange import Exchange, RefusedError, lowered
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.leak_search import INLINE_BYTES, carried_by, off_loop_if, weight
from plainview.tasks import StoreError

# Of a body that is sent on as it flows. A longer one teaches nothing, and so permits nothing.
MAX_TAPPED_BYTES = 8 << 20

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
        await teach(self.runtime, exchange, await off_loop_if(weight(request), learning.from_head, *arguments))
        if (request.destination == "document" or request.opens_socket) and self._is_public(exchange):
            await teach(self.runtime, exchange, Lesson(permits=(digest("public", str(request.origin)),)))
        essence = media_type(response.headers.get("content-type", "")).essence
        if exchange.route is Route.PASS and request.destination == "resource":
            if essence.endswith("javascript") or (essence == "text/css" and has_open_web(policy, task)):
                self._tap(exchange)
        elif exchange.route is Route.STREAM and essence != "text/event-stream":
            self._tap(exchange)

    async def response(self, exchange: Exchange) -> None:
        if body := exchange.response.raw_content:
            await self._survey(exchange, _document(exchange, body))

    async def _learn_from(self, exchange: Exchange, request: Request) -> None:
        carried = await carried_by(self.runtime, exchange, request)
        arguments = (exchange.policy, exchange.task, request, exchange.memory, carried, time.time())
        await teach(self.runtime, exchange, await off_loop_if(weight(request), learning.from_request, *arguments))

    def _is_public(self, exchange: Exchange) -> bool:
        if exchange.decision and exchange.decision.reach == "public":
            return True
        origin = exchange.request.origin
        addresses = self.runtime.pins.get(exchange.flow.client_conn, origin.host, origin.port) or ()
        return set(map(classify_address, addresses)) == {"public"}

    def _tap(self, exchange: Exchange) -> None:
        head, body, held, size = _document(exchange, b""), bytearray(), b"", 0
        # Without a length, the client waits for an end that is sent after this filter has seen it.
        length = exchange.response.headers.get("content-length", "")

        async def learn_at_end(chunk: bytes, *, last: bool) -> bytes:
            """The final byte waits, or the client would act on the body before the task knew of it."""
            nonlocal held, size
            size += len(chunk)
            exchange.kept -= len(body)
            body.extend(chunk)
            if size > MAX_TAPPED_BYTES:
                body.clear()
            exchange.kept += len(body)
            if last and body:
                await self._survey(exchange, replace(head, body=bytes(body)))
            data = held + chunk
            ready, held = (data[:-1], data[-1:]) if str(size) == length and not last else (data, b"")
            return ready

        exchange.filters.append(learn_at_end)

    async def _survey(self, exchange: Exchange, document: Document) -> None:
        policy, task, request, memory = exchange.policy, exchange.task, exchange.request, exchange.memory
        media = media_type(document.content_type)
        if media.is_media or media.essence == PDF:
            return
        scope = learning.scope_of(policy, task, request, memory, time.time())
        if not is_worth_surveying(request, document, scope, memory.needles):
            return
        with contextlib.suppress(UnreadableError):  # Cleaning refuses such a body, and says why.
            async with asyncio.timeout(policy.content.timeout):
                survey = await self.runtime.workers.run(survey_body, request, document, scope)
            size = len(request.body) + sum(len(outlet.text) for outlet in survey.outlets)
            size += INLINE_BYTES * (len(survey.keys) + len(survey.tokens)) // 8
            lesson = await off_loop_if(size, learning.from_survey, policy, task, request, survey, memory, time.time())
            await teach(self.runtime, exchange, lesson)


def _document(exchange: Exchange, body: bytes) -> Document:
    headers = exchange.response.headers
    return Document(body, headers.get("content-type", ""), headers.get("content-encoding", ""))


async def teach(runtime: Runtime, exchange: Exchange, lesson: Lesson) -> None:
    """Add to the task's memory, keep the lesson's secrets out of the logs, and make the task private if it says so.

    Cheap to repeat. Raises RefusedError if the memory is full.
    """
    if lesson is learning.NOTHING:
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
