"""What a call sets going and its server does not wait for: requests that are held, and downloads."""

import time

import anyio

from plainview.agent.gate import Gate
from plainview.browser.downloads import Download, Downloads
from plainview.mcp.gate import APPROVAL_SECONDS
from plainview.policy.origins import origin_of
from plainview.tasks.approvals import POLL_SECONDS

STILL_DOWNLOADING = "A download is still under way. A later result will say what became of it."
_ONLY_READ = "It was read and not saved. If the user needs the file itself, ask for access of the kind `download`."
# For the proxy to act on an answer, and the browser on the response.
_AFTER_ANSWER_SECONDS = 1


class Aftermath:
    def __init__(self, gate: Gate, downloads: Downloads | None) -> None:
        self._gate, self._downloads = gate, downloads
        if downloads:
            downloads.gate = gate

    @property
    def is_downloading(self) -> bool:
        return bool(self._downloads and self._downloads.under_way)

    def downloads(self) -> list[Download]:
        return self._downloads.take() if self._downloads else []

    def pending(self) -> set[str]:
        return {held.id for held in self._gate.owner.approvals.pending()}

    async def settled(self, begun: float) -> bool:
        """Wait for as long as the client will. Returns whether something was held since `begun`, and is no longer."""
        was_held = False
        with anyio.move_on_after(begun + APPROVAL_SECONDS - time.time()):
            while True:
                if self._is_held(begun):
                    was_held = True
                    while self._is_held(begun):
                        await anyio.sleep(POLL_SECONDS)
                    await anyio.sleep(_AFTER_ANSWER_SECONDS)
                elif self.is_downloading:
                    await anyio.sleep(0.02)
                else:
                    return was_held
        return False

    def _is_held(self, begun: float) -> bool:
        now, task = time.time(), self._gate.task_id
        return any(
            held.task == task and begun <= held.created and now < held.deadline
            for held in self._gate.owner.approvals.pending()
        )


def told_of(download: Download) -> str:
    """It quotes no page, but for the saved file's name, which has been made one word."""
    origin = origin_of(download.url.removeprefix("blob:")) or "the page"
    parts = [
        f"A file from {origin} was saved as {download.path}" if download.path else f"A download came from {origin}."
    ]
    if not download.path:
        parts.append(download.refusal or _ONLY_READ)
    if download.text is not None:
        parts.append("The start of its text follows." if download.is_cut else "Its text follows.")
    return "\n".join(parts)
