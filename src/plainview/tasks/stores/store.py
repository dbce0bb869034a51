"""What task state needs from the place where it is kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from plainview.errors import PlainviewError


class StoreError(PlainviewError):
    """The store could not be read or written. Nothing may be assumed to have been granted."""

    def __init__(self, message: str, remedy: str = "See the proxy's log.") -> None:
        """`remedy` goes on block pages, so it names no path and no server."""
        super().__init__(message)
        self.remedy = remedy


class LostStateError(StoreError):
    """The store answers, but what it should hold is gone or can't be read. Waiting will not mend that."""


@dataclass(frozen=True, slots=True)
class News:
    """The entries of a journal after some cursor, and the cursor to pass next time."""

    entries: list[bytes]
    cursor: str


class Store(Protocol):
    """Documents that change atomically, and journals that only grow. Every method may raise StoreError."""

    # Calls cross a network, so the proxy makes them off its event loop.
    remote: bool

    def read(self, key: str, cursors: Mapping[str, str] = {}) -> tuple[str | None, dict[str, News]]:
        """A document, and what is new in each named journal, in one round trip. A first cursor is ""."""
        ...

    def update(self, key: str, change: Callable[[str | None], str | None]) -> None:
        """Replace a document atomically; None is absence. `change` may run more than once, or raise to abort."""
        ...

    def expire(self, key: str, document: str, seconds: int) -> None:
        """Let the store forget this version of a document after this time."""
        ...

    def scan(self, prefix: str) -> list[str]:
        """Every document whose key starts so."""
        ...

    def append(self, journal: str, entry: bytes, keep: int | None = None) -> None:
        """Add an entry, and forget all but the last `keep`."""
        ...

    def drop(self, journal: str) -> None: ...

    def secret(self, name: str) -> bytes:
        """A lasting 32-byte key, the same for everyone who shares the store."""
        ...

    def close(self) -> None: ...
