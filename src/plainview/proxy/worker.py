"""A worker process: runs the pure functions that the proxy sends it, one at a time, until the proxy is gone."""

import gc
import pickle
import signal
import socket
import struct
import sys

from plainview.content import clean
from plainview.content.values import Document, Settings

LENGTH = struct.Struct("!Q")
# A page makes many objects and few cycles; at the default threshold, collecting takes a fifth of the time.
_OBJECTS_PER_COLLECTION = 100_000
_WARM_UP = Document(
    b"<style>p{color:#333}</style><p title='A page'>Open from nine.<p hidden>Shut at five.", "text/html"
)


def serve(channel: socket.socket) -> None:
    with channel.makefile("rb") as incoming:
        while head := incoming.read(LENGTH.size):
            function, arguments = pickle.loads(incoming.read(*LENGTH.unpack(head)))
            try:
                reply = pickle.dumps((function(*arguments), None))
            except Exception as error:
                reply = pickle.dumps((None, error))
            channel.sendall(LENGTH.pack(len(reply)) + reply)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the proxy decides when we stop.
    clean(_WARM_UP, Settings(), {})
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        serve(socket.socket(fileno=sys.stdin.fileno()))
    except (ConnectionError, EOFError, pickle.UnpicklingError):
        sys.exit(1)


if __name__ == "__main__":
    main()
