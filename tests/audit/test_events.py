"""docs/reference/audit.md lists the events that the code writes, and no others."""

import re
from pathlib import Path
from typing import get_args

from plainview.audit.format import OWN_EVENTS
from plainview.tasks.approvals import Answer

ROOT = Path(__file__).parents[2]
WRITTEN = re.compile(r"""(?:audit\.append\(\s*|_logged\(|log_policy\(|gate\.report\(.*, |event: str = )"([a-z-]+)\"""")


def test_the_page_lists_every_event():
    written = {name for file in (ROOT / "src").rglob("*.py") for name in WRITTEN.findall(file.read_text("utf-8"))}
    table = (ROOT / "docs/reference/audit.md").read_text("utf-8").partition("| `event` |")[2]
    listed = re.findall(r"`([a-z-]+)`", " ".join(re.findall(r"^\| ([^|]+)", table, re.MULTILINE)))
    assert set(listed) == written | OWN_EVENTS | set(get_args(Answer.__value__))
