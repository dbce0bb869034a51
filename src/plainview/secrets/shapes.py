"""Secrets that give themselves away by their name, their place or their shape."""

import re
from collections.abc import Iterator

from plainview.secrets.key_formats import find_keys
from plainview.secrets.names import classes_of, is_secret_name
from plainview.secrets.randomness import looks_random

type Span = tuple[int, int]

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
_SEGMENT = re.compile(rb"[^/]+")
_PROSE = re.compile(rb"[A-Z]?[a-z]*[.,;:!?)]*")
# Its name or its place speaks for such a value already.
_RANDOM_CHARACTERS = 9


def _looks_random(value: bytes) -> bool:
    return looks_random(value[:200].decode("latin-1"), _RANDOM_CHARACTERS)


def _named_values(text: bytes) -> Iterator[Span]:
    at = 0
    while pair := _PAIR.search(text, at):
        at = pair.end()
        name = pair[1].decode()
        certain, doubtful = is_secret_name(name), "doubtful" in classes_of(name)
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
