"""Carries JSON-RPC messages between the client and the server, and has each one checked on its way."""

import itertools
import logging
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import anyio
from anyio.abc import TaskGroup
from mcp_types.jsonrpc import (
    CONNECTION_CLOSED,
    INTERNAL_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)

from plainview.mcp.protocol import SUBSCRIPTION_ID_META_KEY, MalformedError, Peer

type Json = dict[str, Any]
type Reply = JSONRPCResponse | JSONRPCError
# Sends a method and its parameters to the server, and waits for the reply.
type Ask = Callable[[str, Json | None], Awaitable[Reply]]

CANCELLED = "notifications/cancelled"
_LAST_WORD_SECONDS = 5
_MALFORMED = "the MCP server sent a malformed message ({}), so it was stopped"

logger = logging.getLogger("plainview.mcp")


class Checks(Protocol):
    async def answer(self, request: JSONRPCRequest, ask: Ask) -> Json | ErrorData:
        """The result of a client's request, which reaches the server only through `ask`."""
        ...

    def from_server(self, parameters: Json) -> Json:
        """The parameters of a server's request or notification, as the client may have them."""
        ...


class Relay:
    """The server sees the relay's own request ids, so that the checks can put questions of their own to it."""

    def __init__(self, client: Peer, checks: Checks) -> None:
        self._client = client
        self._checks = checks
        self._ids = itertools.count(1)
        self._open: dict[RequestId, anyio.CancelScope] = {}
        self._waiting: dict[RequestId, anyio.Event] = {}
        self._replies: dict[RequestId, Reply] = {}
        # Requests that the server knows by another id: the client's by the relay's.
        self._client_ids: dict[RequestId, RequestId] = {}
        self.failure = ""

    async def run(self, server: Peer, watch: Callable[[], Awaitable[str]]) -> None:
        """Until the client leaves, or `failure` is set: by the server, or to what `watch` returns."""
        self._server = server

        async def watching() -> None:
            self._fail(await watch())

        async with anyio.create_task_group() as self._tasks:
            self._tasks.start_soon(self._read_server)
            self._tasks.start_soon(watching)
            await self._read_client(self._tasks)
            self._tasks.cancel_scope.cancel()

    async def report_failure(self) -> None:
        """Answer every open request with the failure. If there is none, wait a moment for one."""
        with anyio.move_on_after(0 if self._open else _LAST_WORD_SECONDS):
            async for message in self._client:
                if isinstance(message, JSONRPCRequest):
                    self._open[message.id] = anyio.CancelScope()
                    break
        error = ErrorData(code=CONNECTION_CLOSED, message=f"plainview: {self.failure}")
        for request_id in self._open:
            await self._client.send(JSONRPCError(jsonrpc="2.0", id=request_id, error=error))

    def _fail(self, reason: str) -> None:
        self.failure = self.failure or reason
        self._tasks.cancel_scope.cancel()

    async def _read_client(self, tasks: TaskGroup) -> None:
        async for message in self._client:
            match message:
                case JSONRPCRequest():
                    self._open[message.id] = scope = anyio.CancelScope()
                    tasks.start_soon(self._answer, message, scope)
                case JSONRPCNotification(method="notifications/cancelled"):
                    await self._cancel((message.params or {}).get("requestId"))
                case JSONRPCNotification() if not message.method.startswith("notifications/"):
                    continue  # A call without an id would skip the gate.
                case _:
                    await anyio.lowlevel.checkpoint()  # Lets an earlier request go first.
                    await self._server.send(message)

    async def _cancel(self, client_id: object) -> None:
        if isinstance(client_id, int | str) and (scope := self._open.pop(client_id, None)):
            sent = [own for own, theirs in self._client_ids.items() if theirs == client_id]
            scope.cancel()
            for own in sent:
                await self._server.send(JSONRPCNotification(jsonrpc="2.0", method=CANCELLED, params={"requestId": own}))

    async def _answer(self, request: JSONRPCRequest, scope: anyio.CancelScope) -> None:
        with scope:
            try:
                outcome = await self._checks.answer(request, lambda *question: self._ask(request.id, *question))
            except MalformedError as error:
                self._fail(_MALFORMED.format(error))
                return
            except Exception as error:
                logger.exception("plainview: a message could not be checked")
                message = f"plainview could not check this call, so its result is withheld ({type(error).__name__})"
                outcome = ErrorData(code=INTERNAL_ERROR, message=message)
            if isinstance(outcome, ErrorData):
                await self._client.send(JSONRPCError(jsonrpc="2.0", id=request.id, error=outcome))
            else:
                await self._client.send(JSONRPCResponse(jsonrpc="2.0", id=request.id, result=self._renamed(outcome)))
            self._open.pop(request.id, None)

    async def _ask(self, client_id: RequestId, method: str, parameters: Json | None) -> Reply:
        own = next(self._ids)
        self._waiting[own], self._client_ids[own] = anyio.Event(), client_id
        try:
            given: Json = {} if parameters is None else {"params": parameters}
            await self._server.send(JSONRPCRequest(jsonrpc="2.0", id=own, method=method, **given))
            await self._waiting[own].wait()
            return self._replies.pop(own)
        finally:
            del self._waiting[own], self._client_ids[own]

    async def _read_server(self) -> None:
        try:
            await self._relay_server()
        except MalformedError as error:
            self._fail(_MALFORMED.format(error))

    async def _relay_server(self) -> None:
        async for message in self._server:
            match message:
                case JSONRPCError(id=None):
                    return self._fail("the MCP server could not read a message, so it was stopped")
                case JSONRPCResponse() | JSONRPCError():
                    if message.id is not None and (arrival := self._waiting.get(message.id)):
                        self._replies[message.id] = message
                        arrival.set()
                case _:
                    if message.params:
                        message.params = self._renamed(self._checks.from_server(message.params))
                    await self._client.send(message)
        await anyio.sleep(0.1)  # Its last reply may still be on the way.
        return self._fail("the MCP server ended; what it wrote to standard error may say why")

    def _renamed(self, body: Json) -> Json:
        """A subscription goes by the id of the request that opened it."""
        meta, key = body.get("_meta"), SUBSCRIPTION_ID_META_KEY
        if isinstance(meta, dict) and isinstance(own := meta.get(key), int) and own in self._client_ids:
            return body | {"_meta": meta | {key: self._client_ids[own]}}
        return body
