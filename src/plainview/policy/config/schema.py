"""Every policy key: its type, default and help. docs/reference/policy.md is generated from this file."""

from functools import cached_property, lru_cache
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from plainview.content.values import Settings
from plainview.detect.values import DetectorSettings
from plainview.policy.config.action_rules import Actions
from plainview.policy.config.credentials import Credential
from plainview.policy.config.fields import Mode, Patterns, Section, Word
from plainview.policy.config.grants import Grant
from plainview.policy.config.leak_rules import OpenWeb, Secrets
from plainview.policy.config.models import Model
from plainview.policy.config.network import Network
from plainview.policy.config.notify import Notify
from plainview.policy.config.places import AllowedPaths, AllowedPlaces, Denied, DeniedPlaces, split_place
from plainview.policy.config.presets import Preset, PresetNames, preset
from plainview.policy.config.trust import Trust
from plainview.policy.origins import Origin
from plainview.policy.urls.patterns import OriginList, OriginMap, OriginPattern


class OriginContent(Section):
    """Other settings for the responses of some origins. A key that is left out keeps its value from `[content]`.

    If several entries match, later ones win.
    """

    match: Patterns
    """The origins."""
    on_injection: Annotated[Literal["annotate", "redact", "block"], Word] | None = None
    """As in `[content]`."""
    withhold: bool | None = None
    """As in `[content]`."""
    detect: bool | None = None
    """As in `[content]`."""
    images: bool | None = None
    """As in `[content]`."""
    service_workers: bool | None = None
    """As in `[content]`."""
    timeout: float | None = Field(default=None, gt=0)
    """As in `[content]`."""
    sheet_timeout: float | None = Field(default=None, gt=0)
    """As in `[content]`."""


class Content(Section):
    """What happens to responses."""

    on_injection: Annotated[Literal["annotate", "redact", "block"], Word] = "annotate"
    """Annotate flagged visible text, replace it with its annotation, or refuse a response with a risk of 7 or more."""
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
    sheet_timeout: float = Field(default=10, gt=0)
    """Seconds to wait for one style sheet, and at most a third of `timeout`. The page is then judged without it."""
    origins: tuple[OriginContent, ...] = ()

    @property
    def may_read_images(self) -> bool:
        return self.images or any(entry.images for entry in self.origins)

    def at(self, origin: Origin) -> "Content":
        """The settings for one origin."""
        return _content_at(self, origin) if self.origins else self


@lru_cache(maxsize=1024)
def _content_at(content: Content, origin: Origin) -> Content:
    keys: dict[str, object] = {"origins": ()}
    for entry in content.origins:
        if OriginList(entry.match).match(origin):
            keys |= entry.model_dump(exclude={"match"}, exclude_none=True)
    return content.model_copy(update=keys)


class Audit(Section):
    """The audit log. A change here takes effect when the proxy is next started."""

    rotate_mb: int = Field(default=64, gt=0)
    """Size in MiB at which the log moves on to a new file."""
    retention_days: float | None = Field(default=None, gt=0)
    """Days after which rotated files are deleted. By default they are kept."""
    evidence_mb: int = Field(default=256, ge=0)
    """MiB of page text and fields that are kept, encrypted, for `plainview why`. With 0, none is."""
    mask_personal_data: bool = True
    """Mask mail addresses, phone numbers and card numbers."""


class Limits(Section):
    """What all connections together may [hold](../internals/reliability.md#connections)."""

    connections: int = Field(default=2000, gt=0)
    """Client connections open at once."""
    buffer_mb: int = Field(default=512, gt=0)
    """MiB of requests and responses in memory. Past it, the largest are refused."""
    peer_timeout: float = Field(default=600, ge=0.1)
    """Seconds in which a request or an inspected response must arrive, and for which a connection may stand still."""


class Policy(Section):
    """Top-level keys."""

    mode: Mode = "read-only"
    """In read-only mode every action is refused, except on the origins of `grants`."""
    presets: PresetNames = ()
    """[Presets](#presets) whose origins, path rules and model APIs are added to this file's."""
    allow: AllowedPlaces = ()
    """Origins, or [paths on them](#paths-in-allow-and-deny), that the agent may visit. All others are refused."""
    deny: DeniedPlaces = ()
    """Origins or paths that are refused, whatever else allows them."""
    subresources: Patterns = ()
    """Origins that pages may read scripts, styles, images and data from, but that the agent may not visit."""
    observe: bool = False
    """Log what would be refused or held, and let it through. The checks on hosts and addresses stay on."""
    sensitive_data_access: bool = False
    """Let the agent read prefilled passwords, and keys of well-known formats, in pages."""
    trust: Trust = Trust()
    actions: Actions = Field(default=Actions(), validate_default=True)
    grants: tuple[Grant, ...] = ()
    models: tuple[Model, ...] = ()
    secrets: Secrets = Secrets()
    credentials: tuple[Credential, ...] = ()
    open_web: OpenWeb = OpenWeb()
    content: Content = Content()
    notify: Notify = Notify()
    audit: Audit = Audit()
    limits: Limits = Limits()
    network: Network = Network()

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
        """Of two entries with the same URLs the later counts, so that one can be amended by adding another."""
        own = {model.urls: model for model in self.models}
        return [*own.values(), *(model for chosen in self.chosen_presets for model in chosen.models)]

    @cached_property
    def allowed_origins(self) -> OriginList:
        """Those that are allowed whole. A grant does not open the rest of an origin on which `allow` has paths."""
        whole = (text for text in self.allow if not split_place(text)[1])
        from_presets = (text for chosen in self.chosen_presets for text in chosen.allow)
        origins = (grant.origin for grant in self.grants)
        granted = (text for text in origins if not self.allowed_paths.covers(OriginPattern.parse(text).sample))
        return OriginList([*whole, *from_presets, *granted])

    @cached_property
    def allowed_paths(self) -> AllowedPaths:
        return AllowedPaths(self.allow)

    @cached_property
    def denied(self) -> Denied:
        return Denied(self.deny)

    @cached_property
    def _grants(self) -> OriginMap[Grant]:
        return OriginMap((OriginPattern.parse(grant.origin), grant) for grant in self.grants)

    def grants_on(self, origin: Origin) -> list[Grant]:
        return [grant for _, grant in self._grants.matching(origin)] if self.grants else []

    @cached_property
    def subresource_origins(self) -> OriginList:
        from_presets = (text for chosen in self.chosen_presets for text in chosen.subresources)
        return OriginList([*self.subresources, *from_presets])

    def content_settings(self, origin: Origin | None = None) -> Settings:
        content = self.content.at(origin) if origin else self.content
        detector = DetectorSettings(enabled=content.detect, classifier=content.classifier)
        return Settings(withhold=content.withhold, on_injection=content.on_injection, detector=detector)
