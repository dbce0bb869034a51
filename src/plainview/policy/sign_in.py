"""The passwords that a request submits, and the tokens that a sign-in hands out."""

import base64
import contextlib
import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from plainview.policy.cookies import could_be_token, looks_random
from plainview.policy.key_formats import JWT, format_of
from plainview.policy.request import Request
from plainview.policy.sites import site_of_url

_NOT_A_LETTER = re.compile("[^a-z]")
_PASSWORD = re.compile(r"pass(?:word|wd|phrase|code)(?:confirm(?:ation)?)?$|pwd$|^(?:user|login)?(?:pass|pw)$")
_NOT_A_PASSWORD = re.compile("^(?:show|has|is|use|forgot|remember|reset|require)")
_TOKEN = re.compile(r"(?:access|refresh|id|auth|session|bearer|api)token$|clientsecret$|^(?:apikey|sessionid|jwt)$")
_SIGN_IN_PATH = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|auth(?!or(?!iz))|token|session", re.IGNORECASE)
_JSON_PAIR = re.compile(r'"([\w.\[\]-]{1,64}+)"\s*+:\s*+("(?:[^"\\]|\\.){1,16384}+")')
_PART = re.compile(r'; name="([^"\r\n]{1,64})"\r\n(?:[^\r\n]++\r\n){0,3}\r\n([^\r\n]{1,1024})\r\n--')
_MAX_AUDIENCES = 8


def named_values(body: bytes) -> Iterator[tuple[str, str]]:
    """The fields of a form, of multipart data or of JSON at any depth. Names keep only their letters, in lower case."""
    text = body.decode(errors="replace").lstrip("\ufeff \t\r\n")
    if text.startswith(("{", "[")):
        pairs = [(name, _json_string(value)) for name, value in _JSON_PAIR.findall(text)]
    else:
        pairs = _PART.findall(text) if text.startswith("--") else parse_qsl(text)
    return ((_NOT_A_LETTER.sub("", name.lower()), value) for name, value in pairs)


def is_password(name: str) -> bool:
    return _PASSWORD.search(name) is not None and not _NOT_A_PASSWORD.match(name)


def is_token(name: str, value: str) -> bool:
    return _TOKEN.search(name) is not None and could_be_token(value)


def may_sign_in(request: Request) -> bool:
    return request.method == "POST" or _SIGN_IN_PATH.search(request.path) is not None


def tokens_granted(request: Request, body: bytes) -> list[str]:
    """A field that is only called "token" pages through lists as often as not, so its path must speak of sign-in."""
    bare_counts = _SIGN_IN_PATH.search(request.path) is not None
    return [
        value
        for name, value in named_values(body)
        if is_token(name, value) or (name == "token" and (format_of(value) or (bare_counts and looks_random(value))))
    ]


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


def _json_string(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return literal[1:-1]
