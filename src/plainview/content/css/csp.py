"""Which styles a browser would refuse, by a Content-Security-Policy or an `integrity` attribute."""

import base64
import hashlib
import re
from urllib.parse import SplitResult, unquote, urlsplit

from plainview.content.decode.codings import decompress
from plainview.content.decode.csp import Sources, hashes_in, sources_for
from plainview.content.values import Document

_HOST = re.compile(
    r"(?:([a-z][a-z0-9+.-]*)://)?((?:\*\.)?[a-z0-9.-]+|\*)(?::(\*|\d{1,5}))?(?:(/[^?#]*).*)?", re.IGNORECASE
)
_PORTS = {"http": 80, "https": 443}


class Admission:
    """What a page's policies let it use. Each of them must agree."""

    def __init__(self, page_url: str) -> None:
        self._page_url = page_url
        self._elements: list[Sources] = []
        self._attributes: list[Sources] = []

    def enforce(self, header: str) -> None:
        for policy in header.split(","):
            for governing, narrowest in ((self._elements, "style-src-elem"), (self._attributes, "style-src-attr")):
                if sources := sources_for(policy, narrowest, "style-src", "default-src"):
                    governing.append(sources)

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
    hashes = hashes_in([word.partition("?")[0] for word in attribute.split()])
    if not hashes:
        return True
    strongest = max(hashes)
    return _has_hash(decompress(sheet.body, sheet.content_encoding), {strongest: hashes[strongest]})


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
