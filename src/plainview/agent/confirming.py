"""Lets a host application answer held steps and requests in a person's place."""

import asyncio
import contextlib
import inspect
import threading
import time
from collections.abc import Awaitable, Callable

from plainview.agent.asking import logger
from plainview.errors import PlainviewError
from plainview.tasks import Approval
from plainview.tasks.approvals import LASTS, POLL_SECONDS, Lasts
from plainview.tasks.owner import Owner

type Confirm = Callable[[Approval], bool | Lasts | Awaitable[bool | Lasts]]


class Answerer:
    """Puts all that a task waits for, steps and requests alike, to a callback, one at a time.

    Only True, which means "once", and the words "once", "task" and "always" approve.
    """

    def __init__(self, owner: Owner, task_id: str, confirm: Confirm) -> None:
        self._owner, self._task_id, self._confirm = owner.via("callback"), task_id, confirm
        self._loop: asyncio.AbstractEventLoop | None = None
        with contextlib.suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()
        self._stopped = threading.Event()
        self._answering = threading.Lock()
        threading.Thread(target=self._watch, name="plainview-confirm", daemon=True).start()

    def stop(self) -> None:
        """A callback that is still waiting for its person is left behind, and its answer is dropped."""
        with self._answering:
            self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.wait(POLL_SECONDS):
            # Someone else may answer first. Whatever else fails leaves the request unapproved.
            with contextlib.suppress(PlainviewError, OSError):
                waiting = (held for held in self._owner.approvals.pending() if held.task == self._task_id)
                if held := next((held for held in waiting if held.deadline > time.time()), None):
                    self._answer(held, self._ask(held))

    def _answer(self, held: Approval, lasts: Lasts | None) -> None:
        with self._answering:
            if not self._stopped.is_set():
                self._owner.answer_or_once(held.id, lasts)

    def _ask(self, held: Approval) -> Lasts | None:
        try:
            answer = self._confirm(held)
            if inspect.isawaitable(answer):
                waiting = asyncio.wait_for(answer, held.deadline - time.time())
                loop = self._loop
                answer = asyncio.run_coroutine_threadsafe(waiting, loop).result() if loop else asyncio.run(waiting)
        except (Exception, asyncio.CancelledError):
            logger.exception("plainview: the confirmation callback failed, which denies the request")
            return None
        return "once" if answer is True else answer if answer in LASTS else None
