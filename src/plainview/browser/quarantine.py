"""Sends every context's downloads to a folder that only the launcher reads.

The profile forbids them, but a CDP client overrides that, and Playwright does so unasked for each context it sees.
"""

import contextlib
import itertools
import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

TARGET_EVENTS = ("Target.targetCreated", "Target.targetInfoChanged")
# A page can start a download that nobody has allowed yet, and must not fill the disk with it.
MAX_UNALLOWED_BYTES = 1 << 30


@dataclass
class Incoming:
    """A download that has begun. The page chose `name`. `page` is empty if a frame within a page began it."""

    url: str
    name: str
    page: str
    file: Path
    cancel: Callable[[], None]
    is_allowed: bool = False
    is_complete: bool = False
    ended: threading.Event = field(default_factory=threading.Event)


class DownloadWatcher:
    """Speaks over Chromium's DevTools pipe. With nobody to hand them to, it denies all downloads."""

    def __init__(self, commands: IO[bytes], folder: Path, on_download: Callable[[Incoming], None] | None) -> None:
        self._commands, self._folder, self._on_download = commands, folder, on_download
        self._ids = itertools.count(1)
        self._tabs: dict[str, dict[str, Any]] = {}
        self._incoming: dict[str, Incoming] = {}
        self._writing = threading.Lock()

    def watch(self, events: IO[bytes]) -> None:
        """Returns when the pipe ends."""
        self._send("Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}])
        try:
            for message in _messages(events):
                method, facts = message.get("method"), message.get("params", {})
                if method in TARGET_EVENTS:
                    if not self._tabs:
                        self._send("Target.attachToTarget", targetId=facts["targetInfo"]["targetId"], flatten=True)
                    self._redirect(facts["targetInfo"])
                elif method == "Target.attachedToTarget":
                    # Chromium starts with the focus in its address bar, and applications act as if nobody were there.
                    self._send("Page.bringToFront", facts["sessionId"])
                elif method == "Target.targetDestroyed":
                    self._tabs.pop(facts["targetId"], None)
                elif method == "Browser.downloadWillBegin":
                    self._begin(facts)
                elif method == "Browser.downloadProgress" and facts["guid"] in self._incoming:
                    self._progress(facts)
        finally:
            for incoming in self._incoming.values():
                incoming.ended.set()

    def _redirect(self, tab: dict[str, Any]) -> None:
        """Anew whenever a page opens or navigates."""
        self._tabs[tab["targetId"]] = tab
        kept = {"behavior": "allowAndName", "downloadPath": str(self._folder), "eventsEnabled": True}
        self._in_context("Browser.setDownloadBehavior", tab, kept if self._on_download else {"behavior": "deny"})

    def _begin(self, facts: dict[str, Any]) -> None:
        guid, page = facts["guid"], self._tabs.get(facts["frameId"], {}).get("url", "")
        if self._on_download:
            incoming = Incoming(
                facts["url"], facts["suggestedFilename"], page, self._folder / guid, partial(self._cancel, guid)
            )
            self._incoming[guid] = incoming
            self._on_download(incoming)

    def _progress(self, facts: dict[str, Any]) -> None:
        incoming = self._incoming[facts["guid"]]
        if facts["state"] != "inProgress":
            del self._incoming[facts["guid"]]
            incoming.is_complete = facts["state"] == "completed"
            incoming.ended.set()
        elif facts["receivedBytes"] > MAX_UNALLOWED_BYTES and not incoming.is_allowed:
            incoming.cancel()

    def _cancel(self, guid: str) -> None:
        for tab in {tab["browserContextId"]: tab for tab in self._tabs.copy().values()}.values():
            self._in_context("Browser.cancelDownload", tab, {"guid": guid})

    def _in_context(self, method: str, tab: dict[str, Any], parameters: dict[str, Any]) -> None:
        self._send(method, **parameters, browserContextId=tab["browserContextId"])
        self._send(method, **parameters)  # The default context can't be named.

    def _send(self, method: str, session: str = "", /, **params: object) -> None:
        command = {"id": next(self._ids), "method": method, "params": params}
        command |= {"sessionId": session} if session else {}
        # Either end closes the pipe when the browser stops.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._commands.write(json.dumps(command).encode() + b"\0")


def _messages(pipe: IO[bytes]) -> Iterator[dict[str, Any]]:
    pending = bytearray()
    while chunk := pipe.read(65536):
        pending += chunk
        if b"\0" in chunk:  # A data: URL makes a long message.
            *complete, pending = pending.split(b"\0")
            yield from map(json.loads, complete)
