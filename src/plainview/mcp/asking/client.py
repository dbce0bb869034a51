"""Stands between the client and the relay, and puts plainview's questions to the client in either form of the protocol.

Until 2025 a question is a request of our own. From 2026-07-28 it is the result of a call that is still open, and the
client answers by making that call again. Either way it has a random id that the server never sees, and its answer is
never passed on, so a server can neither answer it nor have an answer of its own taken for the owner's.
"""

import contextlib
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any, cast

import anyio
from anyio.abc import TaskGroup
from mcp_types.jsonrpc import (
    INVALID_PARAMS,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)

from plainview.agent.gate import Gate
from plainview.mcp.asking import access
from plainview.mcp.asking.questions import Questions
from plainview.mcp.asking.wording import ELICIT, as_the_servers, elicitation
from plainview.mcp.gate import APPROVAL_SECONDS
from plainview.mcp.protocol import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, PROTOCOL_VERSION_META_KEY, Peer
from plainview.mcp.relay import CANCELLED, Json, Reply
from plainview.mcp.results import text_block
from plainview.tasks.approvals import LATE_SECONDS, POLL_SECONDS, Approval

_OURS = f"plainview-{secrets.token_hex(8)}-"
_MAY_BE_HELD = ("tools/call", "prompts/get", "resources/read")
# Clients give a call up after ten.
_MAX_ROUNDS = 8


@dataclass(eq=False)
class _Call:
    """The relay knows it by an id of ours, since the client knows each round by another."""

    method: str
    client_id: RequestId
    is_modern: bool
    can_ask: bool
    id: str = field(default_factory=lambda: _new_id())
    started: float = field(default_factory=time.monotonic)
    rounds: int = 0
    reply: Reply | None = None
    has_reply: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


@dataclass
class _Asked:
    held: Approval
    answered: anyio.Event = field(default_factory=anyio.Event)
    result: Any = None
    # In the newer form: the call that the question is the result of.
    call: _Call | None = None


@contextlib.asynccontextmanager
async def asking_in(client: Peer, gate: Gate) -> AsyncIterator[Peer]:
    """What the relay is to use in the client's place."""
    async with anyio.create_task_group() as tasks:
        side = _ClientSide(client, gate, tasks)
        yield side
        await side.flush()
        tasks.cancel_scope.cancel()


class _ClientSide:
    def __init__(self, client: Peer, gate: Gate, tasks: TaskGroup) -> None:
        self._client = client
        self._gate, self._tasks, self._questions = gate, tasks, Questions(gate)
        self._calls: dict[RequestId, _Call] = {}
        self._asked: dict[RequestId, _Asked] = {}
        # For each tools/list that is open, whether it asks for the first page.
        self._listings: dict[RequestId, bool] = {}
        self._takes_requests = False

    async def __aiter__(self) -> AsyncIterator[JSONRPCMessage]:
        async for message in self._client:
            if await self._is_for_relay(message):
                yield message

    async def send(self, message: JSONRPCMessage) -> None:
        match message:
            case JSONRPCResponse() | JSONRPCError() if _is_ours(message.id):
                if call := self._calls.get(cast(str, message.id)):
                    call.reply = message
                    call.has_reply.set()
                return
            case JSONRPCRequest() | JSONRPCNotification() if message.method == ELICIT:
                message.params = as_the_servers(message.params)
            case JSONRPCResponse():
                message.result = self._amended(message.result, self._listings.pop(message.id, None))
        await self._client.send(message)

    async def flush(self) -> None:
        """The relay has stopped, so its last replies wait for no answer."""
        rounds_over = {asked.call for asked in self._asked.values()}
        for call in [call for call in self._calls.values() if call not in rounds_over]:
            call.scope.cancel()
            if call.reply:
                await self._deliver(call, call.reply)

    async def _is_for_relay(self, message: JSONRPCMessage) -> bool:
        match message:
            case JSONRPCResponse() | JSONRPCError() if _is_ours(message.id):
                if (asked := self._asked.get(cast(str, message.id))) and not asked.call:
                    asked.result = message.result if isinstance(message, JSONRPCResponse) else None
                    asked.answered.set()
                return False
            case JSONRPCNotification(method="notifications/cancelled", params={"requestId": client_id}):
                for call in [call for call in self._calls.values() if call.client_id == client_id]:
                    self._calls.pop(call.id).scope.cancel()
                    message.params = {"requestId": call.id}
            case JSONRPCRequest(method="initialize"):
                hello = message.params or {}
                self._takes_requests = await self._meet(hello.get("capabilities"), hello.get("clientInfo"))
                self._tasks.start_soon(self._ask_by_requests)
            case JSONRPCRequest(method="tools/list"):
                self._listings[message.id] = not (message.params or {}).get("cursor")
            case JSONRPCRequest() if message.method in _MAY_BE_HELD:
                return await self._begin(message)
        return True

    async def _meet(self, capabilities: Any, about: Any) -> bool:
        """Whether the client can show a form. One that names no mode can."""
        modes = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
        can_ask = isinstance(modes, dict) and ("form" in modes or "url" not in modes)
        self._questions.client_name = str(about.get("name", "")) if isinstance(about, dict) else ""
        await self._questions.attend(can_ask)
        return can_ask

    async def _begin(self, request: JSONRPCRequest) -> bool:
        parameters = request.params or {}
        if _is_ours(state := parameters.get("requestState")):
            await self._resume(request, cast(str, state), parameters.get("inputResponses"))
            return False
        meta = parameters["_meta"] if isinstance(parameters.get("_meta"), dict) else {}
        is_modern = PROTOCOL_VERSION_META_KEY in meta
        if is_modern:  # After a slow start, a client may have tried the older greeting too.
            self._takes_requests = False
        offer = meta.get(CLIENT_CAPABILITIES_META_KEY), meta.get(CLIENT_INFO_META_KEY)
        call = _Call(request.method, request.id, is_modern, can_ask=is_modern and await self._meet(*offer))
        request.id, self._calls[call.id] = call.id, call
        is_ours = request.method == "tools/call" and parameters.get("name") == access.NAME
        self._tasks.start_soon(self._follow, call, (parameters.get("arguments") or {}) if is_ours else None)
        return not is_ours

    async def _resume(self, request: JSONRPCRequest, state: str, responses: Any) -> None:
        asked = self._asked.get(state)
        if not (asked and asked.call and asked.call.method == request.method):
            error = ErrorData(code=INVALID_PARAMS, message="plainview: that question is over; call afresh")
            await self._client.send(JSONRPCError(jsonrpc="2.0", id=request.id, error=error))
            return
        del self._asked[state]
        asked.call.client_id, asked.result = request.id, responses.get(state) if isinstance(responses, dict) else None
        asked.answered.set()

    async def _follow(self, call: _Call, wanted: Any) -> None:
        """Sees one call through. `wanted` is what it asks for, if it is to our own tool."""
        with call.scope:
            async with anyio.create_task_group() as own:
                if wanted is not None:
                    own.start_soon(self._request_access, call, wanted)
                if call.can_ask:
                    await self._ask_by_results(call)
                await call.has_reply.wait()
            if self._takes_requests:  # A click is over before the request that it caused has been answered.
                with anyio.move_on_after(call.started + APPROVAL_SECONDS - time.monotonic()):
                    while self._ask_next(await self._questions.waiting()):
                        await anyio.sleep(POLL_SECONDS)
            assert call.reply
            await self._deliver(call, call.reply)

    async def _request_access(self, call: _Call, wanted: Any) -> None:
        result = await access.request_access(self._gate, wanted)
        complete = {"resultType": "complete"} if call.is_modern else {}
        await self.send(JSONRPCResponse(jsonrpc="2.0", id=call.id, result=result | complete))

    async def _ask_by_results(self, call: _Call) -> None:
        while call.rounds < _MAX_ROUNDS:
            is_over = call.has_reply.is_set()
            if held := self._questions.take(await self._questions.waiting()):
                await self._ask_by_result(call, held)
            elif is_over:
                return
            else:
                with anyio.move_on_after(POLL_SECONDS):
                    await call.has_reply.wait()

    async def _ask_by_result(self, call: _Call, held: Approval) -> None:
        call.rounds += 1
        self._asked[state := _new_id()] = asked = _Asked(held, call=call)
        request = {"method": ELICIT, "params": {"mode": "form", **elicitation(held)}}
        result = {"resultType": "input_required", "inputRequests": {state: request}, "requestState": state}
        try:
            await self._client.send(JSONRPCResponse(jsonrpc="2.0", id=call.client_id, result=result))
            with anyio.move_on_after(held.deadline - time.time() + LATE_SECONDS):
                await asked.answered.wait()
        finally:
            self._asked.pop(state, None)
        if not asked.answered.is_set():  # The client has given the call up.
            self._calls.pop(call.id).scope.cancel()
        await self._questions.answer(held, asked.result)

    async def _ask_by_requests(self) -> None:
        while self._takes_requests:
            waiting = await self._questions.waiting()
            if self._takes_requests:
                self._ask_next(waiting)
            await anyio.sleep(POLL_SECONDS)

    def _ask_next(self, waiting: dict[str, Approval]) -> bool:
        """Whether a question is open. They go one at a time, since a lasting answer may cover the next."""
        shown = (waiting.get(asked.held.id, asked.held) for asked in self._asked.values())
        if any(held.deadline > time.time() for held in shown):
            return True
        if held := self._questions.take(waiting):
            self._asked[request_id := _new_id()] = asked = _Asked(held)
            self._tasks.start_soon(self._ask_by_request, request_id, asked)
        return held is not None

    async def _ask_by_request(self, request_id: str, asked: _Asked) -> None:
        await self._client.send(
            JSONRPCRequest(jsonrpc="2.0", id=request_id, method=ELICIT, params=elicitation(asked.held))
        )
        while not asked.answered.is_set() and asked.held.id in await self._questions.waiting():
            with anyio.move_on_after(POLL_SECONDS):
                await asked.answered.wait()
        if asked.answered.is_set():
            await self._questions.answer(asked.held, asked.result)
        else:
            reason = {"requestId": request_id, "reason": "It was answered elsewhere, or withdrawn."}
            await self._client.send(JSONRPCNotification(jsonrpc="2.0", method=CANCELLED, params=reason))
        del self._asked[request_id]

    async def _deliver(self, call: _Call, reply: Reply) -> None:
        self._calls.pop(call.id, None)
        if isinstance(reply, JSONRPCResponse):
            reply.result = self._amended(reply.result)
            if isinstance(content := reply.result.get("content"), list):
                content += map(text_block, self._questions.notes())
        reply.id = call.client_id
        with anyio.CancelScope(shield=True):
            await self._client.send(reply)

    def _amended(self, result: Json, is_first_page: bool | None = None) -> Json:
        """A server's result, with nothing in our name but our own tool."""
        if isinstance(requests := result.get("inputRequests"), dict):
            for request in requests.values():
                if isinstance(request, dict) and request.get("method") == ELICIT:
                    request["params"] = as_the_servers(request.get("params"))
        if is_first_page is None:
            return result
        theirs = [tool for tool in result["tools"] if not tool["name"].lower().startswith("plainview")]
        return result | {"tools": [*theirs, *([access.tool(self._gate.policy)] if is_first_page else [])]}


def _new_id() -> str:
    return _OURS + secrets.token_hex(16)


def _is_ours(name: object) -> bool:
    return isinstance(name, str) and name.startswith(_OURS)
