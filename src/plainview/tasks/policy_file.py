"""The file that the answer `always` goes to."""

import codecs
import errno
import os
from collections.abc import Sequence
from pathlib import Path

from plainview.errors import PlainviewError
from plainview.policy.config.loading import read_policy_text
from plainview.system.state_dir import ALWAYS_FILE, exclusive

_NEW_FILE = "# What was allowed with `always`. A start without --policy reads this file, and you may edit it.\n"
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def add_to_file(state_dir: Path, file: Path, lines: Sequence[str]) -> None:
    """The file keeps its comments, encoding, line ends, mode and links. Raises PlainviewError."""
    from plainview.policy.config.editing import with_lines  # tomlkit is slow to import.

    file = file.expanduser()
    try:
        with exclusive(state_dir, "policy"):
            is_new = file.name == ALWAYS_FILE and not file.exists()
            text = with_lines(_NEW_FILE if is_new else read_policy_text(file), lines, str(file))
            if is_new:
                file.touch(0o600)
            elif not os.access(file, os.W_OK):
                raise PlainviewError(f"{file} is read-only; allow it for the task, or edit the file yourself")
            _rewrite(file, text)
    except OSError as error:
        raise PlainviewError(f"can't write {file}: {error.strerror}") from error


def _rewrite(file: Path, text: str) -> None:
    """In place: a new file under the old name would slip out of the read-only mount that confines an agent."""
    with file.open("r+b", buffering=0) as stream:
        old = stream.readall()
        mark = next(filter(old.startswith, _MARKS), b"")
        new = mark + text.encode(_MARKS.get(mark, "utf-8"))
        # It grows first, so that a full disk fails before anything is overwritten.
        if len(new) > len(old) and stream.write(new[len(old) :]) != len(new) - len(old):
            stream.truncate(len(old))
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os.pwrite(stream.fileno(), new, 0)
        stream.truncate(len(new))
        os.fsync(stream.fileno())
