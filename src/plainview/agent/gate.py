"""Decides on an agent's steps, with the task state, policy, approvals and audit log of a running proxy."""

import asyncio
import contextlib
import hashlib
import shlex
import time
from collections.abc import Generator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self, cast

from plainview.agent.alerts import find_alert
from plainview.agent.asking import Asker
from plainview.agent.confirming import Answerer, Confirm
from plainview.agent.handover import charged_for
from plainview.agent.isolation import PageContent, Trust
from plainview.agent.rules import decide_step
from plainview.agent.step import Step
from plainview.audit import AuditLog, AuditSettings
from plainview.content.values import Finding
from plainview.detect.values import ALERT_RISK
from plainview.errors import PlainviewError
from plainview.policy import Decision, Policy, Task
from plainview.policy.actions import has_budget, trust_in
from plainview.policy.origins import Origin, origin_of
from plainview.policy.task import Alert
from plainview.state import named_state_dir, prepare_state_dir
from plainview.tasks import Approval, open_store
from plainview.tasks.approvals import POLL_SECONDS
from plainview.tasks.owner import Owner
from plainview.tasks.published import published_policy
from plainview.tasks.registry import task_id_or_default

MAX_LOGGED = 1000
MAX_FINDINGS = 20
# Stands for a page with no origin, which can taint a task all the same.
_NOWHERE = Origin("http", "unknown.invalid", 80)


class StepRefusedError(PlainviewError):
    """The step must not be taken. The message quotes no page, so it can go to the model as it is."""

    def __init__(self, step: Step, decision: Decision) -> None:
        remedy = f" For the owner: {decision.remedy} {decision.policy_line}".rstrip() if decision.remedy else ""
        advice = "Tell the user, and do not look for a way around it."
        super().__init__(f"plainview refused {step.name} ({decision.code}): {decision.reason} {advice}{remedy}")
        self.step, self.code, self.reason = step, decision.code, decision.reason


class Gate:
    """The gate for one task of the proxy that uses `state_dir`. Close it, or use it in a `with` block.

    `store` is the URL of the shared store, if the proxy has one.
    `confirm` is called, from another thread, with each step or request that waits for a person. It may be async.
    Any method raises PlainviewError or OSError if the state or the log fails, and the step must then not be taken.
    """

    def __init__(
        self,
        state_dir: str | Path | None = None,
        *,
        task: str | None = None,
        store: str | None = None,
        confirm: Confirm | None = None,
    ) -> None:
        folder = prepare_state_dir(named_state_dir(state_dir))
        self.task_id = task_id_or_default(task)
        self._last_read: dict[str, str] = {}
        with contextlib.ExitStack() as stack:
            self._store = stack.enter_context(contextlib.closing(open_store(folder, store)))
            audit = stack.enter_context(AuditLog(folder, AuditSettings.of(self.policy)))
            self.owner = Owner(self._store, audit)
            where = "--store URL" if self._store.remote else f"--state-dir {shlex.quote(str(folder))}"
            self._asker = Asker(self.owner, self.task_id, "" if confirm else where)
            if confirm:
                stack.callback(Answerer(self.owner, self.task_id, confirm).stop)
            self._cleanup = stack.pop_all()

    @property
    def policy(self) -> Policy:
        """The policy that the proxy has now."""
        return published_policy(self._store, self.task_id)

    def check(self, step: Step, intent: str = "", content: str | None = None) -> bool:
        """Log the step, and return whether it had to be approved. Waits if it is held. Raises StepRefusedError.

        `content` is the page's text, for the log's hash. By default that is of what `isolate` was last given.
        """
        checking = self._checking(step, intent, content)
        while (was_held := next(checking)) is None:
            time.sleep(POLL_SECONDS)
        return was_held

    async def check_async(self, step: Step, intent: str = "", content: str | None = None) -> bool:
        checking = self._checking(step, intent, content)
        while (was_held := await asyncio.to_thread(checking.__next__)) is None:
            await asyncio.sleep(POLL_SECONDS)
        return was_held

    def refuse(self, step: Step, decision: Decision, intent: str = "") -> StepRefusedError:
        """Log a refusal of the caller's own, void what the step left for its request, and return the error to raise."""
        self.void()
        self._log(step, decision, intent, None)
        return StepRefusedError(step, decision)

    def void(self) -> None:
        """Take back what recent steps left for their requests. Call it if a step that passed could not be taken."""
        self.owner.tasks.change(self.task_id, lambda task: task.but(handovers=()))

    def isolate(self, text: str, url: str) -> PageContent:
        """Text from `url`, with the trust that the task now has in it. Later steps are logged with its hash."""
        self._last_read = {"content_sha256": _hash(text), "last_read": url}
        trust = trust_in(self.policy, self.owner.tasks.get(self.task_id), origin_of(url), time.time())
        return PageContent(text, url, cast(Trust, str(trust)))

    def report(self, findings: Sequence[Finding], url: str, event: str = "flagged") -> None:
        """Log what was found outside the proxy, as in a screenshot, and taint the task if it is an alert."""
        riskiest = sorted(findings, key=lambda finding: -finding.risk)[:MAX_FINDINGS]
        if not riskiest:
            return
        worst, audit = riskiest[0], self.owner.audit
        excerpts = [asdict(finding) | {"text": finding.text[:MAX_LOGGED]} for finding in riskiest]
        audit.append(event, task=self.task_id, url=url, risk=worst.risk, findings=excerpts)
        if worst.risk >= ALERT_RISK:
            alert = Alert(
                time=time.time(), url=audit.redactor.text(url)[:MAX_LOGGED], risk=worst.risk, rules=worst.rules
            )
            self.owner.tasks.taint(self.task_id, origin_of(url) or _NOWHERE, alert)
            audit.append("tainted", task=self.task_id, url=url, risk=worst.risk)

    def check_reply(self, reply: str) -> str | None:
        """If a model's reply has a SECURITY_ALERT, pause the task, log the alert and return its text."""
        alert = find_alert(reply)
        if alert:
            try:
                self.owner.pause(self.task_id, "the agent reported a SECURITY_ALERT")
            finally:
                seen = {
                    "url": self._last_read.get("last_read"),
                    "content_sha256": self._last_read.get("content_sha256"),
                }
                self.owner.audit.append("security-alert", durable=True, task=self.task_id, reason=alert, **seen)
        return alert

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _checking(self, step: Step, intent: str, content: str | None) -> Generator[bool | None]:
        """Yields None whenever it has to wait, and at last whether the step was held."""
        if step.name == "type_password" and len(step.text) > 1:
            self.owner.audit.redactor.add(step.text.strip())
        decision = self._settle(step, None)
        if was_held := decision.verdict == "hold":
            answer = yield from self._asker.ask(self.policy, step, decision, intent)
            decision = self._settle(step, answer) if isinstance(answer, Approval) else answer
        self._log(step, decision, intent, content)
        if not decision.allowed:
            raise StepRefusedError(step, decision)
        yield was_held

    def _settle(self, step: Step, approval: Approval | None) -> Decision:
        """Decide, charge, and leave a hand-over for the step's request, all in one change of the task."""
        policy, decisions = self.policy, []

        def settle(task: Task) -> Task:
            now = time.time()
            decision = decide_step(policy, task, step, now)
            if policy.observe and not decision.allowed and decision.rule != "task":
                decision = Decision("allow", reason=f"Only observed. {decision.reason}", rule="observe")
            elif approval and approval.run == task.run and decision.verdict == "hold":
                rule, spends = f"approval {approval.id}", has_budget(policy, task)
                decision = Decision("allow", reason="It was approved.", rule=rule, spends=spends)
            decisions.append(decision)
            return charged_for(policy, task, step, decision, approval, now)

        self.owner.tasks.change(self.task_id, settle)
        return decisions[-1]

    def _log(self, step: Step, decision: Decision, intent: str, content: str | None) -> None:
        seen = self._last_read if content is None else self._last_read | {"content_sha256": _hash(content)}
        details = {
            "target": step.label,
            "destination": step.destination,
            "kinds": sorted(step.kinds),
            "code": decision.code,
            "remedy": f"{decision.remedy} {decision.policy_line}".strip(),
        }
        self.owner.audit.append(
            "step",
            durable=False,
            task=self.task_id,
            url=step.url,
            action=step.name,
            intent=intent[:MAX_LOGGED],
            outcome="allowed" if decision.allowed else "refused",
            reason=decision.reason,
            rule=decision.rule,
            **seen,
            **{name: value for name, value in details.items() if value},
        )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
