"""Finds where a placeholder stands for a password in a posted form, and nowhere else.

The agent writes the body, and would like the origin to read as a comment what we read as a password. So only bodies
that every parser reads alike are accepted.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote_plus, unquote, unquote_plus

from plainview.policy.credentials import Credential
from plainview.policy.request import Request

MAX_FORM_BYTES = 1 << 18
_MAX_PLACES = 8

_CONTENT_TYPE = re.compile(
    r"application/(?:(?P<form>x-www-form-urlencoded)|(?:[\w.-]+\+)?json|x-amz-json-1\.[01])(?:; ?charset=\"?[\w-]+\"?)?"
    r"|multipart/form-data(?:; ?charset=[\w-]+)?; ?boundary=(\"?)(?P<boundary>[\w'+./=-]+)\2",
    re.IGNORECASE,
)
_PAIR = re.compile(r"(?:^|&)([^&=]*)=([^&]*)")
_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
_MEMBER = re.compile(rf"({_JSON_STRING})(?:\s*:\s*({_JSON_STRING}))?")
_PART_HEAD = re.compile(
    r'\r\n(?:content-type: text/plain[\w ;="-]*\r\n)?content-disposition: form-data; ?name=("?)([^"\\;\r\n]+)\1\r\n'
    r'(?:content-(?:type|length): [\w /;="-]+\r\n)*\r\n',
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(
    r"(?:pass ?(?:word|wd|phrase|code|wort)|pwd|\b(?:pass|pw|psw|pswd|pword|kennwort|senha|contrasena|mot de passe))"
    r"(?: (?:field|input|text|box|value|login))?$"
)
_CHANGE = re.compile(r"\b(?:new|old|confirm|change|reset|update|forgot|set\b|register|sign ?up)")
_OTHER_PASSWORD = re.compile(r"pass ?w|pwd|\b(?:pass|pw|new)\b")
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
    fields, text = _fields(request), _text(request)
    swaps = {field: secret for credential, secret in secrets for field in _places(credential, fields)}
    for field in sorted(swaps, key=lambda field: -field.start):
        text = text[: field.start] + field.write(swaps[field]) + text[field.end :]
    return text.encode(errors="surrogateescape")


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
    return not any(
        _CHANGE.search(name) if field in places else _OTHER_PASSWORD.search(name) or _PASSWORD.search(name)
        for field, name in names
    )


def _places(credential: Credential, fields: list[_Field]) -> Iterator[_Field]:
    queries = [field.value for field in fields if field.name == "query"]
    for field in [field for field in fields if field.value == credential.placeholder][:_MAX_PLACES]:
        is_named = field.name == credential.field if credential.field else _is_password(field.name)
        if is_named and not any(_is_passed_on(field.name, query) for query in queries):
            yield field


def _is_passed_on(variable: str, query: str) -> bool:
    """Whether a GraphQL query hands the variable to anything but a password, as `comment(body: $password)` does."""
    uses = re.finditer(rf"(?:\b(\w++)\s*+:\s*+)?\$[\s,\ufeff]*+{re.escape(variable)}\b(?!\s*:)", query)
    return "#" in query or any(not _is_password(use[1] or "") for use in uses)


def _is_password(name: str) -> bool:
    return _PASSWORD.search(_words(name)) is not None


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


def _text(request: Request) -> str:
    return request.body.decode(errors="surrogateescape")


def _fields(request: Request) -> list[_Field]:
    kind = _CONTENT_TYPE.fullmatch(request.headers.get("content-type", "").strip())
    is_plain = "content-encoding" not in request.headers and len(request.body) <= MAX_FORM_BYTES
    if request.method != "POST" or request.is_message or not kind or not is_plain:
        return []
    text = _text(request)
    if kind["form"]:
        # Some servers read JSON whatever the label says.
        pairs = () if text.lstrip("\ufeff \t\r\n").startswith(("{", "[", '"', "<")) else _PAIR.finditer(text)
        return [_Field(unquote_plus(pair[1]), unquote_plus(pair[2]), *pair.span(2), quote_plus) for pair in pairs]
    return list(_parts(text, kind["boundary"]) if kind["boundary"] else _members(text))


def _members(text: str) -> Iterator[_Field]:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return
    for member in _MEMBER.finditer(text):
        if member[2]:
            yield _Field(json.loads(member[1]), json.loads(member[2]), *member.span(2), json.dumps)


def _parts(text: str, boundary: str) -> Iterator[_Field]:
    delimiter = f"\r\n--{boundary}"
    start = -2
    for part in f"\r\n{text}".split(delimiter)[:-1]:
        if start > 0 and (head := _PART_HEAD.match(part)):
            yield _Field(head[2], part[head.end() :], start + head.end(), start + len(part), str)
        start += len(part) + len(delimiter)
