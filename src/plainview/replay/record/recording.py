"""`plainview proxy --record`: what clients and origins sent, as a mitmproxy flow file without the credentials.

One addon stands before the pipeline and copies what arrives. Another stands after it, and adds the verdict.
"""

import asyncio
import copy
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, cast

import structlog
from mitmproxy import connection, http, io
from mitmproxy.flow import Error
from mitmproxy.websocket import WebSocketData

from plainview.content.strip.guard import SCRIPT_PATH
from plainview.errors import PlainviewError
from plainview.policy import Request
from plainview.policy.leaks.secret_search import OWN_HEADERS
from plainview.proxy.exchange import Exchange
from plainview.proxy.mitm.hooks import Chunk
from plainview.replay.entry import MAX_KEPT_BYTES, RECORDED_KEY, Recorded
from plainview.replay.guard_reports import RECORDED_SEAL_KEY, change_key, is_report
from plainview.replay.record.masking import learn, mask
from plainview.replay.record.stand_ins import StandIns

_NOWHERE = ("127.0.0.1", 0)
_OWNERS_RULES = ("approval", "elevation", "grant")

log = structlog.get_logger()


def with_recording(pipeline: object, path: Path) -> list[object]:
    """The addons to load in the pipeline's place. Raises PlainviewError if the file can't be created."""
    takes: dict[str, _Take] = {}
    return [RecordArrivals(takes), pipeline, RecordVerdicts(takes, _Writer(path.expanduser().absolute()))]


@dataclass
class _Take:
    """`copy` is filled in as the live flow goes on."""

    live: http.HTTPFlow
    copy: http.HTTPFlow
    streamed: list[bytes] = field(default_factory=list)
    size: int = 0
    delivered: float = 0

    def has_room(self, data: bytes) -> bool:
        had_room = self.size < MAX_KEPT_BYTES
        self.size += len(data)
        if not had_room:
            self.copy.error = Error("Only the start was recorded.")
        return had_room


class RecordArrivals:
    def __init__(self, takes: dict[str, _Take]) -> None:
        self._takes = takes

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if flow.request.path.partition("?")[0] == SCRIPT_PATH:
            return
        client = connection.Client(peername=_NOWHERE, sockname=_NOWHERE, sni=flow.client_conn.sni)
        copied = http.HTTPFlow(client, connection.Server(address=None))
        copied.request = request = flow.request.copy()
        request.timestamp_start = time.time()
        for name in [name for name in request.headers if name.lower().startswith(OWN_HEADERS)]:
            del request.headers[name]
        self._takes[flow.id] = _Take(flow, copied)

    def request(self, flow: http.HTTPFlow) -> None:
        if (take := self._takes.get(flow.id)) and flow.request.raw_content:
            take.copy.request.timestamp_start = time.time()  # It is judged now.

    def response_routed(self, exchange: Exchange) -> None:
        if take := self._takes.get(exchange.flow.id):
            take.copy.response = exchange.response.copy()
            take.copy.response.raw_content = None

    def response_chunk(self, chunk: Chunk) -> None:
        if (take := self._takes.get(chunk.exchange.flow.id)) and take.has_room(chunk.data):
            take.streamed.append(chunk.data)

    def response(self, flow: http.HTTPFlow) -> None:
        take, exchange = self._takes.get(flow.id), Exchange.of(flow)
        if take and take.copy.response and exchange and not exchange.answered and not exchange.streaming:
            take.copy.response.raw_content = exchange.response.raw_content

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        message = flow.websocket.messages[-1]
        if (take := self._takes.get(flow.id)) and take.has_room(message.content):
            take.copy.websocket = take.copy.websocket or WebSocketData()
            take.copy.websocket.messages.append(copy.copy(message))


class RecordVerdicts:
    def __init__(self, takes: dict[str, _Take], writer: "_Writer") -> None:
        self._takes, self._writer = takes, writer
        self._thread = ThreadPoolExecutor(1, "recording")

    def request(self, flow: http.HTTPFlow) -> None:
        """As the policy saw it: with seals opened, which only this proxy's key can do, and with nothing brokered."""
        if (take := self._takes.get(flow.id)) and (exchange := Exchange.of(flow)):
            request, judged = take.copy.request, exchange.request
            is_dropped = not judged.body and request.headers.get("content-length", "0") != "0"
            request.raw_content = None if is_dropped else judged.body[:MAX_KEPT_BYTES]
            if is_report(request):
                change_key(request, exchange.settings.seal_key, RECORDED_SEAL_KEY)
                request.timestamp_start = time.time()  # What it found counts from now.
            else:
                request.path = judged.target

    def response_routed(self, exchange: Exchange) -> None:
        if (take := self._takes.get(exchange.flow.id)) and exchange.streaming:
            take.delivered = time.time()
            exchange.filters.append(_unchanged)  # Only a stream that has a filter passes through a hook.

    async def response(self, flow: http.HTTPFlow) -> None:
        if take := self._takes.get(flow.id):
            take.delivered = take.delivered or time.time()
            if not (flow.websocket and flow.response and flow.response.status_code == 101):
                await self._finish(flow)

    async def error(self, flow: http.HTTPFlow) -> None:
        if take := self._takes.get(flow.id):
            take.copy.error = Error("The exchange was cut short.")
            await self._finish(flow)

    async def websocket_end(self, flow: http.HTTPFlow) -> None:
        await self._finish(flow)

    async def done(self) -> None:
        for take in list(self._takes.values()):
            await (self.websocket_end if take.live.websocket else self.error)(take.live)
        await asyncio.wrap_future(self._thread.submit(self._writer.close))
        self._thread.shutdown()

    async def _finish(self, flow: http.HTTPFlow) -> None:
        take, exchange = self._takes.pop(flow.id, None), Exchange.of(flow)
        # Neither a request that was given up halfway nor a stranger's to a gateway was judged by the policy.
        if not take or not exchange or flow.request.raw_content is None or not exchange.task.id:
            return
        if take.copy.response and take.streamed:
            take.copy.response.raw_content = b"".join(take.streamed)[:MAX_KEPT_BYTES]
        take.copy.metadata[RECORDED_KEY] = _recorded(exchange, take.delivered or time.time()).model_dump(mode="json")
        await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._writer.write, take.copy, exchange)))


async def _unchanged(chunk: bytes, *, last: bool) -> bytes:
    return chunk


def _recorded(exchange: Exchange, delivered: float) -> Recorded:
    task, decision = exchange.task, exchange.decision
    recorded = Recorded(task=task.id, run=task.run, mode=task.mode, budget=task.budget, origins=task.origins)
    recorded.delivered, recorded.fetched = delivered, exchange.parent is not None
    recorded.verdict = "block" if exchange.refused else "allow"
    if decision and exchange.refused:
        recorded.code, recorded.reason, recorded.rule = decision.code, decision.reason, decision.rule
    elif decision:
        recorded.approved = decision.rule.startswith(_OWNERS_RULES)
    return recorded


class _Writer:
    """Used from one thread. Each flow is masked with the secrets known so far, and all again at the end."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stand_ins = StandIns()
        self._known_at_first: int | None = None
        try:
            self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
        except FileExistsError:
            raise PlainviewError(f"--record {path}: the file exists, and is not overwritten; name a new one") from None
        except OSError as error:
            raise PlainviewError(f"--record {path}: {error.strerror}") from error

    def write(self, flow: http.HTTPFlow, exchange: Exchange) -> None:
        """A flow that can't be masked is left out."""
        try:
            sent, judged = flow.request, exchange.request
            origin = replace(judged.origin, host=sent.host.lower())
            request = Request(sent.method, origin, sent.path, judged.headers, sent.raw_content or b"")
            learn(self._stand_ins, flow, request, exchange.memory)
            self._dump(flow, self._file)
            self._file.flush()
        except Exception as error:
            log.error("an exchange was not recorded", url=exchange.request.url, reason=repr(error))
        if self._known_at_first is None:
            self._known_at_first = len(self._stand_ins)

    def close(self) -> None:
        """A page may have held a token before any request showed it to be one."""
        try:
            self._file.close()
            if self._known_at_first not in (None, len(self._stand_ins)):
                self._mask_again()
        except OSError as error:
            log.error("the recording could not be masked a second time", reason=str(error))

    def _mask_again(self) -> None:
        with self._path.open("rb") as old, tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            draft = Path(folder, self._path.name)
            draft.touch(0o600)
            with draft.open("wb") as new:
                for flow in io.FlowReader(old).stream():
                    self._dump(cast(http.HTTPFlow, flow), new)
            draft.replace(self._path)

    def _dump(self, flow: http.HTTPFlow, file: BinaryIO) -> None:
        mask(self._stand_ins, flow)
        recorded = flow.metadata[RECORDED_KEY]
        recorded["reason"] = self._stand_ins.replace(recorded["reason"].encode(errors="replace")).decode()
        io.FlowWriter(file).add(flow)
