"""Cutting CSS into pieces with regular expressions, which is many times quicker than tokenising it."""

import re

from plainview.caching import cache_short

# Stands for a value that only a browser could work out. Nothing is ever hidden by it.
UNKNOWN = "?"
SPACE = " \t\n"
ESCAPE = r"\\(?:[0-9a-fA-F]{1,6}[ \t\n]?|[^\n])"
NAME = rf"(?:[-a-zA-Z0-9_]++|[^\x00-\x7f]|{ESCAPE})++"
IDENTIFIER = rf"(?!-?[0-9]){NAME}"
STRING = r""""(?:[^"\\\n]++|\\[\s\S])*+"?|'(?:[^'\\\n]++|\\[\s\S])*+'?"""

_OPAQUE = re.compile(
    rf"""/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|{STRING}|\\[^0-9a-fA-F\n]"""
    r"""|\((?<=[uU][rR][lL]\()(?![ \t\n]*+["'])(?:[^)\\]++|\\[\s\S])*+\)?"""
)
_PUNCTUATION = re.compile(r"\\[\s\S]|[{}()\[\];,&!]")
_ESCAPE = re.compile(rf"{ESCAPE}|\\\n")
_BRACKET_OR_STOP = re.compile(r"[{}()\[\];, /]")
_BRACKET_OR_END = re.compile(r"[{}()\[\];]")
# Well-formed brackets to a small depth, which is nearly all of them, need no stack.
_ROUND = r"\((?:[^(){}\[\];]++|\((?:[^(){}\[\];]++|\([^(){}\[\];]*+\))*+\))*+\)|\[[^(){}\[\];]*+\]"
FLAT = rf"(?:[^(){{}}\[\]]++|{_ROUND})*+"
FLAT_PRELUDE = rf"(?:[^(){{}}\[\];]++|{_ROUND})*+"
_BALANCED = re.compile(rf"{_ROUND}|\{{{FLAT}(?:\{{{FLAT}\}}{FLAT})*+\}}")
_NO_SEMICOLON_INSIDE = re.compile(FLAT)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_FUNCTION = re.compile(r"([-a-z0-9]*)\((.*)\)", re.DOTALL)
LONGEST_CACHED = 1000
cached = cache_short(8192, LONGEST_CACHED)


def prepare(css: str) -> str:
    """Drop comments, and write punctuation inside strings, URLs and escapes as hex. What is left is structure."""
    if "\r" in css:
        css = css.replace("\r\n", "\n").replace("\r", "\n")
    css = css.replace("\f", "\n").replace("\0", "\ufffd")
    return _OPAQUE.sub(_defuse, css)


def _defuse(match: re.Match[str]) -> str:
    token = match[0]
    if token[0] == "/":
        before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() : match.end() + 1]
        return " " if (before + after).replace("-", "a").isalnum() else ""
    if token[0] == "(":
        return f"({_PUNCTUATION.sub(_as_hex, token[1:].removesuffix(')'))})"
    return _PUNCTUATION.sub(_as_hex, token)


def _as_hex(match: re.Match[str]) -> str:
    character = match[0][-1]
    if character == "\n":
        return ""
    return match[0] if character.isalnum() else f"\\{ord(character):06x} "


def unescape(text: str) -> str:
    return _ESCAPE.sub(_unescaped, text) if "\\" in text else text


def unescape_names(text: str) -> str:
    """Undo only the escapes that spell names, so that `none\\9` stays the invalid value that it is."""
    return _ESCAPE.sub(lambda match: c if (c := _unescaped(match)).isalpha() or c in "-_" else "\ufffd", text)


def _unescaped(match: re.Match[str]) -> str:
    body = match[0][1:]
    if body[0] not in "0123456789abcdefABCDEF":
        return body.strip("\n")
    code = int(body, 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"


def split(text: str, separator: str) -> list[str]:
    """Split outside brackets, on a comma, a semicolon, a slash or a space."""
    has_brackets = "(" in text or "[" in text or "{" in text
    if has_brackets and not (separator == ";" and _NO_SEMICOLON_INSIDE.fullmatch(text)):
        parts, start, position = [], 0, 0
        while match := _BRACKET_OR_STOP.search(text, position):
            position = match.end()
            if match[0] in _CLOSERS:
                position = block_end(text, match.start()) + 1
            elif match[0] == separator:
                parts.append(text[start : match.start()])
                start = position
        parts.append(text[start:])
    else:
        parts = text.split(separator)
    return [part for part in parts if part] if separator == " " else [part.strip(SPACE) for part in parts]


def block_end(text: str, opening: int) -> int:
    """Where the bracket at `opening` closes, or the end of the text."""
    if balanced := _BALANCED.match(text, opening):
        return balanced.end() - 1
    expected = []
    for match in _BRACKET_OR_END.finditer(text, opening):
        if closer := _CLOSERS.get(match[0]):
            expected.append(closer)
        elif match[0] == expected[-1]:
            expected.pop()
            if not expected:
                return match.start()
    return len(text)


def next_stop(text: str, position: int, stops: str) -> int:
    """The first of `stops` (braces or a semicolon) outside brackets, or the end of the text."""
    while match := _BRACKET_OR_END.search(text, position):
        if match[0] in stops:
            return match.start()
        position = block_end(text, match.start()) + 1 if match[0] in _CLOSERS else match.end()
    return len(text)


def function(text: str) -> tuple[str, str]:
    """The name and the arguments of `name(arguments)`, or two empty strings."""
    match = _FUNCTION.fullmatch(text)
    return (match[1], match[2].strip()) if match else ("", "")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
