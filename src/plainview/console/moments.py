"""An entry of the audit log as a row of the console's timeline."""

import re
from typing import Any

from plainview.audit.format import Entry
from plainview.audit.lines import ID_CHARACTERS, risk_of
from plainview.audit.story import PASSIVE_STEPS
from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.policy.config.grants import toml_value
from plainview.policy.decision import REFUSED_AS_ACTIONS
from plainview.policy.origins import split_url
from plainview.policy.urls.paths import certain_segments

type Moment = dict[str, Any]

_URL_CHARACTERS = 2000
_SHOWN = (
    *("seq", "time", "event", "method", "url", "status", "code", "reason", "remedy", "summary", "risk", "error"),
    *("withheld", "findings", "by", "lasts", "lines", "would", "flow", "message"),
)
_KINDS = {name: name for name in ("held", "approved", "denied", "action", "allowed", "observed")} | {
    "tainted": "alert",
    "security-alert": "alert",
    "seen": "routine",
}
# What the proxy did with a request, and what the action gate found outside the proxy.
_JUDGED = ("request", "message", "fetch", "flagged", "screenshot")


def moment_of(entry: Entry) -> Moment:
    moment = {name: entry[name] for name in _SHOWN if entry.get(name)}
    if entry["event"] == "step":
        moment |= {name: entry[name] for name in ("target", "intent") if entry.get(name)}
        moment |= {"method": entry.get("action"), "url": entry.get("destination") or entry.get("url", "")}
    if len(url := str(moment.get("url", ""))) > _URL_CHARACTERS:
        moment["url"] = url[:_URL_CHARACTERS] + "…"
    if entry.get("verdict") == "block" or entry.get("error"):  # The status is then that of plainview's own page.
        moment.pop("status", None)
    moment["kind"] = _kind(entry)
    if entry.get("evidence"):
        moment["why"] = entry["hash"][:ID_CHARACTERS]
    if moment["kind"] == "refused":
        moment["offers"] = [line for line in (entry.get("policy_line"), _as_a_read(entry)) if line]
    return moment


def _as_a_read(entry: Entry) -> str:
    """The line that makes this one path a read. A path that the log masked, or that has a `*`, gets none."""
    if entry["event"] == "step" or entry.get("code") not in REFUSED_AS_ACTIONS or entry.get("rule") == "taint":
        return ""
    method = "MESSAGE" if entry["event"] == "message" else entry.get("method")
    origin, target = split_url(entry["url"])
    path = target.partition("?")[0]
    if method not in ("POST", "MESSAGE") or certain_segments(path) is None or not re.fullmatch(r"[\w/.~@:=+-]+", path):
        return ""
    return f"actions.reads = [{toml_value(f'{method} {origin}{path}')}]"


def _kind(entry: Entry) -> str:
    if entry["event"] == "step":
        if entry.get("outcome") == "refused":
            return "refused"
        return "routine" if entry.get("action") in PASSIVE_STEPS else "step"
    if entry["event"] not in _JUDGED:
        return _KINDS.get(entry["event"], "note")
    if entry.get("code") == "beacon" or entry["event"] == "fetch":
        return "routine"
    if entry.get("verdict") == "block" or entry.get("code"):
        return "refused"
    if risk_of(entry) >= NOTE_RISK:
        return "alert" if risk_of(entry) >= ALERT_RISK else "flagged"
    if entry.get("withheld"):
        return "withheld"
    if entry.get("error") and not entry.get("flow"):  # An action's own row tells of its failure.
        return "failed"
    return "read" if entry.get("content_sha256") and entry.get("method") == "GET" else "routine"
