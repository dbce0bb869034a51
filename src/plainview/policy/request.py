"""A request as the policy sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from plainview.content.values import Destination
from plainview.policy.origins import Origin, split_url

type Label = Literal["navigation", "subresource", "unlabelled"]

_PAGES = frozenset({"document", "iframe", "frame", "fencedframe", "embed", "object"})


@dataclass(frozen=True)
class Request:
    """`target` is the path with its query. Header names are in lower case."""

    method: str
    origin: Origin
    target: str = "/"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    # A message that a client sends on an open WebSocket; the rest describes the handshake.
    is_message: bool = False

    @classmethod
    def to(cls, method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes = b"") -> "Request":
        """Raises ValueError if the URL is not one."""
        origin, target = split_url(url)
        lowered = {name.lower(): value for name, value in (headers or {}).items()}
        return cls(method.upper(), origin, target, lowered, body)

    @cached_property
    def url(self) -> str:
        return f"{self.origin}{self.target}"

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> str:
        return self.target.partition("?")[2]

    @property
    def is_top_level(self) -> bool:
        """Whether it is for a tab. Over plain HTTP, a frame can't be told from one."""
        return self.destination == "document" == self.headers.get("sec-fetch-dest", "document")

    @property
    def opens_socket(self) -> bool:
        return self.headers.get("upgrade", "").lower() == "websocket"

    @cached_property
    def destination(self) -> Destination:
        """Browsers send Sec-Fetch-Dest only to HTTPS and loopback, so elsewhere Accept has to tell."""
        declared = self.headers.get("sec-fetch-dest", "").lower()
        accept = self.headers.get("accept", "").lower()
        if declared in _PAGES:
            return "document"
        if declared in ("json", "track"):
            return "data"
        if declared and declared != "empty":
            return "resource"
        if declared and "prefetch" not in self.headers.get("sec-purpose", ""):
            return "data"
        if accept.startswith("text/html"):
            return "document"
        return "resource" if accept.startswith(("image/", "text/css")) else "data"

    @cached_property
    def label(self) -> Label:
        """Whether a page asked for this, as opposed to the agent. A frame counts as a navigation."""
        if self.destination == "document":
            return "navigation"
        from_page = any(name in self.headers for name in ("sec-fetch-dest", "referer", "origin"))
        return "subresource" if from_page or self.destination == "resource" else "unlabelled"
