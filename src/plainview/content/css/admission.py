"""Which styles a browser would refuse, by a Content-Security-Policy or an `integrity` attribute."""

import base64
import hashlib
import re
from urllib.parse import SplitResult, unquote, urlsplit

from plainview.content.codings import decompress
from plainview.content.values import Document

_HASH = re.compile(r"(sha(?:256|384|512))-([\w+/-]+)={0,2}", re.IGNORECASE | re.ASCII)
_NONCE = re.compile(r"'nonce-([\w+/-]+={0,2})'", re.IGNORECASE | re.ASCII)
_HOST = re.compile(
    r"(?:([a-z][a-z0-9+.-]*)://)?((?:\*\.)?[a-z0-9.-]+|\*)(?::(\*|\d{1,5}))?(?:(/[^?#]*).*)?", re.IGNORECASE
)
_URL_SAFE = str.maketrans("-_", "+/")
_PORTS = {"http": 80, "https": 443}


class _Sources:
    """The value of one directive."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.keywords = {word.lower() for word in words}
        self.nonces = {match[1] for word in words if (match := _NONCE.fullmatch(word))}
        self.hashes = _hashes([word[1:-1] for word in words if word[0] == word[-1] == "'"])
        self.any_inline = "'unsafe-inline'" in self.keywords and not self.nonces and not self.hashes


class Admission:
    """What a page's policies let it use. Each of them must agree."""

    def __init__(self, page_url: str) -> None:
        self._page_url = page_url
        self._elements: list[_Sources] = []
        self._attributes: list[_Sources] = []

    def enforce(self, header: str) -> None:
        for policy in header.split(","):
            directives = {words[0].lower(): words[1:] for part in policy.split(";")[::-1] if (words := part.split())}
            for governing, narrowest in ((self._elements, "style-src-elem"), (self._attributes, "style-src-attr")):
                names = [name for name in (narrowest, "style-src", "default-src") if name in directives]
                governing += [_Sources(directives[name]) for name in names[:1]]

    def allows_attribute(self, css: str) -> bool:
        return all(
            sources.any_inline or ("'unsafe-hashes'" in sources.keywords and _has_hash(css.encode(), sources.hashes))
            for sources in self._attributes
        )

    def allows_embedded(self, css: str, nonce: str) -> bool:
        return all(
            sources.any_inline or nonce in sources.nonces or _has_hash(css.encode(), sources.hashes)
            for sources in self._elements
        )

    def allows_link(self, url: str, nonce: str) -> bool:
        try:
            return all(
                nonce in sources.nonces
                or any(_matches(word, urlsplit(url), urlsplit(self._page_url)) for word in sources.words)
                for sources in self._elements
            )
        except ValueError:
            return False


def has_integrity(sheet: Document, attribute: str) -> bool:
    """Only the strongest algorithm that the attribute names counts."""
    hashes = _hashes([word.partition("?")[0] for word in attribute.split()])
    if not hashes:
        return True
    strongest = max(hashes)
    return _has_hash(decompress(sheet.body, sheet.content_encoding), {strongest: hashes[strongest]})


def _hashes(words: list[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for match in filter(None, map(_HASH.fullmatch, words)):
        found.setdefault(match[1].lower(), set()).add(match[2].translate(_URL_SAFE))
    return found


def _has_hash(content: bytes, hashes: dict[str, set[str]]) -> bool:
    return any(
        base64.b64encode(hashlib.new(name, content).digest()).decode().rstrip("=") in digests
        for name, digests in hashes.items()
    )


def _matches(source: str, url: SplitResult, page: SplitResult) -> bool:
    if source == "*":
        return url.scheme in _PORTS
    if source.endswith(":"):
        return _has_scheme(url, source[:-1])
    if source.lower() == "'self'":
        return url.hostname == page.hostname and _has_scheme(url, page.scheme) and _has_port(url, page.port)
    if not (match := _HOST.fullmatch(source)):
        return False
    scheme, host, port, path = match.groups("")
    host, path, name = host.lower(), unquote(path), url.hostname or ""
    return (
        _has_scheme(url, scheme or page.scheme)
        and (name.endswith(host[1:]) if host[0] == "*" else name == host)
        and (port == "*" or _has_port(url, int(port) if port else None))
        and (unquote(url.path).startswith(path) if path[-1:] in "/" else unquote(url.path) == path)
    )


def _has_scheme(url: SplitResult, scheme: str) -> bool:
    return url.scheme in (scheme.lower(), scheme.lower() + "s")


def _has_port(url: SplitResult, port: int | None) -> bool:
    usual = _PORTS.get(url.scheme)
    return (url.port or usual) == (usual if port in (None, 80) else port)
