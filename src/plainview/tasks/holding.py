"""How a request or a step is put to a person, and what their answer makes of it. Callers bring only the waiting."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from plainview.audit import AuditLog
from plainview.audit.evidence import source_facts
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.actions.granted import grant_covering
from plainview.policy.actions.table import has_budget
from plainview.policy.actions.traced import Trace
from plainview.policy.config.grants import Grant
from plainview.policy.config.trust import Level
from plainview.policy.explain.describe import Description
from plainview.policy.leaks import open_web
from plainview.secrets.redaction import Redactor
from plainview.tasks.approvals import (
    LATE_SECONDS,
    MAX_HELD_PER_TASK,
    RENEW_SECONDS,
    Approval,
    Approvals,
    TooManyHeldError,
)
from plainview.tasks.stores.store import StoreError

_REFUSALS = {
    "denied": "Its owner denied it.",
    "gone": "It was withdrawn, or its one approval has been used.",
    "pending": "Nobody answered in time.",
    "unattended": "This client can't ask its user.",
    "crowded": f"{MAX_HELD_PER_TASK} requests are already waiting.",
}


@dataclass(frozen=True)
class Question:
    """What a person is asked to approve."""

    noun: Literal["request", "step"]
    request: Request
    # What else an approval is bound to, besides the request.
    subject: str
    # An HTTP method, or the name of a step.
    method: str
    description: Description
    kinds: frozenset[str]
    page: str | None
    trust: Level
    traced: Trace = field(default_factory=Trace)
    # What the agent asks for, if it asks for access and not for one request.
    wanted: tuple[Grant, ...] = ()


class Hold:
    """Call `open`, then `poll` until it returns True, then `result`. The first two use the store."""

    def __init__(
        self, approvals: Approvals, audit: AuditLog, policy: Policy, task: Task, held: Decision, question: Question
    ) -> None:
        self._approvals, self._audit, self._task, self._held, self._question = approvals, audit, task, held, question
        self._policy = policy
        self._seconds, self._is_unattended = policy.actions.approval_timeout, False
        self._deadline = time.monotonic() + self._seconds
        self._renewed = time.monotonic()
        self._outcome = "pending"
        self.approval: Approval

    def open(self) -> bool:
        """File and log the question. Returns whether it is news: the same one may be waiting already."""
        # Browsing has other ways on, so it does not wait for an owner whom the client can't ask.
        if self._held.rule.startswith(open_web.RULE) and self._approvals.is_unattended(self._task.id):
            self._seconds, self._deadline, self._is_unattended = 0, 0, True
        self.approval = asked = self._approval()
        try:
            self.approval = self._approvals.ask(asked)
        except TooManyHeldError:
            self._outcome = "crowded"
            return False
        if is_new := self.approval.id == asked.id:
            traced = self._question.traced
            kept = self._audit.evidence.note(self._policy, traced.read, asked.fields, traced.sources)
            if len(asked.grants) == 1 and not asked.grants[0].recipients:  # The log would mask those.
                kept = {**kept, "policy_line": asked.grants[0].line}
            self._audit.append("held", approval=asked.id, **asked.log_fields(), **kept)
        return is_new

    def poll(self) -> bool:
        """Whether the wait is over. An approval that this finds is used up."""
        if self._outcome == "pending":
            self._outcome = self._approvals.collect(self.approval)
        now = time.monotonic()
        is_over = self._outcome != "pending" or now >= self._deadline
        if not is_over and now - self._renewed > RENEW_SECONDS:
            self._renewed = now
            with suppress(StoreError):  # The answer can't be written either, and the next poll will tell.
                self._approvals.renew(self.approval, self._deadline - now)
        return is_over

    def leave(self) -> None:
        """Call it when the wait is cut short, so that nobody is shown a countdown for a client that has gone."""
        self._approvals.leave(self.approval)

    def result(self, cut_short: str = "") -> Decision:
        """`cut_short` says why the caller stopped waiting early, if it did."""
        held, outcome, name = self._held, self._outcome, self.approval.id
        if outcome == "approved":
            return Decision("allow", rule=f"approval {name}", reach=held.reach, kinds=held.kinds)
        if outcome != "pending":
            return replace(held, verdict="block", reason=f"{held.reason} {_REFUSALS[outcome]}")
        late = f"Run `plainview approvals approve {name}`, and the same {self._question.noun} will pass once."
        reason = f"{held.reason} {cut_short or _REFUSALS['unattended' if self._is_unattended else outcome]}"
        return replace(held, verdict="block", reason=reason, remedy=f"{late} {held.remedy}")

    def _approval(self) -> Approval:
        task, question, now = self._task, self._question, time.time()
        # Personal data stays: a person must see whom a mail would go to.
        redact = Redactor(mask_personal_data=False).text
        return Approval(
            id=secrets.token_hex(4),
            task=task.id,
            run=task.run,
            fingerprint=self._approvals.fingerprint(task, question.request, question.subject),
            created=now,
            heard=now,
            deadline=now + self._seconds,
            expires=now + self._seconds + LATE_SECONDS,
            summary=redact(question.description.summary),
            method=question.method,
            url=redact(question.request.url),
            fields=tuple((redact(name), redact(value)) for name, value in question.description.fields),
            kinds=tuple(sorted(question.kinds)),
            reason=self._held.reason,
            triggered_by_url=redact(question.page) if question.page else None,
            trust_level=str(question.trust),
            alerts=task.alerts,
            sources=tuple(source_facts(question.traced.sources)),
            traced=tuple(value.keys[0] for value in question.traced.doubted),
            # A secret must not be written to the policy file.
            grants=tuple(grant for grant in self._grants() if grant and redact(grant.line) == grant.line),
        )

    def _grants(self) -> Sequence[Grant | None]:
        question, held = self._question, self._held
        if question.wanted:
            return question.wanted
        if held.rule.startswith(open_web.RULE):
            return [Grant(origin=str(question.request.origin))]
        unlimited = not has_budget(self._policy, self._task)
        traced = (value.text for value in question.traced.doubted)
        return [grant_covering(question.request, question.kinds, traced, unlimited=unlimited)]
