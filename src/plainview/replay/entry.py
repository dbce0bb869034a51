"""One exchange of a capture, whatever the format that it came in."""

from dataclasses import dataclass, field

from mitmproxy import http
from pydantic import BaseModel

from plainview.content.limits import MAX_BODY_BYTES
from plainview.policy.config.fields import Mode, Patterns
from plainview.policy.origins import split_url

# One byte more than can be inspected, so that the limit is seen to be passed.
MAX_KEPT_BYTES = MAX_BODY_BYTES + 1
# Where a flow that plainview recorded keeps its `Recorded`.
RECORDED_KEY = "plainview-recorded"
RECORDED_VERSION = 1

_BODILESS_STATUSES = (101, 204, 205)


class Recorded(BaseModel):
    """What the live proxy knew of an exchange. Later releases may add fields."""

    version: int = RECORDED_VERSION
    task: str
    run: str = ""
    # What the owner granted this run of the task, beyond the policy.
    mode: Mode | None = None
    budget: int | None = None
    origins: Patterns = ()
    verdict: str = ""
    code: str = ""
    reason: str = ""
    rule: str = ""
    # When the client got the response, or the head of a streamed one.
    delivered: float = 0
    # The proxy fetched this for a page, and no client asked for it.
    fetched: bool = False
    # A person approved it, or had granted the task more than its policy does. The first release did not say.
    approved: bool | None = None


@dataclass(frozen=True, slots=True)
class Message:
    time: float
    from_client: bool
    is_text: bool
    content: bytes


@dataclass(slots=True)
class Entry:
    """A body that the capture lacks is None. An entry that is not HTTP has no request."""

    position: str
    time: float
    url: str
    request: http.Request | None = None
    response: http.Response | None = None
    messages: list[Message] = field(default_factory=list)
    sni: str | None = None
    # The body is only the start of what was sent.
    partial: bool = False
    # Names the body, which a WARC stores once however often it was served.
    digest: str = ""
    # The URL and the time at which the body was stored, if that was for another entry.
    original: tuple[str, float] | None = None
    recorded: Recorded | None = None
    # What a proxy decided at the time, if the capture tells.
    live_verdict: str = ""

    @property
    def lacks_body(self) -> bool:
        return self.response is None or self.response.raw_content is None


@dataclass(frozen=True, slots=True)
class Fault:
    """A part of a capture that can't be read."""

    position: str
    reason: str

    @classmethod
    def of(cls, position: str, error: Exception) -> "Fault":
        if isinstance(error, KeyError):
            return cls(position, f"it has no {error}")
        return cls(position, str(error) if isinstance(error, ValueError) else "one of its fields has the wrong type")

    def __str__(self) -> str:
        return f"{self.position}: {self.reason}" if self.position else self.reason


def request_to(method: str, url: str, headers: http.Headers, body: bytes | None) -> http.Request:
    """Unlike mitmproxy's `make`, it leaves the headers as they were. Raises ValueError."""
    origin, target = split_url(url)
    parts = (method.upper().encode(), origin.scheme.encode(), b"", target.encode(errors="replace"), b"HTTP/1.1")
    return http.Request(origin.host, origin.port, *parts, headers, body, None, 0, 0)


def response_with(status: int, headers: http.Headers, body: bytes | None) -> http.Response:
    return http.Response(b"HTTP/1.1", status, b"", headers, body and body[:MAX_KEPT_BYTES], None, 0, 0)


def may_have_body(method: str, status: int) -> bool:
    """Of the kind that a client would read. A 304 stands for the body in the client's cache."""
    is_redirect = 300 < status < 400 and status != 304
    return method != "HEAD" and status not in _BODILESS_STATUSES and not is_redirect
