"""Secrets that give themselves away by their name, their place or their shape."""

import functools
import re
from collections.abc import Iterator

from plainview.caching import cache_short
from plainview.policy.key_formats import find_keys

type Span = tuple[int, int]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# The last word of a name decides: "access_token" holds a secret, "token_type" does not.
_SECRET_NAME = re.compile(
    r"(?:token|secret|pass(?:word|wd|phrase|code)(?: confirm(?:ation)?)?|credentials?|authorization|cookie|signature"
    r"|(?:api|access|private|secret|auth|session|license|subscription) ?key|sess(?:ion)? ?id|assertion|verifier"
    r"|saml ?(?:response|art)|\b(?:pwd|pw|otp|totp|jwt|cvv|cvc|csrf|xsrf|hmac))$"
)
# These also name ordinary things (?state=CA, ?key=colour), so the value must look like a token too.
_DOUBTFUL_NAME = re.compile(r"\b(?:key|code|state|nonce|sig|sid|session|auth|ticket|pass|pin|invite|reset|appid)$")
# A place in a list or the name of a coin, not a credential.
_HARMLESS_NAME = re.compile(r"\b(?:page|next|continuation|pagination|from|to) token$")

_PAIR = re.compile(rb"(?<![\w.\[\]-])([\w.\[\]-]{2,64}+)(?:=|\\?[\"']? ?[:=] ?\\?[\"']|(: | = ))")
_VALUE = re.compile(rb"(?:[^\s&#\"'<>]|'(?=\w))+")
_QUOTED_VALUE = {ord('"'): re.compile(rb'(?:[^"\\]|\\.)+'), ord("'"): re.compile(rb"[^']+")}
_USERINFO = re.compile(rb"://([^\s/?#\"<>\\]{1,2000})@")
_HEADER = re.compile(
    rb"(?:[Bb]earer|BEARER|Basic)[ +]([\w.~+/=-]{6,})"
    rb"|[Aa]uthorization: ?(?:[A-Za-z]+ )?([^\s\"']+)|[Cc]ookie: ?([\w.-]{1,100}=[^\r\n]+)"
)
_SPOKEN = re.compile(rb"[Pp]ass(?:word|code|phrase) is:? [\"']?([^\s\"']+)")
_PATH_CUE = re.compile(
    rb"/(?:[a-z]{1,16}[_.-])?(?:tokens?|reset|password|verify|verification|confirm(?:ation)?|activat(?:e|ion)|invit(?:e|ation)s?"
    rb"|magic|login|signin|auth|sessions?|secrets?|keys?|apikey|unsubscribe|(?:web)?hooks?|slack\.com/services)"
    rb"(?:[_-][a-z]{1,12})?(?=((?:/[\w.~=:@+-]{1,2000}){1,4}))"
)
# What follows these is a hash of content.
_PUBLIC_FOLDERS = frozenset(b"commit commits blob tree raw compare static assets _next images img".split())
_ASSET_SUFFIXES = tuple(b".js .css .html .png .jpg .jpeg .gif .svg .webp .woff2 .pdf".split())
_BOT_TOKEN = re.compile(rb"/bot(\d{6,12}:[\w-]{30,})")
_LETTER = re.compile(rb"[A-Za-z]")
_SEGMENT = re.compile(rb"[^/]+")
_SLUG = re.compile(rb"(?:(?:(?:[A-Z]?[a-z]{1,16}|[A-Z]{1,8})\d{0,4}|\d{1,4})(?:[-_.+ ]|$))+")
_CAMEL_CASE = re.compile(rb"[a-z]*(?:[A-Z][a-z]{2,})+\d{0,4}(?:\.[a-z]{2,5})?")
_PROSE = re.compile(rb"[A-Z]?[a-z]*[.,;:!?)]*")


@functools.lru_cache(maxsize=2048)
def _secrecy(name: str) -> tuple[bool, bool]:
    """Whether the name is that of a secret for certain, and whether it may be."""
    words = " ".join(_WORD.findall(name)).lower()
    if _HARMLESS_NAME.search(words):
        return False, False
    return bool(_SECRET_NAME.search(words)), bool(_DOUBTFUL_NAME.search(words))


@cache_short(512, 256)
def is_secret_name(name: str) -> bool:
    return _secrecy(name[-64:])[0]


def _looks_random(value: bytes) -> bool:
    return len(value) >= (10 if _LETTER.search(value) else 16) and not (
        _SLUG.fullmatch(value[:200]) or _CAMEL_CASE.fullmatch(value[:200])
    )


def _named_values(text: bytes) -> Iterator[Span]:
    at = 0
    while pair := _PAIR.search(text, at):
        at = pair.end()
        certain, doubtful = _secrecy(pair[1].decode())
        value = (certain or doubtful) and _QUOTED_VALUE.get(text[at - 1], _VALUE).match(text, at)
        # "The secret: butter" is a sentence, not a setting.
        if not value or (pair[2] and _PROSE.fullmatch(value[0])):
            continue
        if certain or _looks_random(value[0]):
            yield value.span()
            at = value.end()


def _path_tokens(text: bytes) -> Iterator[Span]:
    for cue in _PATH_CUE.finditer(text):
        for segment in _SEGMENT.finditer(text, *cue.span(1)):
            if segment[0] in _PUBLIC_FOLDERS or segment[0].endswith(_ASSET_SUFFIXES):
                break
            if len(segment[0]) >= 16 and _looks_random(segment[0]):
                yield segment.span()
    if b"/bot" in text:
        yield from (match.span(1) for match in _BOT_TOKEN.finditer(text))


def _header_values(text: bytes) -> Iterator[Span]:
    for match in _HEADER.finditer(text):
        if match[1] is None:
            yield match.span(2 if match[2] else 3)
        elif _looks_random(match[1]) or (not match[0].startswith(b"Basic") and not _PROSE.fullmatch(match[1])):
            yield match.span(1)


def find_secrets(text: bytes) -> Iterator[Span]:
    """Most texts hold none, so each slow pattern waits behind a quick test."""
    for key in find_keys(text):
        yield key.start, key.end
    if b" " in text or b"+" in text or b"ion:" in text or b"ookie:" in text:
        yield from _header_values(text)
    if b"=" in text or b": " in text or b'":' in text or b"':" in text:
        yield from _named_values(text)
    if b"/" in text:
        yield from _path_tokens(text)
    if b"@" in text:
        yield from (match.span(1) for match in _USERINFO.finditer(text))
    if b" is" in text:
        yield from (match.span(1) for match in _SPOKEN.finditer(text) if not _PROSE.fullmatch(match[1]))
