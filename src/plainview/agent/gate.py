"""Decides on an agent's steps, with the task state, policy, approvals and audit log of a running proxy."""

import asyncio
import contextlib
import hashlib
import re
import shlex
import time
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Self, cast

from plainview.agent.asking import Asker
from plainview.agent.confirming import Answerer, Confirm
from plainview.agent.handover import covering, left_by
from plainview.agent.isolation import PageContent, Trust, find_alert, without_withheld
from plainview.agent.reading import Reads
from plainview.agent.rules import decide_step
from plainview.agent.step import Step
from plainview.audit import AuditLog, AuditSettings
from plainview.audit.excerpts import excerpts, riskiest
from plainview.content.values import Finding
from plainview.content.wording import NO_WAY_AROUND
from plainview.errors import PlainviewError
from plainview.policy import Decision, Policy, Task
from plainview.policy.actions.table import has_budget, trust_in
from plainview.policy.config.digest import sha256_of
from plainview.policy.explain.remedy import remedy_of
from plainview.policy.leaks.memory import NO_MEMORY
from plainview.policy.leaks.standing import has_open_web
from plainview.policy.origins import origin_of
from plainview.policy.task import DEFAULT_TASK
from plainview.system.state_dir import for_folder, named_state_dir, prepare_state_dir
from plainview.tasks import Approval, StoreError, open_store
from plainview.tasks.approvals import POLL_SECONDS
from plainview.tasks.memories import Memories
from plainview.tasks.owner import Owner
from plainview.tasks.published import published_policy
from plainview.tasks.registry import Tasks, named_task_id
from plainview.tasks.running import is_held, meant_task_id
from plainview.tasks.tainting import alert_in, taint

MAX_LOGGED = 1000


class StepRefusedError(PlainviewError):
    """The step must not be taken. The message quotes no page, so it can go to the model as it is."""

    def __init__(self, step: Step, decision: Decision, remedy: str = "") -> None:
        remedy = f" For the owner: {remedy}" if remedy else ""
        told = f"{decision.reason} The step was not taken. {decision.advice or NO_WAY_AROUND}{remedy}"
        super().__init__(f"plainview refused {step.name} ({decision.code}): {told}")
        self.step, self.code, self.reason = step, decision.code, decision.reason


class Gate:
    """The gate for one task of the proxy that uses `state_dir`. Close it, or use it in a `with` block.

    `store` is the URL of the shared store, if the proxy has one.
    `confirm` is called, from another thread, with each step or request that waits for a person. It may be async.
    Any method raises PlainviewError or OSError if the state or the log fails, and the step must then not be taken.
    """

    # Whether all that the agent types comes through here, so that the proxy can tell its words from a page's.
    sees_typing = True

    def __init__(
        self,
        state_dir: str | Path | None = None,
        *,
        task: str | None = None,
        store: str | None = None,
        confirm: Confirm | None = None,
    ) -> None:
        folder = prepare_state_dir(named_state_dir(state_dir))
        self._last_read: dict[str, str] = {}
        self._has_driven = False
        with contextlib.ExitStack() as stack:
            self._store = stack.enter_context(contextlib.closing(open_store(folder, store)))
            # `launch` serves the default task, whatever else is running in the folder.
            own = named_task_id(task) or (DEFAULT_TASK if is_held(folder, DEFAULT_TASK, "proxy") else None)
            self.task_id = meant_task_id(Tasks(self._store), folder, own)
            audit = stack.enter_context(AuditLog(folder, AuditSettings.of(self.policy)))
            self.owner = Owner(self._store, audit)
            self._memories = Memories(self.owner.tasks, audit.redactor.add)
            self._reads = Reads(self._memories, self.task_id, audit.evidence)
            stack.callback(self._leave)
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
        return StepRefusedError(step, decision, self._remedy(decision))

    def void(self) -> None:
        """Take back what recent steps left for their requests. Call it if a step that passed could not be taken."""
        self.owner.tasks.change(self.task_id, lambda task: task.but(handovers=()))

    def isolate(self, text: str, url: str) -> PageContent:
        """Text from `url`, with the trust that the task now has in it. Later steps are logged with its hash.

        It counts as read: an address in it is traced to `url`, and `plainview why` shows it.
        """
        self._reads.text(text, url)
        self._last_read = {"content_sha256": _hash(text), "last_read": url}
        trust = trust_in(self.policy, self.owner.tasks.get(self.task_id), origin_of(url), time.time())
        shown, withheld = without_withheld(text)
        return PageContent(shown, url, cast(Trust, str(trust)), withheld)

    def note_links(self, links: Sequence[str]) -> None:
        """An open page's address, and then its links. The proxy has not seen those that its scripts built."""
        if links:
            self._reads.links(self.policy, links[0], links)

    def may_need_links(self) -> bool:
        """Whether the task may open an address only if it was shown it."""
        return has_open_web(self.policy, self.owner.tasks.get(self.task_id))

    def report(self, findings: Sequence[Finding], url: str, event: str = "flagged") -> None:
        """Log what was found outside the proxy, as in a screenshot, and taint the task if it is an alert."""
        if not findings:
            return
        worst, audit = riskiest(findings)[0], self.owner.audit
        audit.append(event, task=self.task_id, url=url, risk=worst.risk, findings=excerpts(findings, audit.redactor))
        if alert := alert_in(findings, url):
            taint(partial(self.owner.tasks.taint, self.task_id), self.owner.audit, url, alert)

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
            traced = self._reads.trace(self.policy, step)
            answer = yield from self._asker.ask(self.policy, step, decision, intent, traced)
            decision = self._settle(step, answer) if isinstance(answer, Approval) else answer
        self._log(step, decision, intent, content)
        if not decision.allowed:
            raise StepRefusedError(step, decision, self._remedy(decision))
        self._reads.own_words(step)
        yield was_held

    def _settle(self, step: Step, approval: Approval | None) -> Decision:
        """Decide, and leave in the task what the step's requests need, all in one change of it."""
        policy, decisions = self.policy, []
        may_hide_words = step.is_composed and re.search("[#@]", step.destination)
        memory = self._memories.read(self.task_id)[1] if may_hide_words else NO_MEMORY

        def settle(task: Task) -> Task:
            now = time.time()
            decision = decide_step(policy, task, step, now, memory)
            given = approval.id if approval and approval.run == task.run else None
            begun = covering(task, step, now)
            if policy.observe and not decision.allowed and decision.rule != "task":
                decision = Decision("allow", reason=f"Only observed. {decision.reason}", rule="observe")
            elif decision.verdict == "hold" and (answer := given or (begun and begun.approval)):
                spends = step.pays_itself and has_budget(policy, task)
                decision = Decision("allow", reason="It was approved.", rule=f"approval {answer}", spends=spends)
            decisions.append(decision)
            if not decision.allowed:
                return task
            task = left_by(policy, task, step, decision, approval if given else None, now)
            return task.but(gated=True) if self.sees_typing and not task.gated else task

        self.owner.tasks.change(self.task_id, settle)
        self._has_driven = True
        return decisions[-1]

    def _leave(self) -> None:
        """What the browser does from now on, no gate has seen."""
        if self._has_driven:
            with contextlib.suppress(StoreError):
                self.owner.tasks.change(self.task_id, lambda task: task.but(gated=False, writes=None, handovers=()))

    def _remedy(self, decision: Decision) -> str:
        return for_folder(remedy_of(decision, Task(id=self.task_id)), self.owner.audit.state_dir)

    def _log(self, step: Step, decision: Decision, intent: str, content: str | None) -> None:
        seen = self._last_read if content is None else self._last_read | {"content_sha256": _hash(content)}
        details = {
            "target": step.label,
            "destination": step.destination,
            "kinds": sorted(step.kinds),
            "code": decision.code,
            "remedy": self._remedy(decision),
            "policy_line": decision.policy_line,
            "policy_sha256": sha256_of(self.policy),
        }
        if not decision.allowed:
            details |= self._reads.evidence(self.policy, step)
        self.owner.audit.append(
            "step",
            durable=False,
            task=self.task_id,
            url=step.url,
            action=step.name,
            intent=self.owner.audit.redactor.text(intent, MAX_LOGGED),
            outcome="allowed" if decision.allowed else "refused",
            reason=decision.reason,
            rule=decision.rule,
            **seen,
            **{name: value for name, value in details.items() if value},
        )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
