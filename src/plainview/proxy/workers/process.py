"""A worker process: runs the pure functions that the proxy sends it, one at a time, until the proxy is gone."""

import contextlib
import copyreg
import gc
import os
import pickle
import resource
import select
import socket
import struct
import sys
from dataclasses import fields
from operator import attrgetter
from typing import Any

from plainview.content import Halves, clean
from plainview.content.values import Cleaned, Document, Finding, Settings, UnreadableError
from plainview.detect import load_detector
from plainview.detect.values import DetectorSettings
from plainview.system.allocator import keep_buffers
from plainview.system.imports import loading, loading_variables

WARM_UP = "--warm-up"
LENGTH = struct.Struct("!Q")
MAX_MEMORY_BYTES = 4 << 30
# At the default threshold, collecting takes a fifth of a page's time. So it waits for a pause, up to a point.
_OBJECTS_PER_COLLECTION = 200_000
_OBJECTS_WORTH_COLLECTING = 2_000
_IDLE_SECONDS = 0.003
# The next job for a page that is half done is urgent, and what was made for that page is no garbage yet.
_IDLE_SECONDS_IN_A_PAGE = 1.0
# A cleaned page is one cycle that holds its parser's memory, which no count of objects shows.
_MOST_JOBS_UNCOLLECTED = 32
_ROUNDS_PER_FULL_COLLECTION = 20
# Every request needs the proxy's own process, so that goes first when the cores are all taken.
_NICENESS = 3
_SAMPLE = Document(b"<style>p{color:#333}</style><p title='A page'>Open from nine.<p hidden>Shut at five.", "text/html")


def _pickle_by_fields(kind: type[Any]) -> None:
    """Several times quicker than what a frozen dataclass with slots does by itself."""
    values = attrgetter(*(field.name for field in fields(kind)))
    copyreg.pickle(kind, lambda value: (kind, values(value)))


for _kind in (Cleaned, DetectorSettings, Document, Finding, Settings):
    _pickle_by_fields(_kind)


def serve(channel: socket.socket) -> None:
    """The class `Halves` among a job's arguments stands for this worker's own, and `Document` for the last one sent."""
    uncollected, halves, document = 0, Halves(), None
    with channel.makefile("rb") as incoming:
        while head := incoming.read(LENGTH.size):
            message = pickle.loads(incoming.read(*LENGTH.unpack(head)))
            if isinstance(message, Document):
                document = message
                continue
            function, given = message
            arguments = [halves if each is Halves else document if each is Document else each for each in given]
            try:
                reply = pickle.dumps((function(*arguments), None))
            except MemoryError:
                reason = f"it takes more than the limit of {MAX_MEMORY_BYTES >> 30} GiB of memory"
                reply = pickle.dumps((None, UnreadableError("too-large", reason)))
            except Exception as error:
                reply = pickle.dumps((None, error))
            channel.sendall(LENGTH.pack(len(reply)) + reply)
            is_in_a_page = halves.drafts or halves.awaiting_sheets
            is_overdue = uncollected >= _MOST_JOBS_UNCOLLECTED * (2 if is_in_a_page else 1)
            pause = 0 if is_overdue else _IDLE_SECONDS_IN_A_PAGE if is_in_a_page else _IDLE_SECONDS
            uncollected = 0 if _collect(channel, pause) else uncollected + 1


def _collect(channel: socket.socket, pause: float) -> bool:
    """Unless a job arrives within `pause` seconds. With 0 it does not look for one."""
    young, _, rounds = gc.get_count()
    if young <= _OBJECTS_WORTH_COLLECTING or (pause and select.select([channel], [], [], pause)[0]):
        return False
    gc.collect(2 if rounds >= _ROUNDS_PER_FULL_COLLECTION else 1)
    return True


def warm_up() -> None:
    with loading(), loading_variables():
        clean(_SAMPLE, Settings(), {})
        load_detector(Settings().detector).warm_up()


def work(channel: socket.socket) -> None:
    with contextlib.suppress(ValueError):  # The limit is lower already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    keep_buffers()
    os.nice(_NICENESS)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with contextlib.suppress(ConnectionError, EOFError, pickle.UnpicklingError):
        serve(channel)


if __name__ == "__main__":
    if WARM_UP in sys.argv:
        warm_up()
    work(socket.socket(fileno=sys.stdin.fileno()))
