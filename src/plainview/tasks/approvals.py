"""Requests that wait for a person. An approval covers exactly the bytes that were shown, once."""

import hashlib
import hmac
import json
import time
from typing import Any, Literal

from plainview.errors import PlainviewError
from plainview.policy.body import multipart_pieces
from plainview.policy.describe import telling_headers
from plainview.policy.request import Request
from plainview.policy.task import Alert, Stored, Task
from plainview.tasks.store import Store

MAX_HELD_PER_TASK = 50
# Clients give up long before people answer, so a request can still be approved, and retried, this much later.
LATE_SECONDS = 600
POLL_SECONDS = 0.1
REFUSALS = {
    "denied": "Its owner denied it.",
    "gone": "It was withdrawn, or its one approval has been used.",
    "pending": "Nobody answered in time.",
    "crowded": f"{MAX_HELD_PER_TASK} requests are already waiting.",
}

type Answer = Literal["approved", "denied"]


class Approval(Stored):
    """A stored format. Secrets in it are masked; the rest may be a page's own text, and must be shown as text."""

    id: str
    task: str
    run: str
    fingerprint: str
    state: Literal["pending", "approved", "denied"] = "pending"
    created: float
    # The client is refused at `deadline`. Until `expires`, an approval still serves its retry.
    deadline: float
    expires: float
    summary: str
    method: str
    url: str
    fields: tuple[tuple[str, str], ...] = ()
    kinds: tuple[str, ...] = ()
    reason: str
    triggered_by_url: str | None = None
    trust_level: str
    alerts: tuple[Alert, ...] = ()

    def log_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("task", "method", "url", "reason", "summary")}


class TooManyHeldError(Exception):
    """The task already has MAX_HELD_PER_TASK requests waiting."""


class Approvals:
    def __init__(self, store: Store) -> None:
        self._store = store

    def fingerprint(self, task: Task, request: Request, subject: str) -> str:
        """Keyed, since a plain hash would let anyone who reads the store guess at a password in the body."""
        headers = dict(telling_headers(request), origin=request.headers.get("origin"))
        if pieces := multipart_pieces(request):  # A client draws a new boundary for its retry.
            headers["content-type"] = None
        body = [hashlib.sha256(piece).hexdigest() for piece in pieces or [request.body]]
        facts = json.dumps([task.run, subject, request.method, request.url, request.is_message, headers, body])
        return hmac.digest(self._store.secret("approvals"), facts.encode(), "sha256").hex()

    def pending(self) -> list[Approval]:
        """Oldest first."""
        return sorted((held for held in self._all() if held.state == "pending"), key=lambda held: held.created)

    def ask(self, approval: Approval) -> Approval:
        """File the request, or return the identical one that is already waiting or approved."""
        waiting = [held.fingerprint for held in self._all(approval.task) if held.state == "pending"]
        if len(waiting) >= MAX_HELD_PER_TASK and approval.fingerprint not in waiting:
            raise TooManyHeldError
        filed = approval

        def file(document: str | None) -> str:
            nonlocal filed
            twin = _live(document)
            filed = approval if not twin or twin.state == "denied" else twin
            if filed.state == "pending":
                filed = filed.but(deadline=approval.deadline, expires=approval.expires)
            return filed.model_dump_json()

        self._store.update(_key(approval), file)
        return filed

    def answer(self, approval_id: str, answer: Answer) -> Approval:
        """Raises PlainviewError unless that request is still waiting."""
        gone = PlainviewError(f"no request with the id {approval_id!r} is waiting; see `plainview approvals list`")
        approval = next((held for held in self.pending() if held.id == approval_id.strip().lower()), None)
        if approval is None:
            raise gone
        answered = approval.but(state=answer, expires=time.time() + LATE_SECONDS)

        def settle(document: str | None) -> str:
            current = _live(document)
            if not current or current.id != approval.id or current.state != "pending":
                raise gone
            return answered.model_dump_json()

        self._store.update(_key(approval), settle)
        return answered

    def collect(self, approval: Approval) -> Literal["pending", "approved", "denied", "gone"]:
        """How the request stands. Only one caller is ever told "approved"."""
        current = _live(self._store.read(_key(approval))[0])
        if not current or current.id != approval.id:
            return "gone"
        if current.state != "approved":
            return current.state
        taken = False

        def take(document: str | None) -> str | None:
            nonlocal taken
            taken = _live(document) == current
            return None if taken else document

        self._store.update(_key(approval), take)
        return "approved" if taken else "gone"

    def withdraw(self, task_id: str) -> None:
        """Void the task's waiting requests and its unused approvals."""
        for approval in self._all(task_id):
            self._store.update(_key(approval), lambda _: None)

    def _all(self, task_id: str | None = None) -> list[Approval]:
        documents = self._store.scan(f"approval/{task_id}/" if task_id else "approval/")
        approvals, now = [Approval.model_validate_json(document) for document in documents], time.time()
        for stale in (approval for approval in approvals if approval.expires <= now):
            self._store.update(_key(stale), lambda document: document if _live(document) else None)
        return [approval for approval in approvals if approval.expires > now]


def _key(approval: Approval) -> str:
    return f"approval/{approval.task}/{approval.fingerprint}"


def _live(document: str | None) -> Approval | None:
    approval = Approval.model_validate_json(document) if document else None
    return approval if approval and approval.expires > time.time() else None
