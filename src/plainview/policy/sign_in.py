"""The passwords that a request submits, and the tokens that a sign-in hands out."""

import base64
import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from plainview.content.values import UnreadableError
from plainview.policy.body import read_body, read_query
from plainview.policy.carried import plain_body
from plainview.policy.cookies import could_be_token, looks_random
from plainview.policy.key_formats import JWT, format_of
from plainview.policy.memory import SecretKind
from plainview.policy.request import Request
from plainview.policy.sites import site_of_url

_NOT_A_LETTER = re.compile("[^a-z]")
_PASSWORD = re.compile(
    r"(?:pass(?:word|wd|wort|phrase|code)|pwd|kennwort|motdepasse|contrasena|senha)(?:confirm(?:ation)?|value)?$"
    r"|^(?:user|login|new|old)?(?:pass|pw)$"
)
# What a field such as "show_password" holds.
_SWITCH = frozenset({"", "0", "1", "true", "false", "on", "off", "null"})
_TOKEN = re.compile(r"(?:access|refresh|id|auth|session|bearer|api)token$|clientsecret$|^(?:apikey|jwt)$")
_SIGN_IN_PATH = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|auth(?!or(?!iz))|token|session", re.IGNORECASE)
_MAX_AUDIENCES = 8


def credentials_in_fields(request: Request) -> Iterator[tuple[str, SecretKind]]:
    """Scripts put the public keys of services into URLs, so a subresource's query does not count."""
    fields = read_query(request.query).fields if request.query and request.label != "subresource" else []
    fields = [field for field in fields if field[0].lower() != "pass"]  # In a URL, that is a ticket.
    if request.body:
        headers = {name: value for name, value in request.headers.items() if name != "content-encoding"}
        with contextlib.suppress(UnreadableError):
            fields += read_body(replace(request, headers=headers, body=plain_body(request))).fields
    for name, value in fields:
        if _PASSWORD.search(_letters(name)) and value.lower() not in _SWITCH:
            yield value, "password"
        elif _is_token(name, value):
            yield value, "token"


def may_sign_in(request: Request) -> bool:
    return request.method == "POST" or _SIGN_IN_PATH.search(request.path) is not None


def tokens_granted(request: Request, response: bytes) -> list[str]:
    """A field that is only called "token" pages through lists as often as not, so it needs more to go on."""
    at_sign_in = _SIGN_IN_PATH.search(request.path) is not None

    def is_bare_token(name: str, value: str) -> bool:
        is_bare = _letters(name.rpartition(".")[2]) in ("token", "sessionid")
        return is_bare and bool(format_of(value) or (at_sign_in and looks_random(value)))

    fields = read_body(Request("POST", request.origin, body=response)).fields
    return [value for name, value in fields if _is_token(name, value) or is_bare_token(name, value)]


def audiences(token: str) -> list[str]:
    """The sites that a JSON web token says it is for or from. Ask this only of a token as its issuer gave it."""
    claims = None
    if format_of(token) is JWT:
        with contextlib.suppress(ValueError, RecursionError):
            claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    if not isinstance(claims, dict):
        return []
    audience = claims.get("aud")
    urls = [claims.get("iss"), *(audience[:_MAX_AUDIENCES] if isinstance(audience, list) else [audience])]
    return [site for url in urls if isinstance(url, str) and (site := site_of_url(url))]


def credentials_in_header(value: str) -> list[str]:
    """The token without its scheme, and for basic authentication the password as well."""
    scheme, _, rest = value.strip().partition(" ")
    token = rest.strip() or scheme
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            user, _, password = base64.b64decode(token + "==").decode(errors="replace").partition(":")
            return [token, password or user]
    return [token] if could_be_token(token) else []


def _is_token(name: str, value: str) -> bool:
    return _TOKEN.search(_letters(name.rpartition(".")[2])) is not None and could_be_token(value)


def _letters(name: str) -> str:
    return _NOT_A_LETTER.sub("", name.lower())
