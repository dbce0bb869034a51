"""The chained audit log: write it, read it, verify it."""

from plainview.audit.log import AuditLog
from plainview.audit.settings import AuditSettings

__all__ = ["AuditLog", "AuditSettings"]
