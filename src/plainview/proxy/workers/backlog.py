"""Work on a task's memory that goes on after a response was delivered."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Backlog:
    def __init__(self) -> None:
        self._jobs: dict[asyncio.Task[None], str] = {}

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, task_id: str, work: Coroutine[Any, Any, None]) -> None:
        self._jobs[job := asyncio.Task(work)] = task_id  # `create_task` would start it at once, as mitmproxy has it.
        job.add_done_callback(self._jobs.pop)

    async def settle(self, task_id: str | None = None) -> bool:
        """Wait for what is under way now, for one task or for all. Returns whether there was any."""
        if jobs := [job for job, owner in self._jobs.items() if task_id in (None, owner)]:
            await asyncio.wait(jobs)
        return bool(jobs)
