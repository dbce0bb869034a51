"""What the proxy did while a tool ran. Servers drop the body of a refusal, or never see it."""

import itertools
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from plainview.content.flag.relayed import is_worth_telling
from plainview.content.wording import NO_WAY_AROUND, NOT_SENT, SENT
from plainview.mcp.asking import access
from plainview.policy.decision import REFUSED_AS_ACTIONS
from plainview.policy.origins import origin_of
from plainview.policy.urls.sites import site_of_url
from plainview.terminal import printable

MAX_KEPT = 1000
MAX_TOLD = 3
_ASK_TO_ACT = f" If the user's job needs that part, call `{access.NAME}` with `act`, and load the page again."

type Event = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """`refusal` says why the call failed, and `note` tells of what it can do without. Neither quotes a page."""

    refusal: str
    note: str
    flagged: Sequence[tuple[int, Sequence[str]]]


class Traffic:
    def __init__(self) -> None:
        self._events: deque[tuple[int, Event]] = deque(maxlen=MAX_KEPT)
        self._numbers = itertools.count(1)
        self.position = 0

    def record(self, event: Event) -> None:
        """Called from the thread that reads the proxy's log."""
        if event["event"] in ("request", "held", "origin unreachable"):
            number = next(self._numbers)
            self._events.append((number, event))
            self.position = number

    def between(self, start: int, end: int) -> list[Event]:
        return [event for number, event in self._events.copy() if start < number <= end]


def outcome_of(
    events: Sequence[Event], wanted: Sequence[str], *, failed: bool, acted: bool, pending: Collection[str] = ()
) -> Outcome:
    """`wanted` has the addresses that the call was about. A refused advert or tracker is no failure of the call.

    With `failed`, the server is an HTTP client that gave up, so any refusal may be the cause. `pending` has the ids
    of the approvals that nobody has answered.
    """
    pages, sites = {_page(url) for url in wanted if url}, {site_of_url(url) for url in wanted}

    def is_own(event: Event) -> bool:
        if event.get("method", "GET") == "GET":
            is_action = event.get("code") in REFUSED_AS_ACTIONS  # As a download is.
            return _page(event["url"]) in pages or (acted and is_action and site_of_url(event["url"]) in sites)
        return acted and (site_of_url(event["url"]) in sites or event.get("code") == "not-approved")

    refused = [event for event in events if event.get("verdict") == "block" or event["event"] == "origin unreachable"]
    own = list(filter(is_own, refused))
    if failed and not own:
        own = [event for event in refused if site_of_url(event["url"]) in sites] or refused
    others = [event for event in refused if event not in own and event["event"] != "origin unreachable"]
    unreached = [event for event in refused if event not in own and event["event"] == "origin unreachable"]
    answered = {event["url"] for event in refused}
    notes = [_held(event, pending) for event in events if event["event"] == "held" and event["url"] not in answered]
    if others:
        # Some applications fetch all that they show by POST or over a socket.
        is_own_action = any(one.get("code") == "read-only" and site_of_url(one["url"]) in sites for one in others)
        notes.append(
            f"plainview refused {len(others)} of the page's own requests, to {_origins(others)}, so a part of it may "
            f"be missing. `plainview audit show --blocked` tells the owner why.{_ASK_TO_ACT if is_own_action else ''}"
        )
    if unreached:
        notes.append(f"{len(unreached)} of the page's own requests got no answer from {_origins(unreached)}.")
    findings = (finding for event in events for finding in event.get("findings", ()))
    flagged = [(one["risk"], one["rules"]) for one in findings if is_worth_telling(one["risk"], one["treatment"])]
    return Outcome("\n".join(list(dict.fromkeys(map(_refusal, own)))[:MAX_TOLD]), "\n".join(notes[-MAX_TOLD:]), flagged)


def _refusal(event: Event) -> str:
    if event["event"] == "origin unreachable":
        return f"plainview could not reach {_origin(event)}: {printable(event['reason'], 300)}"
    remedy = f" For the owner: {event['remedy']}" if event.get("remedy") else ""
    # A message on a socket is logged with its handshake's method.
    what = "request" if event["method"] == "GET" else f"{printable(event['method'], 16)} request"
    return (
        f"plainview refused a {what} to {_origin(event)} ({event.get('code')}): "
        f"{event.get('reason')} {SENT if event.get('sent') else NOT_SENT} "
        f"{event.get('advice') or NO_WAY_AROUND}{remedy}"
    )


def _held(event: Event, pending: Collection[str]) -> str:
    """The agent must not take a request that went through for one that it has to repeat."""
    if event["approval"] not in pending:
        return f"A request to {_origin(event)} waited for its owner, and then went through. Read the page again."
    return (
        f"plainview is holding a request to {_origin(event)} for its owner: {event['reason']} "
        f"Don't repeat the step. For the owner: {event['remedy']}"
    )


def _origins(events: Sequence[Event]) -> str:
    named = list(dict.fromkeys(map(_origin, events)))
    return ", ".join(named[:MAX_TOLD]) + (" and others" if len(named) > MAX_TOLD else "")


def _origin(event: Event) -> str:
    return printable(str(origin_of(event["url"]) or "an unknown address"), 80)


def _page(url: str) -> str:
    """The log masks secrets in queries, so they can't be compared."""
    return url.partition("#")[0].partition("?")[0].rstrip("/").lower()
