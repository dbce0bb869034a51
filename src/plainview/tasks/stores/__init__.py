"""Where task state is kept: SQLite in the state folder, or a Valkey that replicas share."""

import os
from pathlib import Path

from plainview.errors import PlainviewError
from plainview.tasks.stores.store import Store

# Names the server that the folder's latest proxy used, if it used one.
_SERVER_FILE = "store-server"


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
        from plainview.tasks.stores.valkey import ValkeyStore

        store = ValkeyStore(url, state_dir, resident=resident)
        if resident:
            marker.write_text(store.name)
        return store
    if resident:
        marker.unlink(missing_ok=True)
    from plainview.tasks.stores.sqlite import SqliteStore

    return SqliteStore(state_dir)
