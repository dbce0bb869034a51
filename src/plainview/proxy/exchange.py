"""One request and its response, with everything that the stages have learned of them."""

from dataclasses import dataclass, field
from typing import Protocol

from mitmproxy import http

from plainview.content.routing import Route
from plainview.content.values import Finding, Settings
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.carried import Carried
from plainview.policy.memory import NO_MEMORY, Memory
from plainview.policy.models import Model
from plainview.proxy.block_page import block_page

METADATA_KEY = "plainview"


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
    route: Route = Route.UNDECIDED
    filters: list[StreamFilter] = field(default_factory=list)
    # Bytes that the filters hold.
    kept: int = 0
    findings: list[Finding] = field(default_factory=list)
    content_sha256: str | None = None
    # Why an allowed request got no answer from its origin.
    failure: str | None = None
    # The response is plainview's own, so no further stage runs.
    answered: bool = False
    # The client has the response's head, so a refusal can only cut the connection.
    streaming: bool = False
    # The request arrived whole and was put to the stages.
    judged: bool = False
    recorded: bool = False
    # The client has hung up.
    abandoned: bool = False

    @staticmethod
    def of(flow: http.HTTPFlow) -> "Exchange | None":
        exchange: Exchange | None = flow.metadata.get(METADATA_KEY)
        return exchange

    @property
    def response(self) -> http.Response:
        assert self.flow.response
        return self.flow.response

    @property
    def risk(self) -> int:
        return max((finding.risk for finding in self.findings), default=0)

    @property
    def refused(self) -> bool:
        return self.decision is not None and not self.decision.allowed

    def answer(self, response: http.Response) -> None:
        """Reply in the origin's place."""
        self.flow.response = response
        self.answered = True

    def refuse(self, decision: Decision) -> None:
        self.decision = decision
        if self.streaming:
            self.answered = True
        else:
            self.answer(block_page(self.request, decision, self.risk))


def lowered(headers: http.Headers) -> list[tuple[str, str]]:
    """Each field as text, with its name in lower case."""
    return [
        (name.decode("utf-8", "surrogateescape").lower(), value.decode("utf-8", "surrogateescape"))
        for name, value in headers.fields
    ]
