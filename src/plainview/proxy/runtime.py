"""What the stages of one proxy share."""

import asyncio
import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import structlog

from plainview.audit import AuditLog
from plainview.audit.settings import AuditSettings
from plainview.broker.keyring import Key, Keyring
from plainview.broker.session import KEY_NAME, Session, session_of
from plainview.content.values import Settings
from plainview.notify import Notifier
from plainview.policy import Policy, Task
from plainview.policy.config.digest import policy_facts
from plainview.policy.config.schema import Content
from plainview.policy.config.task_policy import own_policy
from plainview.policy.origins import Origin
from plainview.proxy.mitm.pins import Pins
from plainview.proxy.workers.pool import WorkerPool
from plainview.secrets.redaction import Redactor
from plainview.system.environment import READER_VARIABLE
from plainview.system.state_dir import ALWAYS_FILE
from plainview.tasks import Approval, Approvals, StoreError, Tasks, open_store
from plainview.tasks.memories import Memories
from plainview.tasks.published import publish_policy
from plainview.tasks.recovery import CreatedTasks, RecoveringTasks
from plainview.tasks.registry import task_id_or_default
from plainview.tasks.running import holding, is_held
from plainview.tasks.seal_keys import SEAL_SECRET, seal_key

_CACHED_POLICIES = 256

log = structlog.get_logger()


class Runtime:
    # By default there is one for each CPU.
    worker_count: int | None = None

    def __init__(
        self,
        policy: Policy,
        state_dir: Path,
        own_ports: Iterable[int] = (),
        store_url: str | None = None,
        *,
        gateway: bool = False,
        policy_file: str | Path | None = None,
        client: str = "",
    ) -> None:
        """A gateway has no task of its own, since each request names one. Raises PlainviewError."""
        self.state_dir = state_dir
        self._is_for_model = os.environ.get(READER_VARIABLE) == "model"
        self.policy_file = Path(policy_file or state_dir / ALWAYS_FILE).expanduser().absolute()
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
        self.workers = WorkerPool(self.worker_count)
        # Started by the first picture that has to be read.
        self.image_workers = WorkerPool(1)
        self.pins = Pins()
        # The proxy is about to stop, so nothing may wait for a person.
        self.draining = False
        self._own_policy = lru_cache(_CACHED_POLICIES)(lambda text: own_policy(text, self.policy))
        for name in (SEAL_SECRET, KEY_NAME):  # A damaged key file should stop the start.
            self.store.secret(name)
        self.adopt(policy)
        self._serving = contextlib.ExitStack()
        if self.task_id:
            self._take_up_task(client)
        self.log_policy("policy-loaded")
        self.audit.keep_tended(self.memories.forget_texts)

    def adopt(self, policy: Policy) -> None:
        """Raises PlainviewError, and then keeps the old policy."""
        keyring = Keyring(policy.credentials)
        self._notifier.configure(policy.notify)
        self.policy, self.keyring = policy, keyring
        self._own_policy.cache_clear()
        if not self.task_id:
            return
        with contextlib.suppress(StoreError):  # The proxy itself decides without these.
            publish_policy(self.tasks, self.task_id, policy, self.policy_file)

    @property
    def keys(self) -> tuple[Key, ...]:
        return self.keyring.keys

    def log_policy(self, event: str) -> None:
        """With the hash of the file too, which `sha256sum` can confirm. Raises OSError."""
        facts = policy_facts(self.policy)
        with contextlib.suppress(FileNotFoundError):
            if self.policy_file.is_file():
                digest = hashlib.sha256(self.policy_file.read_bytes()).hexdigest()
                facts |= {"file": str(self.policy_file), "file_sha256": digest}
        self.audit.append(event, **facts)

    def policy_of(self, task: Task) -> Policy:
        return task.amended(self._own_policy(task.policy) if task.policy else self.policy)

    async def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Run something that uses the store, without letting a remote one stall the proxy."""
        return await asyncio.to_thread(function, *arguments) if self.store.remote else function(*arguments)

    def seal_key(self, origin: Origin) -> bytes:
        return seal_key(self.store, origin)

    def content_settings(self, policy: Policy, origin: Origin) -> Settings:
        return _settings(policy.content.at(origin), self.seal_key(origin), self._is_for_model)

    def session_of(self, task: Task) -> Session:
        return session_of(task, self.store.secret(KEY_NAME))

    def redact(self, text: str) -> str:
        """Secrets masked and personal data kept: a person must see whom a mail would go to."""
        return Redactor(mask_personal_data=False).text(text)

    def close(self) -> None:
        self._serving.close()
        self.workers.close()
        self.image_workers.close()
        self.store.close()
        self.audit.close()

    def _take_up_task(self, client: str) -> None:
        """What an earlier proxy's client and gate left in the task says nothing of this one's."""
        is_shared = is_held(self.state_dir, self.task_id, "proxy")

        def take_up(task: Task) -> Task:
            kind = "shell" if is_shared and task.client == "shell" else client
            return task.but(client=kind, gated=False, writes=None, handovers=(), downloads=())

        self._serving.enter_context(holding(self.state_dir, self.task_id, "proxy"))
        # An agent with a shell must not be taken for a browser because the store was away.
        with contextlib.nullcontext() if client == "shell" else contextlib.suppress(StoreError):
            self.tasks.change(self.task_id, take_up)

    def _tasks_in(self, store_url: str | None) -> Tasks:
        if not self.task_id:
            return CreatedTasks(self.store)
        name = f"{(store_url or '').rpartition('@')[2]} {self.task_id}"
        return RecoveringTasks(self.store, self.state_dir, name, self._report_loss)

    def _report_loss(self, task: Task) -> None:
        reason = "The store had lost the task. It was put back as last known, without elevations or lasting answers."
        with contextlib.suppress(StoreError):  # The action gate decides by it.
            publish_policy(self.tasks, self.task_id, self.policy, self.policy_file)
        log.warning("task restored", task=task.id, reason=reason)
        self.audit.append("task-restored", durable=True, task=task.id, status=task.status, spent=task.spent)


@lru_cache(maxsize=1024)
def _settings(content: Content, seal_key: bytes, raw_markdown: bool) -> Settings:
    return replace(Policy(content=content).content_settings(), seal_key=seal_key, raw_markdown=raw_markdown)
