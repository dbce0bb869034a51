"""The downloads of a launched browser, and what became of each. saving.py decides that."""

import contextlib
import logging
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from plainview.browser.quarantine import Incoming

if TYPE_CHECKING:
    from pathlib import Path

    from plainview.agent.gate import Gate

MAX_AT_ONCE = 16
_MAX_UNTAKEN = 100

logger = logging.getLogger("plainview.browser")


@dataclass(frozen=True)
class Download:
    """What became of a download. A page chose `name` and wrote `text`, so they are for a model only inside a tag."""

    url: str
    name: str
    # Where it was saved, if it was.
    path: "Path | None" = None
    # The cleaned text of a document, and whether that is only its start.
    text: str | None = None
    is_cut: bool = False
    # Why it was not saved, if saving was refused or failed. It quotes no page.
    refusal: str = ""


class Downloads:
    """The downloads of one browser. Each is dealt with in a thread of its own, as it may wait for a person."""

    def __init__(self, open_gate: "Callable[[], Gate]", on_event: Callable[[dict[str, Any]], None] | None) -> None:
        self._open_gate, self._on_event = open_gate, on_event
        # The gate that judges them. Unless one is put here, the first download opens its own.
        self.gate: Gate | None = None
        self._cleanup = contextlib.ExitStack()
        self._changed = threading.Condition()
        self._finished: deque[Download] = deque(maxlen=_MAX_UNTAKEN)
        self.under_way = 0

    def take(self, seconds: float = 0) -> list[Download]:
        """Those that have ended since the last call. Waits this long for there to be one, and none under way."""
        with self._changed:
            self._changed.wait_for(lambda: self._finished and not self.under_way, seconds)
            taken = list(self._finished)
            self._finished.clear()
        return taken

    def receive(self, incoming: Incoming) -> None:
        with self._changed:
            if self.under_way >= MAX_AT_ONCE:
                incoming.cancel()
                return
            self.under_way += 1
        threading.Thread(target=self._settle, args=(incoming,), name="plainview-download", daemon=True).start()

    def close(self) -> None:
        self._cleanup.close()

    def _settle(self, incoming: Incoming) -> None:
        from plainview.browser.saving import settle

        url, name = re.sub(r"^(data:[^,]{0,100}).*", r"\1", incoming.url, flags=re.DOTALL), incoming.name
        try:
            with self._changed:
                gate = self.gate = self.gate or self._cleanup.enter_context(self._open_gate())
            download = settle(gate, incoming, url)
        except Exception as error:
            logger.warning("plainview: a download could not be checked, so it was dropped: %r", error)
            download = Download(url, name, refusal="plainview could not check the download, so it was dropped.")
        incoming.cancel()
        incoming.ended.wait()
        incoming.file.unlink(missing_ok=True)
        with self._changed:
            self._finished.append(download)
            self.under_way -= 1
            self._changed.notify_all()
        if download.path and self._on_event:
            self._on_event(
                {"event": "downloaded", "level": "info", "reason": str(download.path), "file": str(download.path)}
            )
