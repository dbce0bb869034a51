"""What `*` still allows once a task knows something, or may have been fooled: nothing that it could write itself."""

import re

from plainview.caching import cache_short
from plainview.policy.carried import OWN_HEADERS
from plainview.policy.cookies import cookies_sent
from plainview.policy.decision import Decision, refusal
from plainview.policy.memory import Fact, Memory, digest
from plainview.policy.origins import Origin, origin_of
from plainview.policy.patterns import OriginList
from plainview.policy.request import Request
from plainview.policy.schema import Policy
from plainview.policy.sites import site_of
from plainview.policy.task import Task

RULE = "open-web"

# What browsers and HTTP libraries add unasked. `narrowed_headers` keeps them from carrying anything.
_ORDINARY = re.compile(
    r"accept(?:-encoding|-language|-charset)?|cache-control|connection|content-length|cookie|dnt|host|keep-alive|origin"
    r"|if-(?:none-match|modified-since|range)|pragma|priority|purpose|range|referer|save-data|te|user-agent|x-client-data"
    r"|upgrade-insecure-requests|device-memory|downlink|dpr|ect|rtt|(?:viewport-)?width|available-dictionary|sec-.*|:.*"
)
_FIXED_VALUES = {
    "range": re.compile("bytes=0-"),
    "sec-fetch-dest": re.compile("document|iframe|image|style|script|font|audio|video|track|manifest|empty"),
    "sec-fetch-mode": re.compile("navigate|cors|no-cors|same-origin"),
    "sec-fetch-site": re.compile("none|same-origin|same-site|cross-site"),
    "upgrade-insecure-requests": re.compile("1"),
}
_ACCEPTS = {
    "text/html": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "text/css": "text/css,*/*;q=0.1",
    "image/": "image/webp,image/svg+xml,image/*,*/*;q=0.8",
    "application/json": "application/json, */*;q=0.8",
}


def has_open_web(policy: Policy, task: Task) -> bool:
    """Whether `*` stands anywhere in the task's grant."""
    lists = (policy.allowed_origins, policy.subresource_origins, task.allowed_origins)
    return any(origins.has_wildcard for origins in lists)


def is_named(policy: Policy, task: Task, origin: Origin, now: float) -> bool:
    """Whether the owner has spoken of this origin, other than by `*` or to call it untrusted."""
    lists = [policy.allowed_origins, task.allowed_origins, policy.subresource_origins]
    return any(origins.names(origin) for origins in lists) or _is_vouched_for(policy, task, origin, now)


def is_restricted(policy: Policy, task: Task, origin: Origin, admitted: Decision, now: float) -> bool:
    """Whether the rule applies to a request that the origin check has admitted."""
    knows_something = bool(task.private or task.tainted_by)
    return knows_something and admitted.reach == "public" and not _is_vouched_for(policy, task, origin, now)


def check_open_web(policy: Policy, task: Task, request: Request, memory: Memory) -> Decision | None:
    """For a request that `is_restricted`. None lets it pass."""
    extra = _extra_carrier(request)
    if not extra and any(digest(fact, request.url) in memory for fact in _facts_that_suffice(policy, request)):
        return None
    origin = request.origin
    state = "has read a prompt injection" if task.tainted_by else f"is private ({task.private})"
    reason = f"The task {state}, and only `*` allows {origin}."
    if extra:
        reason += f" The request carries {extra}."
    # A task outlives its proxy, so without this its owner would never find the way back to the open web.
    afresh = f"new {task.id}` for a new job" if task.private else f"clear {task.id}` once you have reviewed it"
    name_it = f"Run `plainview task {afresh}, or name the origin in the policy:"
    if request.label == "subresource" or request.is_message:
        reason += "" if extra else " No delivered content has this exact URL."
        key = "allow" if extra else "subresources"
        return refusal(RULE, reason, name_it, f'{key} = ["{origin}"]', RULE)
    if not extra and digest("link", request.url) in memory:
        remedy = "Name the origin in `allow`, or let the task follow the links that it was shown:"
        return Decision("hold", "not-approved", reason, remedy, "open_web.follow_links = true", RULE)
    return Decision("hold", "not-approved", reason, name_it, f'allow = ["{origin}"]', RULE)


def narrowed_headers(request: Request, memory: Memory) -> dict[str, str]:
    """What is sent in place of a restricted request's ordinary headers, whose values the agent could choose."""
    sent = request.headers
    accept = next((full for start, full in _ACCEPTS.items() if sent.get("accept", "").startswith(start)), "*/*")
    coding = "gzip" if "gzip" in sent.get("accept-encoding", "") else "identity"
    headers = {"user-agent": memory.user_agent or "Mozilla/5.0", "accept": accept, "accept-encoding": coding}
    headers |= {name: sent[name] for name, form in _FIXED_VALUES.items() if form.fullmatch(sent.get(name, ""))}
    for name, ending in (("origin", ""), ("referer", "/")):
        if (page := origin_of(sent.get(name, ""))) and digest("page", str(page)) in memory:
            headers[name] = f"{page}{ending}"
    cookies = cookies_sent(sent.get("cookie", ""), site_of(request.origin.host))
    headers["cookie"] = "; ".join(sorted({fact: pair for pair, _, fact in cookies if fact in memory}.values()))
    return {name: value for name, value in headers.items() if value}


@cache_short(512, 256)
def is_ordinary_header(name: str) -> bool:
    return name.startswith(OWN_HEADERS) or (_ORDINARY.fullmatch(name) is not None and "websocket" not in name)


def _is_vouched_for(policy: Policy, task: Task, origin: Origin, now: float) -> bool:
    elevated = (OriginList(elevation.origins) for elevation in task.elevations_on(origin, now))
    return policy.trust.names(origin) or any(origins.names(origin) for origins in elevated)


def _facts_that_suffice(policy: Policy, request: Request) -> list[Fact]:
    if request.label == "subresource":
        return ["resource"]
    facts: list[Fact] = ["redirect"]
    if request.headers.get("sec-fetch-dest", "document") != "document":
        facts.append("resource")  # A frame.
    return [*facts, "link"] if policy.open_web.follow_links else facts


def _extra_carrier(request: Request) -> str:
    if request.is_message or request.headers.get("upgrade", "").lower() == "websocket":
        return "a WebSocket"
    if request.body:
        return "a body"
    if request.method not in ("GET", "HEAD"):
        return "a method other than GET"
    return "" if all(map(is_ordinary_header, request.headers)) else "headers of its own"
