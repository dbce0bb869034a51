"""How what a task has read comes to taint it, whether the proxy or the action gate found it."""

import time
from collections.abc import Callable, Sequence

from plainview.audit import AuditLog
from plainview.content.values import Finding
from plainview.detect.values import ALERT_RISK
from plainview.policy.origins import Origin, origin_of
from plainview.policy.task import Alert, Task
from plainview.secrets.redaction import Redactor

_MAX_URL = 500
# Stands for a page with no origin, which can taint a task all the same.
_NOWHERE = Origin("http", "unknown.invalid", 80)


def alert_in(findings: Sequence[Finding], url: str) -> Alert | None:
    worst = max(findings, key=lambda finding: finding.risk, default=None)
    if not worst or worst.risk < ALERT_RISK:
        return None
    shown = Redactor(mask_personal_data=False).text(url, _MAX_URL)
    return Alert(time=time.time(), url=shown, risk=worst.risk, rules=worst.rules)


def taint(store: Callable[[Origin, Alert], Task], audit: AuditLog, url: str, alert: Alert) -> Task:
    """The task is tainted before the log is written, so that a full disk leaves none untainted."""
    task = store(origin_of(url) or _NOWHERE, alert)
    audit.append("tainted", task=task.id, url=url, risk=alert.risk)
    return task
