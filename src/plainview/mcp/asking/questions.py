"""The task's held requests and steps, as questions for one client. This knows neither form of the protocol."""

import time
from contextlib import suppress
from typing import Any

from anyio import to_thread

from plainview.agent.gate import Gate
from plainview.errors import PlainviewError
from plainview.policy.origins import origin_of
from plainview.tasks.approvals import LASTS, Approval
from plainview.terminal import printable


class Questions:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.client_name = ""
        self._asked: set[str] = set()
        self._notes: list[str] = []
        self._is_attended: bool | None = None

    async def waiting(self) -> dict[str, Approval]:
        """Oldest first. With the store away there are none, since no answer could be kept."""
        with suppress(PlainviewError):
            pending = await to_thread.run_sync(self._gate.owner.approvals.pending)
            return {held.id: held for held in pending if held.task == self._gate.task_id}
        return {}

    def take(self, waiting: dict[str, Approval]) -> Approval | None:
        """The next to ask. Each is asked once, and only while its client waits."""
        live = [held for held in waiting.values() if held.deadline > time.time()]
        self._asked &= {held.id for held in live}  # One that is sent again later is asked again.
        if held := next((held for held in live if held.id not in self._asked), None):
            self._asked.add(held.id)
        return held

    async def answer(self, held: Approval, result: Any) -> None:
        """A form that was dismissed is no answer, so the terminal and the console can still give one."""
        if not isinstance(result, dict) or result.get("action") not in ("accept", "decline"):
            return
        content = result.get("content") if result["action"] == "accept" else None
        lasts = next((word for word in LASTS if isinstance(content, dict) and content.get("answer") == word), None)
        owner = self._gate.owner.via(f"MCP client {printable(self.client_name, 60)}".strip())
        is_late = (await self.waiting()).get(held.id, held).deadline <= time.time()
        with suppress(PlainviewError, OSError):  # Someone else has answered first.
            if failure := await to_thread.run_sync(owner.answer_or_once, held.id, lasts):
                self._notes.append(f"Tell the user that plainview could not keep their answer `{lasts}`: {failure}")
            what = f"what plainview held for {origin_of(held.url)}"
            if is_late and lasts:
                self._notes.append(f"The owner has since approved {what}. If it was refused, do the same again.")
            elif held.method.isupper():  # A step's own result tells what became of it.
                self._notes.append(f"The owner {'approved' if lasts else 'denied'} {what}.")

    def notes(self) -> list[str]:
        """What the agent has yet to be told. None quotes a page."""
        notes, self._notes = self._notes, []
        return list(dict.fromkeys(notes))

    async def attend(self, can_ask: bool) -> None:
        """Tell the proxy whether this client can ask its user."""
        if can_ask != self._is_attended:
            with suppress(PlainviewError):
                await to_thread.run_sync(self._gate.owner.approvals.attend, self._gate.task_id, can_ask)
                self._is_attended = can_ask
