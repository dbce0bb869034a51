"""Words an entry of the audit log or the live log for a person."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from plainview.audit.format import DAMAGED, OWN_FIELDS
from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.terminal import paint, plural, printable

MAX_FINDINGS_SHOWN = 5
# So much of its hash names an entry, whichever replica wrote it.
ID_CHARACTERS = 10
_LABEL_WIDTH = 9
_NO_SOURCE = (None, "", "default")
PLACES = {
    "visible": "visible text",
    "hidden": "hidden text",
    "label": "a label",
    "header": "a header",
    "invisible": "invisible characters",
    "imitation": "an imitation of our marks",
}
_REQUEST_FIELDS = {"method", "url", "verdict", "status", "code", "reason", "remedy", "risk", "findings", "withheld"}
_UNSHOWN_FIELDS = OWN_FIELDS | {
    "level",
    "flow",
    "policy_line",
    "task",
    "content_sha256",
    "replica",
    "rule",
    "policy_sha256",
    "evidence",
    "sources",
}

type Event = Mapping[str, Any]
# A label, its colour, the first line, and further lines.
type _Wording = tuple[str, str, str, list[str]]


def short_place(where: str) -> str:
    """The last steps of a path of elements say the most."""
    return printable(" > ".join(where.split(" > ")[-2:]), 70)


def risk_of(event: Event) -> int:
    risk = event.get("risk")
    return risk if isinstance(risk, int) else 0


def is_refusal(event: Event) -> bool:
    """Of a request, a step, or something later in a stream or on a WebSocket."""
    is_late = event.get("event") == "message" and bool(event.get("code"))
    return is_late or event.get("verdict") == "block" or event.get("outcome") == "refused"


def source_line(source: Event) -> str:
    came = "came" if source.get("certain", True) else "may have come"
    return f"The value in {source.get('field')} {came} from {source.get('url')}"


def render(event: Event, *, colour: bool = False, date: bool = False) -> str:
    """One line, and an indented one for a remedy and for each flagged finding. Safe to print, whatever it holds."""
    word = {"request": _request, "step": _step, "listening": _listening}.get(str(event.get("event")), _other)
    label, tint, first, rest = word(event)
    if isinstance(sources := event.get("sources"), list):
        rest += [_shown(source_line(source), 400) for source in sources if isinstance(source, Mapping)]
    if event.get("evidence") and event.get("hash"):
        rest.append(f"plainview why {_shown(event['hash'])[:ID_CHARACTERS]}")
    when = local_time(event.get("time"), "%Y-%m-%d %H:%M:%S " if date else "%H:%M:%S ")
    source = " ".join(_shown(event[name], 40) for name in ("replica", "task") if event.get(name) not in _NO_SOURCE)
    lead = paint(when, "dim", colour) + paint(label.ljust(_LABEL_WIDTH), tint, colour)
    tail = paint(f"  [{source}]", "dim", colour) if source else ""
    indent = " " * (len(when) + _LABEL_WIDTH + 1)
    return "\n".join([f"{lead} {first}{tail}".rstrip(), *(indent + line for line in rest)])


def local_time(time: object, layout: str) -> str:
    try:
        return datetime.fromisoformat(str(time)).astimezone().strftime(layout)
    except (ValueError, OverflowError):
        return ""


def _shown(value: object, limit: int = 200) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str), limit)


def _request(event: Event) -> _Wording:
    first = " ".join(_shown(event[name], 160) for name in ("method", "url") if event.get(name))
    risk = risk_of(event)
    rest = [*flagged_lines(event), *_details(event, _REQUEST_FIELDS)]
    reason = [_shown(event["reason"], 300)] if event.get("reason") else []
    if event.get("verdict") == "block":
        code = f"  ({_shown(event['code'])})" if event.get("code") else ""
        remedy = [f"→ {_shown(event['remedy'], 400)}"] if event.get("remedy") else []
        return "refused", "red", first + code, [*reason, *remedy, *rest]
    notes = [_shown(event["status"])] if event.get("status") not in (None, 200) else []
    if risk >= NOTE_RISK:
        notes.append(f"risk {risk}/10")
    withheld = event.get("withheld")
    if withheld and isinstance(withheld, int):
        notes.append(f"{plural(withheld, 'passage')} withheld")
    first += f"  ({', '.join(notes)})" if notes else ""
    if risk >= NOTE_RISK:
        return (
            ("ALERT", "red", first, reason + rest)
            if risk >= ALERT_RISK
            else ("flagged", "yellow", first, reason + rest)
        )
    return ("cleaned", "blue", first, reason + rest) if withheld else ("allowed", "green", first, reason + rest)


def step_line(event: Event) -> str:
    target = f" “{_shown(event['target'], 60)}”" if event.get("target") else ""
    place = f"to {_shown(event['destination'], 160)}" if event.get("destination") else f"on {_shown(event.get('url'))}"
    return f"{_shown(event.get('action'), 60)}{target} {place}"


def _step(event: Event) -> _Wording:
    rest = [f"intent: “{_shown(event['intent'], 300)}”"] if event.get("intent") else []
    if event.get("content_sha256"):
        page = event.get("url") if event.get("destination") else "the page"
        rest.append(f"after seeing {_shown(page, 160)}, sha256 {_shown(event['content_sha256'])[:12]}")
    if event.get("rule") != "read":
        rest.append(_shown(event.get("reason", ""), 300))
    if event.get("outcome") != "refused":
        return "step", "blue", step_line(event), rest
    rest += [f"→ {_shown(event['remedy'], 400)}"] if event.get("remedy") else []
    return "refused", "red", f"{step_line(event)}  ({_shown(event.get('code', ''))})", rest


def flagged_lines(event: Event) -> Iterator[str]:
    findings = event.get("findings")
    findings = [item for item in findings if isinstance(item, Mapping)] if isinstance(findings, list | tuple) else []
    flagged = sorted((finding for finding in findings if risk_of(finding) >= NOTE_RISK), key=risk_of, reverse=True)
    for finding in flagged[:MAX_FINDINGS_SHOWN]:
        kind = _shown(finding.get("kind", "text"))
        rules = finding.get("rules")
        why = ", ".join(map(_shown, rules)) if rules and isinstance(rules, list | tuple) else ""
        where = f" in {short_place(str(finding['where']))}" if finding.get("where") else ""
        what = f"{_shown(finding.get('treatment', 'flagged'))} {PLACES.get(kind, kind)}{where}"
        yield f"{what}: “{_shown(finding.get('text', ''), 100)}”" + (f"  ({why})" if why else "")
    if len(flagged) > MAX_FINDINGS_SHOWN:
        yield f"and {len(flagged) - MAX_FINDINGS_SHOWN} more"


def _details(event: Event, said: set[str]) -> list[str]:
    """The fields that no wording knows, on one line."""
    pairs = [
        f"{_shown(name, 40)}: {_shown(value)}"
        for name, value in event.items()
        if name not in said and name not in _UNSHOWN_FIELDS and value not in (None, "", [], (), {})
    ]
    return ["  ".join(pairs)] if pairs else []


def _listening(event: Event) -> _Wording:
    allow = event.get("allow")
    origins = ", ".join(map(str, allow)) if allow and isinstance(allow, list | tuple) else ""
    rows = {
        "mode": event.get("mode"),
        "allowed": origins or "nothing yet: add --allow ORIGIN or --policy FILE",
        "console": event.get("console"),
        "CA": event.get("ca"),
        "state": event.get("state_dir"),
    }
    rest = [f"{name:<8} {_shown(value, 400)}" for name, value in rows.items() if value]
    rest += _details(event, {"url", "mode", "allow", "ca", "state_dir", "console"})
    return "listening", "green", _shown(event.get("url", "")), rest


def _other(event: Event) -> _Wording:
    name = _shown(event.get("event", ""))
    level = "error" if name == DAMAGED else event.get("level")
    subject = " ".join(_shown(event[field], 160) for field in ("method", "url") if event.get(field))
    rest = [_shown(event["reason"], 400)] if event.get("reason") else []
    rest += [f"→ {_shown(event['remedy'], 400)}"] if event.get("remedy") else []
    rest += [*flagged_lines(event), *_details(event, {"method", "url", "reason", "remedy", "findings", "exception"})]
    rest += [printable(line, 400) for line in str(event.get("exception") or "").splitlines()]
    if level in ("warning", "error", "critical"):
        return str(level), "yellow" if level == "warning" else "red", f"{name} {subject}".strip(), rest
    return name, "yellow" if risk_of(event) >= NOTE_RISK else "blue", subject or (rest.pop(0) if rest else ""), rest
