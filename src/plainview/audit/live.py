"""The live log on standard output: readable lines on a terminal, JSON lines when piped."""

import contextlib
import json
import logging
import sys
from typing import Any

import structlog
from structlog.typing import EventDict

from plainview.audit.format import timestamp
from plainview.audit.lines import render, show, wants_colour
from plainview.audit.redaction import Redactor

__all__ = ["configure_logging", "render"]

# The owner needs these as they are, and none comes from a page.
_VERBATIM_WHEN_LISTENING = ("url", "ca", "state_dir", "console", "admin", "status")


class _Output:
    """A closed pipe or a full disk behind standard output must not fail requests: the audit log is the record."""

    def _print(self, line: str) -> None:
        with contextlib.suppress(OSError):
            show(line, sys.stdout)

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

    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.format_exc_info, to_line],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _Output(),
    )
