"""Puts a held step to a person, and waits for the answer."""

import contextlib
import json
import logging
import time
from collections.abc import Generator
from dataclasses import replace
from urllib.parse import urlencode

import structlog

from plainview.agent.isolation import without_withheld
from plainview.agent.rules import request_of, trust_of_step, unnamed_request
from plainview.agent.step import FORM_HEADERS, Step
from plainview.errors import PlainviewError
from plainview.notify import Notifier
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.actions.traced import Trace
from plainview.policy.explain.describe import Description, describe
from plainview.tasks.approvals import Approval
from plainview.tasks.holding import Hold, Question
from plainview.tasks.owner import Owner
from plainview.terminal import printable

logger = logging.getLogger("plainview.agent")


class Asker:
    """`where` is the option by which `plainview approvals` finds the task. Without one, nothing is printed."""

    def __init__(self, owner: Owner, task_id: str, where: str) -> None:
        self._owner, self._task_id, self._where = owner, task_id, where
        # Left to itself, structlog would write to the host application's standard output.
        self._notifier = Notifier(owner.audit, structlog.wrap_logger(logger, [structlog.processors.LogfmtRenderer()]))

    def ask(
        self, policy: Policy, step: Step, held: Decision, intent: str, traced: Trace | None = None
    ) -> Generator[None, None, Approval | Decision]:
        """Yields whenever it has to wait. Returns the approval that was given, or else the refusal."""
        task = self._owner.tasks.get(self._task_id)
        return self.wait(policy, task, held, replace(_question(policy, task, step, intent), traced=traced or Trace()))

    def wait(
        self, policy: Policy, task: Task, held: Decision, question: Question
    ) -> Generator[None, None, Approval | Decision]:
        waiting = Hold(self._owner.approvals, self._owner.audit, policy, task, held, question)
        if waiting.open():
            self._announce(policy, waiting.approval)
        try:
            while not waiting.poll():
                yield None
        except GeneratorExit:  # The call was cancelled.
            with contextlib.suppress(PlainviewError):
                waiting.leave()
            raise
        result = waiting.result()
        return waiting.approval if result.allowed else result

    def _announce(self, policy: Policy, approval: Approval) -> None:
        if self._where:
            command = f"plainview approvals approve {approval.id} {self._where}"
            logger.warning("plainview: %s It waits for: %s", printable(approval.summary), command)
        # A webhook's address may be in the proxy's environment alone. The console shows the step all the same.
        with contextlib.suppress(PlainviewError):
            self._notifier.configure(policy.notify)
        self._notifier(approval)


def _question(policy: Policy, task: Task, step: Step, intent: str) -> Question:
    now = time.time()
    request = (None if step.is_action else unnamed_request(policy, task, step, now)) or request_of(
        policy, task, step, now
    )
    assert request, "a step with no origin is refused, not held"
    typed = "password" if "password" in step.kinds else "text"
    about = {"element": step.label, "leads to": step.destination, "around it": without_withheld(step.context)[0]}
    about |= {typed: step.text.removesuffix("\n"), "the agent says": intent}
    pairs = urlencode({f"({name})": value for name, value in about.items() if value}, errors="replace")
    # As a form, they are masked and cut to size as a request's fields are.
    facts = Request("POST", request.origin, "/", FORM_HEADERS, "&".join(filter(None, [pairs, step.fields])).encode())
    sent = describe(step.request, step.kinds, policy.actions.sensitive) if step.request else None
    kinds = f" ({', '.join(sorted(step.kinds))})" if step.kinds else ""
    summary = f"The step {step.name}{kinds} on {request.origin}." + (f" It will: {sent.summary}" if sent else "")
    fields = (*describe(facts, frozenset()).fields, *(sent.fields if sent else ()))
    subject = json.dumps(
        [step.name, step.url, step.label, step.destination, step.text, step.fields, sorted(step.kinds)]
    )
    trust = trust_of_step(policy, task, step, now)
    return Question("step", request, subject, step.name, Description(summary, fields), step.kinds, step.url, trust)
