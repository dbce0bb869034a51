"""Keeping downloads off in every context.

The profile forbids them, but a CDP client overrides that, and Playwright does so unasked for each context it sees.
"""

import contextlib
import itertools
import json
from collections.abc import Iterator
from typing import IO, Any

TARGET_EVENTS = ("Target.targetCreated", "Target.targetInfoChanged")


def deny_downloads(commands: IO[bytes], events: IO[bytes]) -> None:
    """Over Chromium's DevTools pipe, deny them anew whenever a page opens or navigates. Returns when the pipe ends."""
    ids = itertools.count(1)

    def send(method: str, **params: object) -> None:
        with contextlib.suppress(OSError, ValueError):  # Either end closes the pipe when the browser stops.
            commands.write(json.dumps({"id": next(ids), "method": method, "params": params}).encode() + b"\0")

    send("Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}])
    for message in _messages(events):
        if message.get("method") in TARGET_EVENTS:
            context = message["params"]["targetInfo"]["browserContextId"]
            send("Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
            send("Browser.setDownloadBehavior", behavior="deny")  # The default context can't be named.


def _messages(pipe: IO[bytes]) -> Iterator[dict[str, Any]]:
    pending = b""
    while chunk := pipe.read(65536):
        *complete, pending = (pending + chunk).split(b"\0")
        yield from map(json.loads, complete)
