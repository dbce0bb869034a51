"""Keeps each task's memory in the store's journals, encrypted, and a copy of it in this process."""

import base64
import json
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import batched

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from plainview.policy.memory import DIGEST_BYTES, MAX_PERMITS, MAX_SHOWN, Lesson, Memory, Secret, needle_of
from plainview.policy.origins import Origin
from plainview.policy.task import Alert, Task
from plainview.tasks.registry import MAX_TAINTED_ORIGINS, Tasks, memory_journals
from plainview.tasks.store import LostStateError, News, StoreError

# Past either, the copy that was used longest ago goes, and is read from the store again when it is needed.
MAX_CACHED_TASKS = 2048
MAX_CACHED_BYTES = 256 << 20
# Entries that the journals of permits and of shown URLs keep. That of secrets keeps all.
KEPT_PERMITS = 10_000
KEPT_SHOWN = 1_000
_PERMITS_PER_ENTRY = 100
_SHOWN_PER_ENTRY = 1_000
_FORMAT = b"\x01"
_NONCE_BYTES = 12


@dataclass
class _Copy:
    task: Task
    memory: Memory = field(default_factory=Memory)
    cursors: dict[str, str] = field(default_factory=dict)
    # Protections that are in force here, and that the store has yet to take.
    unsaved: Lesson = field(default_factory=Lesson)
    taints: dict[Origin, Alert] = field(default_factory=dict)
    # As much of the memory's size as has been added to the total.
    counted: int = 0
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def is_saved(self) -> bool:
        return self.unsaved == Lesson() and not self.taints


class Memories:
    """`on_secret` is called with each value that a memory takes in, so that logs can leave it out."""

    def __init__(self, tasks: Tasks, on_secret: Callable[[str], None] = lambda value: None) -> None:
        self._tasks = tasks
        self._store = tasks.store
        self._on_secret = on_secret
        self._copies: OrderedDict[str, _Copy] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def read(self, task_id: str) -> tuple[Task, Memory]:
        """A task and its memory as they now stand, as a rule in one round trip. Raises StoreError."""
        copy = self._copy(task_id)
        with copy.lock:
            task, news = self._tasks.get_with_news(task_id, copy.cursors)
            while task.run != copy.task.run or not copy.cursors:
                self._begin(copy, task)
                task, news = self._tasks.get_with_news(task_id, copy.cursors)
            if task.first_use != copy.task.first_use:  # The run was put back after a loss, but not its journals.
                copy.unsaved += Lesson(copy.memory.secrets(), user_agent=copy.memory.user_agent)
            copy.task = task
            if task.status == "ended":
                self._begin(copy, task)
            else:
                self._catch_up(copy, news)
                self._save(copy)
            return copy.task, copy.memory

    def last_known(self, task_id: str) -> tuple[Task, Memory]:
        """What to go on while the store is away. Raises StoreError if that would forget a stop or a secret."""
        copy = self._copy(task_id)
        if not copy.task.run and not self._tasks.may_go_unread(task_id):
            raise StoreError(f"the task {task_id} has not been read from the store")
        return copy.task, copy.memory

    def peek(self, task_id: str) -> Task | None:
        """The task as it was last read, if it was. Unlike `last_known`, it makes no room for a new name."""
        copy = self._copies.get(task_id)
        return copy.task if copy else None

    def forget(self, task_id: str) -> None:
        with self._lock:
            if copy := self._copies.pop(task_id, None):
                self._bytes -= copy.counted

    def teach(self, task: Task, lesson: Lesson) -> None:
        """Add a lesson to the memory of this run of a task, and make the task private if the lesson says so.

        Raises MemoryFullError, or StoreError. After a StoreError the lesson holds in this process, and its
        secrets are stored with the next read that succeeds.
        """
        copy = self._copy(task.id)
        with copy.lock:
            if task.run and task.run != copy.task.run:
                self._read_or_resume(copy, task)
            if (task.run and copy.task.run not in ("", task.run)) or copy.task.status == "ended":
                return
            news = copy.memory.news(lesson)
            self._learn(copy, news)
            copy.unsaved += replace(news, permits=(), shown=())
            if not copy.task.run:
                raise StoreError("the task has not been read from the store")
            self._save(copy)
            _, permits, shown = memory_journals(copy.task)
            for part in batched(news.permits[-MAX_PERMITS:], _PERMITS_PER_ENTRY):
                self._append(permits, Lesson(permits=part), KEPT_PERMITS)
            for part in batched(news.shown[-MAX_SHOWN:], _SHOWN_PER_ENTRY):
                self._append(shown, Lesson(shown=part), KEPT_SHOWN)

    def taint(self, task: Task, origin: Origin, alert: Alert) -> Task:
        """Raises StoreError, and then the task is tainted by the next read that succeeds."""
        try:
            return self._tasks.taint(task.id, origin, alert)
        except StoreError:
            copy = self._copy(task.id)
            with copy.lock:
                if len(copy.taints) <= MAX_TAINTED_ORIGINS:  # One more, and every origin is distrusted.
                    copy.taints[origin] = alert
            raise

    def _read_or_resume(self, copy: _Copy, task: Task) -> None:
        """A copy may have made room while its exchange was under way. The lesson is then kept for the next read."""
        try:
            self.read(task.id)
        except StoreError:
            if copy.task.run:
                raise

    def _copy(self, task_id: str) -> _Copy:
        with self._lock:
            if task_id not in self._copies:
                self._copies[task_id] = _Copy(Task(id=task_id))
            self._copies.move_to_end(task_id)
            copy = self._copies[task_id]
            self._bytes += (size := copy.memory.size) - copy.counted
            copy.counted = size
            if len(self._copies) > MAX_CACHED_TASKS or self._bytes > MAX_CACHED_BYTES:
                self._make_room()
            return copy

    def _make_room(self) -> None:
        for task_id, copy in list(self._copies.items())[:-1]:
            if len(self._copies) <= MAX_CACHED_TASKS and self._bytes <= MAX_CACHED_BYTES:
                return
            if copy.lock.acquire(blocking=False):  # Else it is being taught.
                if copy.is_saved:
                    self._bytes -= self._copies.pop(task_id).counted
                copy.lock.release()

    def _begin(self, copy: _Copy, task: Task) -> None:
        if copy.task.run:  # Else the store was away at first, and what was learned meanwhile belongs to this run.
            copy.memory, copy.unsaved, copy.taints = Memory(), Lesson(), {}
        copy.task, copy.cursors = task, dict.fromkeys(memory_journals(task), "")

    def _catch_up(self, copy: _Copy, journals: dict[str, News]) -> None:
        for journal, news in journals.items():
            for entry in news.entries:
                self._learn(copy, self._open(journal, entry))
            copy.cursors[journal] = news.cursor

    def _learn(self, copy: _Copy, lesson: Lesson) -> None:
        for secret in lesson.secrets:
            for value in {secret.value, needle_of(secret.value)}:
                self._on_secret(value)
        copy.memory.learn(lesson)
        self._copy(copy.task.id)  # Counts what it has grown by.

    def _save(self, copy: _Copy) -> None:
        unsaved, run = copy.unsaved, copy.task.run
        if not (unsaved.secrets or unsaved.user_agent or unsaved.private or copy.taints):
            return
        if unsaved.secrets or unsaved.user_agent:
            self._append(memory_journals(copy.task)[0], unsaved, None)
            copy.unsaved = Lesson(private=unsaved.private)
        if unsaved.private and not copy.task.private:
            task = self._tasks.make_private(copy.task, unsaved.private)
            copy.task = task if task.run == run else copy.task
        copy.unsaved = Lesson()
        for origin, alert in list(copy.taints.items()):
            task = self._tasks.taint(copy.task.id, origin, alert)
            copy.task = task if task.run == run else copy.task
            del copy.taints[origin]

    def _append(self, journal: str, lesson: Lesson, keep: int | None) -> None:
        fields = {
            "secrets": [{"value": s.value, "site": s.site, "kind": s.kind} for s in lesson.secrets],
            "permits": base64.b64encode(b"".join(lesson.permits)).decode(),
            "shown": base64.b64encode(b"".join(lesson.shown)).decode(),
            "user_agent": lesson.user_agent,
        }
        nonce = os.urandom(_NONCE_BYTES)
        # Bound to the journal's name, so that an entry can't be moved to another task.
        sealed = self._cipher().encrypt(nonce, json.dumps(fields).encode(), journal.encode())
        self._store.append(journal, _FORMAT + nonce + sealed, keep)

    def _open(self, journal: str, entry: bytes) -> Lesson:
        remedy = "start the task afresh with `plainview task new`"
        if not entry.startswith(_FORMAT):
            raise LostStateError(f"the task's memory was written by a newer plainview; upgrade, or {remedy}")
        nonce, sealed = entry[1 : 1 + _NONCE_BYTES], entry[1 + _NONCE_BYTES :]
        try:
            fields = json.loads(self._cipher().decrypt(nonce, sealed, journal.encode()))
        except (InvalidTag, ValueError) as error:
            raise LostStateError(f"the task's memory is damaged, or its key has changed; {remedy}") from error
        secrets = tuple(Secret(secret["value"], secret["site"], secret["kind"]) for secret in fields["secrets"])
        permits, shown = (tuple(_digests(fields[name])) for name in ("permits", "shown"))
        return Lesson(secrets, permits, shown, user_agent=fields["user_agent"])

    def _cipher(self) -> AESGCM:
        return AESGCM(self._store.secret("memory"))


def _digests(text: str) -> Iterator[bytes]:
    data = base64.b64decode(text)
    return (data[start : start + DIGEST_BYTES] for start in range(0, len(data), DIGEST_BYTES))
