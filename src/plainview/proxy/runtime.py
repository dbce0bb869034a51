"""What the stages of one proxy share."""

import hmac
from dataclasses import dataclass, field, replace
from pathlib import Path

from plainview.audit import AuditLog
from plainview.content.values import Settings
from plainview.policy import Policy
from plainview.policy.origins import Origin
from plainview.proxy.pins import Pins
from plainview.proxy.workers import WorkerPool
from plainview.state import secret_key


@dataclass
class Runtime:
    policy: Policy
    state_dir: Path
    audit: AuditLog
    # Ports on this machine that belong to plainview, and that no request may reach.
    own_ports: set[int] = field(default_factory=set)
    workers: WorkerPool = field(default_factory=WorkerPool)
    pins: Pins = field(default_factory=Pins)

    def __post_init__(self) -> None:
        self._seal_secret = secret_key(self.state_dir, "seal")

    def seal_key(self, origin: Origin) -> bytes:
        """Each origin has its own, so that none can have another's hidden text opened."""
        return hmac.digest(self._seal_secret, str(origin).encode(), "sha256")

    def content_settings(self, policy: Policy, origin: Origin) -> Settings:
        return replace(policy.content_settings(), seal_key=self.seal_key(origin))

    def close(self) -> None:
        self.workers.close()
        self.audit.close()
