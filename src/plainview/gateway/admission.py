"""Lets in only requests with a task's credentials, and gives each the task and the policy that they name."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import structlog
from mitmproxy import http
from mitmproxy.connection import Client
from mitmproxy.net.http import status_codes

from plainview.gateway.logins import Login
from plainview.gateway.web import SERVICE_HEADER
from plainview.policy import Decision, Task
from plainview.policy.decision import refusal
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stages.task_state import TaskState, refresh_task
from plainview.tasks import StoreError
from plainview.tasks.recovery import UnknownTaskError

_HEADER = "proxy-authorization"
_REMEDY = "Create a task with the admin API, and give its id and password as the proxy's user and password."
# A browser always asks without credentials first, so that is for the audit log alone.
_MISSING = replace(refusal("proxy-auth", "This gateway needs proxy credentials.", _REMEDY), quiet=True)
_WRONG = refusal("proxy-auth", "The proxy credentials are wrong, or their task has ended.", _REMEDY)
_ENDED = refusal("task-ended", "The task has ended.", _REMEDY, rule="task")
_NO_STORE = refusal("store-unavailable", "plainview can't reach its task store.", "See the gateway's log.")
_DRAINING = refusal("draining", "This replica is stopping.", "Send the request again, on a new connection.")
_OWN_SERVICE = refusal("not-allowed", "That service belongs to plainview itself.", "No policy allows this.")
_STATUS = {"proxy-auth": 407, "store-unavailable": 503, "draining": 503}

log = structlog.get_logger()


class Admission(TaskState):
    """The first stage, in the place of TaskState."""

    sees_model_calls = True

    def __init__(self, runtime: Runtime, admin_token: str) -> None:
        super().__init__(runtime)
        self.closed = False
        self._admin_token = admin_token
        self._tunnels: WeakKeyDictionary[Client, Login] = WeakKeyDictionary()

    async def open_tunnel(self, flow: http.HTTPFlow) -> Decision | None:
        """The refusal, if there is one. The flow then has its response."""
        flow.response = http.Response.make(503)  # Stands if anything below fails.
        header = flow.request.headers.get(_HEADER, "")
        login = Login.parse(header)
        decision = await self._check(login, header, afresh=True)
        if login and not decision:
            self._tunnels[flow.client_conn], flow.response = login, None
        elif decision:
            flow.response = _with_status(http.Response.make(403, b"", {"Plainview-Blocked": decision.code}), decision)
        return decision

    async def request_head(self, exchange: Exchange) -> None:
        await super().request_head(exchange)
        if exchange.answered:
            return
        # Other replicas may be behind any name and port. The admin API does nothing without this token...
        if self._admin_token in exchange.request.headers.get("authorization", ""):
            raise RefusedError(_OWN_SERVICE)

    async def response_head(self, exchange: Exchange) -> None:
        if SERVICE_HEADER in exchange.response.headers:  # ...and marks all of its answers.
            raise RefusedError(_OWN_SERVICE)

    async def load(self, exchange: Exchange) -> None:
        headers = dict(exchange.request.headers)
        header = headers.pop(_HEADER, "")
        exchange.request = replace(exchange.request, headers=headers)
        exchange.flow.request.headers.pop(_HEADER, None)
        tunnel = self._tunnels.get(exchange.flow.client_conn)
        decision = await self._admit(exchange, tunnel or Login.parse(header), header)
        if decision:
            # Inside a tunnel, a 407 would seem to be the origin's.
            exchange.refuse(decision := _ENDED if tunnel and decision is _WRONG else decision)
            _with_status(exchange.response, decision)

    async def _admit(self, exchange: Exchange, login: Login | None, header: str) -> Decision | None:
        if (decision := await self._check(login, header)) or not login:
            return decision
        exchange.task = Task(id=login.task_id)
        try:
            await refresh_task(self.runtime, exchange)
        except UnknownTaskError:
            self.runtime.memories.forget(login.task_id)
            return _WRONG
        return None if login.opens(exchange.task, self.runtime.store) else _WRONG

    async def _check(self, login: Login | None, header: str, *, afresh: bool = False) -> Decision | None:
        """Credentials that worked last time pass unasked, unless `afresh`: the caller then reads the task anyway."""
        runtime = self.runtime
        if self.closed:
            return _DRAINING
        if not login:
            return _WRONG if header else _MISSING
        known = runtime.memories.peek(login.task_id)
        worked = known is not None and login.opens(known, runtime.store)
        if worked and not afresh:
            return None
        try:
            task = await runtime.call(runtime.tasks.find, login.task_id)
        except StoreError as error:
            log.error("the task store is unavailable", reason=str(error))
            return None if worked else _NO_STORE
        return None if task and login.opens(task, runtime.store) else _WRONG


def _with_status(response: http.Response, decision: Decision) -> http.Response:
    response.status_code = _STATUS.get(decision.code, response.status_code)
    response.reason = status_codes.RESPONSES[response.status_code]
    if response.status_code == 407:
        response.headers["Proxy-Authenticate"] = 'Basic realm="plainview", charset="UTF-8"'
    return response
