"""An elicitation in plainview's name, and one that is not."""

import re
from typing import Any

from plainview.mcp.relay import Json
from plainview.tasks.approvals import LASTS, Approval
from plainview.tasks.held import held_rows, lasting_in_words
from plainview.terminal import plural, printable

ELICIT = "elicitation/create"
MAX_FIELDS = 30
_MAX_LINE = 400
_NOT_OURS = "The wrapped MCP server asks this, and no answer to it approves anything:\n"
_SCHEMA = {
    "type": "object",
    # With no default, so that a client which fills in forms by itself approves nothing.
    "properties": {
        "answer": {
            "type": "string",
            "title": "Approve",
            "description": "Once, for this task, or always. Decline to deny it.",
            "enum": list(LASTS),
        }
    },
    "required": ["answer"],
}
# Some clients render Markdown, and would fetch an image or hide a link's target.
_MARKUP = re.compile(r"<(?=[A-Za-z/!])(?![^\s<>:]+@[^\s<>]+>)|\](?=[(\[:])")
_OUR_NAME = re.compile(r"plain\W{0,3}view", re.IGNORECASE)


def elicitation(held: Approval) -> Json:
    """Each value has one line, after a name of ours, so that none can pass for another row."""
    fields = held.fields[:MAX_FIELDS]
    if left_out := len(held.fields) - len(fields):
        fields += (("(more)", f"{plural(left_out, 'field')} not shown; see `plainview approvals list`"),)
    lines, last = [f"plainview asks: {_as_text(held.summary)}", ""], ""
    for name, value in held_rows(held.but(fields=fields)):
        if (last := name or last) != "lasting":
            lines.append(f"{last}: {_as_text(value)}")
    lines += ["", _as_text(lasting_in_words(held), None)]
    return {"message": "\n".join(lines), "requestedSchema": _SCHEMA}


def as_the_servers(parameters: Any) -> Any:
    """A server's own elicitation, which says whose it is and does not bear our name."""
    if not isinstance(parameters, dict):
        return parameters
    message = _OUR_NAME.sub("[a name was removed]", str(parameters.get("message", "")))
    return parameters | {"message": _NOT_OURS + message}


def _as_text(text: str, limit: int | None = _MAX_LINE) -> str:
    line = printable(text)
    if limit and len(line) > limit:
        line = f"{line[:limit]}… ({plural(len(line) - limit, 'more character')} not shown)"
    return _MARKUP.sub(r"\g<0> ", line)
