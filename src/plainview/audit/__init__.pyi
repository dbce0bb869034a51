from .log import AuditError, AuditLog
from .reading import Position, merge_entries, read_entries, read_new
from .settings import AuditSettings
from .verification import verify

__all__ = ["AuditError", "AuditLog", "AuditSettings", "Position", "merge_entries", "read_entries", "read_new", "verify"]
