"""Cleans the strings of JSON in place, so that every other byte stays as it was."""

import json
import re
from collections.abc import Callable

from plainview.content import splice
from plainview.content.escapes import JSON, JSON_STRING, from_json
from plainview.content.flag.labels import Label, has_words, token_label
from plainview.content.inspection import Inspection, Job, within

# Given a string's value and its source between the quotes.
type StringReader = Callable[[str, str], Job | None]

_CLOSED_STRING = re.compile(r'(?<!\\)"((?:[^"\\\n]++|\\.)*+)"')
# What may lie between strings. It is lax: this also covers JSON lines, a socket.io prefix and guards against inclusion.
_STRUCTURE = re.compile(
    r"(?:\)\]\}'|for ?\(;;\);|while ?\(1\);|\d+/[\w/-]{0,40},)?"
    r"(?:[ \t\r\n\x1e0-9{}\[\],:.+eE-]++|true|false|null|NaN|Infinity)*+"
)


def split_json(source: str) -> list[str] | None:
    """What lies between the strings, at even indexes, and the source of the strings, at odd ones. None if not JSON."""
    parts = JSON_STRING.split(source)
    if not all(parts[2::3]):
        return None
    del parts[2::3]
    return parts if _STRUCTURE.fullmatch("".join(parts[::2])) else None


def split_broken_json(source: str) -> list[str]:
    """The same for whatever a lenient reader might accept. A string that never ends counts as lying between."""
    return _CLOSED_STRING.split(source)


def string_value(source: str) -> str:
    if "\\" not in source:
        return source
    try:
        return from_json(source)
    except ValueError:
        return source


class JsonText:
    """With `in_page`, the result is safe inside a script element."""

    def __init__(self, inspection: Inspection, parts: list[str], read: StringReader, *, in_page: bool = False) -> None:
        self._inspection = inspection
        self._parts = parts
        self._in_page = in_page
        jobs = ((source, read(string_value(source), source)) for source in dict.fromkeys(parts[1::2]))
        self._jobs = {source: job for source, job in jobs if job}

    @property
    def is_quiet(self) -> bool:
        return all(job.is_quiet for job in self._jobs.values())

    def finish(self, where: str) -> str:
        pending = {source: job for source, job in self._jobs.items() if not job.is_quiet}
        written: dict[str, str] = {}
        parts = self._parts.copy()
        key = ""
        for index in range(1, len(parts), 2) if pending else ():
            source = parts[index]
            if job := pending.pop(source, None):
                written[source] = self._write(job, source, within(where, f'"{key}"' if key else "string"))
            parts[index] = written.get(source, source)
            if parts[index + 1].lstrip().startswith(":"):
                key = source[:40]
        return '"'.join(parts)

    def _write(self, job: Job, source: str, where: str) -> str:
        text = job.finish(where)
        if text in (source, string_value(source)):
            return source
        if self._in_page:
            return json.dumps(text, ensure_ascii=source.isascii() and "\\u" in source)[1:-1].replace("<", "\\u003c")
        return splice.written(self._inspection, source, text, JSON, is_nested=True)


def read_json_labels(inspection: Inspection, source: str, *, may_echo: bool = True) -> JsonText | None:
    """The job for JSON that is part of a page, or None if `source` is not JSON."""

    def read(value: str, written: str) -> Job | None:
        if has_words(value):
            return Label(inspection, value, source=written, editable=may_echo, may_echo=may_echo)
        return token_label(inspection, value, written)

    parts = split_json(source) if source.lstrip().startswith(("{", "[")) else None
    return JsonText(inspection, parts, read, in_page=True) if parts else None
