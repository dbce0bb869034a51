"""Reads a Content-Security-Policy as Chromium does."""

import re

_WORD = re.compile(r"[^\t\n\f\r ]+")
_HASH = re.compile(r"sha-?(256|384|512)-([\w+/-]+)={0,2}", re.IGNORECASE | re.ASCII)
_NONCE = re.compile(r"'nonce-([\w+/-]+={0,2})'", re.IGNORECASE | re.ASCII)
_URL_SAFE = str.maketrans("-_", "+/")


class Sources:
    """The value of one directive."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.keywords = {word.lower() for word in words}
        self.nonces = {match[1] for word in words if (match := _NONCE.fullmatch(word))}
        self.hashes = hashes_in([word[1:-1] for word in words if word[0] == word[-1] == "'"])
        self.any_inline = "'unsafe-inline'" in self.keywords and not self.nonces and not self.hashes


def directives(policy: str) -> list[list[str]]:
    """The words of each directive of one policy. A header may list several policies, parted by commas."""
    return [words for directive in policy.split(";") if (words := _WORD.findall(directive))]


def sources_for(policy: str, *fallbacks: str) -> Sources | None:
    """The first of these directives that the policy has. Of two with one name, the first counts."""
    found = directives(policy)
    return next((Sources(words[1:]) for name in fallbacks for words in found if words[0].lower() == name), None)


def hashes_in(words: list[str]) -> dict[str, set[str]]:
    """The digests, in base64 without padding, by hashlib's name for their algorithm."""
    found: dict[str, set[str]] = {}
    for match in filter(None, map(_HASH.fullmatch, words)):
        found.setdefault(f"sha{match[1]}", set()).add(match[2].translate(_URL_SAFE))
    return found
