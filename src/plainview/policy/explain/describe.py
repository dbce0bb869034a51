"""A held request, in words for the person who must answer."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

import regex

from plainview.policy.actions.classify import ParsedRequest
from plainview.policy.config.kinds import Kind, built_in_kinds
from plainview.policy.leaks.narrowing import is_ordinary_header
from plainview.policy.leaks.secret_search import is_credential_header
from plainview.policy.parse.body import Field, read_body
from plainview.policy.parse.git_push import Push, RefUpdate
from plainview.policy.request import Request
from plainview.secrets.cards import find_cards
from plainview.secrets.key_formats import find_keys
from plainview.secrets.names import classes_of, is_secret_name

MAX_FIELDS = 500
MAX_VALUE = 20_000
MAX_TOTAL = 200_000
# This runs in a worker, so it can show bodies that were too large to classify.
_MAX_BODY_BYTES = 4 << 20
# Framing, tracing and forgery checks, which differ between a request and its retry.
_PASSING_HEADER = re.compile(
    r"transfer-encoding|expect|date|x-amz-date|traceparent|tracestate|baggage|sentry-trace|newrelic|x-(?:b3|datadog)-.*"
    r"|(?:.*-)?(?:(?:request|correlation|trace)-id|idempotency-key|retry-count|[cx]srf-?token)"
)
_INVISIBLE = regex.compile(r"[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]--[ \n\t]]", regex.V1)
_WRITTEN_SECRET = re.compile(
    r"(?i)((?:passw(?:or)?d|secret|token|cvv|cvc)\w{0,20}(?:[\"']?\s{0,3}[:=]\s{0,3}[\"']|[=>]))[^\"'&<\r\n]{1,200}"
)


@dataclass(frozen=True, slots=True)
class Description:
    """Secrets are masked. The rest is the page's own text, so it must be shown as text."""

    summary: str
    fields: tuple[tuple[str, str], ...] = ()


def describe(
    request: Request, kinds: frozenset[str], own_kinds: Mapping[str, Kind] | None = None, is_read: bool = False
) -> Description:
    """`own_kinds` is the policy's `actions.sensitive`. A read is held only for its address."""
    reading, body = ParsedRequest(request), read_body(request, _MAX_BODY_BYTES)
    headers = [(f"header {name}", value) for name, value in telling_headers(request) if name != "content-type"]
    query = [(f"?{name}", value) for name, value in reading.query.fields]
    # A message's headers are those of its handshake, which was judged and sent before.
    fields = body.fields + query if request.is_message else headers + query + body.fields
    shown, is_cut = _within_limits([_masked(name, value) for name, value in fields if name != "<>"])
    summary = _summary(reading, kinds, own_kinds or {}, is_read)
    if body.unreadable:
        digest = hashlib.sha256(request.body).hexdigest()[:16]
        facts = f"{len(request.body):,} bytes of {body.media_type[:100] or 'no stated type'}, SHA-256 {digest}…"
        shown.append(("(body)", _spelled(facts)))
        summary += f" The body is not shown in full, because {body.unreadable}."
    elif is_cut or reading.query.unreadable:
        summary += " It is too long to show in full."
    return Description(summary, tuple(shown))


def telling_headers(request: Request) -> list[Field]:
    """The headers that could change what the origin does. A person is shown them, and an approval is bound to them."""
    names = (name for name in request.headers if not is_ordinary_header(name) and not _PASSING_HEADER.fullmatch(name))
    return [(name, request.headers[name]) for name in sorted(names)]


def _summary(reading: ParsedRequest, kinds: frozenset[str], own_kinds: Mapping[str, Kind], is_read: bool) -> str:
    request, known = reading.request, built_in_kinds() | {name: k for name, k in own_kinds.items() if k.summary}
    if (push := reading.push) and push.updates and reading.is_plain_push:
        refs = ", ".join(f"{update.change} {update.ref[:200]}" for update in _deletions_first(push)[:5])
        more = f", and {len(push.updates) - 5:,} more" if len(push.updates) > 5 else ""
        return _spelled(f"Push to {request.origin}{push.repository[:200]}: {refs}{more}.")
    deeds = [kind.summary for name, kind in known.items() if name in kinds]
    deeds += [f"take an action of the kind “{name}”" for name in sorted(kinds - known.keys())]
    deed = " and ".join(deeds) or ("open an address" if is_read else "make a change")
    how = "a WebSocket message to" if request.is_message else reading.method
    path = unquote(request.path)
    path = path if len(path) <= 200 else path[:200] + "…"
    calls = [call[:60] for mutation in reading.mutations for call in mutation.calls if call != "mutation"]
    mutation = f", mutation {', '.join(list(dict.fromkeys(calls))[:5])}" if calls else ""
    where = _spelled(f"{how} {path}{mutation}").replace("\n", "\\n")
    return f"{deed[0].upper()}{deed[1:]} on {request.origin} ({where})."


def _deletions_first(push: Push) -> list[RefUpdate]:
    return sorted(push.updates, key=lambda update: update.change != "delete")


def _masked(name: str, value: str) -> Field:
    """A mask gives the length, so that a long text can't pass unnoticed under a secret's name."""
    is_secret = is_secret_name(name) or not classes_of(name).isdisjoint(("card", "csrf"))
    is_secret = is_secret or (name.startswith("header ") and is_credential_header(name.removeprefix("header ")))
    hidden = value
    for card in {card[0] for card in find_cards(value[: MAX_VALUE + 20])}:
        hidden = hidden.replace(card, f"•••• {card[-4:]}")
    if is_secret and value and not re.fullmatch(r"•••• \d{4}", hidden):
        hidden = f"•••• ({len(value):,} characters)"
    data = hidden.encode(errors="backslashreplace")
    for key in reversed(list(find_keys(data[: 2 * MAX_VALUE]))):
        data = data[: key.start] + f"•••• ({key.format.name})".encode() + data[key.end :]
    return name or "(text)", _WRITTEN_SECRET.sub(r"\1••••", data.decode(errors="replace"))


def _within_limits(fields: list[Field]) -> tuple[list[Field], bool]:
    if len(fields) > MAX_FIELDS:  # Padding must not push what matters out of sight.
        fields = sorted(fields, key=lambda field: not field[1])
    shown, room, is_cut = [], MAX_TOTAL, len(fields) > MAX_FIELDS
    for name, value in fields[:MAX_FIELDS]:
        limit = max(200, min(MAX_VALUE, room))
        room -= min(len(value), limit)
        if len(value) > limit:
            value, is_cut = f"{value[:limit]}… ({len(value) - limit:,} more characters are not shown)", True
        shown.append((_spelled(name).replace("\n", "\\n"), _spelled(value.replace("\r\n", "\n"))))
    if len(fields) > MAX_FIELDS:
        shown.append(("(more)", f"{len(fields) - MAX_FIELDS:,} more fields are not shown"))
    return shown, is_cut


def _spelled(text: str) -> str:
    return _INVISIBLE.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)
