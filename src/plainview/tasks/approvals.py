"""Requests that wait for a person. An approval covers exactly the bytes that were shown, once."""

import hashlib
import hmac
import json
import time
from collections.abc import Callable
from typing import Any, Literal, get_args

from plainview.errors import PlainviewError
from plainview.policy.config.grants import Grant
from plainview.policy.explain.describe import telling_headers
from plainview.policy.parse.multipart import without_boundary
from plainview.policy.request import Request
from plainview.policy.task import Alert, Stored, Task
from plainview.system import clock
from plainview.tasks.registry import Tasks
from plainview.tasks.stores.store import Store

MAX_HELD_PER_TASK = 50
# Clients give up long before people answer, so a request can still be approved, and retried, this much later.
LATE_SECONDS = 600
POLL_SECONDS = 0.1
RENEW_SECONDS = 2
_SILENCE_SECONDS = 15
ACCESS = "request_access"

type Answer = Literal["approved", "denied"]
type Lasts = Literal["once", "task", "always"]
LASTS: tuple[Lasts, ...] = get_args(Lasts.__value__)


class Approval(Stored):
    """A stored format. Secrets in it are masked; the rest may be a page's own text, and must be shown as text."""

    id: str
    task: str
    run: str
    fingerprint: str
    # An answer has been accepted, and what it grants is being written, while this is "answered".
    state: Literal["pending", "answered", "approved", "denied"] = "pending"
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
    # For each traced value, its `field` and the `url` where the task first met it.
    sources: tuple[dict[str, Any], ...] = ()
    # The keys of those that need approval.
    traced: tuple[str, ...] = ()
    # What the answers `task` and `always` grant. With none, they approve once.
    grants: tuple[Grant, ...] = ()
    # When the process that waits for the answer last said so. A killed one can't say that it has left.
    heard: float | None = None
    # See system/clock.py.
    clock: str = ""

    @property
    def is_for_access(self) -> bool:
        """The agent asks for the grants themselves, so even `once` gives them to the task."""
        return self.method == ACCESS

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
        if pieces := without_boundary(request):  # A client draws a new boundary for its retry.
            headers["content-type"] = None
        body = [hashlib.sha256(piece).hexdigest() for piece in pieces or [request.body]]
        facts = json.dumps([task.run, subject, request.method, request.url, request.is_message, headers, body])
        return hmac.digest(self._store.secret("approvals"), facts.encode(), "sha256").hex()

    def pending(self) -> list[Approval]:
        """Oldest first, each as it stands now."""
        waiting = (self._up_to_date(held) for held in self._all() if held.state == "pending")
        return sorted(waiting, key=lambda held: held.created)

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
                filed = filed.but(deadline=approval.deadline, expires=approval.expires, heard=approval.heard)
            return _stored(filed)

        self._store.update(_key(approval), file)
        return filed

    def answer(self, approval_id: str, answer: Answer, first: Callable[[Approval], None] = lambda _: None) -> Approval:
        """Only the first answer counts. `first` runs before the request goes on, and if it raises, the request waits.

        Raises PlainviewError unless that request is still waiting.
        """
        gone = PlainviewError(f"no request with the id {approval_id!r} is waiting; see `plainview approvals list`")
        approval = next((held for held in self.pending() if held.id == approval_id.strip().lower()), None)
        if approval is None or not self._change(approval, "pending", state="answered"):
            raise gone
        try:
            first(approval)
        except BaseException:
            self._change(approval, "answered", state="pending")
            raise
        if answered := self._change(approval, "answered", state=answer, expires=time.time() + LATE_SECONDS):
            return answered
        raise gone

    def renew(self, approval: Approval, seconds: float) -> None:
        """Its client still waits, for so much longer."""
        now = time.time()
        self._change(approval, "pending", heard=now, deadline=now + seconds, expires=now + seconds + LATE_SECONDS)

    def leave(self, approval: Approval) -> None:
        """Its client has stopped waiting. An approval can still serve the retry."""
        self._change(approval, "pending", deadline=time.time())

    def collect(self, approval: Approval) -> Literal["pending", "approved", "denied", "gone"]:
        """How the request stands. Only one caller is ever told "approved"."""
        current = _live(self._store.read(_key(approval))[0])
        if not current or current.id != approval.id:
            return "gone"
        if current.state != "approved":
            return "denied" if current.state == "denied" else "pending"
        taken = False

        def take(document: str | None) -> str | None:
            nonlocal taken
            now = _live(document)
            taken = now is not None and (now.id, now.state) == (approval.id, "approved")
            return None if taken else document

        self._store.update(_key(approval), take)
        return "approved" if taken else "gone"

    def withdraw(self, task_id: str) -> None:
        """Void the task's waiting requests and its unused approvals."""
        for approval in self._all(task_id):
            self._store.update(_key(approval), lambda _: None)

    def attend(self, task_id: str, can_ask: bool) -> None:
        """An MCP wrapper says whether its client can ask its user, and takes a no back when it leaves."""
        self._store.update(f"unattended/{task_id}", lambda _: None if can_ask else "{}")

    def is_unattended(self, task_id: str) -> bool:
        return self._store.read(f"unattended/{task_id}")[0] is not None

    def _up_to_date(self, held: Approval) -> Approval:
        if held.heard and time.time() - held.heard > _SILENCE_SECONDS:
            held = held.but(deadline=min(held.deadline, held.heard))
        task = Tasks(self._store).find(held.task)
        return held.but(alerts=task.alerts) if task and task.run == held.run and task.alerts != held.alerts else held

    def _change(self, approval: Approval, expected: str, **changes: object) -> Approval | None:
        """None, and no change, unless it is still in that state."""
        changed = None

        def change(document: str | None) -> str | None:
            nonlocal changed
            current = _live(document)
            is_expected = current and (current.id, current.state) == (approval.id, expected)
            changed = current.but(**changes) if current and is_expected else None
            return _stored(changed) if changed else document

        self._store.update(_key(approval), change)
        return changed

    def _all(self, task_id: str | None = None) -> list[Approval]:
        documents = self._store.scan(f"approval/{task_id}/" if task_id else "approval/")
        approvals, now = list(map(_parse, documents)), time.time()
        for stale in (approval for approval in approvals if approval.expires <= now):
            self._store.update(_key(stale), lambda document: document if _live(document) else None)
        return [approval for approval in approvals if approval.expires > now]


def _key(approval: Approval) -> str:
    return f"approval/{approval.task}/{approval.fingerprint}"


def _stored(approval: Approval) -> str:
    return approval.but(clock=clock.stamp(approval.clock)).model_dump_json()


def _parse(document: str) -> Approval:
    approval = Approval.model_validate_json(document)
    if not (seconds := clock.set_since(approval.clock)):
        return approval
    times = {name: getattr(approval, name) for name in ("created", "deadline", "expires", "heard")}
    return approval.but(**{name: value + seconds for name, value in times.items() if value}, clock=clock.stamp())


def _live(document: str | None) -> Approval | None:
    approval = _parse(document) if document else None
    return approval if approval and approval.expires > time.time() else None
