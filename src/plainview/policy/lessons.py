"""What an exchange teaches its task. The proxy and a replay of a capture both go through these.

For an allowed exchange, in order: `from_request`, `from_head`, and `from_survey` of `survey.survey_body`.
"""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from plainview.policy import references
from plainview.policy.carried import Carried, is_credential_header, search, search_text, secrets_in
from plainview.policy.cookies import Cookie, cookies_sent, is_session_like, secrecy
from plainview.policy.key_formats import JWT, find_keys, format_of
from plainview.policy.leaks import holds
from plainview.policy.memory import Lesson, Memory, Secret, digest, may_go, needle_of
from plainview.policy.open_web import has_open_web, is_named
from plainview.policy.request import Request
from plainview.policy.schema import Policy
from plainview.policy.sign_in import audiences, credentials_in_fields, credentials_in_header
from plainview.policy.sites import site_of, site_of_url
from plainview.policy.survey import Scope, Survey, survey_references
from plainview.policy.task import Task
from plainview.policy.trust import Level

type Headers = Sequence[tuple[str, str]]

NOTHING = Lesson()
_MAX_USER_AGENT = 512
_MAX_EMBEDDED_TOKENS = 4
_HTTP_ONLY = re.compile(r";\s*httponly\s*(?:[;=]|$)", re.IGNORECASE)
_LINK_TARGET = re.compile(r"<([^<>]*)>")


def from_request(policy: Policy, task: Task, request: Request, memory: Memory, carried: Carried, now: float) -> Lesson:
    """The credentials that an allowed request sends, and whether it makes the task private."""
    origin, site = request.origin, site_of(request.origin.host)
    is_settled = memory.user_agent or task.private or task.tainted_by
    lesson = NOTHING if is_settled else Lesson(user_agent=request.headers.get("user-agent", "")[:_MAX_USER_AGENT])
    if not task.private and _is_trusted(policy, task, request, now):
        lesson += Lesson(private=f"it read {origin}, which is trusted")
    for secret in _credentials_sent(request):
        verb = "logged in to" if secret.kind == "password" else "sent a credential to"
        lesson += Lesson((secret,), private=f"it {verb} {origin}")
    public = policy.secrets.public_cookies
    for _, cookie, was_set in cookies_sent(request.headers.get("cookie", ""), site):
        if was_set not in memory and ((kind := secrecy(cookie, public)) or is_session_like(cookie.name, public)):
            sent = Secret(cookie.value, site, kind) if kind else None
            secrets = (sent,) if sent and sent not in memory.owners(sent.value) else ()
            lesson += Lesson(secrets, private=f"it sent {origin} a cookie from before the task")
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
            lesson += Lesson((Secret(cookie.value, site, kind),) if kind else (), (cookie.was_set_by(site),))
        elif is_credential_header(name):
            tokens += credentials_in_header(value)
        elif name == "location":
            data = unquote(value).encode(errors="replace")
            keys += [data[key.start : key.end].decode() for key in find_keys(data)]
    if scope.urls and request.destination == "document":
        lesson += Lesson(shown=(digest("page", str(request.origin)),))
    if not named and not tokens:
        return lesson
    survey = replace(survey_references(request, named, scope), keys=tuple(keys), tokens=tuple(tokens))
    if scope.urls and not scope.named and request.label != "subresource" and (task.private or task.tainted_by):
        # This navigation was approved, and its site can put nothing into the next URL that it has not been told.
        onward = (url for reference in named if reference.use == "link" for url in reference.spellings())
        lesson += Lesson(shown=tuple(digest("redirect", url) for url in onward))
    # The cookie that a redirect sets is often the very value that it sends on.
    return lesson + from_survey(policy, task, request, survey, memory, now, Memory(lesson))


def scope_of(policy: Policy, task: Task, request: Request, memory: Memory, now: float) -> Scope:
    urls = has_open_web(policy, task)
    secrets = memory.has_secrets_of(site_of(request.origin.host)) or _is_trusted(policy, task, request, now)
    return Scope(urls, secrets, urls and is_named(policy, task, request.origin, now))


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
        lesson += Lesson((Secret(token, site, "token"),), permits, private=f"it logged in to {request.origin}")
    permits = tuple(may_go(key, site) for key in survey.keys)
    if survey.keys and _is_public(policy, task, request, now):
        published = (key for key in survey.keys if (kind := format_of(key)) and kind.published)
        permits += tuple(may_go(key, "*") for key in published if key not in sent)
    else:
        lesson += Lesson(tuple(Secret(token, site, "identifier") for token in _embedded_tokens(survey)))
    lesson = _without_borrowed(lesson, memory) + Lesson(permits=permits)
    return lesson + Lesson(permits=tuple(_sent_on(request, survey, [memory, *fresh])))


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


def _credentials_sent(request: Request) -> Iterator[Secret]:
    site = site_of(request.origin.host)
    for name, value in request.headers.items():
        if value and is_credential_header(name):  # One too plain to search for still makes the task private.
            yield from (Secret(token, site, "token") for token in credentials_in_header(value) or [""])
    if request.body or "?" in request.target:
        yield from (Secret(value, site, kind) for value, kind in credentials_in_fields(request))


def _without_borrowed(lesson: Lesson, memory: Memory) -> Lesson:
    """Being sent a value does not make it the site's own, if it is another site's or everyone's."""

    def is_own(secret: Secret) -> bool:
        sites = {owner.site for owner in memory.owners(secret.value)}
        return secret.site in sites if sites else may_go(secret.value, "*") not in memory

    return replace(lesson, secrets=tuple(filter(is_own, lesson.secrets)))


def _references_in(request: Request, status: int, headers: Headers) -> Iterator[references.Reference]:
    for name, value in headers:
        if name == "location" and 300 <= status < 400:
            yield from references.resolve("resource" if request.label == "subresource" else "link", value, request.url)
        elif name == "refresh":
            yield from references.in_refresh(value, request.url)
        elif name == "link":
            for target in _LINK_TARGET.findall(value):
                yield from references.resolve("data", target, request.url)


def _sent_among(request: Request, values: Collection[str]) -> set[str]:
    """Those that stand in the request's URL or body, which a site may merely be repeating."""
    if not values:
        return set()
    probe = Memory(Lesson(tuple(Secret(value, "") for value in values)))
    needles = {needle_of(item.value) for item in search(request, probe).items if item.place in ("URL", "body")}
    return {value for value in values if needle_of(value) in needles}


def _is_trusted(policy: Policy, task: Task, request: Request, now: float) -> bool:
    return policy.trust.level(request.origin) >= Level.MEDIUM or bool(task.elevations_on(request.origin, now))


def _is_public(policy: Policy, task: Task, request: Request, now: float) -> bool:
    """Whether anyone who asked would have been given this response."""
    if request.destination == "resource":
        return True
    signed_in = task.private and any(name == "cookie" or is_credential_header(name) for name in request.headers)
    return not signed_in and not _is_trusted(policy, task, request, now)
