"""Tells values that are hard to guess from words, numbers and addresses."""

import re

_PART = re.compile(r"[A-Za-z0-9]+")
_WORDY = re.compile(r"[a-z]{0,15}(?:[A-Z][a-z]{2,15})*[A-Z]?\d{0,4}|[A-Z]{1,10}\d{0,4}|\d{1,13}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# A word, a count, a time or a place to go back to, which session-like names hold too.
_PLAIN = re.compile(r"[A-Za-z_ -]{0,15}|[\d.]{0,9}|[12]\d{9}(?:\d{3})?(?:\.\d+)?|\d{4}-\d\d-\d\d[\dTZ:.+ -]*|.{0,7}")
# As the name of a host, a mail address or a version is.
_PUNCTUATED = re.compile(r"[.@:/]")
LOCATION = re.compile(r"https?://|/(?:[a-z0-9_-]+(?:[/?.]|$)|$)")


def looks_random(value: str, characters: int = 12) -> bool:
    """Whether so many characters of a value are part of neither a word nor a number."""
    odd = sum(len(part) for part in _PART.findall(value) if not _WORDY.fullmatch(part))
    return odd >= characters or _UUID.search(value) is not None


def could_be_token(value: str) -> bool:
    """The lower bar for a value whose name already says that it is a credential."""
    if _PUNCTUATED.search(value) and not looks_random(value):
        return False
    return not _PLAIN.fullmatch(value) and not LOCATION.match(value)
