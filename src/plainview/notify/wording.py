"""A held request as text for programs that look for markup in whatever they are given."""

import re

from plainview.tasks import Approval
from plainview.tasks.held import held_rows
from plainview.terminal import printable

# Discord's limit, which is the lowest of the chat services'.
MAX_CHARACTERS = 2000
_MAX_LINE = 200
# Each becomes a character that looks alike and means nothing to Slack, Markdown or Pango.
_LOOK_ALIKES = str.maketrans("<>&@[]`*~|\\", "\u2039\u203a\uff06\uff20()\u02cb\u2217\u223c\u00a6\u2216")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
# A chat service fetches links to preview them, which would send the very request that is held.
_LINK = re.compile(r":(?=//)|(?<=\w)[.\u3002\uff0e\uff61](?=[^\W\d])|(?<=\d)\.(?=\d+\.\d)")


def inert(text: str) -> str:
    """One line with no markup, mention or link."""
    plain = _EMPHASIS.sub("\uff3f", printable(text, _MAX_LINE).translate(_LOOK_ALIKES))
    return _LINK.sub(r"[\g<0>]", plain)


def message(held: Approval) -> str:
    """The fields come last, since they are what is cut when there is too much."""
    rows = held_rows(held)
    after_fields = 1 + len(held.fields)
    lines = [f"plainview holds a request of task {inert(held.task)}: {inert(held.summary)}"]
    lines.append(f"To answer: plainview approvals approve {held.id} (or deny, or pause)")
    for name, value in [rows[0], *rows[after_fields:], *rows[1:after_fields]]:
        lines.append(f"{name}: {inert(value)}" if name else f"  and {inert(value)}")
    text = "\n".join(lines)
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 1] + "…"
