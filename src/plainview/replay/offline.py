"""The proxy's own pipeline and stages, with a capture in place of the network."""

import contextlib
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, override

from mitmproxy import http

from plainview.audit import AuditLog, AuditSettings
from plainview.audit.evidence import Evidence
from plainview.audit.format import Entry as LogEntry
from plainview.broker.keyring import Key, Keyring
from plainview.content.decode.routing import Route
from plainview.content.limits import MAX_BODY_BYTES
from plainview.detect import load_detector
from plainview.policy import Decision, Policy, Request, Task, addresses
from plainview.policy.decision import refusal
from plainview.proxy.chain import STAGES
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.fetch import SOURCE_KEY
from plainview.proxy.mitm.bounded_stream import too_large
from plainview.proxy.mitm.hooks import Chunk
from plainview.proxy.pipeline import Pipeline
from plainview.proxy.routing import route_of
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.dial import Dial
from plainview.proxy.stages.block.egress import Egress
from plainview.replay.capture import Capture
from plainview.replay.entry import Entry
from plainview.secrets.redaction import Redactor

# Where a flow keeps the entry that it plays, and the URLs that its page needed and the capture lacks.
ENTRY_KEY = "plainview-entry"
LACKING_KEY = "plainview-lacking"
APPROVED = "approved at the time"
_CHUNK_BYTES = 1 << 16
_UNRECORDED_CAUSES = ("too-large", "too-slow", "overloaded")


class Notes(AuditLog):
    """Takes the audit log's place, and keeps its entries, not yet redacted, until they are taken."""

    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        self.evidence = Evidence(Path(), AuditSettings(evidence_bytes=0))
        self._entries: list[LogEntry] = []

    @override
    def append(self, event: str, /, *, durable: bool = False, **fields: Any) -> None:
        self._entries.append({"event": event, **fields})

    def take(self) -> list[LogEntry]:
        taken, self._entries = self._entries, []
        return taken

    @override
    def close(self) -> None:
        """There is no file."""


class OfflineRuntime(Runtime):
    audit: Notes
    worker_count = 1

    def __init__(self, policy: Policy, state_dir: Path) -> None:
        super().__init__(policy, state_dir)
        self.audit.close()
        self.audit = Notes(self.audit.redactor)

    @override
    def adopt(self, policy: Policy) -> None:
        """Nobody is notified, and no real secret is read: using a credential has the same effect whatever its value."""
        self.policy = policy
        self.keyring = Keyring(())
        self.keyring.keys = tuple(Key(credential, secrets.token_hex(16)) for credential in policy.credentials)


class RecordedTasks(Stage):
    """Gives a recorded exchange the task that it had, with what the owner had granted that run."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._runs: dict[str, str] = {}

    async def request_head(self, exchange: Exchange) -> None:
        entry: Entry | None = exchange.flow.metadata.get(ENTRY_KEY)
        if live := entry and entry.recorded:
            if live.run and self._runs.get(live.task) != live.run:
                self._runs[live.task] = live.run
                self.runtime.tasks.start(live.task, live.mode, live.budget, live.origins)
            exchange.task = Task(id=live.task)


class UnattendedEgress(Egress):
    """Nobody is asked. A held request passes only if a recording shows that its owner let it."""

    @override
    async def _ask(self, exchange: Exchange, request: Request, held: Decision, make_judge: object) -> Decision:
        entry: Entry | None = exchange.flow.metadata.get(ENTRY_KEY)
        if entry and entry.recorded and entry.recorded.verdict == "allow" and entry.recorded.approved is not False:
            return Decision("allow", rule=APPROVED, reach=held.reach, kinds=held.kinds)
        return replace(held, verdict="block")


class NoDial(Dial):
    """Checks the addresses that are known without a lookup. It pins none, so no connection can open."""

    @override
    async def request(self, exchange: Exchange) -> None:
        address = addresses.address_without_lookup(exchange.request.origin.host)
        if address and (decision := self._refuse(exchange, address)):
            raise RefusedError(decision)
        entry: Entry | None = exchange.flow.metadata.get(ENTRY_KEY)
        # The grounds for these, an address and a body past a limit, are not in a recording.
        live = entry.recorded if entry else None
        if live and ((live.rule == addresses.RULE and not address) or live.code in _UNRECORDED_CAUSES):
            raise RefusedError(refusal(live.code, live.reason, rule=live.rule))


_OFFLINE: dict[type[Stage], type[Stage]] = {Egress: UnattendedEgress, Dial: NoDial}


class OfflinePipeline(Pipeline):
    """`ask` and `answer` call the hooks in the order in which the proxy's HTTP layer does."""

    runtime: OfflineRuntime

    def __init__(self, runtime: OfflineRuntime, capture: Capture, only: Sequence[type[Stage]] = ()) -> None:
        stages = only or [RecordedTasks, *(_OFFLINE.get(stage, stage) for stage in STAGES)]
        super().__init__(runtime, [stage(runtime) for stage in stages])
        self.capture = capture

    @override
    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        flow.metadata[SOURCE_KEY] = self._fetch
        await super().requestheaders(flow)

    async def ask(self, flow: http.HTTPFlow) -> Exchange:
        await self.requestheaders(flow)
        await Pipeline.request(self, flow)
        exchange = Exchange.of(flow)
        assert exchange
        return exchange

    async def answer(self, exchange: Exchange, response: http.Response | None) -> None:
        """Take the origin's response through the stages, unless they have answered already."""
        if not exchange.answered and response is None:
            exchange.fail("The capture has no response to this request, and a replay never uses the network.")
        elif not exchange.answered and response is not None:
            exchange.flow.response = response = response.copy()
            body = response.raw_content = response.raw_content or b""
            exchange.route = route_of(exchange, body, True)
            await self.response_routed(exchange)
            if exchange.streaming:
                await self._stream(exchange, body)
            elif not exchange.answered and len(body) > MAX_BODY_BYTES:
                exchange.refuse(too_large("response", MAX_BODY_BYTES))
        await Pipeline.response(self, exchange.flow)
        await self.runtime.workers.backlog.settle()

    async def _stream(self, exchange: Exchange, body: bytes) -> None:
        if not exchange.filters:
            return
        step = _CHUNK_BYTES if exchange.route is Route.STREAM else len(body) + 1
        sent = []
        for start in range(0, len(body) + 1, step):
            chunk = Chunk(exchange, body[start : start + step], start + step > len(body))
            await self.response_chunk(chunk)
            if exchange.refused:
                break
            sent.append(chunk.data)
        exchange.response.raw_content = b"".join(sent)

    async def _fetch(self, flow: http.HTTPFlow) -> None:
        exchange = await self.ask(flow)
        assert exchange.parent
        page = exchange.parent.flow.metadata
        entry = self.capture.nearest(exchange.request.url, page[ENTRY_KEY].time if ENTRY_KEY in page else 0)
        response = stored_response(entry)
        if response is None and not exchange.answered:
            page.setdefault(LACKING_KEY, []).append(exchange.request.url)
        await self.answer(exchange, response)


def stored_response(entry: Entry | None) -> http.Response | None:
    """As a client with an empty cache would get it. Browsers export a 304 with the body that they had cached."""
    if not entry or not entry.response or entry.lacks_body:
        return None
    if entry.response.status_code == 304:
        entry.response.status_code = 200
    return entry.response


@contextlib.contextmanager
def offline_runtime(policy: Policy) -> Iterator[OfflineRuntime]:
    """Its state is in a temporary folder. Raises PlainviewError."""
    if policy.content.classifier:  # A missing one is a fault of the policy.
        load_detector(policy.content_settings().detector)
    with (
        tempfile.TemporaryDirectory(prefix="plainview-replay-") as folder,
        contextlib.closing(OfflineRuntime(policy, Path(folder))) as runtime,
    ):
        yield runtime
