"""Gathers the account of one action, hold or refusal from the logs and the evidence of any number of replicas."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cachetools import FIFOCache

from plainview.audit.evidence import Evidence, Item
from plainview.audit.format import OWN_FIELDS, Entry
from plainview.audit.lines import ID_CHARACTERS, is_refusal, risk_of
from plainview.audit.reading import merge_entries, read_entries
from plainview.audit.selection import replica_names
from plainview.audit.settings import AuditSettings
from plainview.detect.values import NOTE_RISK
from plainview.errors import PlainviewError
from plainview.policy.config.path_rules import MESSAGE

MAX_STEPS = 5
_MAX_FLAGGED = 20
_MAX_ANSWERS = 1000
_FACTS = ("task", "replica", "seq", "time", "method", "url", "kinds", "rule", "code", "reason", "summary", "sent")
_STEP_FACTS = ("time", "action", "target", "url", "destination", "intent", "outcome", "approval")
_GONE = "are no longer kept, or have been changed"

type Account = dict[str, Any]


def account_of(state_dirs: Sequence[Path], wanted: str | None = None, task: str | None = None) -> Account:
    """`wanted` is an id that `audit show` printed, an entry's number or an approval's id. Raises PlainviewError."""
    folders = replica_names(state_dirs)

    def entries(of_task: str | None, about: str = "") -> Iterator[Entry]:
        merged = merge_entries({name: read_entries(folder, about or of_task or "") for name, folder in folders.items()})
        return (entry for entry in merged if of_task in (None, entry.get("task")))

    asked = (wanted or "").strip().lower()
    subject = _named(entries(task, asked), asked) if wanted else _latest(entries(task))
    around = _Surroundings(subject)
    for entry in entries(subject.get("task")):
        around.add(entry)
    # An approval's id stands for all that came of it.
    if subject["event"] == "held" and around.ending and _is_subject(around.ending):
        subject, around = around.ending, _Surroundings(around.ending)
        for entry in entries(subject.get("task")):
            around.add(entry)
    account: Account = {"id": subject["hash"][:ID_CHARACTERS], "outcome": _outcome(subject, around)}
    account |= {name: subject[name] for name in _FACTS if subject.get(name)}
    if subject["event"] == "step":
        account |= {"method": subject.get("action"), "url": subject.get("destination") or subject.get("url")}
    if subject.get("message"):
        account["method"] = MESSAGE
    if len(folders) == 1:
        del account["replica"]
    if subject["event"] == "action" and around.ending:
        # The status of a refusal or a failure is that of plainview's own page.
        told = "reason" if is_refusal(around.ending) else "error" if "error" in around.ending else "status"
        account["status" if told == "status" else "error"] = around.ending.get(told)
    account |= {"approval": around.approval(), "steps": list(around.steps), "flagged": list(around.flagged)}
    # A step's fields are kept when it is held.
    source = around.held if around.held and (subject["event"] == "step" or "evidence" not in subject) else subject
    return account | _kept(Evidence(folders[source["replica"]], AuditSettings()), source)


def _is_subject(entry: Entry) -> bool:
    is_approved_step = entry["event"] == "step" and bool(_approval_id(entry))
    is_refused = is_refusal(entry) and entry.get("code") != "beacon"
    return entry["event"] in ("action", "held") or is_approved_step or is_refused


def _approval_id(entry: Entry) -> str:
    rule = str(entry.get("rule", ""))
    return str(entry.get("approval") or (rule.removeprefix("approval ") if rule.startswith("approval ") else ""))


def _latest(entries: Iterator[Entry]) -> Entry:
    """The latest action, whether sent or held. What a page loaded and was refused comes second."""
    latest: dict[bool, Entry] = {}
    for entry in filter(_is_subject, entries):
        latest[entry["event"] != "request" or entry.get("method") not in ("GET", "HEAD", "OPTIONS", "CONNECT")] = entry
    if not latest:
        raise PlainviewError("the log has no action, held request or refusal to explain")
    return latest.get(True) or latest[False]


def _named(entries: Iterator[Entry], wanted: str) -> Entry:
    def is_named(entry: Entry) -> bool:
        is_hash = len(wanted) >= ID_CHARACTERS and entry["hash"].startswith(wanted)
        return is_hash or str(entry["seq"]) == wanted or (entry["event"] == "held" and _approval_id(entry) == wanted)

    found = [entry for entry in entries if is_named(entry) and _is_subject(entry)]
    if not found:
        raise PlainviewError(
            f"no action, held request or refusal has the id {wanted}; see `plainview audit show`, "
            "and give each replica's folder with --state-dir"
        )
    if len(found) > 1:
        choices = ", ".join(f"{entry['hash'][:ID_CHARACTERS]} ({entry['replica']})" for entry in found[:10])
        raise PlainviewError(f"several logs have an entry {wanted}; give one of these ids: {choices}")
    return found[0]


class _Surroundings:
    """What the task's entries before and after the subject say of it. Its size is bounded."""

    def __init__(self, subject: Entry) -> None:
        self._subject, self._is_past = subject, False
        self.steps: deque[dict[str, Any]] = deque(maxlen=MAX_STEPS)
        self.flagged: deque[dict[str, Any]] = deque(maxlen=_MAX_FLAGGED)
        self.held: Entry | None = None
        # By approval id. Another replica may log an answer before this one has logged the question.
        self._answers: FIFOCache[str, Entry] = FIFOCache(_MAX_ANSWERS)
        # Of an action, the entry with its response. Of a hold, the one that says what came of it.
        self.ending: Entry | None = None

    @property
    def answer(self) -> Entry | None:
        return self._answers.get(_approval_id(self.held)) if self.held else None

    def add(self, entry: Entry) -> None:
        event = entry["event"]
        if event == "held" and not self._is_past and self._was_asked(entry):
            self.held = entry
        elif event in ("approved", "denied") and not (self._is_past and self.answer):
            self._answers[_approval_id(entry)] = entry
        if not self._is_past:
            self._add_earlier(entry)
            self._is_past = entry["hash"] == self._subject["hash"]
        elif self._ends(entry) and (not self.ending or (_approval_id(entry) and is_refusal(self.ending))):
            self.ending = entry

    def approval(self) -> dict[str, Any] | None:
        if not self.held:
            return None
        asked = {"id": _approval_id(self.held), "asked": self.held["time"], "reason": self.held.get("reason")}
        if not self.answer:
            return asked | {"answer": None}
        unsaid = OWN_FIELDS | {"task", "approval", "method", "url", "replica"}
        said = {name: value for name, value in self.answer.items() if name not in unsaid}
        return asked | {"answer": self.answer["event"], "answered": self.answer["time"]} | said

    def _add_earlier(self, entry: Entry) -> None:
        if entry["event"] == "task-started":
            self.steps.clear()
            self.flagged.clear()
        elif entry["event"] == "step" and (entry.get("action") != "read" or is_refusal(entry)):
            facts = entry | {"approval": _approval_id(entry)}
            self.steps.append({name: facts[name] for name in _STEP_FACTS if facts.get(name)})
        for finding in entry.get("findings", ()):
            if risk_of(finding) >= NOTE_RISK:
                self.flagged.append({"time": entry["time"], "url": entry.get("url", ""), **finding})

    def _was_asked(self, held: Entry) -> bool:
        subject = self._subject
        if name := _approval_id(subject):
            return name == _approval_id(held)
        return subject.get("code") == "not-approved" and _is_about(subject, held)

    def _ends(self, entry: Entry) -> bool:
        subject = self._subject
        if subject["event"] == "action":
            is_same = all(entry.get(name) == subject.get(name) for name in ("replica", "flow", "method", "url"))
            return entry["event"] == "request" and is_same
        if subject["event"] != "held" or entry["event"] not in ("action", "request", "message", "step"):
            return False
        is_refused = entry.get("code") == "not-approved" and _is_about(entry, subject)
        return is_refused or _approval_id(entry) == _approval_id(subject)


def _is_about(entry: Entry, held: Entry) -> bool:
    if entry["event"] == "step":
        return entry.get("action") == held.get("method")
    return (entry.get("method"), entry.get("url")) == (held.get("method"), held.get("url"))


def _outcome(subject: Entry, around: _Surroundings) -> str:
    """`failed` is an action that was allowed, and that then did not leave or got no answer."""
    ending = around.ending or {}
    if is_refusal(subject):
        return "refused"
    if subject["event"] == "held":
        return "sent" if ending and not is_refusal(ending) else "held"
    if subject["event"] == "step":
        return "allowed"
    is_stopped = is_refusal(ending) and not ending.get("sent")
    return "failed" if ending.get("error") or is_stopped else "sent"


def _kept(evidence: Evidence, entry: Entry) -> Account:
    kept: Account = {"fields": [], "sources": entry.get("sources", []), "read": [], "missing": []}
    kept["policy"] = {"sha256": entry["policy_sha256"]} if "policy_sha256" in entry else None
    item = evidence.get(str(entry["evidence"])) if "evidence" in entry else None
    if not item:
        lost = f"could not be kept ({entry['evidence_lost']})" if "evidence_lost" in entry else "were not kept"
        return kept | {
            "missing": [f"The fields, and the pages that were read, {_GONE if 'evidence' in entry else lost}."]
        }
    if kept["policy"] and (policy := evidence.get(item["policy"])):
        kept["policy"]["keys"] = policy["keys"]
    texts = [(evidence.text(name), time) for name, time in item["texts"]]
    if gone := sum(text is None for text, _ in texts):
        kept["missing"].append(f"{gone} of the texts that were read {_GONE}.")
    fields = [{"name": name, "value": value} for name, value in item["fields"]]
    return kept | {"fields": fields, "sources": item["sources"], "read": _pages([(t, at) for t, at in texts if t])}


def _pages(texts: list[tuple[Item, float]]) -> list[dict[str, Any]]:
    """Newest first. What scripts added goes with its page, less the lines that the page had already."""
    pages: list[dict[str, Any]] = []
    for text, time in texts:
        page = (
            next((page for page in reversed(pages) if page["url"] == text["url"]), None) if text["addition"] else None
        )
        if page:
            pages.remove(page)
            page |= {part: _joined(page[part], text[part]) for part in ("text", "withheld")}
            page["cut"] = {part: count + text["cut"][part] for part, count in page["cut"].items()}
        else:
            when = datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")
            page = {"url": text["url"], "time": when} | _only(text, "text", "withheld", "cut")
        pages.append(page)
    return pages[::-1]


def _only(item: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: item[name] for name in names}


def _joined(earlier: str, later: str) -> str:
    known = set(earlier.split("\n"))
    return "\n".join(filter(None, [earlier, *(line for line in later.split("\n") if line not in known)]))
