"""Keeps the ordinary headers of a request to the open web from carrying anything that the agent chose."""

import re

from plainview.caching import cache_short
from plainview.policy.config.schema import Policy
from plainview.policy.leaks.cookies import cookies_sent
from plainview.policy.leaks.memory import Memory, digest
from plainview.policy.leaks.secret_search import OWN_HEADERS
from plainview.policy.leaks.standing import is_only_a_browser, is_wary
from plainview.policy.origins import origin_of
from plainview.policy.request import Request
from plainview.policy.task import Task
from plainview.policy.urls.sites import site_of

_MAX_USER_AGENT = 512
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


def narrowed_headers(policy: Policy, task: Task, request: Request, memory: Memory) -> dict[str, str]:
    """What is sent in place of a restricted request's ordinary headers, whose values the agent could choose."""
    sent = request.headers
    accept = next((full for start, full in _ACCEPTS.items() if sent.get("accept", "").startswith(start)), "*/*")
    coding = "gzip" if "gzip" in sent.get("accept-encoding", "") else "identity"
    headers = {
        "user-agent": fixed_user_agent(policy, task, request, memory),
        "accept": accept,
        "accept-encoding": coding,
    }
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


def fixed_user_agent(policy: Policy, task: Task, request: Request, memory: Memory) -> str:
    """The one that the task sent before it had read anything."""
    is_unspoilt = is_only_a_browser(policy, task) and not (memory.begun or is_wary(task))
    own = request.headers.get("user-agent", "")[:_MAX_USER_AGENT] if is_unspoilt else ""
    return memory.user_agent or own or "Mozilla/5.0"
