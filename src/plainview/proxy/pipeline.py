"""The one mitmproxy addon. It runs the stages in order, and turns every error into a refusal.

mitmproxy logs an exception in a hook and carries on with the flow, so no hook here lets one out.
"""

import asyncio
import errno
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Self

import structlog
from mitmproxy import connection, http
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from plainview.audit import AuditError
from plainview.content.decode.routing import Route
from plainview.content.values import UnreadableError
from plainview.policy import Decision, Request, Task
from plainview.policy.decision import refusal
from plainview.policy.origins import Origin, canonical_host
from plainview.proxy.audit_entries import record_exchange, record_message
from plainview.proxy.exchange import Exchange, RefusedError, lowered
from plainview.proxy.mitm import websocket_layer
from plainview.proxy.mitm.cleartext_http2 import CleartextHttp2
from plainview.proxy.mitm.connection_limits import Peers
from plainview.proxy.mitm.hooks import Chunk
from plainview.proxy.mitm.slow_hello import SlowHello
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.workers.pool import WorkerDiedError
from plainview.tasks import StoreError

# mitmproxy would relay a tunnel to these as DNS, with no HTTP hook.
_DNS_PORTS = (53, 5353)
_STEPS = ("request_head", "request", "issuer_missing", "response_head", "response", "trailers", "delivery", "message")
_INVALID_ORIGIN = Origin("http", "invalid", 80)

log = structlog.get_logger()


class OwnClient(connection.Client):
    """Makes a request of the proxy's own. With a `decision`, the request passes only the stages that dial."""

    page: Exchange
    decision: Decision | None = None

    def copy(self) -> Self:
        """The replay handler asks for one, which is slow to make, and nothing else uses this client."""
        return self


class Pipeline:
    # mitmproxy keeps every message of a WebSocket, which only a mitmdump that saves flows has a use for.
    keeps_messages = False

    def __init__(self, runtime: Runtime, stages: Sequence[Stage]) -> None:
        self.runtime = runtime
        self.addons = [SlowHello(), CleartextHttp2()]  # mitmproxy calls their hooks too.
        self._unread_task = Task(id=runtime.task_id)
        self._steps: dict[str, list[tuple[Stage, Callable[..., Awaitable[None]]]]] = {
            step: [
                (stage, getattr(stage, step))
                for stage in stages
                if getattr(type(stage), step) is not getattr(Stage, step)
            ]
            for step in _STEPS
        }
        self.peers = Peers(lambda: runtime.policy.limits)

    def http_connect(self, flow: http.HTTPFlow) -> None:
        """Other tunnels are accepted and judged from inside, since a browser never shows a refused CONNECT's page."""
        if flow.request.port in _DNS_PORTS:
            exchange = self._begin(flow)
            exchange.refuse(refusal("not-allowed", "Tunnels carry only HTTP, and this port is for DNS."))
            self._record(exchange)

    def server_connect(self, data: ServerConnectionHookData) -> None:
        self.runtime.pins.admit(data)

    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        try:
            exchange = self._begin(flow)
        except Exception as error:
            _decision_for(error)
            flow.kill()
        else:
            if not exchange.parent and (no_room := self.peers.admit(flow.client_conn)):
                exchange.refuse(no_room)
            await self._run("request_head", exchange)

    async def request(self, flow: http.HTTPFlow) -> None:
        if exchange := Exchange.of(flow):
            if body := flow.request.raw_content:
                exchange.request = replace(exchange.request, body=body)
            exchange.judged = True
            await self._run("request", exchange)
            exchange.sent |= not exchange.answered

    async def request_continued(self, exchange: Exchange) -> None:
        exchange.policy = self.runtime.policy_of(exchange.task)  # A call outlives reloads.
        await self.request(exchange.flow)
        if exchange.streaming and exchange.refused:
            self._record_late(exchange, exchange.decision)

    async def issuer_missing(self, exchange: Exchange) -> None:
        await self._run("issuer_missing", exchange)

    async def response_trailers(self, exchange: Exchange) -> None:
        await self._run("trailers", exchange)

    async def response_routed(self, exchange: Exchange) -> None:
        await self._run("response_head", exchange)
        if exchange.route is not Route.CLEAN and not exchange.answered:
            await self._run("delivery", exchange)
            self._record(exchange)
            exchange.streaming = not exchange.answered

    async def response_chunk(self, chunk: Chunk) -> None:
        try:
            for apply in chunk.exchange.filters:
                chunk.data = await apply(chunk.data, last=chunk.last)
        except Exception as error:
            chunk.exchange.refuse(decision := _decision_for(error))
            self._record_late(chunk.exchange, decision)

    async def response(self, flow: http.HTTPFlow) -> None:
        exchange = Exchange.of(flow)
        if exchange and not exchange.streaming:
            await self._run("response", exchange)
            await self._run("delivery", exchange)
            self._record(exchange)

    async def slice_sent(self, exchange: Exchange) -> None:
        await asyncio.sleep(0)

    def error(self, flow: http.HTTPFlow) -> None:
        if exchange := Exchange.of(flow):
            if not exchange.judged and not exchange.refused:
                exchange.decision = refusal("incomplete", "The request was malformed or cut short, and was not sent.")
            if not exchange.refused:
                exchange.failure = exchange.failure or "The exchange was cut short."
            self._record(exchange)

    async def websocket_message(self, flow: http.HTTPFlow) -> None:
        exchange = Exchange.of(flow)
        assert exchange and flow.websocket
        message = flow.websocket.messages[-1]
        if not self.keeps_messages:
            del flow.websocket.messages[:-1]
        try:
            for _, step in self._steps["message"]:
                await step(exchange, message)
        except Exception as error:
            message.drop()
            self._record_late(exchange, _decision_for(error))

    def websocket_end(self, flow: http.HTTPFlow) -> None:
        if flow.websocket and flow.websocket.close_reason == websocket_layer.TOO_LARGE and (ended := Exchange.of(flow)):
            self._record_late(ended, refusal("too-large", websocket_layer.TOO_LARGE))

    def _begin(self, flow: http.HTTPFlow) -> Exchange:
        sent, policy = flow.request, self.runtime.policy
        try:
            origin = Origin(sent.scheme or "https", canonical_host(sent.host), sent.port)
        except ValueError:
            origin = _INVALID_ORIGIN
        request = Request(sent.method, origin, sent.path, _folded(sent.headers))
        settings = self.runtime.content_settings(policy, origin)
        exchange = Exchange(flow, policy, request, settings, self._unread_task)
        exchange.attach()
        if isinstance(client := flow.client_conn, OwnClient):
            exchange.parent, exchange.decision, exchange.bare = client.page, client.decision, bool(client.decision)
        if origin is _INVALID_ORIGIN:
            exchange.refuse(refusal("not-allowed", "The request's host is not a valid name or address."))
        else:
            sent.data.host = origin.host  # Dial the spelling that is judged.
        return exchange

    async def _run(self, step: str, exchange: Exchange) -> None:
        try:
            for stage, run in self._steps[step]:
                if exchange.answered:
                    return
                if stage.dials or (not exchange.bare and (stage.sees_model_calls or not exchange.model)):
                    await run(exchange)
        except Exception as error:
            exchange.refuse(_decision_for(error))
            await self.runtime.workers.backlog.settle(exchange.task.id)  # The refusal's evidence has the last page.

    def _record(self, exchange: Exchange) -> None:
        """Nothing is delivered that the log doesn't show."""
        if not exchange.recorded:
            try:
                record_exchange(self.runtime, exchange)
                exchange.recorded = True
            except Exception as error:
                log.error("the audit log can't be written", reason=str(error))
                exchange.refuse(_no_log(error))

    def _record_late(self, exchange: Exchange, decision: Decision | None) -> None:
        """A refusal in a stream or on a WebSocket, which stands whether or not it can be logged."""
        try:
            record_message(self.runtime, exchange, decision)
        except OSError as error:
            log.error("the audit log can't be written", reason=str(error))


def _folded(headers: http.Headers) -> dict[str, str]:
    folded: dict[str, str] = {}
    for name, value in lowered(headers):
        folded[name] = f"{folded[name]}{'; ' if name == 'cookie' else ', '}{value}" if name in folded else value
    return folded


def _no_log(error: Exception) -> Decision:
    if isinstance(error, OSError) and error.errno == errno.EWOULDBLOCK:
        reason = f"plainview can't write its audit log: {error.strerror}."
        return refusal("audit-failed", reason, "End that process, or let it go on if it was suspended.")
    if isinstance(error, OSError) and error.errno == errno.ENOENT:
        return refusal("audit-failed", "plainview's state folder was deleted.", "Start plainview again.")
    return refusal("audit-failed", "plainview can't write its audit log.", "Free some disk space.")


def _decision_for(error: Exception) -> Decision:
    match error:
        case RefusedError():
            return error.decision
        case UnreadableError():
            return refusal(error.code, f"The response could not be inspected: {error.reason}.")
        case StoreError():
            log.error("the task store is unavailable", reason=str(error))
            return refusal("store-unavailable", "plainview can't reach its task store.", error.remedy)
        case AuditError():
            return _no_log(error)
        case WorkerDiedError():
            log.error("a worker died", reason="Another takes its place. The system may be short of memory.")
            return refusal("internal-error", "The process that was inspecting this exchange died.", "Try again.")
        case TimeoutError():
            remedy = "Try again, or allow more seconds in the policy:"
            return refusal("timed-out", "The response took too long to inspect.", remedy, "content.timeout = 300")
    log.error("internal error", reason=repr(error), exc_info=error)
    return refusal("internal-error", "plainview failed while inspecting this exchange.", "See the proxy's log.")
