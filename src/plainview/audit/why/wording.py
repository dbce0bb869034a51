"""An account in words. The terminal, the console and the page all show these rows."""

import json
from collections.abc import Iterator
from typing import Any

from plainview.audit.lines import local_time, source_line, step_line
from plainview.audit.why.account import Account
from plainview.terminal import paint, printable

# Unless all is asked for: the latest pages, besides those that a value came from, and the characters of each.
PAGES_SHOWN = 3
CHARACTERS_SHOWN = 4000
TITLES = {
    "sent": ("Sent", "green"),
    "failed": ("Allowed, but not answered", "yellow"),
    "allowed": ("Allowed", "green"),
    "held": ("Held", "yellow"),
    "refused": ("Refused", "red"),
}
_LABEL_WIDTH = 10
_MORE = "`plainview why {id} --full` shows"

type Row = tuple[str, list[str]]


def when(time: object) -> str:
    return local_time(time, "%Y-%m-%d %H:%M:%S")


def rows(account: Account) -> list[Row]:
    """Everything but the pages, as labels with lines of text that are not yet safe to print."""
    where = f", on {account['replica']}" if "replica" in account else ""
    answer = account.get("error") or ("status" in account and f"HTTP {account['status']}")
    policy = account["policy"]
    every: list[tuple[str, list[Any]]] = [
        ("when", [f"{when(account['time'])}, in the task {account.get('task', '(none)')}{where}"]),
        ("response", [answer, account.get("sent") and "the request had been sent, and its response was refused"]),
        ("because", [account.get("reason"), account.get("rule") and f"rule: {account['rule']}"]),
        ("kinds", [", ".join(account.get("kinds", ()))]),
        ("fields", [f"{field['name']} = {field['value']}" for field in account["fields"]]),
        ("traced", [source_line(source) for source in account["sources"]]),
        ("approval", _approval(account["approval"]) if account["approval"] else [_unasked(account["steps"])]),
        ("steps", [_step(step) for step in account["steps"]]),
        ("flagged", [f"risk {one['risk']}/10 at {one['url']}: “{one.get('text', '')}”" for one in account["flagged"]]),
        ("policy", [policy and f"sha256 {policy['sha256']}"]),
        ("missing", account["missing"]),
    ]
    return [(label, said) for label, lines in every if (said := [str(line) for line in lines if line])]


def lines(account: Account, *, full: bool = False, colour: bool = False) -> Iterator[str]:
    """Safe to print. Each line of a page starts with a bar, so that no page can write in plainview's name."""
    title, tint = TITLES[account["outcome"]]
    request = printable(f"{account.get('method', '')} {account.get('url', '')}", None if full else 400)
    yield f"{paint(title, tint, colour)}: {request}  {paint(f'(id {printable(account["id"])})', 'dim', colour)}"
    for label, said in rows(account):
        for number, line in enumerate(said):
            yield f"  {'' if number else label:<{_LABEL_WIDTH}}{printable(line, None if full else 1000)}"
    sources = {source["url"] for source in account["sources"]}
    pages = [page for n, page in enumerate(account["read"]) if full or n < PAGES_SHOWN or page["url"] in sources]
    more = _MORE.format(id=printable(account["id"]))
    for page in pages:
        yield ""
        yield f"{paint('Read', 'blue', colour)} at {when(page['time'])}: {printable(page['url'], 400)}"
        yield from _quoted(page, "text", full, more)
        if page["withheld"]:
            yield "  Withheld from the agent:"
            yield from _quoted(page, "withheld", full, more)
    if left_out := len(account["read"]) - len(pages):
        yield ""
        yield f"{more} {left_out} more that the task had read."


def _quoted(page: dict[str, Any], part: str, full: bool, more: str) -> Iterator[str]:
    shown = page[part] if full else page[part][:CHARACTERS_SHOWN]
    yield from (f"  | {printable(line)}" for line in shown.splitlines() if line.strip())
    if rest := len(page[part]) - len(shown):
        yield f"  {more} {rest:,} more characters."
    if page["cut"][part]:
        yield f"  A further {page['cut'][part]:,} characters were not kept."


def _approval(approval: dict[str, Any]) -> list[str]:
    asked = f"{approval['id']} was asked at {when(approval['asked'])}: {approval['reason']}"
    if not approval["answer"]:
        return [asked, "nobody has answered"]
    rest = {
        name: value for name, value in approval.items() if name not in ("id", "asked", "reason", "answer", "answered")
    }
    how = "".join(f", {name} {value if isinstance(value, str) else json.dumps(value)}" for name, value in rest.items())
    return [asked, f"{approval['answer']} at {when(approval['answered'])}{how}"]


def _unasked(steps: list[dict[str, Any]]) -> str:
    """A button can be sensitive where the request that it sends shows no sign of that."""
    if steps and "approval" in steps[-1]:
        return f"nobody was asked about the request itself; the step before it was approved as {steps[-1]['approval']}"
    return "nobody was asked"


def _step(step: dict[str, Any]) -> str:
    intent = f", saying “{step['intent']}”" if "intent" in step else ""
    answer = " (refused)" if step.get("outcome") == "refused" else " (approved)" if "approval" in step else ""
    return f"{step_line(step)}{intent}{answer}"
