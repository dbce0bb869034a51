"""What an exchange teaches its task. The proxy and a replay of a capture both go through these.

For an allowed exchange, in order: `from_request`, `from_head`, and `from_survey` of `survey.survey_body`.
"""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from plainview.policy.config.schema import Policy
from plainview.policy.leaks import url_extraction
from plainview.policy.leaks.check import holds
from plainview.policy.leaks.cookies import Cookie, secrecy
from plainview.policy.leaks.memory import Lesson, Memory, Secret, digest, may_go, needle_of
from plainview.policy.leaks.page_requests import asking_site, is_asked_by_page
from plainview.policy.leaks.response_facts import MAX_REFERENCES, Scope, Survey, survey_references
from plainview.policy.leaks.secret_search import Carried, is_credential_header, search, search_text, secrets_in
from plainview.policy.leaks.sign_in import (
    audiences,
    credentials_in_header,
    credentials_sent,
    is_anonymous,
    is_callback,
    older_sessions,
    was_referred,
)
from plainview.policy.leaks.standing import has_open_web, is_trusted, is_wary
from plainview.policy.leaks.visits import from_visit, may_be_told, spelled_for
from plainview.policy.origins import origin_of
from plainview.policy.request import Request
from plainview.policy.task import Task
from plainview.policy.urls.sites import site_of, site_of_url
from plainview.secrets.key_formats import JWT, find_keys, format_of

type Headers = Sequence[tuple[str, str]]

NOTHING = Lesson()
_MAX_EMBEDDED_TOKENS = 4
_HTTP_ONLY = re.compile(r";\s*httponly\s*(?:[;=]|$)", re.IGNORECASE)
_COOKIE_SCOPE = re.compile(r";\s*((?:domain|path)\s*=[^;]*)", re.IGNORECASE)
_LINK_TARGET = re.compile(r"<([^<>]*)>")


def from_request(policy: Policy, task: Task, request: Request, memory: Memory, carried: Carried, now: float) -> Lesson:
    """The credentials that an allowed request sends, whether it makes the task private, and where it went."""
    origin, site = request.origin, site_of(request.origin.host)
    lesson = from_visit(policy, task, request, memory, now) or NOTHING
    if not task.private and is_trusted(policy, task, origin, now):
        lesson += Lesson(private=f"it read {origin}, which is trusted")
    for secret in credentials_sent(request):
        if secret.kind == "password":
            lesson += Lesson((secret,)) + _signing_in(request, f"it logged in to {origin}")
        elif not is_anonymous(task, request, memory):
            lesson += _sent(secret, task, memory) + _signing_in(request, f"it sent a credential to {origin}")
    for secret in older_sessions(policy, request, memory):
        lesson += _sent(secret, task, memory)
        if task.client != "browser" and site not in memory.signed_in:  # A launched browser started with none.
            lesson += Lesson(private=f"it sent {origin} a cookie from before the task", signed_in=(site,))
    may_be_referred = request.label != "subresource" and site not in memory.signed_in
    if may_be_referred and (asking_site(request) in memory.signed_in or is_callback(request)):
        lesson += Lesson(permits=(was_referred(site),))
    keys = tuple(
        Secret(item.value, site, "token") for item in carried.items if item.format and item.place == "credentials"
    )
    return _without_borrowed(lesson + Lesson(keys), memory) if keys or lesson.secrets else lesson


def from_head(
    policy: Policy, task: Task, request: Request, status: int, headers: Headers, memory: Memory, now: float
) -> Lesson:
    """The cookies and tokens that a response sets, and where it redirects. Header names are in lower case."""
    if request.destination != "document" and not any(_may_teach(name) for name, _ in headers):
        return NOTHING
    site, scope = site_of(request.origin.host), scope_of(policy, task, request, memory, now)
    named = list(_references_in(request, status, headers))
    own_urls = unquote(" ".join([request.target, *(r.target for r in named if site_of(r.origin.host) == site)]))
    lesson, tokens, keys = NOTHING, [], []
    for name, value in headers:
        if name == "set-cookie":
            cookie, http_only = Cookie.parse(value.partition(";")[0]), bool(_HTTP_ONLY.search(value))
            kind = secrecy(cookie, policy.secrets.public_cookies, http_only=http_only, in_url=cookie.value in own_urls)
            slot = " ".join([request.origin.host, cookie.name, *sorted(_COOKIE_SCOPE.findall(value.lower()))])
            may_be_sign_in = kind == "cookie" and (site in memory.signed_in or was_referred(site) in memory)
            if kind and not may_be_sign_in and memory.has_many_secrets_of(site):
                slot = "surplus"
            secret = Secret(cookie.value if kind else "", site, kind or "cookie", slot)
            lesson += Lesson((secret,), (cookie.was_set_by(site),))
            is_own = request.label != "subresource" or asking_site(request) == site
            if kind == "cookie" and is_own and was_referred(site) in memory:
                lesson += Lesson(private=f"it was signed in to {request.origin}", signed_in=(site,))
        elif is_credential_header(name):
            tokens += credentials_in_header(value)
        elif name == "location":
            data = unquote(value).encode(errors="replace")
            keys += [data[key.start : key.end].decode() for key in find_keys(data)]
    if request.destination == "document":
        lesson += Lesson(shown=(digest("page", str(request.origin)),))
    if not named and not tokens:
        return lesson
    survey = replace(survey_references(request, named, scope), keys=tuple(keys), tokens=tuple(tokens))
    if 300 <= status < 400 and was_referred(site) in memory and request.label != "subresource":
        lesson += Lesson(permits=tuple(was_referred(outlet.site) for outlet in survey.outlets))
    if scope.urls and not scope.named and request.label != "subresource" and is_wary(task):
        # This navigation was approved, and its site can put nothing into the next URL that it has not been told.
        onward = (each for each in named if each.use == "link" and each.origin.host not in scope.spelled)
        lesson += Lesson(shown=tuple(digest("redirect", url) for each in onward for url in each.spellings()))
    # The cookie that a redirect sets is often the very value that it sends on.
    return lesson + from_survey(policy, task, request, survey, memory, now, Memory(lesson))


def from_live_page(policy: Policy, task: Task, url: str, links: Sequence[str], memory: Memory, now: float) -> Lesson:
    """The links that a page's scripts have built. Each counts as shown if a click on it would pass.

    A page that may have been told the agent's words could have put them into any of its links.
    """
    page = origin_of(url)
    if not page or may_be_told(policy, task, page, now) or task.was_typed_on(page):
        return NOTHING
    found = [each for link in links[:MAX_REFERENCES] for each in url_extraction.resolve("link", link, url)]
    click = {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate", "sec-fetch-dest": "document", "referer": url}
    passing = {
        origin
        for origin in {each.origin for each in found}
        if is_asked_by_page(policy, task, Request("GET", origin, "/", click), memory, now)
    }
    request, given = Request.to("GET", url), [each for each in found if each.origin in passing]
    return Lesson(shown=survey_references(request, given, scope_of(policy, task, request, memory, now)).shown)


def scope_of(policy: Policy, task: Task, request: Request, memory: Memory, now: float) -> Scope:
    urls = has_open_web(policy, task)
    secrets = memory.has_secrets_of(site_of(request.origin.host)) or is_trusted(policy, task, request.origin, now)
    if not urls:
        return Scope(urls, secrets, named=False)
    named = may_be_told(policy, task, request.origin, now)
    return Scope(urls, secrets, named, spelled_for(policy, task, request, memory, now))


def from_survey(
    policy: Policy, task: Task, request: Request, survey: Survey, memory: Memory, now: float, *fresh: Memory
) -> Lesson:
    """`fresh` holds secrets of this same response, which `memory` does not have yet."""
    site = site_of(request.origin.host)
    lesson = Lesson(shown=survey.shown)
    # A page that signs in at another site is given the token. Any client can claim an Origin, but a POST that
    # claims one is judged by that origin's trust.
    page = site_of_url(request.headers.get("origin", "")) if request.method == "POST" else None
    sent = _sent_among(request, survey.tokens + survey.keys)
    for token in survey.tokens:
        others = [*audiences(token), *filter(None, [page])] if token not in sent else []
        permits = tuple(may_go(token, other) for other in others)
        lesson += Lesson((Secret(token, site, "token", slot="granted"),), permits)
        if not is_anonymous(task, request, memory):
            lesson += _signing_in(request, f"it logged in to {request.origin}")
    if site in memory.signed_in:
        lesson += Lesson(permits=tuple(was_referred(outlet.site) for outlet in survey.outlets))
    permits = tuple(may_go(key, site) for key in survey.keys)
    if survey.keys and _is_public(policy, task, request, now):
        published = (key for key in survey.keys if (kind := format_of(key)) and kind.published)
        permits += tuple(may_go(key, "*") for key in published if key not in sent)
    else:
        lesson += Lesson(
            tuple(Secret(token, site, "identifier", slot="embedded") for token in _embedded_tokens(survey))
        )
    lesson = _without_borrowed(lesson, memory) + Lesson(permits=permits)
    return lesson + Lesson(permits=tuple(_sent_on(request, survey, [memory, *fresh])))


def _sent(secret: Secret, task: Task, memory: Memory) -> Lesson:
    """Clients sign each request anew, and scripts renew cookies. What signed the task in is kept for good."""
    if secret in memory.owners(secret.value):
        return NOTHING
    is_later = secret.site in memory.signed_in or (task.client == "browser" and secret.kind != "token")
    return Lesson((replace(secret, slot=f"sent {secret.kind}") if is_later else secret,))


def _signing_in(request: Request, why: str) -> Lesson:
    """A page whose script signs in at another site holds the owner's data from then on."""
    page = asking_site(request) if request.label == "subresource" else None
    return Lesson(private=why, signed_in=(site_of(request.origin.host), *filter(None, [page])))


def _may_teach(header: str) -> bool:
    return header in ("set-cookie", "location", "refresh", "link") or is_credential_header(header)


def _embedded_tokens(survey: Survey) -> list[str]:
    """The JSON web tokens that a private page holds for its scripts. A gallery's signed URLs would fill the memory."""
    in_urls = b"".join(outlet.text for outlet in survey.outlets)
    tokens = (key for key in survey.keys if key not in survey.tokens and key.encode() not in in_urls)
    return list(itertools.islice((token for token in tokens if format_of(token) is JWT), _MAX_EMBEDDED_TOKENS))


def _sent_on(request: Request, survey: Survey, memories: list[Memory]) -> Iterator[bytes]:
    """Permits for what the site's own redirects, links and forms send elsewhere, unless the request dictated it."""
    site, find = site_of(request.origin.host), search_text if survey.keys else secrets_in
    found = {
        (item.value, outlet.site, outlet.echoed)
        for outlet in survey.outlets
        for memory in memories
        for item in find(outlet.text, "URL", memory)
        if holds(memory, site, item.value) or not memories[0].owners(item.value)
    }
    sent = _sent_among(request, {value for value, _, echoed in found if echoed})
    return (may_go(value, to) for value, to, echoed in found if not (echoed and value in sent))


def _without_borrowed(lesson: Lesson, memory: Memory) -> Lesson:
    """Being sent a value does not make it the site's own, if it is another site's or everyone's."""

    def is_own(secret: Secret) -> bool:
        sites = {owner.site for owner in memory.owners(secret.value)}
        return secret.site in sites if sites else may_go(secret.value, "*") not in memory

    return replace(lesson, secrets=tuple(filter(is_own, lesson.secrets)))


def _references_in(request: Request, status: int, headers: Headers) -> Iterator[url_extraction.Reference]:
    for name, value in headers:
        if name == "location" and 300 <= status < 400:
            yield from url_extraction.resolve(
                "resource" if request.label == "subresource" else "link", value, request.url
            )
        elif name == "refresh":
            yield from url_extraction.in_refresh(value, request.url)
        elif name == "link":
            for target in _LINK_TARGET.findall(value):
                yield from url_extraction.resolve("data", target, request.url)


def _sent_among(request: Request, values: Collection[str]) -> set[str]:
    """Those that stand in the request's URL or body, which a site may merely be repeating."""
    if not values:
        return set()
    probe = Memory(Lesson(tuple(Secret(value, "") for value in values)))
    needles = {needle_of(item.value) for item in search(request, probe).items if item.place in ("URL", "body")}
    return {value for value in values if needle_of(value) in needles}


def _is_public(policy: Policy, task: Task, request: Request, now: float) -> bool:
    """Whether anyone who asked would have been given this response."""
    if request.destination == "resource":
        return True
    signed_in = task.private and any(name == "cookie" or is_credential_header(name) for name in request.headers)
    return not signed_in and not is_trusted(policy, task, request.origin, now)
