"""The command line, environment and files that tie a server to the proxy and the browser."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from plainview.errors import PlainviewError
from plainview.mcp.servers import Server
from plainview.process.inherited import without_secrets, write_ca_bundle

if TYPE_CHECKING:
    from plainview.policy import Policy

# What a server writes unasked. Its other files, such as a PDF, are the user's.
_BY_PRODUCTS = ("page-*.yml", "console-*.log")


def check_command(server: Server, command: Sequence[str]) -> None:
    """Raises PlainviewError if the command can't run, or would take the server past plainview."""
    if not shutil.which(command[0]):
        raise PlainviewError(f"{command[0]}: no such program; install it, or give its full path")
    flags = _own_flags(server, command)
    given = [word.partition("=")[0] for word in flags if any(_sets(word, flag) for flag in server.refused_flags)]
    given += [name for name in server.refused_variables if os.environ.get(name)]
    if given:
        raise PlainviewError(
            f"remove {given[0]}: with it {server.name} could use a browser or a connection of its own, "
            "and plainview gives it both"
        )
    if "--" in flags and server.flags:
        raise PlainviewError(f"remove the second --: {server.name} would ignore the flags that attach it")


def prepare_places(folder: Path, proxy_url: str, ca: Path, cdp_url: str = "", ws_url: str = "") -> dict[str, str]:
    """The value of each placeholder. `folder` is private, and lasts as long as the server."""
    return {
        "proxy_url": proxy_url,
        "ca": str(ca.absolute()),
        "ca_bundle": str(write_ca_bundle(folder, ca)),
        "cdp_url": cdp_url,
        "cdp_address": cdp_url.removeprefix("http://"),
        "ws_url": ws_url,
    }


@contextlib.contextmanager
def output_folder() -> Iterator[Path]:
    """A private folder for the server's files. It stays if anything in it was asked for."""
    folder = Path(tempfile.mkdtemp(prefix="plainview-output-"))
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            for file in [file for pattern in _BY_PRODUCTS for file in folder.glob(pattern)]:
                file.unlink()
            folder.rmdir()


def attach(
    server: Server, command: Sequence[str], policy: "Policy | None", places: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Write the server's files, and return its whole command and environment."""

    def fill(text: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda match: places.get(match[1], match[0]), text)

    for name, text in server.files.items():
        Path(places["folder"], name).write_text(fill(text))
    given = _own_flags(server, command)
    defaults = [flag for flag in server.default_flags if not any(_sets(word, flag) for word in given)]
    environment = without_secrets(policy)
    if server.browser:  # A proxy of the user's own must not get the connection to the browser.
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        environment |= dict.fromkeys(("NO_PROXY", "no_proxy"), f"{direct},127.0.0.1" if direct else "127.0.0.1")
    environment |= {name: fill(value) for name, value in server.variables.items()}
    return [fill(word) for word in (*command, *defaults, *server.flags)], environment


def _own_flags(server: Server, command: Sequence[str]) -> Sequence[str]:
    return command[(server.position_in(command) or 0) + 1 :]


def _sets(word: str, flag: str) -> bool:
    """Parsers take `--userDataDir` and `--no-user-data-dir` for `--user-data-dir`, and `-uURL` for `-u URL`."""
    if not flag.startswith("--"):
        return word.startswith(flag)
    return word.startswith("--") and _plain(word) == _plain(flag)


def _plain(flag: str) -> str:
    return flag.partition("=")[0].removeprefix("--no-").replace("-", "").lower()
