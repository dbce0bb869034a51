"""What the stages of one proxy share."""

import asyncio
import contextlib
import hmac
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from plainview.audit import AuditLog
from plainview.audit.redaction import Redactor
from plainview.audit.settings import AuditSettings
from plainview.broker.keyring import load_keys
from plainview.broker.session import KEY_NAME, Session, session_of
from plainview.content.values import Settings
from plainview.notify import Notifier
from plainview.policy import Policy, Task
from plainview.policy.origins import Origin
from plainview.proxy.pins import Pins
from plainview.proxy.workers import WorkerPool
from plainview.tasks import Approval, Approvals, StoreError, Tasks, open_store
from plainview.tasks.memories import Memories
from plainview.tasks.published import publish_policy
from plainview.tasks.registry import task_id_or_default


class Runtime:
    def __init__(self, policy: Policy, state_dir: Path, own_ports: Iterable[int] = ()) -> None:
        """Raises PlainviewError."""
        self.state_dir = state_dir
        self.task_id = task_id_or_default()
        self.audit = AuditLog(state_dir, _audit_settings(policy))
        self.store = open_store(state_dir)
        self.tasks = Tasks(self.store)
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
        self._seal_secret = self.store.secret("seal")
        self._session_secret = self.store.secret(KEY_NAME)
        self.adopt(policy)

    def adopt(self, policy: Policy) -> None:
        """Raises PlainviewError, and then keeps the old policy."""
        keys = load_keys(policy.credentials)
        self._notifier.configure(policy.notify)
        self.policy, self.keys = policy, keys
        defaults = {"policy_mode": policy.mode, "policy_budget": policy.actions.budget}
        with contextlib.suppress(StoreError):  # The proxy itself decides without these.
            publish_policy(self.store, self.task_id, policy)
            self.tasks.change(self.task_id, lambda task: task.but(**defaults))

    async def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Run something that uses the store, without letting a remote one stall the proxy."""
        return await asyncio.to_thread(function, *arguments) if self.store.remote else function(*arguments)

    def seal_key(self, origin: Origin) -> bytes:
        """Each origin has its own, so that none can have another's hidden text opened."""
        return hmac.digest(self._seal_secret, str(origin).encode(), "sha256")

    def content_settings(self, policy: Policy, origin: Origin) -> Settings:
        return replace(policy.content_settings(), seal_key=self.seal_key(origin))

    def session_of(self, task: Task) -> Session:
        return session_of(task, self._session_secret)

    def redact(self, text: str) -> str:
        """Secrets masked and personal data kept: a person must see whom a mail would go to."""
        return Redactor(mask_personal_data=False).text(text)

    def close(self) -> None:
        self.workers.close()
        self.image_workers.close()
        self.store.close()
        self.audit.close()


def _audit_settings(policy: Policy) -> AuditSettings:
    audit = policy.audit
    return AuditSettings(audit.rotate_mb << 20, audit.retention_days, mask_personal_data=audit.mask_personal_data)
