"""Every policy key: its type, default and help. docs/policy.md is generated from this file."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from plainview.content.values import Settings
from plainview.detect.values import DetectorSettings
from plainview.policy.action_rules import Actions
from plainview.policy.credentials import Credential
from plainview.policy.fields import Mode, Patterns, Section, Word
from plainview.policy.leak_rules import OpenWeb, Secrets
from plainview.policy.models import Model
from plainview.policy.notify import Notify
from plainview.policy.patterns import OriginList
from plainview.policy.presets import Preset, PresetNames, preset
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
    images: bool = False
    """Read the text in images, and replace a flagged image with a notice. Needs the `ocr` extra."""
    service_workers: bool = False
    """Let pages install service workers, which can serve pages that the proxy never sees."""
    timeout: float = Field(default=60, gt=0)
    """Seconds allowed for cleaning one response, its style sheets included, before it is refused."""


class Audit(Section):
    """The audit log. A change here takes effect when the proxy is next started."""

    rotate_mb: int = Field(default=64, gt=0)
    """Size in MiB at which the log moves on to a new file."""
    retention_days: float | None = Field(default=None, gt=0)
    """Days after which rotated files are deleted. By default they are kept."""
    mask_personal_data: bool = True
    """Mask mail addresses, phone numbers and card numbers."""


class Limits(Section):
    """What all connections together may [hold](reliability.md#connections)."""

    connections: int = Field(default=2000, gt=0)
    """Client connections open at once."""
    buffer_mb: int = Field(default=512, gt=0)
    """MiB of requests and responses in memory. Past it, the largest are refused."""
    peer_timeout: float = Field(default=600, ge=0.1)
    """Seconds in which a request or an inspected response must arrive, and for which a connection may stand still."""


class Policy(Section):
    """Top-level keys."""

    mode: Mode = "read-only"
    """In read-only mode every action is refused."""
    presets: PresetNames = ()
    """[Presets](#presets) whose origins, path rules and model APIs are added to this file's."""
    allow: Patterns = ()
    """Origins that the agent may visit. All others are refused."""
    subresources: Patterns = ()
    """Origins that pages may read scripts, styles, images and data from, but that the agent may not visit."""
    observe: bool = False
    """Log what would be refused or held, and let it through. The checks on hosts and addresses stay on."""
    sensitive_data_access: bool = False
    """Let the agent read prefilled passwords, and keys of well-known formats, in pages."""
    trust: Trust = Trust()
    actions: Actions = Field(default=Actions(), validate_default=True)
    models: tuple[Model, ...] = ()
    secrets: Secrets = Secrets()
    credentials: tuple[Credential, ...] = ()
    open_web: OpenWeb = OpenWeb()
    content: Content = Content()
    notify: Notify = Notify()
    audit: Audit = Audit()
    limits: Limits = Limits()

    @field_validator("actions")
    @classmethod
    def _with_preset_reads(cls, actions: Actions, info: ValidationInfo) -> Actions:
        reads = [rule for name in info.data.get("presets", ()) for rule in preset(name).reads]
        if not reads:
            return actions
        keys = actions.model_dump(exclude_unset=True)
        return Actions.model_validate(keys | {"reads": list(dict.fromkeys([*actions.reads, *reads]))})

    @cached_property
    def chosen_presets(self) -> list[Preset]:
        return [preset(name) for name in self.presets]

    @cached_property
    def model_apis(self) -> list[Model]:
        return [*self.models, *(model for chosen in self.chosen_presets for model in chosen.models)]

    @cached_property
    def allowed_origins(self) -> OriginList:
        return OriginList([*self.allow, *(text for chosen in self.chosen_presets for text in chosen.allow)])

    @cached_property
    def subresource_origins(self) -> OriginList:
        from_presets = (text for chosen in self.chosen_presets for text in chosen.subresources)
        return OriginList([*self.subresources, *from_presets])

    def content_settings(self) -> Settings:
        detector = DetectorSettings(enabled=self.content.detect, classifier=self.content.classifier)
        return Settings(withhold=self.content.withhold, on_injection=self.content.on_injection, detector=detector)
