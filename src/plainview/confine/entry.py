"""Runs first inside the sandbox: listens there, hands the socket out to plainview, and becomes the command.

usage: entry.py CHANNEL_FD PORT COMMAND...
"""

import os
import signal
import socket
import sys

_NOT_FOUND = 127


def main() -> None:
    channel, port, *command = sys.argv[1:]
    with socket.socket(fileno=int(channel)) as outside, socket.create_server(("127.0.0.1", int(port))) as listener:
        socket.send_fds(outside, [b"."], [listener.fileno()])
        outside.recv(1)  # plainview hangs up once it passes signals on, so the command misses none.
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"plainview: {command[0]}: {error.strerror} in the sandbox", file=sys.stderr)
        sys.exit(_NOT_FOUND)


if __name__ == "__main__":
    main()
