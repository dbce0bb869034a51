"""Proxy credentials: the user is the task's id, and the store has only a keyed hash of the password."""

import base64
import hmac
from dataclasses import dataclass, field

from plainview.policy import Task
from plainview.tasks import Store
from plainview.tasks.registry import is_task_id


@dataclass(frozen=True)
class Login:
    task_id: str
    password: str = field(repr=False)

    @staticmethod
    def parse(header: str) -> "Login | None":
        scheme, _, encoded = header.strip().partition(" ")
        try:
            task_id, _, password = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            return None
        return Login(task_id, password) if scheme.lower() == "basic" and is_task_id(task_id) else None

    def digest(self, store: Store) -> str:
        return hmac.digest(store.secret("logins"), f"{self.task_id}:{self.password}".encode(), "sha256").hex()

    def opens(self, task: Task, store: Store) -> bool:
        return hmac.compare_digest(task.login, self.digest(store)) and task.status != "ended" and not task.has_expired
