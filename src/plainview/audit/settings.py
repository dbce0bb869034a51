"""What the owner can choose about the audit log."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from plainview.policy import Policy


@dataclass(frozen=True, slots=True)
class AuditSettings:
    rotate_bytes: int = 64 * 1024 * 1024
    # None keeps everything.
    retention_days: float | None = None
    # An append this long after the last checkpoint adds a new one.
    checkpoint_seconds: float = 60
    mask_personal_data: bool = True
    # The bound on the evidence folder. With 0 nothing is kept there.
    evidence_bytes: int = 256 * 1024 * 1024

    def oldest_kept(self) -> float:
        """The Unix time at which the retention now begins."""
        return 0 if self.retention_days is None else time.time() - self.retention_days * 86400

    @classmethod
    def of(cls, policy: "Policy") -> Self:
        audit = policy.audit
        return cls(
            audit.rotate_mb << 20,
            audit.retention_days,
            mask_personal_data=audit.mask_personal_data,
            evidence_bytes=audit.evidence_mb << 20,
        )
