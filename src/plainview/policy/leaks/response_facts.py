"""Reads a response for what it hands to the task. It needs no memory, so a worker can do it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from plainview.content.decode.charset import decode_html, decode_sheet, decode_text
from plainview.content.decode.codings import Decompressor, decompress
from plainview.content.decode.media import MediaType, media_type
from plainview.content.values import Document, UnreadableError
from plainview.policy.leaks import url_extraction
from plainview.policy.leaks.memory import Fact, digest
from plainview.policy.leaks.open_web import ROBOTS
from plainview.policy.leaks.sign_in import may_sign_in, tokens_granted
from plainview.policy.leaks.spelled_hosts import Spelled, hosts_linked_in, names_in
from plainview.policy.leaks.url_extraction import Reference, Use
from plainview.policy.request import Request
from plainview.policy.urls.sites import site_of
from plainview.secrets.encodings import KnownValues, readings
from plainview.secrets.key_formats import find_keys, may_hold_published_key

# Of one response. What lies past these is not permitted.
MAX_REFERENCES = 10_000
MAX_KEYS = 1_000
# A sign-in answers briefly. A long list that has a field named like a token is something else.
MAX_SIGN_IN_BYTES = 1 << 18

_FACTS: dict[Use, tuple[Fact, ...]] = {
    "resource": ("resource",),
    "link": ("link",),
    "data": ("resource", "link"),
    "form": (),
}
# Past these sizes, the trip to a worker holds other requests up less than the quick test would.
_QUICK_KEY_BYTES = 1 << 19
_QUICK_INFLATED_BYTES = 1 << 16
_QUICK_SECRET_BYTES = 1 << 13
# Only a parser knows what these spell.
_RARE_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|nbsp|copy|#0?39|#x27);)#?\w+;")
_MARKUP = re.compile(rb"\s*<")


@dataclass(frozen=True, slots=True)
class Scope:
    """What there is to look for, given the policy and what the task knows."""

    # The grant has `*`, so the URLs that the task is shown matter.
    urls: bool
    # The site may hold secrets, which its links and forms may send on or send back.
    secrets: bool
    # The owner named this origin or it is a search engine, so it may have been told private things.
    named: bool
    # Hosts that the agent may have had the site repeat.
    spelled: Spelled = field(default_factory=Spelled)


@dataclass(frozen=True, slots=True)
class Outlet:
    """All that a response would send to one other site. `echoed` says that the request itself named that site."""

    site: str
    echoed: bool
    text: bytes


@dataclass(frozen=True, slots=True)
class Survey:
    shown: tuple[bytes, ...] = ()
    outlets: tuple[Outlet, ...] = ()
    keys: tuple[str, ...] = ()
    tokens: tuple[str, ...] = ()


def is_worth_surveying(request: Request, document: Document, scope: Scope, needles: KnownValues) -> bool:
    """A test that takes under a millisecond, and spares most responses of most tasks a second reading."""
    is_script = _is_script(request, media_type(document.content_type))
    body = document.body
    if (scope.urls and not is_script) or len(body) > _QUICK_KEY_BYTES:
        return True
    if document.content_encoding:
        try:
            body = Decompressor(document.content_encoding).feed(body, _QUICK_INFLATED_BYTES)
        except UnreadableError:
            return True
    if may_hold_published_key(body):
        return True
    if is_script:
        return False
    return _may_grant_tokens(request, body) or (scope.secrets and _may_spell_secret(body, needles))


def survey_body(request: Request, document: Document, scope: Scope) -> Survey:
    """Raises UnreadableError."""
    body, media = decompress(document.body, document.content_encoding), media_type(document.content_type)
    has_keys = may_hold_published_key(body)
    if _is_script(request, media):
        return Survey(keys=_keys(body) if has_keys else ())
    tokens = tuple(tokens_granted(request, body)) if _may_grant_tokens(request, body) else ()
    if not (scope.urls or scope.secrets or has_keys):
        return Survey(tokens=tokens)
    plain = Document(body, document.content_type, url=request.url)
    found = list(itertools.islice(dict.fromkeys(_references(plain, media, scope.urls or has_keys)), MAX_REFERENCES))
    # A site that shows a key of any other format in a settings form will be sent it back.
    editable = "\0".join(r.fields for r in found).encode(errors="replace") if media.is_html else body
    return replace(survey_references(request, found, scope), keys=_keys(body if has_keys else editable), tokens=tokens)


def survey_references(request: Request, found: list[Reference], scope: Scope) -> Survey:
    """A site may repeat what it is asked, as a search page or an open redirect does. The agent then wrote the URL."""
    site = site_of(request.origin.host)
    elsewhere = [reference for reference in found if site_of(reference.origin.host) != site]
    echoed = Spelled.of(names_in(request.target.encode(errors="replace") + b"\0" + request.body) if elsewhere else ())
    texts: dict[tuple[str, bool], list[str]] = {}
    for reference in elsewhere:
        host = reference.origin.host
        texts.setdefault((site_of(host), host in echoed), []).extend((host, reference.target, reference.fields))
    given = [each for each in found if not _is_repeated(request, each, scope)] if scope.urls else []
    shown = [fact for reference in given for fact in _facts_of(reference)]
    linked = {reference.origin for reference in given if "link" in _FACTS[reference.use]}
    shown += [digest("link", f"{origin}{ROBOTS}") for origin in linked]
    outlets = (Outlet(*where, "\0".join(parts).encode(errors="replace")) for where, parts in texts.items())
    return Survey(tuple(shown), tuple(outlets))


def _is_repeated(request: Request, reference: Reference, scope: Scope) -> bool:
    if not scope.spelled.text:
        return False
    hosts = {reference.origin.host}
    if scope.named and "?" in reference.target:  # A redirector would take it on to the host that it names.
        hosts |= hosts_linked_in(reference.target)
    return any(host in scope.spelled for host in hosts - {request.origin.host})


def _facts_of(reference: Reference) -> Iterator[bytes]:
    facts = _FACTS[reference.use]
    for url in reference.spellings() if facts else ():
        yield from (digest(fact, url) for fact in facts)
        if reference.fields and "link" in facts:
            yield digest("fragment", url, reference.fields)


def _references(document: Document, media: MediaType, whole: bool) -> Iterator[Reference]:
    url = document.url
    if media.essence == "text/css":
        return url_extraction.in_sheet(decode_sheet(document), url)
    if media.is_html or (not media.essence and _MARKUP.match(document.body)):
        return url_extraction.in_page(decode_html(document.body, media.charset).text, url, whole=whole)
    return url_extraction.in_text(decode_text(document.body, media.charset).text, url)


def _is_script(request: Request, media: MediaType) -> bool:
    return request.destination == "resource" and media.essence != "text/css" and not media.is_html


def _may_spell_secret(body: bytes, needles: KnownValues) -> bool:
    if len(body) > _QUICK_SECRET_BYTES or b"\0" in body or _RARE_ENTITY.search(body):
        return True
    return any(needles.find(body)) or any(any(find_keys(reading)) for reading, _ in readings(body))


def _may_grant_tokens(request: Request, body: bytes) -> bool:
    return len(body) <= MAX_SIGN_IN_BYTES and may_sign_in(request) and not _MARKUP.match(body)


def _keys(body: bytes) -> tuple[str, ...]:
    keys = dict.fromkeys(body[key.start : key.end].decode() for key in find_keys(body))
    return tuple(itertools.islice(keys, MAX_KEYS))
