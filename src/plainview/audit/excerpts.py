"""Findings as the logs and reports quote them."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from plainview.content.values import Finding
from plainview.secrets.redaction import Redactor
from plainview.terminal import plural

MAX_FINDINGS = 20
MAX_EXCERPT = 300
_FIELDS = [field.name for field in fields(Finding)]


def riskiest(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.risk)[:MAX_FINDINGS]


def excerpts(findings: Iterable[Finding], redactor: Redactor) -> list[dict[str, Any]]:
    """The riskiest findings, each with its text redacted and then cut."""
    return [
        {name: getattr(finding, name) for name in _FIELDS} | {"text": _excerpt(finding.text, redactor)}
        for finding in riskiest(findings)
    ]


def _excerpt(text: str, redactor: Redactor) -> str:
    left_out = len(text) - MAX_EXCERPT
    return redactor.text(text, MAX_EXCERPT) + (f"… ({plural(left_out, 'more character')})" if left_out > 0 else "")
