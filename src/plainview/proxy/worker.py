"""A worker process: runs the pure functions that the proxy sends it, one at a time, until the proxy is gone."""

import contextlib
import gc
import os
import pickle
import resource
import select
import signal
import socket
import struct
import sys

from plainview.content import clean
from plainview.content.values import Document, Settings, UnreadableError
from plainview.detect import load_detector

LENGTH = struct.Struct("!Q")
MAX_MEMORY_BYTES = 4 << 30
# At the default threshold, collecting takes a fifth of a page's time. So it waits for a pause, up to a point.
_OBJECTS_PER_COLLECTION = 100_000
_OBJECTS_WORTH_COLLECTING = 2_000
_IDLE_SECONDS = 0.02
# A cleaned page is one cycle that holds its parser's memory, which no count of objects shows.
_MOST_JOBS_UNCOLLECTED = 32
_ROUNDS_PER_FULL_COLLECTION = 20
# Every request needs the proxy's own process, so that goes first when the cores are all taken.
_NICENESS = 3
_WARM_UP = Document(
    b"<style>p{color:#333}</style><p title='A page'>Open from nine.<p hidden>Shut at five.", "text/html"
)


def serve(channel: socket.socket) -> None:
    uncollected = 0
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
            uncollected = 0 if _collect(channel, uncollected >= _MOST_JOBS_UNCOLLECTED) else uncollected + 1


def _collect(channel: socket.socket, overdue: bool) -> bool:
    young, _, rounds = gc.get_count()
    if young <= _OBJECTS_WORTH_COLLECTING or (not overdue and select.select([channel], [], [], _IDLE_SECONDS)[0]):
        return False
    gc.collect(2 if rounds >= _ROUNDS_PER_FULL_COLLECTION else 1)
    return True


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the proxy decides when we stop.
    with contextlib.suppress(ValueError):  # The limit is lower already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    clean(_WARM_UP, Settings(), {})
    load_detector(Settings().detector).warm_up()
    gc.freeze()
    os.nice(_NICENESS)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        serve(socket.socket(fileno=sys.stdin.fileno()))
    except (ConnectionError, EOFError, pickle.UnpicklingError):
        sys.exit(1)


if __name__ == "__main__":
    main()
