"""Every policy key: its type, default and help. docs/policy.md is generated from this file."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from plainview.content.values import Settings
from plainview.detect.values import DetectorSettings
from plainview.policy.action_rules import Actions
from plainview.policy.fields import Mode, Patterns, Section, Word
from plainview.policy.leak_rules import OpenWeb, Secrets
from plainview.policy.notify import Notify
from plainview.policy.patterns import OriginList
from plainview.policy.trust import Trust


class Content(Section):
    """What happens to responses."""

    on_injection: Annotated[Literal["annotate", "redact", "block"], Word] = "annotate"
    """Mark flagged visible text in place, replace it with the mark, or refuse a response that scores 7 or more."""
    withhold: bool = True
    """Withhold text that a person would not see."""
    detect: bool = True
    """Scan text for injection."""
    classifier: str | None = None
    """A classifier of your own to run beside the built-in detector, as `module:callable`."""
    service_workers: bool = False
    """Let pages install service workers, which can serve pages that the proxy never sees."""
    timeout: float = Field(default=30, gt=0)
    """Seconds allowed for cleaning one response, its style sheets included, before it is refused."""


class Audit(Section):
    """The audit log. A change here takes effect when the proxy is next started."""

    rotate_mb: int = Field(default=64, gt=0)
    """Size in MiB at which the log moves on to a new file."""
    retention_days: float | None = Field(default=None, gt=0)
    """Days after which rotated files are deleted. By default they are kept."""
    mask_personal_data: bool = True
    """Mask mail addresses, phone numbers and card numbers."""


class Policy(Section):
    """Top-level keys."""

    mode: Mode = "read-only"
    """In read-only mode every action is refused."""
    allow: Patterns = ()
    """Origins that the agent may visit. All others are refused."""
    subresources: Patterns = ()
    """Origins that pages may read scripts, styles, images and data from, but that the agent may not visit."""
    observe: bool = False
    """Log what would be refused or held, and let it through. The checks on hosts and addresses stay on."""
    trust: Trust = Trust()
    actions: Actions = Actions()
    secrets: Secrets = Secrets()
    open_web: OpenWeb = OpenWeb()
    content: Content = Content()
    notify: Notify = Notify()
    audit: Audit = Audit()

    @cached_property
    def allowed_origins(self) -> OriginList:
        return OriginList(self.allow)

    @cached_property
    def subresource_origins(self) -> OriginList:
        return OriginList(self.subresources)

    def content_settings(self) -> Settings:
        detector = DetectorSettings(enabled=self.content.detect, classifier=self.content.classifier)
        return Settings(withhold=self.content.withhold, on_injection=self.content.on_injection, detector=detector)
