"""What the proxy needs to clean a stream as it flows: server-sent events, JSON lines and WebSocket messages."""

import hashlib
import re
from dataclasses import replace

from plainview.content.limits import MAX_MESSAGE_BYTES
from plainview.content.media import media_type
from plainview.content.values import Cleaned, Settings, Sheets, UnreadableError

_EVENT_END = re.compile(rb"(?:\r\n?+|\n){2,}")
_LINE_END = re.compile(rb"\n")
_LINE_TYPES = ("ndjson", "jsonl", "jsonlines", "json-seq", "stream+json")


def is_json_lines(content_type: str) -> bool:
    """Whether the body is one JSON value a line, so that a Splitter can cut it up if it has no length."""
    return media_type(content_type).essence.endswith(_LINE_TYPES)


class Splitter:
    """Gathers a decoded stream into whole events or lines. Give `clean` each batch, with the stream's own type."""

    def __init__(self, content_type: str) -> None:
        self._end = _LINE_END if is_json_lines(content_type) else _EVENT_END
        self._pending = bytearray()

    def feed(self, data: bytes) -> bytes:
        """The events that `data` completes, if any. Raises UnreadableError if one grows past the limit."""
        start = max(len(self._pending) - 2, 0)
        self._pending += data
        cut = 0
        for end in self._end.finditer(self._pending, start):
            _check_size(end.start() - cut)
            cut = end.end()
        _check_size(len(self._pending) - cut)
        batch, self._pending = bytes(self._pending[:cut]), self._pending[cut:] if cut else self._pending
        return batch

    def close(self) -> bytes:
        """What is left when the stream ends. It has to be cleaned too."""
        rest, self._pending = bytes(self._pending), bytearray()
        return rest


def clean_message(message: bytes, settings: Settings, sheets: Sheets, url: str = "") -> Cleaned:
    """Clean one WebSocket message: text, JSON with or without a prefix, or HTML. Raises as `clean` does.

    A message that is not UTF-8 can't be edited, so the text in it is only reported.
    """
    # Imported here for the same reason as in `clean`.
    from plainview.content.formats.strings import read_message
    from plainview.content.inspection import Inspection

    _check_size(len(message))
    text = message.decode(errors="replace")
    inspection = Inspection(settings, sheets, url)
    job = read_message(inspection, text)
    inspection.scan()
    cleaned = job.finish("message") if job and not job.is_quiet else text
    digest = hashlib.sha256(message).hexdigest()
    if text.encode() == message:
        return Cleaned(cleaned.encode(), "", digest, tuple(inspection.findings))
    flagged = tuple(replace(finding, treatment="reported") for finding in inspection.findings if finding.risk)
    return Cleaned(message, "", digest, flagged)


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise UnreadableError("too-large", f"a message is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
