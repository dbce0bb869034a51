"""The wrapper's own view of the browser, over CDP: which tabs are open, and what an element is."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

_ANSWER_SECONDS = 10


class DevToolsError(Exception):
    """The browser refused a command, or did not answer."""


class DevTools:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._ids = itertools.count(1)
        self._answers: dict[int, asyncio.Future[dict[str, Any]]] = {}
        # Tabs and out-of-process frames by id, the latest to change last.
        self._targets: dict[str, dict[str, Any]] = {}

    @property
    def tabs(self) -> list[str]:
        """The address of each tab, the latest to change first."""
        return [target["url"] for target in reversed(self._targets.values()) if target["type"] == "page"]

    async def call_on_node(self, node_id: int, function: str) -> list[Any]:
        """What the function returns for each element with this id. Ids repeat from one process to another."""
        return await self._in_each(["page", "iframe"], "DOM.resolveNode", {"backendNodeId": node_id}, function)

    async def call_on_documents(self, function: str) -> list[Any]:
        """What the function returns for the document of each tab."""
        return await self._in_each(["page"], "Runtime.evaluate", {"expression": "document"}, function)

    async def _in_each(self, types: list[str], finder: str, question: dict[str, Any], function: str) -> list[Any]:
        values = []
        for target in [target for target in self._targets.values() if target["type"] in types]:
            session = (await self.send("Target.attachToTarget", targetId=target["targetId"], flatten=True))["sessionId"]
            try:
                found = await self._command(finder, question, session)
                if handle := found.get("result", {}).get("object") or found.get("result", {}).get("result"):
                    values.append(await self._call(session, handle["objectId"], function))
            finally:
                await self._command("Target.detachFromTarget", {"sessionId": session})
        return values

    async def _call(self, session: str, handle: str, function: str) -> Any:
        call = {"objectId": handle, "functionDeclaration": function, "arguments": [{"objectId": handle}]}
        answer = await self.send("Runtime.callFunctionOn", session, **call, returnByValue=True, awaitPromise=True)
        return answer["result"].get("value")

    async def send(self, method: str, session: str = "", /, **parameters: Any) -> dict[str, Any]:
        answer = await self._command(method, parameters, session)
        if "error" in answer:
            raise DevToolsError(answer["error"]["message"])
        return dict(answer["result"])

    async def _command(self, method: str, parameters: dict[str, Any], session: str = "") -> dict[str, Any]:
        number = next(self._ids)
        self._answers[number] = asyncio.get_running_loop().create_future()
        command = {"id": number, "method": method, "params": parameters} | ({"sessionId": session} if session else {})
        try:
            await self._socket.send(json.dumps(command))
            return await asyncio.wait_for(self._answers[number], _ANSWER_SECONDS)
        except (TimeoutError, ConnectionClosed) as error:
            raise DevToolsError("the browser did not answer") from error
        finally:
            del self._answers[number]

    async def listen(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            async for line in self._socket:
                message = json.loads(line)
                if (answer := self._answers.get(message.get("id"))) and not answer.done():
                    answer.set_result(message)
                elif message.get("method") == "Target.targetDestroyed":
                    self._targets.pop(message["params"]["targetId"], None)
                elif message.get("method") in ("Target.targetCreated", "Target.targetInfoChanged"):
                    self._note(message["params"]["targetInfo"])

    def _note(self, target: dict[str, Any]) -> None:
        if self._targets.get(target["targetId"], {}).get("url") != target["url"]:
            self._targets.pop(target["targetId"], None)
        self._targets[target["targetId"]] = target


@contextlib.asynccontextmanager
async def open_devtools(ws_url: str) -> AsyncIterator[DevTools]:
    async with connect(ws_url, proxy=None, max_size=None, ping_interval=None, open_timeout=60) as socket:
        devtools = DevTools(socket)
        listener = asyncio.create_task(devtools.listen())
        try:
            await devtools.send(
                "Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}, {"type": "iframe"}]
            )
            yield devtools
        finally:
            listener.cancel()
