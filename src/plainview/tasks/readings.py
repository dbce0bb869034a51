"""What a task has read, as the entries of three journals: the values that it met, whole pages, and additions."""

import json

from plainview.policy.task import Task
from plainview.policy.tracing.sources import KEPT_TEXTS, Met, Sources, Text

_MET = "met"


def reading_journals(task: Task) -> list[str]:
    return [journal_of(task, table) for table in (_MET, *KEPT_TEXTS)]


def journal_of(task: Task, table: str) -> str:
    return f"read/{task.id}/{task.run}/{table}"


def is_reading_journal(journal: str) -> bool:
    return journal.startswith("read/")


def as_entry(task: Task, read: Met | Text) -> tuple[str, bytes, int | None]:
    """Its journal, its bytes, and how many entries that journal keeps."""
    if isinstance(read, Met):
        fields = [read.url, " ".join(read.keys), read.unlisted, read.announced, read.settles]
        return journal_of(task, _MET), json.dumps(fields).encode(), None
    head = json.dumps([read.id, read.url, read.time]).encode()
    return journal_of(task, read.shelf), head + b"\n" + read.packed, KEPT_TEXTS[read.shelf]


def learn_entry(sources: Sources, journal: str, entry: bytes) -> None:
    table = journal.rpartition("/")[2]
    if table == _MET:
        url, keys, *others = json.loads(entry)
        sources.learn(Met(url, tuple(keys.split()), *others))
    else:
        head, _, packed = entry.partition(b"\n")
        name, url, time = json.loads(head)
        sources.keep(Text(name, table, url, time, packed))
