"""Reads whole server-sent events."""

import re

from plainview.content.flag.labels import Label
from plainview.content.formats.strings import read_message
from plainview.content.inspection import Inspection, Job
from plainview.content.splice import Escaped, Splice
from plainview.content.strip.comment import Comment

_EVENT = re.compile(r"(?:[^\r\n]++(?:\r\n?|\n|\Z))++")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_FIELD = re.compile(r"(?:(data|event|id|retry)(?:: ?|\Z)|:)?(.*)", re.DOTALL)


def read_events(inspection: Inspection, source: str) -> Job:
    return Splice(source, [(*event.span(), _Event(inspection, event[0])) for event in _EVENT.finditer(source)])


class _Event:
    """Its data is read as one message. A browser shows no other line, and ignores those that name no field."""

    def __init__(self, inspection: Inspection, source: str) -> None:
        self._source = source
        self._lines: list[tuple[str, Job]] = []
        data = []
        for line in filter(None, _LINE_BREAK.split(source)):
            field = _FIELD.match(line)
            assert field
            if field[1] == "data":
                data.append(field[2])
            else:
                job = Label(inspection, field[2], editable=True) if field[1] else Comment(inspection, field[2])
                self._lines.append((line, Escaped(job, field[2], line, f"{field[1] or ''}: {{}}".format)))
        self._data = "\n".join(data) if data else None
        self._message = read_message(inspection, self._data) if self._data else None

    @property
    def is_quiet(self) -> bool:
        return all(job.is_quiet for _, job in self._lines) and (not self._message or self._message.is_quiet)

    def finish(self, where: str) -> str:
        where = where or "event"
        data = self._message.finish(where) if self._message else self._data
        lines = [job.finish(where) for _, job in self._lines]
        if data == self._data and lines == [line for line, _ in self._lines]:
            return self._source
        lines += [] if data is None else [f"data: {line}" for line in _LINE_BREAK.split(data)]
        return "\n".join(lines) + self._source[len(self._source.rstrip("\r\n")) :]
