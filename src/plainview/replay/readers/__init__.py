"""Tells a capture's format by its content, and reads it as a stream."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, cast

from plainview.replay.entry import MAX_KEPT_BYTES, Entry, Fault
from plainview.replay.readers.flows import read_flows
from plainview.replay.readers.har import read_har
from plainview.replay.readers.warc import read_warc

_FLOW_FILE = re.compile(rb"\d{1,12}:")
_ARCHIVED = (".warc", ".warc.gz", ".har")
_FORMATS = "a HAR file, a mitmproxy flow file, a WARC or a WACZ"
_SNIFF_BYTES = 64


def read_capture(file: io.BufferedReader, folder: Path) -> Iterator[Entry | Fault]:
    """`folder` is where a HAR file's attached bodies are. What precedes any damage is still given."""
    if file.peek(2).startswith(b"PK"):
        yield from _read_zip(file)
    else:
        yield from _read_stream(file, lambda name: _start_of(lambda: (folder / name).open("rb")))


def _read_zip(file: IO[bytes]) -> Iterator[Entry | Fault]:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        yield Fault("", "the archive is cut off or damaged, and has no table of contents")
        return
    names = sorted(name for name in archive.namelist() if name.lower().endswith(_ARCHIVED))
    if not (names := [name for name in names if not name.startswith("__MACOSX/")]):
        yield Fault("", "the archive holds no WARC or HAR file")
    for name in names:
        try:
            with archive.open(name) as member:
                items = _read_stream(cast(io.BufferedReader, member), lambda n: _start_of(partial(archive.open, n)))
                yield from (replace(item, position=f"{name} {item.position}".strip()) for item in items)
        except (zipfile.BadZipFile, RuntimeError) as error:
            yield Fault(name, str(error))


def _read_stream(stream: io.BufferedReader, attached: Callable[[str], bytes | None]) -> Iterator[Entry | Fault]:
    last = ""
    try:
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = cast(io.BufferedReader, gzip.GzipFile(fileobj=stream))
        for item in _reader_for(stream, attached):
            last = item.position
            yield item
    except EOFError:
        yield Fault(last and f"after {last}", "the file is cut off")
    except (OSError, zlib.error) as error:
        yield Fault(last and f"after {last}", f"the rest can't be read ({error})")


def _reader_for(stream: io.BufferedReader, attached: Callable[[str], bytes | None]) -> Iterator[Entry | Fault]:
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    while (start := stream.peek(_SNIFF_BYTES))[:1].isspace():
        stream.read(len(start) - len(start.lstrip()))
    if start.startswith(b"{"):
        return read_har(stream, attached)
    if start.startswith(b"WARC/"):
        return read_warc(stream)
    if _FLOW_FILE.match(start):
        return read_flows(stream)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return iter([Fault("", "the file is in UTF-16; save it as UTF-8, which HAR requires")])
    return iter([Fault("", f"this is not {_FORMATS}" if start else "the file is empty")])


def _start_of(open_file: Callable[[], IO[bytes]]) -> bytes | None:
    try:
        with open_file() as file:
            return file.read(MAX_KEPT_BYTES)
    except (OSError, KeyError):
        return None
