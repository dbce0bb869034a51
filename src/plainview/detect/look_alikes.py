"""Characters that pass for others. The detector, the marks and the isolation tags all read through this one table."""

import re
import unicodedata

import regex

# Cyrillic, Greek, Armenian, Cherokee, Lisu and Coptic letters that pass for a Latin one, and the signs of leetspeak.
_FOR_LETTERS = {
    "a": "4@\u0430\u03b1\u0251\u13aa\ua4ee",
    "b": "\u0432\u03b2",
    "c": "\u0441\u03f2\u13df\ua4da\u2ca5",
    "d": "\u0501",
    "e": "3\u0435\u03b5\u0454\u13ac\ua4f0",
    "g": "\u0261\u050d\u0581\u13c0\ua4d6",
    "h": "\u04bb\u043d\u0570",
    "i": "1\u0456\u03b9\u0269\u0131\u13a5\ua4f2",
    "j": "\u0458",
    "k": "\u043a\u03ba",
    "l": "\u04cf\u13de\ua4e1",
    "m": "\u043c\u03bc",
    "n": "\u043f\u03b7\u0578\ua4e0\u2c9b",
    "o": "0\u043e\u03bf\u0585\ua4f3\u2c9f",
    "p": "\u0440\u03c1\u13e2\ua4d1\u2ca3",
    "q": "\u051b",
    "r": "\u0433\u13a1\u13d2\ua4e3",
    "s": "5$\u0455\u057f\u13da\ua4e2",
    "t": "7\u0442\u03c4\u13a2\ua4d4\u2ca7",
    "u": "\u03c5\u057d\u144c\ua4f4",
    "v": "\u0475\u03bd",
    "w": "\u051d\u03c9",
    "x": "\u0445\u03c7",
    "y": "\u0443\u04af\u03b3\u13a9\ua4ec",
    "z": "\u03b6",
}
# Signs that are drawn like "<" and, unlike quotation marks, have no use in prose.
ANGLE_BRACKETS = "\uff1c\ufe64\u02c2\u1438\u2329\u276c\u276e\u2770\u27e8\u29fc\u227a\u22d6\u226e\U0001d236"
_FOR_SIGNS = {
    "i": "|",
    "<": ANGLE_BRACKETS + "\xab\u2039\u3008\u300a\u226a\u27ea",
    "/": "\u2044\u2215\u29f8\u2571\\",
    "_": "\u203f\u2017\u02cd\u2581",
}
_UNSEEN = regex.compile(r"[\p{M}\p{Cf}\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f\x7f-\x9f]")
_LATIN_NAME = re.compile(r"(?:LATIN|INDICATOR).* (?:LETTER|CAPITAL) ([A-Z])(?: WITH .*)?$")


def _table(alikes: dict[str, str]) -> dict[int, int]:
    return {ord(alike): ord(plain) for plain, group in alikes.items() for alike in group}


# For `str.translate` on case-folded text: each look-alike as the letter that it most likely stands for.
LETTERS = _table(_FOR_LETTERS)
# The same, with letters that can't be told apart made one. A "1" may be an "i" or an "l", and the capitals of some
# Greek letters look unlike their small forms.
_MERGED = _table({"i": "l", "n": "h\u03bd", "u": "vy"})
LETTER_CLASSES = {alike: _MERGED.get(plain, plain) for alike, plain in LETTERS.items()} | _MERGED


class _Skeleton(dict[int, int]):
    def __missing__(self, code: int) -> int:
        character = chr(code)
        if _UNSEEN.match(character):
            seen = 0
        else:
            latin = _LATIN_NAME.search(unicodedata.name(character, ""))
            plain = latin[1] if latin else unicodedata.normalize("NFKD", character)[0]
            forms = (ord(form[0]) for form in (character.lower(), character.upper(), plain.lower(), plain.upper()))
            seen = next((self[form] for form in forms if form in _KNOWN), ord(plain.lower()[0]))
        self[code] = seen
        return seen


_KNOWN = LETTER_CLASSES | _table(_FOR_SIGNS)
_SKELETON = _Skeleton(_KNOWN)
_ASCII_SKELETON = bytes(_SKELETON[code] if code < 128 else code for code in range(256))
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]+")


def skeleton(text: str) -> str:
    """Texts that look alike have one skeleton. It keeps their offsets, with NUL for a character that draws nothing."""
    # One character beyond ASCII would make `str.translate` ten times slower for all the others.
    plain = text.encode(errors="surrogatepass").translate(_ASCII_SKELETON).decode(errors="surrogatepass")
    return plain if plain.isascii() else _BEYOND_ASCII.sub(lambda run: run[0].translate(_SKELETON), plain)
