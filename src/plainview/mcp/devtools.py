"""The wrapper's own view of the browser, over CDP: which tabs are open, and what an element is."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from plainview.agent.elements import ExaminationError

if TYPE_CHECKING:
    from plainview.content.formats.image.lines import Lettering

_ANSWER_SECONDS = 10


@dataclass(frozen=True)
class _Session:
    id: str
    sessions: "Sessions"

    async def send(self, method: str, parameters: dict[str, Any], /) -> dict[str, Any]:
        return await self.sessions.devtools.send(method, self.id, **parameters)

    async def of_frame(self, frame_id: str, /) -> "_Session":
        return await self.sessions.of(frame_id)


class Sessions:
    """The sessions of one look at the browser. A target has the id of its topmost frame."""

    def __init__(self, devtools: "DevTools") -> None:
        self.devtools = devtools
        self._open: dict[str, _Session] = {}

    async def of(self, target_id: str) -> _Session:
        if target_id not in self._open:
            attached = await self.devtools.send("Target.attachToTarget", targetId=target_id, flatten=True)
            self._open[target_id] = _Session(attached["sessionId"], self)
        return self._open[target_id]

    async def aclose(self) -> None:
        for session in self._open.values():
            with contextlib.suppress(ExaminationError):
                await self.devtools.send("Target.detachFromTarget", sessionId=session.id)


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

    @property
    def frames(self) -> list[str]:
        """The address of each tab, and of each frame that is of another site than the frame around it."""
        return [target["url"] for target in self._targets.values()]

    def target_ids(self, *types: str) -> list[str]:
        return [name for name, target in reversed(self._targets.items()) if target["type"] in types]

    async def lettering(self, url: str, screenshot: bytes) -> "Lettering | None":
        """The words in view in the tab at `url`."""
        from plainview.agent.lettering import lettering_of

        with contextlib.suppress(ExaminationError):
            async with contextlib.aclosing(Sessions(self)) as sessions:
                for tab in (tab for tab in self.target_ids("page") if self._targets[tab]["url"] == url):
                    return await lettering_of(await sessions.of(tab), screenshot)
        return None

    async def send(self, method: str, session: str = "", /, **parameters: Any) -> dict[str, Any]:
        answer = await self._command(method, parameters, session)
        if "error" in answer:
            raise ExaminationError(answer["error"]["message"])
        return dict(answer["result"])

    async def _command(self, method: str, parameters: dict[str, Any], session: str = "") -> dict[str, Any]:
        number = next(self._ids)
        self._answers[number] = asyncio.get_running_loop().create_future()
        command = {"id": number, "method": method, "params": parameters} | ({"sessionId": session} if session else {})
        try:
            await self._socket.send(json.dumps(command))
            return await asyncio.wait_for(self._answers[number], _ANSWER_SECONDS)
        except (TimeoutError, ConnectionClosed) as error:
            raise ExaminationError("the browser did not answer") from error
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
    async with connect(
        ws_url, proxy=None, compression=None, max_size=None, ping_interval=None, open_timeout=60
    ) as socket:
        devtools = DevTools(socket)
        listener = asyncio.create_task(devtools.listen())
        try:
            await devtools.send(
                "Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}, {"type": "iframe"}]
            )
            yield devtools
        finally:
            listener.cancel()
