"""Starts a command under bubblewrap, and gets the one socket through which it can talk."""

import contextlib
import os
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from plainview.confine.view import View
from plainview.errors import PlainviewError
from plainview.system.tcp_relay import relaying

# In the sandbox's own network, where nothing else listens yet.
PROXY_PORT = 18080
# A session of its own keeps the command from typing into the owner's terminal.
_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGWINCH)
_INT = struct.Struct("i")


def find_bubblewrap() -> str:
    """Raises PlainviewError, with the cause, unless confinement works here."""
    if sys.platform != "linux":
        raise PlainviewError("confinement needs Linux namespaces; elsewhere, run the agent behind the gateway")
    program = shutil.which("bwrap")
    if not program:
        raise PlainviewError("confinement needs bubblewrap; install it (sudo apt install bubblewrap)")
    trial = [program, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    result = subprocess.run(trial, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if result.returncode:
        raise PlainviewError(
            f"this machine does not allow confinement ({result.stderr.strip()}); "
            "allow unprivileged user namespaces for bubblewrap, or run the agent behind the gateway"
        )
    return program


def run_confined(
    bubblewrap: str, command: Sequence[str], view: View, skeleton: Path, environment: Mapping[str, str], proxy_port: int
) -> int:
    """The command's exit status, once all that it started is gone. It gets our signals, and dies with this process."""
    ours, theirs = socket.socketpair()
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    entry = [sys.executable, "-I", "-S", str(Path(__file__).resolve().with_name("entry.py")), str(theirs.fileno())]
    sandbox = [bubblewrap, *_ISOLATION, *view.arguments(), "--chdir", str(Path.cwd()), "--"]
    with ours:
        with theirs:
            process = subprocess.Popen(
                [*sandbox, *entry, str(PROXY_PORT), str(skeleton), *command],
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        _, ancillary, _, _ = ours.recvmsg(1, 1024)
        received = {kind: _INT.unpack_from(data)[0] for _, kind, data in ancillary}
        if socket.SCM_RIGHTS not in received:
            process.wait()
            raise PlainviewError("bubblewrap could not build the sandbox, as shown above")
        command_id = received[socket.SCM_CREDENTIALS]  # The kernel gave us this as we see it.
        _forward_signals(command_id)
        first_process = os.pidfd_open(_parent_of(command_id))
    with relaying(socket.socket(fileno=received[socket.SCM_RIGHTS]), ("127.0.0.1", proxy_port)):
        status = process.wait()
    select.select([first_process], [], [])  # It ends only after every other process in the sandbox.
    os.close(first_process)
    return status


def _parent_of(process_id: int) -> int:
    return int(Path(f"/proc/{process_id}/stat").read_bytes().rpartition(b")")[2].split()[1])


def _forward_signals(command_id: int) -> None:
    def forward(number: int, _frame: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(os.getpgid(command_id), number)

    for number in _FORWARDED:
        signal.signal(number, forward)
