"""Puts a held step into words for a person, and lets a host application answer in their place."""

import asyncio
import contextlib
import inspect
import json
import logging
import secrets
import threading
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from plainview.agent.rules import trust_of_step
from plainview.agent.step import Step
from plainview.audit.redaction import Redactor
from plainview.errors import PlainviewError
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.describe import describe
from plainview.tasks.approvals import LATE_SECONDS, Approval
from plainview.tasks.owner import Owner

POLL_SECONDS = 0.1
_FORM = {"content-type": "application/x-www-form-urlencoded"}

type Confirm = Callable[[Approval], bool | Awaitable[bool]]

logger = logging.getLogger("plainview.agent")


def approval_for(
    owner: Owner, policy: Policy, task: Task, step: Step, request: Request, held: Decision, intent: str
) -> Approval:
    now, redact = time.time(), Redactor(mask_personal_data=False).text
    typed = "password" if "password" in step.kinds else "text"
    about = {"element": step.label, "leads to": step.destination, "around it": step.context, typed: step.text}
    about["the agent says"] = intent
    pairs = urlencode({f"({name})": value for name, value in about.items() if value}, errors="replace")
    # As a form, they are masked and cut to size as a request's fields are.
    facts = Request("POST", request.origin, "/", _FORM, "&".join(filter(None, [pairs, step.fields])).encode())
    sent = describe(step.request, step.kinds, policy.actions.sensitive) if step.request else None
    kinds = f" ({', '.join(sorted(step.kinds))})" if step.kinds else ""
    summary = f"The step {step.name}{kinds} on {request.origin}." + (f" It will: {sent.summary}" if sent else "")
    fields = (*describe(facts, frozenset()).fields, *(sent.fields if sent else ()))
    subject = json.dumps(
        [step.name, step.url, step.label, step.destination, step.text, step.fields, sorted(step.kinds)]
    )
    deadline = now + policy.actions.approval_timeout
    return Approval(
        id=secrets.token_hex(4),
        task=task.id,
        run=task.run,
        fingerprint=owner.approvals.fingerprint(task, request, subject),
        created=now,
        deadline=deadline,
        expires=deadline + LATE_SECONDS,
        summary=redact(summary),
        method=step.name,
        url=redact(request.url),
        fields=tuple((redact(name), redact(value)) for name, value in fields),
        kinds=tuple(sorted(step.kinds)),
        reason=held.reason,
        triggered_by_url=redact(step.url) or None,
        trust_level=str(trust_of_step(policy, task, step, now)),
        alerts=task.alerts,
    )


class Answerer:
    """Puts all that a task waits for, steps and requests alike, to a callback, one at a time. Only True approves."""

    def __init__(self, owner: Owner, task_id: str, confirm: Confirm) -> None:
        self._owner, self._task_id, self._confirm = owner, task_id, confirm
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

    def _answer(self, held: Approval, approved: bool) -> None:
        with self._answering:
            if not self._stopped.is_set():
                self._owner.answer(held.id, "approved" if approved else "denied")

    def _ask(self, held: Approval) -> bool:
        try:
            answer = self._confirm(held)
            if inspect.isawaitable(answer):
                waiting = asyncio.wait_for(answer, held.deadline - time.time())
                loop = self._loop
                answer = asyncio.run_coroutine_threadsafe(waiting, loop).result() if loop else asyncio.run(waiting)
        except (Exception, asyncio.CancelledError):
            logger.exception("plainview: the confirmation callback failed, which denies the request")
            return False
        return answer is True
