"""What the open-web rule has to remember of a request: that it was made, and which hosts it spelled."""

import contextlib

from plainview.content.values import UnreadableError
from plainview.policy.config.schema import Policy
from plainview.policy.leaks.memory import Fact, Lesson, Memory, digest
from plainview.policy.leaks.narrowing import fixed_user_agent
from plainview.policy.leaks.open_web import ROBOTS
from plainview.policy.leaks.page_requests import is_from_a_page
from plainview.policy.leaks.searches import is_engine
from plainview.policy.leaks.spelled_hosts import Spelled, names_in
from plainview.policy.leaks.standing import has_open_web, is_named
from plainview.policy.origins import Origin
from plainview.policy.parse.beacons import is_background
from plainview.policy.parse.body import plain_body
from plainview.policy.request import Request
from plainview.policy.task import Task
from plainview.policy.urls.sites import site_of

_SHOWN: tuple[Fact, ...] = ("link", "resource", "redirect")


def from_visit(policy: Policy, task: Task, request: Request, memory: Memory, now: float) -> Lesson | None:
    lesson = None
    if not (memory.begun and memory.user_agent) and not is_background(request):
        lesson = Lesson(user_agent=fixed_user_agent(policy, task, request, memory), begun=request.target != ROBOTS)
    if not has_open_web(policy, task):
        return lesson
    sent = _addresses(request) if request.label != "subresource" and request.method in ("GET", "HEAD") else []
    is_written = request.destination != "resource" and _may_be_written(policy, task, request, memory, now)
    site, names = site_of(request.origin.host), names_in(_text_of(request)) if is_written else []
    visit = Lesson(shown=tuple(digest("sent", url) for url in sent), spelled=tuple((site, name) for name in names))
    return lesson + visit if lesson else visit


def spelled_for(policy: Policy, task: Task, request: Request, memory: Memory, now: float) -> Spelled:
    """The hosts that the answer to a request may be repeating. An engine shows nothing of an earlier search."""
    is_written = _may_be_written(policy, task, request, memory, now)
    spelled = Spelled.of(names_in(request.target.encode(errors="replace")) if is_written else ())
    if is_engine(request.origin) and not (request.body or is_named(policy, task, request.origin, now)):
        return spelled
    return spelled + memory.spelled.to(site_of(request.origin.host))


def may_be_told(policy: Policy, task: Task, origin: Origin, now: float) -> bool:
    """Whether the agent's words go to this origin unasked."""
    return is_engine(origin) or is_named(policy, task, origin, now) or policy.subresource_origins.names(origin)


def _may_be_written(policy: Policy, task: Task, request: Request, memory: Memory, now: float) -> bool:
    if not request.body and any(digest(fact, request.url) in memory for fact in _SHOWN):
        return False
    return not is_from_a_page(request) or may_be_told(policy, task, request.origin, now)


def _addresses(request: Request) -> list[str]:
    """A browser that is given an http address tries https first, and falls back."""
    origins = [request.origin]
    if (request.origin.scheme, request.origin.port) == ("https", 443) and request.label == "navigation":
        origins.append(Origin("http", request.origin.host, 80))
    return [f"{origin}{target}" for origin in origins for target in (request.target, ROBOTS)]


def _text_of(request: Request) -> bytes:
    body = request.body
    with contextlib.suppress(UnreadableError):
        body = plain_body(request)
    return request.target.encode(errors="replace") + b"\0" + body
