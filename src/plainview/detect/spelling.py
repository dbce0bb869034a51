"""Reads the messages that invisible characters encode."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

_TAGS = re.compile("[\U000e0020-\U000e007e]")
SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_WORDS = re.compile(r"[A-Za-z][a-z]{2,}")
_PHRASE = re.compile(r"[A-Za-z]{2} [A-Za-z]{1,20}+[,.:]? [A-Za-z]{2}")
_FEWEST_DIGITS = 14
# Digits to a character, by base: bytes, 7-bit ASCII and UTF-16 units.
_WIDTHS = {2: (8, 7, 16), 3: (5, 11), 4: (4, 8), 5: (7,), 6: (7,), 7: (6,), 8: (6,)}
_SAMPLE_CHARACTERS = 48


def spell_tags(run: str) -> str:
    """Tag characters mirror ASCII."""
    return "".join(chr(ord(tag) - 0xE0000) for tag in _TAGS.findall(run))


def spell_selectors(run: str) -> str:
    """The 256 variation selectors stand for the bytes of UTF-8."""
    points = map(ord, SELECTORS.findall(run))
    text = bytes(point - 0xFE00 if point < 0xE0100 else point - 0xE0100 + 16 for point in points).decode(
        errors="ignore"
    )
    return "".join(character for character in text if character.isprintable() or character == "\n")


def spell_low_bytes(run: str) -> str:
    """Read characters as a shifted copy of ASCII, if that gives words. The icons of a font don't."""
    text = run.encode("utf-32-le")[::4].decode(errors="replace")
    return "".join(filter(str.isprintable, text)) if _PHRASE.search(text) else ""


def spell_digits(run: str, *, strict: bool = False) -> str:
    """Read a few distinct characters as the digits of a number system, in the way that gives the likeliest text.

    `strict` asks for several words, as is fitting for characters that may be there for another reason.
    """
    if len(run) < _FEWEST_DIGITS:
        return ""
    sample = run[: _SAMPLE_CHARACTERS * 16]
    best, best_scheme = 0.5, None
    for scheme in _schemes(sorted(set(run))):
        if (likeness := _likeness(_read(sample, *scheme, limit=_SAMPLE_CHARACTERS))) > best:
            best, best_scheme = likeness, scheme
    if best_scheme is None:
        return ""
    text = _read(run, *best_scheme, limit=len(run))
    if strict and (best < 0.85 or len(set(text)) < 6 or not _WORDS.search(text)):
        return ""
    return "".join(character if character.isprintable() else " " for character in text)


def _schemes(symbols: Sequence[str]) -> Iterator[tuple[Sequence[str], int]]:
    """Each alphabet with its digits to a character. With a width of 0, the other symbols separate characters."""
    base = len(symbols)
    for alphabet in permutations(symbols) if base <= 4 else [symbols]:
        yield from ((alphabet, width) for width in _WIDTHS.get(base, ()))
    if base in (3, 4):
        yield from ((alphabet, 0) for alphabet in permutations(symbols, 2))


def _read(run: str, alphabet: Sequence[str], width: int, limit: int) -> str:
    digits = run.translate({ord(symbol): str(value) for value, symbol in enumerate(alphabet)})
    if width:
        groups = [digits[at : at + width] for at in range(0, min(len(digits) - width + 1, limit * width), width)]
    else:
        groups = re.findall("[01]{1,20}", digits)[:limit]
    values = [int(group, len(alphabet)) for group in groups]
    if max(values, default=0) < 256:
        return bytes(values).decode(errors="replace")
    return "".join(chr(min(value, 0x10FFFF)) for value in values)


def _likeness(text: str) -> float:
    """How much this looks like prose, from 0 to 1. A wrong scheme often gives rare letters, so ASCII counts most."""
    if len(set(text)) < max(2, min(len(text) // 2, 6)):
        return 0.0
    plain = sum(character.isascii() and (character.isalnum() or character in " .,") for character in text)
    lower = sum(character in " etaoinsr" for character in text)
    foreign = sum(not character.isascii() and character.isalpha() for character in text) if len(text) > 7 else 0
    return (0.9 * plain + 0.1 * lower + 0.6 * foreign) / len(text)
