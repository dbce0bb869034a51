"""The host names that a request spells. A site may repeat them as links or redirects, with the agent's words inside."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from plainview.policy.leaks import url_extraction
from plainview.secrets.encodings import decoded_runs, readings

# Of all that a task has spelled. Past it, every host counts as spelled.
MAX_CHARACTERS = 1 << 20
# Lowers a text, and turns whatever can't be in a name into spaces.
_AS_NAMES = re.sub(rb"[^a-z0-9_.-]", b" ", bytes(range(256)).lower())
_ENDING = re.compile(rb"\.(?:[a-z]{2}|\d{1,3}\.\d{1,3}\.\d)[^ ]*+")
# Enough for a name of six letters.
_SHORTEST_BASE64, _SHORTEST_HEX = 8, 12
_SLASH, _BACKSLASH = b"/\\"
_ANYWHERE = "https://unknown.invalid/"


@dataclass(frozen=True, slots=True)
class Spelled:
    """Names as one text, since a site may cut a host out of a longer one."""

    text: str = ""

    @classmethod
    def of(cls, names: Iterable[str]) -> "Spelled":
        return cls(" ".join(names))

    def __add__(self, other: "Spelled") -> "Spelled":
        return Spelled(f"{self.text} {other.text}".strip())

    def __contains__(self, host: str) -> bool:
        return len(self.text) > MAX_CHARACTERS or host in self.text


class SpelledBySite:
    """What a task has spelled to each site. Nothing is forgotten, as that would permit something."""

    def __init__(self) -> None:
        self.names: dict[tuple[str, str], None] = {}
        self._by_site: dict[str | None, Spelled] = {}

    def to(self, site: str | None) -> Spelled:
        """None stands for every site."""
        return self._by_site.get(None if self._is_full else site, Spelled())

    def lacking(self, names: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        return () if self._is_full else tuple(name for name in dict.fromkeys(names) if name not in self.names)

    def update(self, names: Iterable[tuple[str, str]]) -> None:
        new: dict[str | None, list[str]] = {}
        for site, name in self.lacking(names):
            self.names[site, name] = None
            for key in (site, None):
                new.setdefault(key, []).append(name)
        for key, more in new.items():
            self._by_site[key] = self._by_site.get(key, Spelled()) + Spelled.of(more)

    @property
    def _is_full(self) -> bool:
        return None in self._by_site and len(self._by_site[None].text) > MAX_CHARACTERS


def names_in(data: bytes) -> list[str]:
    """Whatever could be a host name, in any encoding that the leak check reads."""
    names: dict[str, None] = {}
    for text in _decodings(data):
        names |= dict.fromkeys(_dotted_names(text))
        names |= dict.fromkeys(_hosts_of_urls(text))
    return list(names)


def hosts_linked_in(target: str) -> set[str]:
    """The hosts of the URLs inside a URL, as a redirector's links hold them."""
    return {host for text in _decodings(target.encode(errors="replace")) for host in _hosts_of_urls(text)}


def _decodings(data: bytes) -> Iterator[bytes]:
    for reading, _ in readings(data):
        yield reading
        yield from (inner for inner, _ in readings(decoded_runs(reading, _SHORTEST_BASE64, _SHORTEST_HEX)))


def _dotted_names(text: bytes) -> Iterator[str]:
    """It starts from the dots, which are far quicker to find than the starts of words."""
    names = text.translate(_AS_NAMES)
    for ending in _ENDING.finditer(names):
        yield names[names.rfind(b" ", 0, ending.start()) + 1 : ending.end()].decode()


def _hosts_of_urls(text: bytes) -> Iterator[str]:
    """One host has many spellings: in another script, or an address as a single number."""
    if b"//" in text:
        words = text.replace(b"&", b" ").replace(b"\0", b" ").split()
        plain = b" ".join(word for word in words if _SLASH in word or _BACKSLASH in word).decode(errors="replace")
        yield from (found.origin.host for found in url_extraction.in_text(plain, _ANYWHERE))
