"""What the proxy tells a launched browser's launcher of a download, so that nobody is asked twice."""

import hashlib
from typing import Literal

from plainview.policy.task import Task

_MAX_NOTED = 20

# Saving it has been allowed; or it passed as a read, and its page asked for it to be saved.
type Standing = Literal["allowed", "wanted"]


def with_download(task: Task, url: str, standing: Standing) -> Task:
    return task.but(downloads=[*task.downloads, _entry(url, standing)][-_MAX_NOTED:])


def taking_download(task: Task, url: str) -> tuple[Task, Standing | None]:
    """Each note serves once."""
    standings: tuple[Standing, ...] = ("allowed", "wanted")
    for standing in standings:
        if (entry := _entry(url, standing)) in task.downloads:
            at = task.downloads.index(entry)
            return task.but(downloads=task.downloads[:at] + task.downloads[at + 1 :]), standing
    return task, None


def _entry(url: str, standing: Standing) -> str:
    return f"{standing} {hashlib.sha256(url.encode(errors='replace')).hexdigest()[:32]}"
