"""Gives each exchange its task, and tells the task what the exchange did to it."""

import shlex
import time
from collections.abc import Sequence
from functools import partial

import structlog

from plainview.content.decode.routing import Route
from plainview.content.values import Finding
from plainview.policy import Policy
from plainview.policy.decide import check_status
from plainview.policy.decision import refusal
from plainview.proxy.audit_entries import record_message
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.tasks import StoreError
from plainview.tasks.stores.store import LostStateError
from plainview.tasks.tainting import alert_in, taint
from plainview.tasks.tokens import HEADER, read_elevation

# A stream that is known to be shorter is over before a person could stop it.
_SHORT_STREAM_BYTES = 1 << 20
_RECHECK_SECONDS = 0.25

log = structlog.get_logger()


class TaskState(Stage):
    async def request_head(self, exchange: Exchange) -> None:
        self.runtime.audit.require_room()  # Even a read can carry data out, so none may leave unlogged.
        if exchange.parent:
            exchange.task, exchange.memory = exchange.parent.task, exchange.parent.memory
            self._adopt(exchange, exchange.parent.policy)
            return
        await self.load(exchange)
        self._adopt(exchange, self.runtime.policy_of(exchange.task))
        if not exchange.answered and (token := exchange.request.headers.get(HEADER)):
            await self._present(exchange, token)

    async def load(self, exchange: Exchange) -> None:
        await refresh_task(self.runtime, exchange)

    def _adopt(self, exchange: Exchange, policy: Policy) -> None:
        if policy is not exchange.policy:
            exchange.policy, exchange.settings = policy, self.runtime.content_settings(policy, exchange.request.origin)

    async def _present(self, exchange: Exchange, token: str) -> None:
        runtime, task = self.runtime, exchange.task
        elevation = await runtime.call(read_elevation, runtime.store, task, token)
        if elevation is None:
            reason = "The elevation token was not signed for this task."
            command = shlex.join(["plainview", "elevate", str(exchange.request.origin), "--task", task.id, "--token"])
            raise RefusedError(refusal("bad-token", reason, f"Sign another, as with `{command}`."))
        is_new = all(known.id != elevation.id for known in task.elevations)
        if is_new and task.status != "ended" and elevation.expires > time.time():
            runtime.audit.append("elevated", task=task.id, elevation=elevation.model_dump(exclude_defaults=True))
            exchange.task = await runtime.call(runtime.tasks.elevate, task.id, elevation)


class Taint(Stage):
    """Comes last, so that the task is tainted before the agent can read the cause, and only if it will."""

    async def delivery(self, exchange: Exchange) -> None:
        await _taint(self.runtime, exchange, exchange.findings)


class Halt(Stage):
    """Cuts a response that is still flowing when its task stops."""

    sees_model_calls = True

    async def delivery(self, exchange: Exchange) -> None:
        length = exchange.response.headers.get("content-length", "")
        if exchange.route is Route.CLEAN or (length.isdecimal() and int(length) < _SHORT_STREAM_BYTES):
            return
        checked = time.monotonic()

        async def while_running(chunk: bytes, *, last: bool) -> bytes:
            nonlocal checked
            if chunk and time.monotonic() - checked > _RECHECK_SECONDS:
                checked = time.monotonic()
                await follow_task(self.runtime, exchange)
                if stopped := check_status(exchange.task):
                    raise RefusedError(stopped)
            return chunk

        exchange.filters.append(while_running)


async def follow_task(runtime: Runtime, exchange: Exchange) -> None:
    """For a stream or a socket. It may be signed in as the run that opened it, so it ends with that run."""
    opener = exchange.task
    await refresh_task(runtime, exchange)
    if opener.run not in ("", exchange.task.run):
        exchange.task = opener.but(status="ended")


async def refresh_task(runtime: Runtime, exchange: Exchange) -> None:
    """Without the store, the task is taken for private, and the last that was known of it stands."""
    task_id, admitted = exchange.task.id, exchange.task
    try:
        exchange.task, exchange.memory = await runtime.call(runtime.memories.read, task_id)
        exchange.stale = False
    except LostStateError:
        raise
    except StoreError as error:
        log.error("the task store is unavailable", reason=str(error))
        last_known, exchange.memory = runtime.memories.last_known(task_id)
        exchange.task = last_known.but(private="the task store is unavailable", elevations=())
        exchange.stale = True
    if admitted.login and exchange.task.run != admitted.run:  # Credentials are for one run, and not for its name.
        exchange.task = admitted.but(status="ended")


async def report_findings(runtime: Runtime, exchange: Exchange, findings: Sequence[Finding], source: str = "") -> None:
    """Log what was found outside a whole response, and taint the task if it is an alert.

    `source` names what was read, if that was not the exchange's URL.
    """
    if findings:
        try:
            record_message(runtime, exchange, findings=findings)
        finally:  # A live page shows its text whether or not the log can be written.
            await _taint(runtime, exchange, findings, source)


async def _taint(runtime: Runtime, exchange: Exchange, findings: Sequence[Finding], source: str = "") -> None:
    is_read = findings and not exchange.parent and exchange.is_shown
    if is_read and (alert := alert_in(findings, url := source or exchange.request.url)):
        store = partial(runtime.memories.taint, exchange.task)
        exchange.task = await runtime.call(taint, store, runtime.audit, url, alert)
