"""What became of one exchange in a replay. The JSON lines, the summary and the report only render this."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from plainview.audit.excerpts import excerpts, riskiest
from plainview.content.values import Cleaned, Document, Finding
from plainview.detect.values import NOTE_RISK
from plainview.policy import Decision, Request
from plainview.policy.explain.describe import describe
from plainview.policy.explain.remedy import remedy_of
from plainview.secrets.redaction import Redactor

# "skipped" is a body that the proxy passes unread, as a script or a picture. "not-scanned" is one that it would read.
type Status = Literal["clean", "flagged", "blocked", "skipped", "not-scanned"]


@dataclass(slots=True)
class Outcome:
    """Nothing here is redacted yet."""

    position: str
    time: float
    method: str
    url: str
    task: str = ""
    # Tells the runs of one task apart.
    run: str = ""
    is_page: bool = False
    is_action: bool = False
    referer: str = ""
    http_status: int | None = None
    refusal: Decision | None = None
    findings: list[Finding] = field(default_factory=list)
    scanned: bool = False
    content_sha256: str | None = None
    # What the capture lacks for a full judgement, and whether an agent could have read that.
    gap: str = ""
    gap_matters: bool = False
    unread_sheets: list[str] = field(default_factory=list)
    messages: int = 0
    # The code of each WebSocket message that was refused.
    refused_messages: list[str] = field(default_factory=list)
    live_verdict: str = ""
    # The capture shows that the origin got the request, whatever this policy makes of it.
    was_sent: bool = False
    # A recording shows that its owner let it through, and so it passes here too.
    approved: bool = False
    # When the client had the response.
    delivered: float = 0
    # It is the guard's report of the page at `url`.
    is_report: bool = False
    # The request, if it is more than a plain read, and where its values came from.
    request: Request | None = None
    sources: list[dict[str, Any]] = field(default_factory=list)
    # What an agent gets of the response, or would if the request were allowed.
    shown: Document | None = None
    # The body as it was sent and as it was delivered, if they differ.
    change: tuple[Document, Cleaned] | None = None
    # What the proxy would have written to its audit log.
    log: list[dict[str, Any]] = field(default_factory=list)

    @property
    def fields(self) -> tuple[tuple[str, str], ...]:
        """With secrets masked, as a person who is asked sees them."""
        return describe(self.request, frozenset()).fields if self.request else ()

    @property
    def ruling(self) -> str:
        """Of a refusal. One that the capture contradicts is only what this policy would do."""
        if not self.was_sent:
            return "blocked"
        return "would ask" if self.code == "not-approved" else "would block"

    @property
    def verdict(self) -> str:
        return "block" if self.refusal else "allow"

    @property
    def code(self) -> str:
        return self.refusal.code if self.refusal else ""

    @property
    def risk(self) -> int:
        return max((finding.risk for finding in self.findings), default=0)

    @property
    def withheld(self) -> int:
        return sum(finding.treatment == "withheld" for finding in self.findings)

    @property
    def status(self) -> Status:
        if self.refusal:
            return "blocked"
        if self.risk >= NOTE_RISK:
            return "flagged"
        return "not-scanned" if self.gap else "clean" if self.scanned else "skipped"

    @property
    def needs_attention(self) -> bool:
        is_refused = bool(self.refusal and not self.refusal.quiet) or bool(self.refused_messages)
        return is_refused or self.risk >= NOTE_RISK or self.gap_matters

    @property
    def riskiest(self) -> list[Finding]:
        return riskiest(self.findings)

    def as_json(self, redactor: Redactor) -> dict[str, Any]:
        line: dict[str, Any] = {"position": self.position, "method": self.method, "url": self.url}
        line |= {"verdict": self.verdict, "risk": self.risk, "status": self.status, "scanned": self.scanned}
        extras: dict[str, Any] = {"task": self.task, "http_status": self.http_status}
        if refusal := self.refusal:
            remedy = remedy_of(refusal)
            extras |= {"code": refusal.code, "reason": refusal.reason, "remedy": remedy, "rule": refusal.rule}
        extras |= {"content_sha256": self.content_sha256, "withheld": self.withheld}
        extras |= {"not_scanned": self.gap, "unread_sheets": self.unread_sheets, "live_verdict": self.live_verdict}
        extras |= {"messages": self.messages, "refused_messages": self.refused_messages}
        extras |= {"sent": self.refusal and self.was_sent, "approved": self.approved, "sources": self.sources}
        extras["fields"] = [{"name": name, "value": value} for name, value in self.fields]
        extras["findings"] = excerpts(self.findings, redactor)
        line = redactor.fields(line | {name: value for name, value in extras.items() if value})
        return {"time": datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds"), **line}
