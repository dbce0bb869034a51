"""Plays a capture's entries through the offline pipeline, in the order in which they happened."""

import asyncio
import heapq
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

import structlog
from mitmproxy import connection, http
from mitmproxy.websocket import WebSocketData, WebSocketMessage
from wsproto.frame_protocol import Opcode

from plainview.audit.evidence import source_facts
from plainview.content.decode.media import media_type
from plainview.content.decode.routing import Route
from plainview.content.strip.guard import SCRIPT_PATH
from plainview.content.values import Cleaned, Document, Finding
from plainview.policy import Policy
from plainview.policy.actions.classify import READ_METHODS
from plainview.policy.decision import refusal
from plainview.policy.origins import origin_of
from plainview.policy.tracing.reading import read_report, unpack
from plainview.proxy.evidence import trace_of
from plainview.proxy.exchange import Exchange
from plainview.replay.capture import Capture
from plainview.replay.entry import MAX_KEPT_BYTES, Entry, Message
from plainview.replay.guard_reports import RECORDED_SEAL_KEY, change_key, is_report
from plainview.replay.offline import APPROVED, ENTRY_KEY, LACKING_KEY, OfflinePipeline, offline_runtime
from plainview.replay.outcome import Outcome
from plainview.replay.unread import bare_request, scanning_pipeline
from plainview.secrets.redaction import Redactor
from plainview.terminal import printable

type OnOutcome = Callable[[Outcome], None]
# Runs an exchange, and pauses with the time of its next step.
type _Steps = AsyncIterator[float]

_RAW_SCHEMES = ("tcp:", "udp:", "dns:")
_NOWHERE = ("127.0.0.1", 0)


def replay(capture: Capture, policy: Policy, on_outcome: OnOutcome) -> None:
    """Judge every exchange, starting with a fresh task. Raises PlainviewError."""
    earlier = structlog.get_config()
    structlog.configure(processors=[_errors_only], logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    try:
        asyncio.run(_replay(capture, policy, on_outcome))
    finally:
        structlog.configure(**earlier)


def _errors_only(_logger: object, level: str, fields: structlog.typing.EventDict) -> str:
    if level != "error":
        raise structlog.DropEvent
    return printable(Redactor().text(f"plainview: {fields['event']}: {fields.get('reason', '')}"), 400)


async def _replay(capture: Capture, policy: Policy, on_outcome: OnOutcome) -> None:
    paused: list[tuple[float, int, _Steps]] = []

    async def advance(number: int, steps: _Steps) -> None:
        if (time := await anext(steps, None)) is not None:
            heapq.heappush(paused, (time, number, steps))

    with offline_runtime(policy) as runtime:
        pipeline, scanning = OfflinePipeline(runtime, capture), scanning_pipeline(runtime, capture)
        for number, entry in enumerate(capture):
            while paused and paused[0][0] <= entry.time:
                await advance(*heapq.heappop(paused)[1:])
            await advance(number, _play(pipeline, scanning, entry, on_outcome))
        while paused:
            await advance(*heapq.heappop(paused)[1:])


async def _play(pipeline: OfflinePipeline, scanning: OfflinePipeline, entry: Entry, on_outcome: OnOutcome) -> _Steps:
    """Only plainview's own recordings say when a response was delivered. In others it follows its request at once."""
    if not entry.request:
        on_outcome(_not_http(entry))
        return
    outcome, notes = Outcome(entry.position, entry.time, entry.request.method, entry.url), pipeline.runtime.audit
    if entry.request.path.partition("?")[0] == SCRIPT_PATH and origin_of(entry.url):
        return
    outcome.is_report = is_report(entry.request)
    if outcome.is_report and (origin := origin_of(entry.url)):
        change_key(entry.request, RECORDED_SEAL_KEY, pipeline.runtime.seal_key(origin))
    exchange = await pipeline.ask(_flow_of(entry, entry.request))
    outcome.log += notes.take()
    if entry.recorded and not exchange.answered:
        yield entry.recorded.delivered
    await pipeline.answer(exchange, entry.response)
    outcome.log += notes.take()
    _describe_request(outcome, entry, exchange)
    read = exchange
    if entry.response and not outcome.is_report and _was_left_unread(exchange):
        read = await scanning.ask(_flow_of(entry, bare_request(exchange, entry.request)))
        await scanning.answer(read, entry.response)
        outcome.log += [event for event in notes.take() if event["event"] == "message"]
    _describe_body(outcome, entry, read)
    for message in entry.messages:
        yield message.time
        if not exchange.answered:
            await _send(pipeline, exchange, message)
            outcome.log += notes.take()
            outcome.messages += 1
        if read is not exchange and not read.answered and not message.from_client:
            await _send(scanning, read, message)
            outcome.log += [event for event in notes.take() if event["event"] == "message" and "code" not in event]
    _add_late_events(outcome)
    on_outcome(outcome)


def _was_left_unread(exchange: Exchange) -> bool:
    return not exchange.content_sha256 and (exchange.refused or exchange.reader == "script")


def _flow_of(entry: Entry, request: http.Request) -> http.HTTPFlow:
    client = connection.Client(peername=_NOWHERE, sockname=_NOWHERE, sni=entry.sni)
    flow = http.HTTPFlow(client, connection.Server(address=None))
    flow.request = request.copy()
    if request.method == "CONNECT":  # A tunnel that was not opened: all that can be judged is its origin.
        flow.request.method, flow.request.path, entry.response = "GET", "/", None
    flow.metadata[ENTRY_KEY] = entry
    return flow


async def _send(pipeline: OfflinePipeline, exchange: Exchange, message: Message) -> None:
    exchange.flow.websocket = WebSocketData()
    opcode = Opcode.TEXT if message.is_text else Opcode.BINARY
    exchange.flow.websocket.messages.append(WebSocketMessage(opcode, message.from_client, message.content))
    await pipeline.websocket_message(exchange.flow)


def _not_http(entry: Entry) -> Outcome:
    outcome = Outcome(entry.position, entry.time, "", entry.url[:200])
    if entry.url.startswith(_RAW_SCHEMES):
        outcome.refusal = refusal("not-allowed", "Tunnels carry only HTTP.")
    else:
        outcome.gap = "the browser loads this URL itself, not through a proxy"
    return outcome


def _describe_request(outcome: Outcome, entry: Entry, exchange: Exchange) -> None:
    request, response = exchange.request, entry.response
    outcome.url, outcome.task, outcome.run = request.url, exchange.task.id, exchange.task.run
    outcome.is_page, outcome.referer = request.label != "subresource", request.headers.get("referer", "")
    outcome.is_action = any(event["event"] == "action" for event in outcome.log)
    outcome.http_status = response.status_code if response else None
    outcome.refusal = exchange.decision if exchange.refused else None
    outcome.live_verdict = entry.recorded.verdict if entry.recorded else entry.live_verdict
    outcome.was_sent = outcome.live_verdict == "allow" or (response is not None and not outcome.live_verdict)
    outcome.approved = bool(exchange.decision and exchange.decision.rule == APPROVED)
    outcome.delivered = max(entry.recorded.delivered if entry.recorded else 0, entry.time)
    if outcome.is_report:
        outcome.method = request.method
        if not exchange.refused and (text := read_report(request.url, request.body).text):
            outcome.shown = Document(unpack(text)["text"].encode(errors="replace"), "text/plain; charset=utf-8")
    elif entry.request and (entry.request.raw_content or outcome.is_action or request.method not in READ_METHODS):
        # A request that was refused by its head has had no body read.
        outcome.request = replace(request, body=request.body or entry.request.raw_content or b"")
        outcome.sources = source_facts(trace_of(exchange, outcome.request)[0].sources)


def _describe_body(outcome: Outcome, entry: Entry, exchange: Exchange) -> None:
    request, response = exchange.request, entry.response
    outcome.findings, outcome.content_sha256 = list(exchange.findings), exchange.content_sha256
    outcome.unread_sheets = exchange.flow.metadata.get(LACKING_KEY, [])
    outcome.scanned = bool(exchange.content_sha256) or exchange.route is Route.STREAM or bool(entry.messages)
    if exchange.refused or (exchange.answered and exchange.route is Route.UNDECIDED and not exchange.failure):
        outcome.scanned = bool(exchange.content_sha256)
    elif gap := _gap(entry, exchange):
        outcome.gap, outcome.scanned = gap, False
        is_media = response is None or media_type(response.headers.get("content-type", "")).is_media
        outcome.gap_matters = (
            not (is_media or outcome.refusal) and request.destination != "resource" and not exchange.model
        )
    if not (response and response.raw_content) or exchange.answered or exchange.route is Route.PASS:
        return
    headers, delivered = response.headers, exchange.response
    labels = (delivered.headers.get(name, "") for name in ("content-type", "content-encoding"))
    outcome.shown = Document(delivered.raw_content or b"", next(labels), next(labels), request.url)
    if exchange.findings:
        sent = Document(response.raw_content, headers.get("content-type", ""), headers.get("content-encoding", ""))
        outcome.change = sent, Cleaned(delivered.raw_content or b"", delivered.headers.get("content-type", ""), "")


def _gap(entry: Entry, exchange: Exchange) -> str:
    if entry.response is None:
        return "the capture has no response"
    if (body := entry.response.raw_content) is None:
        return "the capture has no body"
    if exchange.answered or (exchange.route is not Route.PASS and (entry.partial or len(body) == MAX_KEPT_BYTES)):
        return "the capture has only part of the body"
    return "the capture lacks the request's body" if entry.request and entry.request.raw_content is None else ""


def _add_late_events(outcome: Outcome) -> None:
    """What was found or refused in a stream, a WebSocket or a live page."""
    for event in outcome.log:
        if event["event"] == "message":
            outcome.findings += [Finding(**fields) for fields in event.get("findings", ())]
            if "code" in event and outcome.messages:
                outcome.refused_messages.append(event["code"])
