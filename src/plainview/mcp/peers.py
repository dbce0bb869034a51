"""The client and the server, as streams of messages: one line of JSON each."""

import asyncio
import contextlib
import json
import os
import sys
from collections.abc import AsyncIterator

import anyio
from anyio import to_thread
from mcp_types.jsonrpc import (
    INVALID_REQUEST,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    jsonrpc_message_adapter,
)

from plainview.mcp.client_pipe import ClientPipe
from plainview.mcp.protocol import MalformedError
from plainview.mcp.server_process import ServerProcess
from plainview.text import without_lone_surrogates


class ClientPeer:
    """`listen` must be running."""

    def __init__(self, pipe: ClientPipe) -> None:
        self._pipe, self._writing = pipe, anyio.Lock()
        self._arriving, self._arrived = anyio.create_memory_object_stream[JSONRPCMessage](sys.maxsize)

    def __aiter__(self) -> AsyncIterator[JSONRPCMessage]:
        return self._arrived

    async def send(self, message: JSONRPCMessage) -> None:
        async with self._writing:
            await to_thread.run_sync(self._pipe.write, _line(message))

    async def listen(self) -> None:
        with self._arriving:
            while line := await to_thread.run_sync(self._pipe.readline, abandon_on_cancel=True):
                try:
                    self._arriving.send_nowait(_message(line))
                except ValueError:
                    if refusal := _refusal(line):
                        await self.send(refusal)


class ServerPeer:
    def __init__(self, lines: asyncio.StreamReader, pipe: asyncio.WriteTransport) -> None:
        self._lines, self._pipe = lines, pipe

    async def __aiter__(self) -> AsyncIterator[JSONRPCMessage]:
        """Raises MalformedError."""
        async for line in self._lines:
            try:
                if text := without_lone_surrogates(line).decode(errors="replace").strip():
                    yield _message(text)
            except ValueError:
                raise MalformedError("not JSON-RPC") from None

    async def send(self, message: JSONRPCMessage) -> None:
        if not self._pipe.is_closing():  # Else its messages end too.
            self._pipe.write(_line(message).encode())


@contextlib.asynccontextmanager
async def server_peer(process: ServerProcess) -> AsyncIterator[ServerPeer]:
    """On exit its input is closed. What it still writes is taken, so that it is free to end."""
    assert process.stdout
    loop, lines = asyncio.get_running_loop(), asyncio.StreamReader(limit=sys.maxsize // 2)
    output = os.fdopen(os.dup(process.stdout.fileno()), "rb", 0)  # Another thread closes the process's own.
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), output)
    pipe, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
    try:
        yield ServerPeer(lines, pipe)
    finally:
        if not pipe.is_closing():
            pipe.abort()
        await asyncio.sleep(0)


def _message(line: str) -> JSONRPCMessage:
    return jsonrpc_message_adapter.validate_json(line)


def _line(message: JSONRPCMessage) -> str:
    return message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"


def _refusal(line: str) -> JSONRPCError | None:
    """The answer to a request that can't be read, so that the client does not wait for one."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"id": int() | str() as number, "method": _} if str(number).isprintable():
                error = ErrorData(code=INVALID_REQUEST, message="plainview: that is not a valid request")
                return JSONRPCError(jsonrpc="2.0", id=number, error=error)
    return None
