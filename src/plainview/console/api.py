"""What the console's page can ask for, and do."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from plainview.console.answers import settle
from plainview.console.timeline import Timelines
from plainview.tasks.held import held_facts
from plainview.tasks.owner import Owner
from plainview.tasks.summary import task_facts


class Api:
    def __init__(self, owner: Owner, state_dir: Path) -> None:
        self._owner = owner
        # Each takes the id of a task or of a held request.
        self.routes: dict[tuple[str, str], Callable[[str], object]] = {
            ("GET", "/api/state"): lambda _: self._state(),
            ("GET", "/api/timeline"): Timelines(state_dir).of,
            ("POST", "/api/approve"): lambda held: settle(owner, held, "approve"),
            ("POST", "/api/deny"): lambda held: settle(owner, held, "deny"),
            ("POST", "/api/review"): lambda held: settle(owner, held, "pause"),
            ("POST", "/api/pause"): owner.pause,
            ("POST", "/api/resume"): owner.resume,
            ("POST", "/api/clear"): owner.clear,
            ("POST", "/api/stop-all"): lambda _: owner.stop_all(),
            ("POST", "/api/resume-all"): lambda _: owner.resume_all(),
        }

    def _state(self) -> dict[str, Any]:
        owner = self._owner
        return {
            "stopped": owner.tasks.all_stopped(),
            "held": [held_facts(held) for held in owner.approvals.pending()],
            "tasks": [task_facts(task) for task in owner.tasks.all()],
        }
