"""The live log on standard output: readable lines on a terminal, JSON lines when piped."""

import contextlib
import io
import json
import logging
import os
import select
import sys
import threading
from collections.abc import Callable
from typing import Any

import structlog
from structlog.typing import EventDict

from plainview.audit.format import timestamp
from plainview.audit.lines import render
from plainview.secrets.redaction import Redactor
from plainview.terminal import show, wants_colour

# The owner needs these as they are, and none comes from a page.
_VERBATIM_WHEN_LISTENING = ("url", "ca", "state_dir", "console", "admin", "status")
_PATIENCE_SECONDS = 1


class _Output:
    """Whatever is wrong behind standard output must not fail or stall requests: the audit log is the record."""

    def __init__(self, notice: Callable[[int], str]) -> None:
        self._notice = notice
        self._unwritten = b""
        self._dropped = 0
        self._lock = threading.Lock()

    def _print(self, line: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            try:
                descriptor = sys.stdout.fileno()
            except io.UnsupportedOperation:
                show(line, sys.stdout)
                return
            if not self._flush(descriptor, 0):
                self._dropped += 1
                return
            lines = [self._notice(self._dropped), line, ""] if self._dropped else [line, ""]
            self._unwritten, self._dropped = "\n".join(lines).encode(sys.stdout.encoding, "backslashreplace"), 0
            self._flush(descriptor, _PATIENCE_SECONDS)

    def _flush(self, descriptor: int, seconds: float) -> bool:
        """Whether the last line is out. A pipe that has any room takes this much without blocking."""
        while self._unwritten and select.select([], [descriptor], [], seconds)[1]:
            self._unwritten = self._unwritten[os.write(descriptor, self._unwritten[: select.PIPE_BUF]) :]
        return not self._unwritten

    info = warning = error = critical = exception = _print


def configure_logging(*, mask_personal_data: bool = True) -> None:
    """Set up structlog for this process, with the audit log's redaction and the secrets registered there."""
    redactor = Redactor(mask_personal_data)
    readable = sys.stdout.isatty()
    colour = wants_colour(sys.stdout)

    def to_line(_logger: Any, _method: str, fields: EventDict) -> str:
        event = {"event": None, "time": timestamp(), **redactor.fields(fields)}
        if event["event"] == "listening":
            event |= {name: str(fields[name]) for name in _VERBATIM_WHEN_LISTENING if fields.get(name)}
        return render(event, colour=colour) if readable else json.dumps(event)

    def notice(count: int) -> str:
        reason = f"Standard output was not being read. The audit log has the requests among those {count:,}."
        return to_line(None, "", {"event": "lines were dropped", "level": "warning", "reason": reason})

    output = _Output(notice)
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.format_exc_info, to_line],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: output,
    )
