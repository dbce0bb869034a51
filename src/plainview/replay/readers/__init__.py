"""Tells a capture's format by its content, and reads it as a stream."""

import codecs
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from plainview.replay.entry import MAX_KEPT_BYTES, Entry, Fault
from plainview.replay.readers import salvage
from plainview.replay.readers.flows import read_flows
from plainview.replay.readers.gunzip import gunzip
from plainview.replay.readers.har import read_har, read_trace
from plainview.replay.readers.salvage import Opener
from plainview.replay.readers.warc import read_warc
from plainview.text import as_utf8

_FLOW_FILE = re.compile(rb"\d{1,12}:")
_ARCHIVED = (".warc", ".warc.gz", ".har", ".network", ".wacz")
# A multi-WACZ holds WACZ files, which hold none.
_MAX_NESTING = 1
_FORMATS = "a HAR file, a mitmproxy flow file, a WARC, a WACZ or a Playwright trace"
_SNIFF_BYTES = 64
_TRACE = re.compile(rb'\{\s*"type"\s*:\s*"resource-snapshot"')
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, UnicodeError)


def read_capture(file: io.BufferedReader, folder: Path) -> Iterator[Entry | Fault]:
    """`folder` is where a HAR file's attached bodies are. What precedes any damage is still given."""
    if file.peek(2).startswith(b"PK"):
        yield from _read_zip(file)
    else:
        yield from _read_stream(file, lambda name: _start_of(lambda: (folder / name).open("rb")))


def _read_zip(file: io.BufferedReader, nesting: int = 0) -> Iterator[Entry | Fault]:
    members: dict[str, Opener]
    try:
        archive = zipfile.ZipFile(file)
        members = {name: partial(archive.open, name) for name in archive.namelist()}
    except _ZIP_DAMAGE:
        yield Fault("", "the archive is cut off or damaged, so members may be missing")
        members = {name: opener for name, opener, is_whole in salvage.members(file) if is_whole or _is_capture(name)}
    if not (names := sorted(filter(_is_capture, members))):
        yield Fault("", "the archive holds no WARC, no HAR file and no network trace; a trace needs `snapshots=True`")
    for name in names:
        try:
            with members[name]() as member:
                stream = cast(io.BufferedReader, member)
                if stream.peek(2).startswith(b"PK") and nesting < _MAX_NESTING:
                    items = _read_inner_zip(stream, nesting + 1)
                elif name.endswith(".network") and not stream.peek(1):
                    continue
                else:
                    items = _read_stream(stream, lambda n: _start_of(lambda: members[n]()))
                yield from (replace(item, position=f"{name} {item.position}".strip()) for item in items)
        except _ZIP_DAMAGE as error:
            yield Fault(name, f"it can't be unpacked ({error})")


def _read_inner_zip(member: io.BufferedReader, nesting: int) -> Iterator[Entry | Fault]:
    """From a copy, since seeking back in a member means unpacking it again."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(member, copy)
        copy.seek(0)
        yield from _read_zip(cast(io.BufferedReader, copy), nesting)


def _is_capture(name: str) -> bool:
    return name.lower().endswith(_ARCHIVED) and not name.startswith("__MACOSX/")


def _read_stream(stream: io.BufferedReader, attached: Callable[[str], bytes | None]) -> Iterator[Entry | Fault]:
    last = ""
    try:
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = gunzip(stream)
        for item in _reader_for(stream, attached):
            last = item.position
            yield item
    except EOFError:
        yield Fault(last and f"after {last}", "the file is cut off")
    except (OSError, zlib.error, UnicodeError) as error:
        yield Fault(last and f"after {last}", f"the rest can't be read ({error})")


def _reader_for(stream: io.BufferedReader, attached: Callable[[str], bytes | None]) -> Iterator[Entry | Fault]:
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    elif stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        stream = as_utf8(stream)
    while (start := stream.peek(_SNIFF_BYTES))[:1].isspace():
        stream.read(len(start) - len(start.lstrip()))
    if _TRACE.match(start):
        return read_trace(stream, attached)
    if start.startswith(b"{"):
        return read_har(stream, attached)
    if start.startswith(b"WARC/"):
        return read_warc(stream)
    if _FLOW_FILE.match(start):
        return read_flows(stream)
    return iter([Fault("", f"this is not {_FORMATS}" if start else "the file is empty")])


def _start_of(open_file: Opener) -> bytes | None:
    try:
        with open_file() as file:
            return file.read(MAX_KEPT_BYTES)
    except (KeyError, *_ZIP_DAMAGE):
        return None
