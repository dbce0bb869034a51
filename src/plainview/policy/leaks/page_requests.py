"""Tells what a page asks for by itself from what may hold the agent's words or the owner's data."""

from plainview.policy.config.schema import Policy
from plainview.policy.config.trust import Level
from plainview.policy.leaks.memory import Memory, digest
from plainview.policy.leaks.searches import has_shortcut, is_engine
from plainview.policy.leaks.standing import is_named, is_only_a_browser, is_trusted, is_wary, may_follow_links
from plainview.policy.origins import Origin, origin_of
from plainview.policy.request import Request
from plainview.policy.task import Task
from plainview.policy.urls.sites import site_of


def is_from_a_page(request: Request) -> bool:
    """Whether a browser says that a page caused the request. It has no Sec-Fetch headers for plain HTTP or a socket."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] != "none"
    if not headers.get("user-agent", "").startswith("Mozilla/"):
        return False
    if request.opens_socket:
        return "origin" in headers
    return request.origin.scheme == "http" and (request.label == "subresource" or "referer" in headers)


def asking_page(request: Request) -> Origin | None:
    """None if the request does not say."""
    headers = request.headers
    if headers.get("sec-fetch-site") == "same-origin":
        return request.origin
    return origin_of(headers.get("origin", "")) or origin_of(headers.get("referer", ""))


def asking_site(request: Request) -> str | None:
    page = asking_page(request)
    return site_of(page.host) if page else None


def is_asked_by_page(policy: Policy, task: Task, request: Request, memory: Memory, now: float) -> bool:
    """Whether the request comes from a page that knows nothing of the owner's, and has not heard the agent."""
    if not (is_from_a_page(request) and is_only_a_browser(policy, task)) or has_shortcut(request):
        return False
    if not task.gated and (is_wary(task) or _has_typed_unasked(policy, task, now)):
        return False
    if request.is_top_level and not may_follow_links(policy, task):
        return False
    page, host = asking_page(request), request.origin.host
    if page is None:  # It may be any of the task's pages.
        return memory.begun and not (task.private or task.typed_on) and host not in memory.spelled.to(None)
    site = site_of(page.host)
    # A page that this task did not load may be left from another, which was signed in.
    if digest("page", str(page)) not in memory or site in memory.signed_in or is_trusted(policy, task, page, now):
        return False
    if task.was_typed_on(page) and site_of(host) != site:
        return False
    return host == page.host or host not in memory.spelled.to(site)


def is_idle_chatter(policy: Policy, task: Task, request: Request, memory: Memory, now: float) -> bool:
    """Whether a script's request can carry neither the owner's authority nor their words.

    The caller sees to it that the request has no credential, and that it dials only a public address.
    """
    page = asking_page(request)
    if not (task.gated and page and request.label == "subresource") or task.tainted_by:
        return False
    connected = (page, request.origin) if request.is_message else (page,)
    if any(digest("public", str(origin)) not in memory for origin in connected):
        return False
    if not is_asked_by_page(policy, task, request, memory, now):
        return False
    return all(
        policy.trust.level(party) is Level.LOW
        and not (is_trusted(policy, task, party, now) or task.was_typed_on(party))
        for party in (page, request.origin)
    )


def _has_typed_unasked(policy: Policy, task: Task, now: float) -> bool:
    """With no gate, nothing stopped the typing, and the page that heard it may have told any other."""
    places = map(origin_of, task.typed_on)
    return not all(place and (is_engine(place) or is_named(policy, task, place, now)) for place in places)
