"""What the console's page can ask for, and do."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from plainview.audit.why import wording
from plainview.audit.why.account import account_of
from plainview.console.answers import settle
from plainview.console.timeline import Timelines
from plainview.errors import PlainviewError
from plainview.policy import Task
from plainview.tasks.held import held_facts
from plainview.tasks.owner import Owner
from plainview.tasks.published import published_policy
from plainview.tasks.reviews import under_review
from plainview.tasks.summary import task_facts


class Api:
    def __init__(self, owner: Owner, state_dir: Path) -> None:
        self._owner, self._timelines = owner, Timelines(state_dir)
        # Each takes the id of a task, of a held request, of an entry, or of what a row of a timeline offers to allow.
        self.routes: dict[tuple[str, str], Callable[[str], object]] = {
            ("GET", "/api/state"): lambda _: self._state(),
            ("GET", "/api/timeline"): self._timelines.of,
            ("GET", "/api/why"): lambda entry: [*wording.lines(account_of([state_dir], entry), full=True)],
            ("POST", "/api/approve"): lambda held: settle(owner, held, "approve"),
            ("POST", "/api/approve-task"): lambda held: settle(owner, held, "approve", "task"),
            ("POST", "/api/approve-always"): lambda held: settle(owner, held, "approve", "always"),
            ("POST", "/api/deny"): lambda held: settle(owner, held, "deny"),
            ("POST", "/api/review"): lambda held: settle(owner, held, "pause"),
            ("POST", "/api/allow-task"): partial(self._allow, "task"),
            ("POST", "/api/allow-always"): partial(self._allow, "always"),
            ("POST", "/api/pause"): owner.pause,
            ("POST", "/api/resume"): owner.resume,
            ("POST", "/api/clear"): owner.clear,
            ("POST", "/api/disallow"): owner.disallow,
            ("POST", "/api/stop-all"): lambda _: owner.stop_all(),
            ("POST", "/api/resume-all"): lambda _: owner.resume_all(),
        }

    def _state(self) -> dict[str, Any]:
        owner, tasks = self._owner, self._owner.tasks.all()
        return {
            "now": time.time(),
            "stopped": owner.tasks.all_stopped(),
            "held": [held_facts(held) for held in owner.approvals.pending()],
            "reviewed": [held_facts(held) for task in tasks for held in under_review(owner.store, task)],
            "tasks": [task_facts(task) | {"observing": self._is_observing(task)} for task in tasks],
        }

    def _is_observing(self, task: Task) -> bool:
        if task.status == "ended":
            return False
        with suppress(PlainviewError):
            return published_policy(self._owner.store, task.id).observe
        return self._timelines.was_observed(task.id)  # A gateway publishes no policy.

    def _allow(self, lasts: Literal["task", "always"], offer_id: str) -> None:
        task_id, line = self._timelines.offer(offer_id)
        self._owner.allow(line.splitlines(), lasts, task_id)
