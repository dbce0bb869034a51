"""The agent's words go only to named origins. One that only `*` allows gets nothing that the agent could have written.

Each check gives None for what may pass.
"""

from dataclasses import replace

from plainview.content.wording import OPEN_WEB_ADVICE
from plainview.policy.config.schema import Policy
from plainview.policy.decision import Decision
from plainview.policy.leaks.memory import Fact, Memory, digest
from plainview.policy.leaks.narrowing import is_ordinary_header
from plainview.policy.leaks.page_requests import is_asked_by_page
from plainview.policy.leaks.searches import is_engine, is_search
from plainview.policy.leaks.standing import (
    has_open_web,
    is_named,
    is_only_a_browser,
    is_wary,
    may_compose,
    may_follow_links,
)
from plainview.policy.origins import DEFAULT_PORTS, Origin, origin_of
from plainview.policy.parse.beacons import is_background
from plainview.policy.request import Request
from plainview.policy.task import Task
from plainview.policy.urls.sites import registrable_domain

RULE = "open-web"
ROBOTS = "/robots.txt"
_FOLLOW_LINKS = "open_web.follow_links = true"


def is_restricted(policy: Policy, task: Task, request: Request, admitted: Decision, memory: Memory, now: float) -> bool:
    """Whether the rule applies to a request that the origin check has admitted."""
    if admitted.reach != "public" or may_compose(policy, task) or is_named(policy, task, request.origin, now):
        return False
    if request.label == "subresource" and policy.subresource_origins.names(request.origin):
        return False
    return not is_asked_by_page(policy, task, request, memory, now)


def check_open_web(policy: Policy, task: Task, request: Request, memory: Memory) -> Decision | None:
    """For a request that `is_restricted`. A navigation waits for the owner, and anything else is refused."""
    origin, extra = request.origin, _extra_carrier(request)
    if not extra and _is_given(policy, task, request, memory):
        return None
    is_link = not extra and (digest("link", request.url) in memory or _is_front_page(request))
    if request.label == "subresource" or request.is_message or is_background(request):
        why = f"The request carries {extra}." if extra else "No page that the task loaded has this exact address."
        decision = _hold(task, origin, why, f'{"allow" if extra else "subresources"} = ["{origin}"]')
        return replace(decision, verdict="block", code=RULE, quiet=is_background(request))
    if is_link:
        return _hold(task, origin, "Which link it follows could say what it knows.", _FOLLOW_LINKS)
    why = f"The request carries {extra}" if extra else "The task was not shown this address"
    return _hold(task, origin, f"{why}, so it may hold the agent's own words.")


def check_typing(policy: Policy, task: Task, frame_url: str, now: float, *, is_search: bool = False) -> Decision | None:
    """For keys, a paste, a drop, the answer to a prompt() or code, by the frame that receives them."""
    origin = origin_of(frame_url)
    if not _is_unnamed(policy, task, origin, now) or (origin and is_search and is_engine(origin)):
        return None
    return _hold(task, origin, "The page would hear what the agent types.")


def may_hear(policy: Policy, task: Task, origin: Origin, now: float) -> bool:
    """Whether the gate may have let keys through to a frame. Any other that gets them has taken the focus."""
    if policy.observe or not _is_unnamed(policy, task, origin, now) or is_engine(origin) or task.was_typed_on(origin):
        return True
    return any(each.for_words and each.page == str(origin) and now < each.expires for each in task.handovers)


def check_gesture(policy: Policy, task: Task, frame_url: str, now: float) -> Decision | None:
    """For a click, a key that types nothing, a choice or a scroll."""
    origin = origin_of(frame_url)
    if may_follow_links(policy, task) or not _is_unnamed(policy, task, origin, now):
        return None
    return _hold(task, origin, "Which step it takes could tell the page what it knows.", _FOLLOW_LINKS)


def check_address(policy: Policy, task: Task, url: str, memory: Memory, now: float) -> Decision | None:
    """For the parts of an address that a page reads and the proxy never sees: its fragment and its user name."""
    address, _, fragment = url.strip().partition("#")
    authority = address.replace("\\", "/").partition(":")[2].lstrip("/").partition("/")[0].partition("?")[0]
    origin = origin_of(address)
    if not (fragment or "@" in authority) or not _is_unnamed(policy, task, origin, now):
        return None
    if origin and "@" not in authority:
        request = Request.to("GET", address)
        if _is_first(policy, task, request, memory) or digest("fragment", request.url, fragment) in memory:
            return None
    part = "user name" if "@" in authority else "fragment"
    return _hold(task, origin, f"The page would read the {part} that the agent wrote in the address.")


def _is_unnamed(policy: Policy, task: Task, origin: Origin | None, now: float) -> bool:
    if not has_open_web(policy, task) or may_compose(policy, task):
        return False
    return origin is None or not is_named(policy, task, origin, now)


def _is_given(policy: Policy, task: Task, request: Request, memory: Memory) -> bool:
    """Whether the address holds nothing of the agent's, or goes where such words are safe."""
    if any(digest(fact, request.url) in memory for fact in _facts_that_suffice(policy, task, request)):
        return True
    if request.label == "subresource" or is_background(request):
        return False
    if may_follow_links(policy, task) and _is_front_page(request):
        return True
    is_engines_robots = request.target == ROBOTS and is_engine(request.origin)
    return is_engines_robots or is_search(request) or _is_first(policy, task, request, memory)


def _facts_that_suffice(policy: Policy, task: Task, request: Request) -> list[Fact]:
    if may_follow_links(policy, task) and (request.label != "subresource" or not is_wary(task)):
        return ["link", "resource", "redirect", "sent"]
    if request.label == "subresource":
        return ["resource"]
    is_frame = request.label == "navigation" and not request.is_top_level
    return ["redirect", "sent", "resource"] if is_frame else ["redirect", "sent"]


def _is_first(policy: Policy, task: Task, request: Request, memory: Memory) -> bool:
    """A robots.txt does not use the first request up, so only one may come before it. That one fixes the User-Agent."""
    if memory.begun or is_wary(task) or not is_only_a_browser(policy, task):
        return False
    return request.target != ROBOTS or not memory.user_agent


def _is_front_page(request: Request) -> bool:
    origin = request.origin
    if request.target not in ("/", ROBOTS) or origin.port != DEFAULT_PORTS[origin.scheme]:
        return False
    domain = registrable_domain(origin.host)
    return domain is not None and origin.host in (domain, f"www.{domain}")


def _extra_carrier(request: Request) -> str:
    if request.is_message or request.opens_socket:
        return "a WebSocket"
    if request.body:
        return "a body"
    if request.method not in ("GET", "HEAD"):
        return "a method other than GET"
    return "" if all(map(is_ordinary_header, request.headers)) else "headers of its own"


def _hold(task: Task, origin: Origin | None, why: str, policy_line: str = "") -> Decision:
    reason, remedy = f"Only `*` allows {origin or 'this page'}.", "Name the origin in the policy:"
    if policy_line == _FOLLOW_LINKS:
        remedy = "Let the task follow the links that it was shown:"
    if is_wary(task):
        state = "has read a prompt injection" if task.tainted_by else f"is private ({task.private})"
        reason = f"The task {state}, and only `*` allows {origin or 'this page'}."
    if is_wary(task) and policy_line == _FOLLOW_LINKS:
        # A task may outlive its proxy, so without this its owner would never find the way back to the open web.
        afresh = f"new {task.id}` for a new job" if task.private else f"clear {task.id}` once you have reviewed it"
        remedy = f"Run `plainview task {afresh}, or l{remedy[1:]}"
    policy_line = policy_line or (f'allow = ["{origin}"]' if origin else "")
    advice = "" if is_wary(task) else OPEN_WEB_ADVICE
    return Decision(
        "hold", "not-approved", f"{reason} {why}", remedy if policy_line else "", policy_line, RULE, advice=advice
    )
