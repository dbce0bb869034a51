"""A worker process: runs the pure functions that the proxy sends it, one at a time, until the proxy is gone."""

import contextlib
import gc
import pickle
import resource
import signal
import socket
import struct
import sys

from plainview.content import clean
from plainview.content.values import Document, Settings, UnreadableError

LENGTH = struct.Struct("!Q")
MAX_MEMORY_BYTES = 4 << 30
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
            except MemoryError:
                reason = f"it takes more than the limit of {MAX_MEMORY_BYTES >> 30} GiB of memory"
                reply = pickle.dumps((None, UnreadableError("too-large", reason)))
            except Exception as error:
                reply = pickle.dumps((None, error))
            channel.sendall(LENGTH.pack(len(reply)) + reply)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the proxy decides when we stop.
    with contextlib.suppress(ValueError):  # The limit is lower already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    clean(_WARM_UP, Settings(), {})
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        serve(socket.socket(fileno=sys.stdin.fileno()))
    except (ConnectionError, EOFError, pickle.UnpicklingError):
        sys.exit(1)


if __name__ == "__main__":
    main()
