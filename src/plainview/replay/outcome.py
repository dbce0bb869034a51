"""What became of one exchange in a replay. The JSON lines, the summary and the report only render this."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from plainview.audit.redaction import Redactor
from plainview.content.values import Cleaned, Document, Finding
from plainview.detect.values import NOTE_RISK
from plainview.policy import Decision
from plainview.proxy.record import MAX_EXCERPT, MAX_FINDINGS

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
    # The body as it was sent and as it was delivered, if they differ.
    change: tuple[Document, Cleaned] | None = None
    # What the proxy would have written to its audit log.
    log: list[dict[str, Any]] = field(default_factory=list)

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
        return sorted(self.findings, key=lambda finding: -finding.risk)[:MAX_FINDINGS]

    def as_json(self, redactor: Redactor) -> dict[str, Any]:
        line: dict[str, Any] = {"position": self.position, "method": self.method, "url": self.url}
        line |= {"verdict": self.verdict, "risk": self.risk, "status": self.status, "scanned": self.scanned}
        extras: dict[str, Any] = {"task": self.task, "http_status": self.http_status}
        if refusal := self.refusal:
            remedy = f"{refusal.remedy} {refusal.policy_line}".strip()
            extras |= {"code": refusal.code, "reason": refusal.reason, "remedy": remedy, "rule": refusal.rule}
        extras |= {"content_sha256": self.content_sha256, "withheld": self.withheld}
        extras |= {"not_scanned": self.gap, "unread_sheets": self.unread_sheets, "live_verdict": self.live_verdict}
        extras |= {"messages": self.messages, "refused_messages": self.refused_messages}
        extras["findings"] = [asdict(finding) | {"text": finding.text[: 4 * MAX_EXCERPT]} for finding in self.riskiest]
        line = redactor.fields(line | {name: value for name, value in extras.items() if value})
        for finding in line.get("findings", ()):  # Cut after redaction, which would not know half a secret.
            finding["text"] = finding["text"][:MAX_EXCERPT]
        return {"time": datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds"), **line}
