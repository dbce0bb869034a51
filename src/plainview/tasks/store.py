"""What task state needs from the place where it is kept."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from plainview.errors import PlainviewError

# Names the server that the folder's latest proxy used, if it used one.
_SERVER_FILE = "store-server"


class StoreError(PlainviewError):
    """The store could not be read or written. Nothing may be assumed to have been granted."""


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


def open_store(state_dir: Path, url: str | None = None, *, resident: bool = False) -> Store:
    """The server at `url`, else the folder's own store. A proxy is `resident`. Raises PlainviewError."""
    marker = state_dir / _SERVER_FILE
    # The folder's own store would take a pause or a taint without complaint, and the proxy would never hear of it.
    if not (url or resident) and marker.exists() and not (url := os.environ.get("PLAINVIEW_STORE")):
        raise PlainviewError(
            f"the last proxy of {state_dir} kept its tasks in {marker.read_text()}; "
            "give that URL as --store or PLAINVIEW_STORE"
        )
    if url:
        from plainview.tasks.valkey import ValkeyStore

        store = ValkeyStore(url, state_dir, resident=resident)
        if resident:
            marker.write_text(store.name)
        return store
    if resident:
        marker.unlink(missing_ok=True)
    from plainview.tasks.embedded import EmbeddedStore

    return EmbeddedStore(state_dir)
