"""Finds where a placeholder stands for a password in a posted form, and nowhere else.

The agent writes the body, and would like the origin to read as a comment what we read as a password. So only bodies
that every parser reads alike are accepted.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote_plus, unquote, unquote_plus

from plainview.policy.config.credentials import Credential
from plainview.policy.parse.multipart import UnreadableBodyError, read_parts
from plainview.policy.request import Request
from plainview.secrets.names import classes_of, is_password
from plainview.secrets.phrases import words_of

MAX_FORM_BYTES = 1 << 18
_MAX_PLACES = 8

_CONTENT_TYPE = re.compile(
    r"application/(?:(?P<form>x-www-form-urlencoded)|(?:[\w.-]+\+)?json|x-amz-json-1\.[01])(?:; ?charset=\"?[\w-]+\"?)?"
    r"|(?P<multipart>multipart/form-data.*)",
    re.IGNORECASE,
)
_PAIR = re.compile(r"(?:^|&)([^&=]*)=([^&]*)")
_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
_MEMBER = re.compile(rf"({_JSON_STRING})(?:\s*:\s*({_JSON_STRING}))?")
_CHANGE = re.compile(r"\b(?:new|old|confirm|change|reset|update|forgot|set\b|register|sign ?up)")
_LOGIN = re.compile(r"log ?[io]n|sign ?in|session|token|authenticate|verify")


@dataclass(frozen=True, slots=True)
class _Field:
    """The value stands at `start:end` of the body, as `write` spells it."""

    name: str
    value: str
    start: int
    end: int
    write: Callable[[str], str]


def swap_placeholders(request: Request, secrets: Iterable[tuple[Credential, str]]) -> bytes:
    """The request's body, with each secret where its placeholder stood for a password. All else keeps its bytes."""
    fields, body = _fields(request), request.body
    swaps = {field: secret for credential, secret in secrets for field in _places(credential, fields)}
    for field in sorted(swaps, key=lambda field: -field.start):
        body = body[: field.start] + field.write(swaps[field]).encode(errors="surrogateescape") + body[field.end :]
    return body


def is_brokered_login(credentials: Iterable[Credential], task_id: str, request: Request) -> bool:
    """Whether the request signs in with a placeholder, as opposed to setting a password or changing one."""
    covering = [each for each in credentials if each.placeholder and each.covers(task_id, request)]
    fields = _fields(request) if covering else []
    places = {field for credential in covering for field in _places(credential, fields)}
    if len(places) != 1:
        return False
    path = _words(unquote(request.path))
    if _CHANGE.search(path) or ("password" in path and not _LOGIN.search(path)):
        return False
    names = [(field, _words(field.name)) for field in fields if field.value]
    return not any(_CHANGE.search(name) if field in places else _may_be_password(name) for field, name in names)


def _places(credential: Credential, fields: list[_Field]) -> Iterator[_Field]:
    queries = [field.value for field in fields if field.name == "query"]
    for field in [field for field in fields if field.value == credential.placeholder][:_MAX_PLACES]:
        is_named = field.name == credential.field if credential.field else is_password(field.name)
        if is_named and not any(_is_passed_on(field.name, query) for query in queries):
            yield field


def _is_passed_on(variable: str, query: str) -> bool:
    """Whether a GraphQL query hands the variable to anything but a password, as `comment(body: $password)` does."""
    uses = re.finditer(rf"(?:\b(\w++)\s*+:\s*+)?\$[\s,\ufeff]*+{re.escape(variable)}\b(?!\s*:)", query)
    return "#" in query or any(not is_password(use[1] or "") for use in uses)


def _may_be_password(words: str) -> bool:
    return "new" in words.split() or not classes_of(words).isdisjoint(("password", "about_password"))


def _words(name: str) -> str:
    return " ".join(words_of(name))


def _fields(request: Request) -> list[_Field]:
    kind = _CONTENT_TYPE.fullmatch(request.headers.get("content-type", "").strip())
    is_plain = "content-encoding" not in request.headers and len(request.body) <= MAX_FORM_BYTES
    if request.method != "POST" or request.is_message or not kind or not is_plain:
        return []
    text = request.body.decode("latin-1")  # So that an offset in the text is one in the body.
    if kind["form"]:
        # Some servers read JSON whatever the label says.
        pairs = () if text.lstrip("\xef\xbb\xbf \t\r\n").startswith(("{", "[", '"', "<")) else _PAIR.finditer(text)
        return [
            _Field(unquote_plus(_utf8(pair[1])), unquote_plus(_utf8(pair[2])), *pair.span(2), quote_plus)
            for pair in pairs
        ]
    return list(_parts(request) if kind["multipart"] else _members(text))


def _utf8(latin: str) -> str:
    return latin.encode("latin-1").decode(errors="replace")


def _members(text: str) -> Iterator[_Field]:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return
    for member in _MEMBER.finditer(text):
        if member[2]:
            yield _Field(json.loads(_utf8(member[1])), json.loads(_utf8(member[2])), *member.span(2), json.dumps)


def _parts(request: Request) -> Iterator[_Field]:
    try:
        parts = read_parts(request)
    except UnreadableBodyError:
        return
    for part in parts:
        if part.file is None and ";" not in part.name:  # Some parsers end a name there, though it is quoted.
            value = request.body[part.start : part.end].decode(errors="replace")
            yield _Field(part.name, value, part.start, part.end, str)
