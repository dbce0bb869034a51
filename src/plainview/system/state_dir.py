"""The state folder: private to the user, since it holds the CA's key and a record of everything that was read."""

import contextlib
import fcntl
import os
import re
import secrets
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from plainview.errors import PlainviewError

DEFAULT_STATE_DIR = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "plainview"
STATE_DIR_VARIABLE = "PLAINVIEW_STATE_DIR"
CA_FILE = "ca.pem"
# The policy of a start that names none. It exists once an owner has answered `always`.
ALWAYS_FILE = "always.toml"
KEY_BYTES = 32
# In backticks, or at the end after a colon.
_COMMAND = re.compile(r"(?<=`)plainview [^`]+(?=`)|(?:^|(?<=: ))plainview [^`]+$")


def named_state_dir(path: str | Path | None = None) -> Path:
    """The folder that the commands would use, unless one is given."""
    return Path(path or os.environ.get(STATE_DIR_VARIABLE) or DEFAULT_STATE_DIR)


def for_folder(remedy: str, state_dir: Path) -> str:
    """The remedy with `--state-dir` on each of its commands, unless that is the default. No web page may see this."""
    if state_dir == DEFAULT_STATE_DIR:
        return remedy
    return _COMMAND.sub(lambda command: f"{command[0]} --state-dir {shlex.quote(str(state_dir))}", remedy)


def policy_to_load(given: str | Path | None, state_dir: Path) -> Path | None:
    kept = state_dir.expanduser() / ALWAYS_FILE
    return Path(given) if given else kept if kept.exists() else None


def prepare_state_dir(path: Path) -> Path:
    """Create the folder if need be, close it to other users, and return its absolute path."""
    path = path.expanduser().absolute()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.stat().st_mode & 0o1000:
            raise PlainviewError(f"{path} is shared with other users; give --state-dir a folder of its own")
        path.chmod(0o700)
    except OSError as error:
        raise PlainviewError(f"can't use {path} as the state folder: {error.strerror}") from error
    return path


def secret_key(state_dir: Path, name: str, known: bytes = b"") -> bytes:
    """A random key that lasts as long as the folder. Processes that race to create it all get the same one.

    If its file was deleted, the `known` key is put back.
    """
    file = state_dir / f"{name}.key"
    if not file.exists():
        with tempfile.NamedTemporaryFile(dir=state_dir) as draft:
            draft.write(known or secrets.token_bytes(KEY_BYTES))
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, file)
    key = file.read_bytes()
    if len(key) != KEY_BYTES:
        raise PlainviewError(f"{file} is damaged; delete it to have a new key made")
    return key


@contextlib.contextmanager
def exclusive(state_dir: Path, name: str) -> Iterator[None]:
    """Keep other processes that use the folder out of the block."""
    with (state_dir / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
