"""A notification on the owner's desktop."""

import subprocess
import sys

from plainview.notify.wording import inert
from plainview.tasks import Approval

TIMEOUT_SECONDS = 10
# The text goes in as arguments, so that none of it is ever read as script.
_APPLESCRIPT = ("on run texts", "display notification (item 2 of texts) with title (item 1 of texts)", "end run")


def command(held: Approval, platform: str = sys.platform) -> list[str]:
    title = f"plainview holds request {held.id}"
    alerts = f", {len(held.alerts)} alert{'s' * (len(held.alerts) > 1)}" if held.alerts else ""
    source = inert(held.triggered_by_url or "the agent itself")
    body = f"Task {inert(held.task)}: {inert(held.summary)}\nFrom {source} ({held.trust_level} trust{alerts})"
    if platform == "darwin":
        return ["osascript", *(part for line in _APPLESCRIPT for part in ("-e", line)), title, body]
    return ["notify-send", "--app-name=plainview", "--", title, body]


def show(held: Approval) -> None:
    """Raises OSError or TimeoutExpired if it was not shown."""
    arguments = command(held)
    try:
        done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS)
    except FileNotFoundError:
        raise OSError(f"{arguments[0]} is not installed") from None
    if done.returncode:
        raise OSError(f"{arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
