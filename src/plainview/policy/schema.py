"""Every policy key: its type, default and help. docs/policy.md is generated from this file."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from plainview.content.values import Settings
from plainview.detect.values import DetectorSettings
from plainview.policy.patterns import OriginList, OriginPattern


def _checked_pattern(text: str) -> str:
    OriginPattern.parse(text)
    return text.strip()


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_word(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


Word = BeforeValidator(_as_word)
OneOrMany = BeforeValidator(_as_list)
Pattern = Annotated[str, AfterValidator(_checked_pattern)]
Patterns = Annotated[tuple[Pattern, ...], OneOrMany]
Mode = Annotated[Literal["read-only", "action"], Word]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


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


class Policy(Section):
    """Top-level keys."""

    mode: Mode = "read-only"
    """In read-only mode every action is refused."""
    allow: Patterns = ()
    """Origins that the agent may visit. All others are refused."""
    subresources: Patterns = ()
    """Origins that pages may read scripts, styles, images and data from, but that the agent may not visit."""
    content: Content = Content()

    @cached_property
    def allowed_origins(self) -> OriginList:
        return OriginList(self.allow)

    @cached_property
    def subresource_origins(self) -> OriginList:
        return OriginList(self.subresources)

    def content_settings(self) -> Settings:
        detector = DetectorSettings(enabled=self.content.detect, classifier=self.content.classifier)
        return Settings(withhold=self.content.withhold, on_injection=self.content.on_injection, detector=detector)
