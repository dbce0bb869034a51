"""One request and its response, with everything that the stages have learned of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from mitmproxy import http

from plainview.content.decode.media import media_type
from plainview.content.decode.routing import Route
from plainview.content.values import Cleaned, Finding, Reader, Settings
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.config.models import Model
from plainview.policy.config.schema import Content
from plainview.policy.leaks.memory import NO_MEMORY, Memory
from plainview.policy.leaks.secret_search import Carried
from plainview.policy.tracing.reading import Reading
from plainview.proxy.block_page import block_page, failure_page

# Not in the flow's metadata, which mitmproxy copies and saves.
_ATTRIBUTE = "plainview_exchange"


class RefusedError(Exception):
    """Raised by a stage to stop an exchange and answer with a block page."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision.reason)
        self.decision = decision


class StreamFilter(Protocol):
    async def __call__(self, chunk: bytes, *, last: bool) -> bytes:
        """What may be sent on now. Anything held back must be returned by the last call."""
        ...


@dataclass(eq=False)
class Exchange:
    flow: http.HTTPFlow
    # Fixed when the request arrives. Only an approval or a WebSocket message is judged by a later one.
    policy: Policy
    request: Request
    settings: Settings
    task: Task
    # The page on whose behalf the proxy itself makes this request. The body is then for the proxy, and not cleaned.
    parent: "Exchange | None" = None
    # It is the proxy's request for a certificate, which passes only the stages that dial.
    bare: bool = False
    memory: Memory = NO_MEMORY
    # The store was away, so the task and its memory are as they were last known.
    stale: bool = False
    # The request or message that was last searched for secrets, and what it carries.
    searched: tuple[Request, Carried] | None = None
    # Set when this is the agent's call to its own model.
    model: Model | None = None
    decision: Decision | None = None
    # It is an action, or a person approved it, so it must not be sent twice.
    once: bool = False
    # Those that were checked for this request, and may be dialled.
    addresses: Sequence[str] = ()
    # The origin's answer to the same request, made a moment ago. It passes the stages in the place of a new one.
    fetched: http.Response | None = None
    route: Route = Route.UNDECIDED
    # Known once the response has its route.
    reader: Reader = "client"
    filters: list[StreamFilter] = field(default_factory=list)
    # Bytes that the filters hold.
    kept: int = 0
    findings: list[Finding] = field(default_factory=list)
    content_sha256: str | None = None
    # A short body as it was cleaned, and what its worker found in it for tracing.
    read_ahead: tuple[Cleaned, Reading] | None = None
    # Why an allowed request got no answer from its origin.
    failure: str | None = None
    # What may help if the origin accepts no connection.
    unreachable_advice: str = ""
    # The style sheets that the page was judged without, each with the reason.
    unread_sheets: dict[str, str] = field(default_factory=dict)
    # The response is plainview's own, so no further stage runs.
    answered: bool = False
    # The client has the response's head, so a refusal can only cut the connection.
    streaming: bool = False
    # The request arrived whole and was put to the stages.
    judged: bool = False
    # The request passed every stage, and so has left for its origin.
    sent: bool = False
    recorded: bool = False
    # The client has hung up.
    abandoned: bool = False

    @staticmethod
    def of(flow: http.HTTPFlow) -> "Exchange | None":
        exchange: Exchange | None = getattr(flow, _ATTRIBUTE, None)
        return exchange

    def attach(self) -> None:
        setattr(self.flow, _ATTRIBUTE, self)

    @property
    def response(self) -> http.Response:
        assert self.flow.response
        return self.flow.response

    @property
    def flow_id(self) -> str:
        """Ties an action's entry in the log to that of its outcome."""
        return self.flow.id[:8]

    @property
    def content(self) -> Content:
        """The policy's `[content]` for this origin."""
        return self.policy.content.at(self.request.origin)

    @property
    def risk(self) -> int:
        return max((finding.risk for finding in self.findings), default=0)

    @property
    def is_shown(self) -> bool:
        """Whether a model may read the response as it is sent. If not, what is found in it taints nothing."""
        if self.reader == "script":
            return media_type(self.response.headers.get("content-type", "")).is_html
        return self.reader == "client"

    @property
    def refused(self) -> bool:
        return self.decision is not None and not self.decision.allowed

    def answer(self, response: http.Response) -> None:
        """Reply in the origin's place."""
        self.flow.response = response
        self.answered = True

    def fail(self, reason: str) -> None:
        """The request was allowed, but its origin gave no usable answer."""
        self.failure = reason
        self.answer(failure_page(self.request, reason))

    def refuse(self, decision: Decision) -> None:
        self.decision = decision
        if self.streaming:
            self.answered = True
        else:
            self.answer(block_page(self.request, decision, self.risk, self.task, was_sent=self.sent))


def lowered(headers: http.Headers) -> list[tuple[str, str]]:
    """Each field as text, with its name in lower case."""
    return [
        (name.decode("utf-8", "surrogateescape").lower(), value.decode("utf-8", "surrogateescape"))
        for name, value in headers.fields
    ]
