"""Puts a held step to a person, and waits for the answer."""

import contextlib
import json
import logging
import secrets
import time
from collections.abc import Generator
from dataclasses import replace
from urllib.parse import urlencode

import structlog

from plainview.agent.rules import request_of, trust_of_step
from plainview.agent.step import FORM_HEADERS, Step
from plainview.audit.redaction import Redactor
from plainview.errors import PlainviewError
from plainview.notify import Notifier
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.describe import describe
from plainview.tasks.approvals import LATE_SECONDS, REFUSALS, Approval, TooManyHeldError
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
        self, policy: Policy, step: Step, held: Decision, intent: str
    ) -> Generator[None, None, Approval | Decision]:
        """Yields whenever it has to wait. Returns the approval that was given, or else the refusal."""
        approvals, task = self._owner.approvals, self._owner.tasks.get(self._task_id)
        asked = _approval_for(self._owner, policy, task, step, held, intent)
        try:
            approval = approvals.ask(asked)
        except TooManyHeldError:
            return replace(held, verdict="block", reason=f"{held.reason} {REFUSALS['crowded']}")
        if approval.id == asked.id:
            self._announce(policy, approval)
        while (outcome := approvals.collect(approval)) == "pending" and time.time() < asked.deadline:
            yield None
        if outcome == "approved":
            return approval
        late = f"Run `plainview approvals approve {approval.id}`, and the same step will pass once. "
        remedy = late + held.remedy if outcome == "pending" else held.remedy
        return replace(held, verdict="block", reason=f"{held.reason} {REFUSALS[outcome]}", remedy=remedy)

    def _announce(self, policy: Policy, approval: Approval) -> None:
        self._owner.audit.append("held", approval=approval.id, **approval.log_fields())
        if self._where:
            command = f"plainview approvals approve {approval.id} {self._where}"
            logger.warning("plainview: %s It waits for: %s", printable(approval.summary), command)
        # A webhook's address may be in the proxy's environment alone. The console shows the step all the same.
        with contextlib.suppress(PlainviewError):
            self._notifier.configure(policy.notify)
        self._notifier(approval)


def _approval_for(owner: Owner, policy: Policy, task: Task, step: Step, held: Decision, intent: str) -> Approval:
    now, redact = time.time(), Redactor(mask_personal_data=False).text
    request = request_of(policy, task, step, now)
    assert request, "a step with no origin is refused, not held"
    typed = "password" if "password" in step.kinds else "text"
    about = {"element": step.label, "leads to": step.destination, "around it": step.context, typed: step.text}
    about["the agent says"] = intent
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
