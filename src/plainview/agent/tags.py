"""Takes from a text whatever a model could read as one of the isolation tags."""

import re
import unicodedata

import regex

IMITATION = "[imitation of a tag]"

# Signs that are drawn like "<" and, unlike quotation marks, have no use in prose.
_BRACKETS = re.compile("[\uff1c\ufe64\u02c2\u1438\u2329\u276c\u276e\u2770\u27e8\u29fc\u227a\u22d6\u226e\U0001d236]")
_LOOK_ALIKES = {
    "a": "4\u0430\u03b1\u0251\u13aa\ua4ee",
    "c": "\u0441\u03f2\u03f9\u13df\ua4da\u2ca5",
    "e": "3\u0435\u03b5\u0454\u13ac\ua4f0",
    "g": "\u0261\u050d\u0581\u13c0\ua4d6",
    "i": "1l|\u0456\u03b9\u0131\u04cf\u13a5\ua4f2",
    "n": "\u039d\u03b7\u0578\u043f\ua4e0\u2c9b",
    "o": "0\u043e\u03bf\u0585\ua4f3\u2c9f",
    "p": "\u0440\u03c1\u13e2\ua4d1\u2ca3",
    "r": "\u0433\u13a1\u13d2\ua4e3",
    "s": "5\u0455\u054f\u13da\ua4e2",
    "t": "7\u0442\u03c4\u13a2\ua4d4\u2ca7",
    "u": "\u03c5\u057d\u144c\ua4f4",
    "<": "\xab\u2039\u3008\u300a\u226a\u27ea",
    "/": "\u2044\u2215\u29f8\u2571\\",
    "_": "\u203f\u2017\u02cd\u2581",
}
_UNSEEN = regex.compile(r"[\p{M}\p{Cf}\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f\x7f-\x9f]")
_LATIN_NAME = re.compile(r"(?:LATIN|INDICATOR).* (?:LETTER|CAPITAL) ([A-Z])(?: WITH .*)?$")


class _Skeleton(dict[int, str]):
    """Maps each character to the one that it looks like, so that offsets stay the same."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        plain = unicodedata.normalize("NFKD", character)[0]
        latin = _LATIN_NAME.search(unicodedata.name(character, ""))
        if _UNSEEN.match(character):
            seen = "\0"
        elif _BRACKETS.match(character):
            seen = "<"
        else:
            seen = self.get(ord(plain)) or (latin[1] if latin else plain).lower()[0]
        self[code] = seen
        return seen


_SKELETON = _Skeleton(
    (ord(cased), letter)
    for letter, alikes in _LOOK_ALIKES.items()
    for alike in alikes
    for cased in (alike, alike.upper(), alike.lower())
)
_GAP = r"[\0\s_./-]{0,8}+"
_NAMES = re.compile("|".join(_GAP.join(name) for name in ("pagecontent", "userinstruction")))
_OPENING = re.compile(r"(?:<|&it;|&#[ox]*(?:6o|ec);|%ec|/u(?:oo)?ec)[\0\s/]*$")
_MAX_OPENING = 40


def defuse_names(text: str) -> str:
    """Replace each tag name, however it is spelled, that follows a bracket or shouts. Prose keeps its words."""
    skeleton = text.translate(_SKELETON)
    parts, done = [], 0
    for name in _NAMES.finditer(skeleton):
        start, end = name.span()
        shouts = "_" in name[0] and not text[start:end].islower()
        if shouts or _OPENING.search(skeleton, max(start - _MAX_OPENING, 0), start):
            parts += [text[done:start], IMITATION]
            done = end
    return "".join([*parts, text[done:]])


def escape_brackets(text: str) -> str:
    text = text.replace("<", "&lt;")
    return text if text.isascii() else _BRACKETS.sub(lambda match: f"&#{ord(match[0])};", text)
