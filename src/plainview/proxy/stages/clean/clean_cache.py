"""Remembers how short bodies were cleaned, since pages poll, and a trip to a worker outweighs the rest of a request."""

from dataclasses import replace

from cachetools import LRUCache

from plainview.content.values import Cleaned, Document, Settings

MAX_ENTRIES = 512
MAX_BYTES = 16 << 10
_FINDING_BYTES = 400


class Repeats:
    def __init__(self) -> None:
        self._results: LRUCache[tuple[Document, Settings], Cleaned] = LRUCache(MAX_ENTRIES)

    def find(self, document: Document, settings: Settings) -> Cleaned | None:
        key = _key(document, settings)
        return self._results.get(key) if key else None

    def keep(self, document: Document, settings: Settings, cleaned: Cleaned) -> None:
        """`cleaned` must not have needed any style sheet."""
        size = len(cleaned.body) + sum(_FINDING_BYTES + len(found.where + found.text) for found in cleaned.findings)
        if size <= MAX_BYTES and (key := _key(document, settings)):
            self._results[key] = cleaned


def _key(document: Document, settings: Settings) -> tuple[Document, Settings] | None:
    """Cleaning reads no query. An owner's classifier may answer otherwise the next time."""
    texts = (document.url, document.content_type, document.content_encoding, document.security_policy or "")
    if len(document.body) + sum(map(len, texts)) > MAX_BYTES or settings.detector.classifier:
        return None
    return replace(document, url=document.url.partition("?")[0]), settings
