"""Keeps each task's memory in the store's journals, encrypted, and a copy of it in this process."""

import base64
import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import batched

from plainview.policy.leaks.memory import DIGEST_BYTES, MAX_PERMITS, MAX_SHOWN, Lesson, Memory, Secret, needle_of
from plainview.policy.origins import Origin
from plainview.policy.task import Alert, Task
from plainview.policy.tracing.reading import Reading
from plainview.policy.tracing.sources import Met
from plainview.system.encryption import decrypt, encrypt
from plainview.tasks.readings import as_entry, is_reading_journal, journal_of, learn_entry, reading_journals
from plainview.tasks.registry import MAX_TAINTED_ORIGINS, Tasks, memory_journals
from plainview.tasks.stores.store import LostStateError, News, StoreError

# Past either, the copy that was used longest ago goes, and is read from the store again when it is needed.
MAX_CACHED_TASKS = 2048
MAX_CACHED_BYTES = 256 << 20
# Entries that the journals of permits and of shown URLs keep.
KEPT_PERMITS = 10_000
KEPT_SHOWN = 1_000
# The journal of secrets is cut to this when it is twice as long, after an entry that sums it up.
KEPT_SECRETS = 1_000
_PERMITS_PER_ENTRY = 100
_SHOWN_PER_ENTRY = 1_000
_FORMAT = b"\x01"


@dataclass
class _Copy:
    task: Task
    memory: Memory = field(default_factory=Memory)
    cursors: dict[str, str] = field(default_factory=dict)
    # Protections that are in force here, and that the store has yet to take.
    unsaved: Lesson = field(default_factory=Lesson)
    taints: dict[Origin, Alert] = field(default_factory=dict)
    met: list[Met] = field(default_factory=list)
    # As much of the memory's size as has been added to the total.
    counted: int = 0
    # The length of the journal of secrets.
    entries: int = 0
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def is_saved(self) -> bool:
        return self.unsaved == Lesson() and not self.taints and not self.met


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
                copy.unsaved += copy.memory.lasting()
                copy.met = copy.memory.sources.all_met()
            copy.task = task
            if task.status == "ended":
                self._begin(copy, task)
            else:
                self._catch_up(copy, news)
                self._save(copy)
                self._compact(copy)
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
            if not self._is_current(copy, task):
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

    def note(self, task: Task, reading: Reading) -> None:
        """This run of a task has read a text. Raises StoreError, and then stores its values with the next read."""
        copy = self._copy(task.id)
        with copy.lock:
            if not self._is_current(copy, task):
                return
            sources = copy.memory.sources
            if met := sources.news(reading.met):
                sources.learn(met)
                copy.met.append(met)
            if reading.text:
                sources.keep(reading.text)
            if not copy.task.run:
                raise StoreError("the task has not been read from the store")
            self._save_met(copy)
            if reading.text:
                self._append_sealed(*as_entry(copy.task, reading.text))

    def forget_texts(self, before: float) -> None:
        """Delete the texts that any task read before this time. Raises StoreError."""
        for task in self._tasks.all():
            if task.status != "ended" and task.started < before:
                with self._copy(task.id).lock:
                    self._forget_texts(*self.read(task.id), before)

    def _forget_texts(self, task: Task, memory: Memory, before: float) -> None:
        for shelf, kept in memory.sources.forget_texts(before).items():
            if not kept:
                self._store.drop(journal_of(task, shelf))
            for text in kept:  # A journal can be cut only from its start.
                self._append_sealed(*as_entry(task, text)[:2], len(kept))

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

    def _is_current(self, copy: _Copy, task: Task) -> bool:
        if task.run and task.run != copy.task.run:
            self._read_or_resume(copy, task)
        return (not task.run or copy.task.run in ("", task.run)) and copy.task.status != "ended"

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
            copy.memory, copy.unsaved, copy.taints, copy.met = Memory(), Lesson(), {}, []
        journals = (*memory_journals(task), *reading_journals(task))
        copy.task, copy.cursors, copy.entries = task, dict.fromkeys(journals, ""), 0

    def _catch_up(self, copy: _Copy, journals: dict[str, News]) -> None:
        for journal, news in journals.items():
            for entry in news.entries:
                if is_reading_journal(journal):
                    learn_entry(copy.memory.sources, journal, self._unsealed(journal, entry))
                else:
                    self._learn(copy, self._open(journal, entry))
            copy.cursors[journal] = news.cursor
            if news.entries and journal == memory_journals(copy.task)[0]:
                copy.entries += len(news.entries)

    def _compact(self, copy: _Copy) -> None:
        """A site that renews its cookies adds an entry with each answer. Call this only after catching up."""
        if copy.entries >= 2 * KEPT_SECRETS:
            self._append(memory_journals(copy.task)[0], copy.memory.lasting(), KEPT_SECRETS)
            copy.entries = KEPT_SECRETS

    def _learn(self, copy: _Copy, lesson: Lesson) -> None:
        for secret in lesson.secrets:
            for value in {secret.value, needle_of(secret.value)}:
                self._on_secret(value)
        copy.memory.learn(lesson)
        self._copy(copy.task.id)  # Counts what it has grown by.

    def _save_met(self, copy: _Copy) -> None:
        while copy.met:
            self._append_sealed(*as_entry(copy.task, copy.met[0]))
            del copy.met[0]

    def _save(self, copy: _Copy) -> None:
        self._save_met(copy)
        unsaved, run = copy.unsaved, copy.task.run
        if not (unsaved.has_lasting_facts or unsaved.private or copy.taints):
            return
        if unsaved.has_lasting_facts:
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
            "secrets": [{"value": s.value, "site": s.site, "kind": s.kind, "slot": s.slot} for s in lesson.secrets],
            "permits": base64.b64encode(b"".join(lesson.permits)).decode(),
            "shown": base64.b64encode(b"".join(lesson.shown)).decode(),
            "user_agent": lesson.user_agent,
            "begun": lesson.begun,
            "signed_in": lesson.signed_in,
            "spelled": lesson.spelled,
        }
        self._append_sealed(journal, json.dumps(fields).encode(), keep)

    def _append_sealed(self, journal: str, data: bytes, keep: int | None) -> None:
        self._store.append(journal, _FORMAT + encrypt(self._store.secret("memory"), data, journal), keep)

    def _unsealed(self, journal: str, entry: bytes) -> bytes:
        remedy = "start the task afresh with `plainview task new`"
        if not entry.startswith(_FORMAT):
            raise LostStateError(f"the task's memory was written by a newer plainview; upgrade, or {remedy}")
        try:
            return decrypt(self._store.secret("memory"), entry.removeprefix(_FORMAT), journal)
        except ValueError as error:
            raise LostStateError(f"the task's memory is damaged, or its key has changed; {remedy}") from error

    def _open(self, journal: str, entry: bytes) -> Lesson:
        fields = json.loads(self._unsealed(journal, entry))
        secrets = tuple(Secret(**secret) for secret in fields["secrets"])
        permits, shown = (tuple(_digests(fields[name])) for name in ("permits", "shown"))
        lesson = Lesson(secrets, permits, shown, user_agent=fields["user_agent"])
        if "begun" not in fields:  # The first release did not say which of a site's secrets signed the task in.
            return replace(lesson, begun=True, signed_in=tuple(s.site for s in secrets if s.kind != "identifier"))
        spelled = tuple((site, name) for site, name in fields["spelled"])
        return replace(lesson, begun=fields["begun"], signed_in=tuple(fields["signed_in"]), spelled=spelled)


def _digests(text: str) -> Iterator[bytes]:
    data = base64.b64decode(text)
    return (data[start : start + DIGEST_BYTES] for start in range(0, len(data), DIGEST_BYTES))
