"""Reading a block of declarations, leaving out all that have no bearing on whether text shows."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from plainview.content.css.colors import color
from plainview.content.css.lengths import NUMBER, Font, length, number
from plainview.content.css.properties import CHECKS, WIDE_KEYWORDS, Values
from plainview.content.css.shorthands import ALIASES, SHORTHANDS, expand, longhands
from plainview.content.css.syntax import LONGEST_CACHED, SPACE, STRING, UNKNOWN, cached, split, unescape, unescape_names

# A value that waits for its variables is stored as PENDING, the property as written, PENDING, the value as written.
PENDING = "\0"
NAMES = {name: name for name in (*CHECKS, *SHORTHANDS)} | ALIASES

_IMPORTANT = re.compile(r"![ \t\n]*important$", re.IGNORECASE)
_PAYLOAD = re.compile(r"url\([^)]*\)?", re.IGNORECASE)
_STRING = re.compile(STRING)
_SPACES = re.compile(r"[ \t\n]+")
_JOINED = re.compile(r"\)(?=[\w#.-])")
_VARIABLE = re.compile(r"(?:var|env)\(", re.IGNORECASE)
_UNITLESS = re.compile(rf"(?<![^ (,])({NUMBER})(?![^ ),])")
_QUIRKY_LENGTH = re.compile(
    r"(?:margin|padding)(?:-\w+)?|(?:min-|max-)?(?:width|height)|top|right|bottom|left|font-size|text-indent|clip"
)
_HASHLESS = re.compile(r"[0-9a-f]{3}|[0-9a-f]{6}")


class Block(NamedTuple):
    """Longhands and custom properties. Blocks are shared, so they are never changed."""

    normal: Values
    important: Values


@cached
def parse_block(text: str, quirks: bool = False) -> Block:
    """Read prepared text."""
    block = Block({}, {})
    for declaration in split(text, ";"):
        if read := (_remembered if len(declaration) < 200 else _read)(declaration, quirks):
            block[read[0]].update(read[1])
    return block


def _read(declaration: str, quirks: bool) -> tuple[int, Values] | None:
    """Whether a declaration is important, and what it sets."""
    name, colon, value = declaration.partition(":")
    name = unescape(name.rstrip(SPACE))
    custom = name.startswith("--")
    if not colon or not (custom or name.lower() in NAMES):
        return None
    if "\\" in value:
        value = unescape_names(value)
    important = 0
    if "!" in value:
        value, important = _IMPORTANT.subn("", value)
        if "!" in value:
            return None
    if custom:
        return important, {name: _without_urls(value).strip(SPACE)}
    return important, parse_declaration(value, NAMES[name.lower()], quirks)


_remembered = lru_cache(maxsize=16384)(_read)


@cached
def parse_declaration(value: str, name: str, quirks: bool = False) -> Values:
    value = _without_urls(value)
    if _VARIABLE.search(value):
        return dict.fromkeys(longhands(name), f"{PENDING}{name}{PENDING}{value}")
    value = _SPACES.sub(" ", value).strip(" ").lower()
    if "(" in value:
        value = _JOINED.sub(") ", _STRING.sub("''", value)) + ")" * (value.count("(") - value.count(")"))
    if value in WIDE_KEYWORDS:
        return dict.fromkeys(longhands(name), value)
    if quirks and _QUIRKY_LENGTH.fullmatch(name) and "calc" not in value:
        value = _UNITLESS.sub(r"\1px", value)
    elif quirks and name in ("color", "background-color") and _HASHLESS.fullmatch(value):
        value = "#" + value
    values = expand(name, value)
    return values if len(value) <= LONGEST_CACHED else {name: _shortened(value) for name, value in values.items()}


def _shortened(value: str) -> str:
    """A value is read again for each element that it reaches, so a padded one is worked out once, here."""
    if len(value) <= LONGEST_CACHED:
        return value
    if (pixels := length(value, Font(math.nan, math.nan))) is not None and number(value) is None:
        return f"{pixels}px"
    if paint := color(value, None):
        return f"color(srgb {paint.red} {paint.green} {paint.blue} / {paint.alpha})"
    return UNKNOWN if (amount := number(value, math.nan)) is None else str(amount)


def _without_urls(value: str) -> str:
    return _PAYLOAD.sub("url()", value) if "(" in value else value
