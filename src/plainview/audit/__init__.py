"""The chained audit log: write it, read it, verify it."""

from plainview.audit.log import AuditError, AuditLog
from plainview.audit.reading import Position, merge_entries, read_entries, read_new
from plainview.audit.settings import AuditSettings
from plainview.audit.verification import verify

__all__ = ["AuditError", "AuditLog", "AuditSettings", "Position", "merge_entries", "read_entries", "read_new", "verify"]
