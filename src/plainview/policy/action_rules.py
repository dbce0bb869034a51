"""The `actions` table of a policy."""

from pydantic import Field

from plainview.policy.fields import Section, Words

SENSITIVE_KINDS = (
    "password",
    "payment",
    "oauth-grant",
    "deletion",
    "settings",
    "sharing",
    "sending",
    "download",
    "unreadable",
)


class Actions(Section):
    """What counts as an action, and how many a task may take."""

    budget: int = Field(default=50, ge=0)
    """Actions that one task may take before each further one waits for a person."""
    approval_timeout: float = Field(default=120, gt=0)
    """Seconds that a held request waits before it is refused."""
    waive: Words = ()
    """Sensitive kinds that are sent without approval between high-trust origins."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return SENSITIVE_KINDS
