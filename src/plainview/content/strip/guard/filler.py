"""Takes the guard's filler out of text that was read from a live page. js/withhold/ writes it."""

import re

# A number, then blanks. Whoever read the page may have collapsed the blanks, escaped line breaks or cut the end off.
# Each pattern starts with a literal, which makes the search quick.
_FILLERS = (
    re.compile(
        r"\u2063[\u2060-\u2062\u2064]++(?:\u2063(?:(?:[\s\u200b\ufeff]|\\[nrt])*+\u2063|[\u2007-\u200b\ufeff]*+))?"
    ),
    *(re.compile(rf"{feed}(?:[ \t]|\\t){{12,}}+{feed}") for feed in (r"\f", r"\\f")),
)
# The end of a filler whose start was cut off, and generated content, which has no number.
_LOOSE = re.compile(r"(?:[\u2007\u200b]|[\u2009\u200a]\ufeff){3,}+ ?|\u2063")
_SIGNS_OF_LOOSE = "\u2007\u200b\ufeff\u2063"


def without_filler(text: str) -> tuple[str, int]:
    """The text, and how many withheld passages had left filler in it."""
    total = 0
    for filler in _FILLERS:
        text, count = filler.subn("", text)
        total += count
    return _LOOSE.sub("", text) if any(sign in text for sign in _SIGNS_OF_LOOSE) else text, total
