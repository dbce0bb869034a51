"""What the stages of one proxy share."""

import asyncio
import contextlib
import hmac
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import structlog

from plainview.audit import AuditLog
from plainview.audit.redaction import Redactor
from plainview.audit.settings import AuditSettings
from plainview.broker.keyring import load_keys
from plainview.broker.session import KEY_NAME, Session, session_of
from plainview.content.values import Settings
from plainview.gateway.policies import own_policy
from plainview.notify import Notifier
from plainview.policy import Policy, Task
from plainview.policy.origins import Origin
from plainview.policy.schema import Content
from plainview.proxy.pins import Pins
from plainview.proxy.workers import WorkerPool
from plainview.tasks import Approval, Approvals, StoreError, Tasks, open_store
from plainview.tasks.memories import Memories
from plainview.tasks.published import publish_policy
from plainview.tasks.recovery import CreatedTasks, RecoveringTasks
from plainview.tasks.registry import task_id_or_default

_SEAL_KEY = "seal"
_CACHED_POLICIES = 256

log = structlog.get_logger()


class Runtime:
    def __init__(
        self,
        policy: Policy,
        state_dir: Path,
        own_ports: Iterable[int] = (),
        store_url: str | None = None,
        *,
        gateway: bool = False,
    ) -> None:
        """A gateway has no task of its own, since each request names one. Raises PlainviewError."""
        self.state_dir = state_dir
        self.task_id = "" if gateway else task_id_or_default()
        self.audit = AuditLog(state_dir, AuditSettings.of(policy))
        self.store = open_store(state_dir, store_url, resident=True)
        self.tasks = self._tasks_in(store_url)
        self.approvals = Approvals(self.store)
        self.memories = Memories(self.tasks, self.audit.redactor.add)
        self._notifier = Notifier(self.audit)
        # Called on the event loop with each newly held request, so they must not block.
        self.on_held: list[Callable[[Approval], None]] = [self._notifier]
        # Ports on this machine that belong to plainview, and that no request may reach.
        self.own_ports = set(own_ports)
        self.workers = WorkerPool()
        # Started by the first picture that has to be read.
        self.image_workers = WorkerPool(1)
        self.pins = Pins()
        # The proxy is about to stop, so nothing may wait for a person.
        self.draining = False
        self._own_policy = lru_cache(_CACHED_POLICIES)(lambda text: own_policy(text, self.policy))
        for name in (_SEAL_KEY, KEY_NAME):  # A damaged key file should stop the start.
            self.store.secret(name)
        self.adopt(policy)
        self.audit.keep_tended()

    def adopt(self, policy: Policy) -> None:
        """Raises PlainviewError, and then keeps the old policy."""
        keys = load_keys(policy.credentials)
        self._notifier.configure(policy.notify)
        self.policy, self.keys = policy, keys
        self._own_policy.cache_clear()
        if not self.task_id:
            return
        defaults = {"policy_mode": policy.mode, "policy_budget": policy.actions.budget}
        with contextlib.suppress(StoreError):  # The proxy itself decides without these.
            publish_policy(self.store, self.task_id, policy)
            self.tasks.change(self.task_id, lambda task: task.but(**defaults))

    def policy_of(self, task: Task) -> Policy:
        return self._own_policy(task.policy) if task.policy else self.policy

    async def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Run something that uses the store, without letting a remote one stall the proxy."""
        return await asyncio.to_thread(function, *arguments) if self.store.remote else function(*arguments)

    def seal_key(self, origin: Origin) -> bytes:
        """Each origin has its own, so that none can have another's hidden text opened."""
        return _seal_key(self.store.secret(_SEAL_KEY), origin)

    def content_settings(self, policy: Policy, origin: Origin) -> Settings:
        return _settings(policy.content, self.seal_key(origin))

    def session_of(self, task: Task) -> Session:
        return session_of(task, self.store.secret(KEY_NAME))

    def redact(self, text: str) -> str:
        """Secrets masked and personal data kept: a person must see whom a mail would go to."""
        return Redactor(mask_personal_data=False).text(text)

    def close(self) -> None:
        self.workers.close()
        self.image_workers.close()
        self.store.close()
        self.audit.close()

    def _tasks_in(self, store_url: str | None) -> Tasks:
        if not self.task_id:
            return CreatedTasks(self.store)
        if not store_url:
            return Tasks(self.store)
        name = f"{store_url.rpartition('@')[2]} {self.task_id}"
        return RecoveringTasks(self.store, self.state_dir, name, self._report_loss)

    def _report_loss(self, task: Task) -> None:
        reason = "The store had lost the task. It was put back as this proxy last knew it, without its elevations."
        log.warning("task restored", task=task.id, reason=reason)
        self.audit.append("task-restored", durable=True, task=task.id, status=task.status, spent=task.spent)


@lru_cache(maxsize=1024)
def _seal_key(secret: bytes, origin: Origin) -> bytes:
    return hmac.digest(secret, str(origin).encode(), "sha256")


@lru_cache(maxsize=1024)
def _settings(content: Content, seal_key: bytes) -> Settings:
    return replace(Policy(content=content).content_settings(), seal_key=seal_key)
