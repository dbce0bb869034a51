"""What the cleaner is given and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from plainview.detect.values import DetectorSettings

type OnInjection = Literal["annotate", "redact", "block"]

# "document": a browser will render it as a page or frame. "resource": a browser will hand it to its script, style,
# image, font or media loader. "data": a page's fetch, or a client that did not say.
type Destination = Literal["document", "resource", "data"]

# "script": one in a page that the guard watches. "program": it checks or decodes the bytes, and shows a model none.
# "client": any other, which is taken to show its model all that it gets.
type Reader = Literal["client", "script", "program"]

type Kind = Literal["visible", "hidden", "label", "header", "invisible", "imitation"]
# "reported": the text is left as it was, and only the risk and the marks for the whole page tell of it.
type Treatment = Literal["withheld", "annotated", "redacted", "defused", "reported"]


@dataclass(frozen=True, slots=True)
class Document:
    """A body as the origin sent it, with the values of its Content-Type and Content-Encoding headers."""

    body: bytes
    content_type: str = ""
    content_encoding: str = ""
    url: str = ""
    destination: Destination = "data"
    # Its Content-Security-Policy headers, joined by commas. None where it is no page of its own, as in a mail.
    security_policy: str | None = ""
    reader: Reader = "client"


# By absolute URL. None stands for a sheet that a browser would not get either.
type Sheets = Mapping[str, Document | None]
# Stands for one that a browser may get, and plainview did not.
UNREAD_SHEET = Document(b"", "text/css", url="about:unread")


# The last pieces of text that a stream has sent, for each key of its JSON.
type Trail = dict[str, tuple[str, ...]]


class Concealment(NamedTuple):
    """Why a person would not see some text."""

    reason: str
    takes_room: bool = True
    screen_reader_only: bool = False


# The hidden text nodes and frames of a page, by their position in it.
type Concealed = Mapping[int, Concealment]


@dataclass(frozen=True, slots=True)
class Settings:
    withhold: bool = True
    on_injection: OnInjection = "annotate"
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    # Read the text in a body that is a picture.
    images: bool = False
    seal_key: bytes = field(default=bytes(32), repr=False)
    # Where passwords and keys are sealed: nowhere, in HTML, or in JSON and plain text too.
    seal_secrets: Literal["none", "pages", "all"] = "none"
    # Only a model reads the responses, so a raw README is cleaned as the Markdown that it is.
    raw_markdown: bool = False
    # Markup placed ahead of everything else in an HTML page: the guard.
    prelude: str = field(default="", repr=False)
    # The encoding of an HTML page that declares none. With None it is UTF-8 if it can be.
    default_charset: str | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that was withheld or flagged. `text` is for the owner, and never goes to the agent."""

    kind: Kind
    treatment: Treatment
    reason: str
    where: str
    text: str
    risk: int = 0
    rules: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Cleaned:
    """A body fit for the agent, with no content coding. `sha256` is of the origin's body once decompressed."""

    body: bytes
    content_type: str
    sha256: str
    findings: tuple[Finding, ...] = ()
    # If false, the origin's bytes can be sent as they came. The result for a program then has no `body`.
    is_changed: bool = True

    @property
    def risk(self) -> int:
        return max((finding.risk for finding in self.findings), default=0)

    def as_report(self) -> "Cleaned":
        """For a reader that gets the origin's bytes."""
        flagged = tuple(replace(finding, treatment="reported") for finding in self.findings if finding.risk)
        return replace(self, body=b"", findings=flagged, is_changed=False)


class UnreadableError(Exception):
    """The body can't be inspected, so it must not be delivered."""

    def __init__(self, code: Literal["too-large", "unreadable"], reason: str) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


class MissingSheetsError(Exception):
    """Cleaning needs these style sheets: fetch them, add them to `sheets` and call again."""

    def __init__(self, urls: tuple[str, ...]) -> None:
        super().__init__(urls)
        self.urls = urls
