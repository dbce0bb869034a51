"""What the owner can choose about the audit log."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class AuditSettings:
    rotate_bytes: int = 64 * 1024 * 1024
    # None keeps everything.
    retention_days: float | None = None
    # An append this long after the last checkpoint adds a new one.
    checkpoint_seconds: float = 60
    mask_personal_data: bool = True
