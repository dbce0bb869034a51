"""Turns what was named on the command line into documents, one at a time and in order."""

import contextlib
import io
import json
import mimetypes
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, cast

from plainview.content.decode.media import media_type
from plainview.content.decode.routing import Route, route
from plainview.content.decode.sniff import is_office
from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.values import Document
from plainview.errors import PlainviewError
from plainview.scan.sheets import local_url
from plainview.text import as_utf8

STDIN = "-"
_TOO_LARGE = f"larger than the limit of {MAX_BODY_BYTES >> 20} MiB"
_VERSION_CONTROL = {".git", ".hg", ".svn"}
_CODINGS = {".gz": "gzip", ".br": "br", ".zst": "zstd"}
# Python's own table, not the machine's, so that a name means the same everywhere.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".atom": "application/atom+xml",
    ".docm": "application/vnd.ms-word.document.macroenabled.12",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".epub": "application/epub+zip",
    ".jsonl": "application/jsonl",
    ".jsonld": "application/ld+json",
    ".markdown": "text/markdown",
    ".md": "text/markdown",
    ".ndjson": "application/x-ndjson",
    ".odp": "application/vnd.oasis.opendocument.presentation",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".pptm": "application/vnd.ms-powerpoint.presentation.macroenabled.12",
    ".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ".rss": "application/rss+xml",
    ".xhtml": "application/xhtml+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroenabled.12",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass(frozen=True, slots=True)
class Input:
    """Without a `document`, either `error` or `skipped` says why. Style sheets are looked for under `root`."""

    name: str
    document: Document | None = None
    root: Path | None = None
    error: str = ""
    skipped: str = ""
    id: Any = None


def content_type_of(option: str) -> str:
    """The value of --type: a media type, or an extension such as `html`."""
    extension = "." + option.strip().lower().lstrip(".")
    content_type = _TYPES.get(".txt" if extension == ".text" else extension, option)
    if not media_type(content_type).essence:
        raise PlainviewError(f"--type {option} is neither a media type (text/html) nor a known extension (html)")
    return content_type


def type_by_name(name: str) -> str:
    """Empty if the ending says nothing."""
    return _TYPES.get(Path(name).suffix.lower(), "")


def documents(names: Iterable[str], content_type: str = "") -> Iterator[Input]:
    for name in names:
        if name != STDIN and os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises without permission)
            yield from _folder(Path(name), content_type)
        else:
            found = file_input(name, None if name == STDIN else Path(name).parent, content_type)
            # What was asked for by name must not pass for clean.
            yield Input(name, error=found.skipped) if found.skipped else found


def _open(name: str) -> contextlib.AbstractContextManager[BinaryIO]:
    return contextlib.nullcontext(sys.stdin.buffer) if name == STDIN else Path(name).open("rb")


def _folder(root: Path, content_type: str) -> Iterator[Input]:
    failures: list[OSError] = []
    for folder, subfolders, files in root.walk(on_error=failures.append):
        subfolders[:] = sorted(set(subfolders) - _VERSION_CONTROL)
        for path in (folder / file for file in sorted(files)):
            if os.path.isfile(path):  # noqa: PTH113
                yield file_input(str(path), root, content_type)
            else:
                yield Input(str(path), skipped="not a regular file")
    yield from (Input(str(failure.filename), error=failure.strerror or str(failure)) for failure in failures)


def file_input(name: str, root: Path | None, content_type: str) -> Input:
    try:
        with _open(name) as file:
            body = file.read(MAX_BODY_BYTES + 1)
    except OSError as error:
        return Input(name, error=error.strerror or str(error))
    path = Path(name)
    coding = _CODINGS.get(path.suffix.lower(), "")
    content_type = content_type or type_by_name(path.stem if coding else path.name)
    return checked(name, Document(body, content_type, coding, local_url(path)), root)


def checked(name: str, document: Document, root: Path | None = None) -> Input:
    body = document.body
    passes = route(document.content_type, document.content_encoding, "data", body, True, images=True) is Route.PASS
    if passes and not is_office(body):
        return Input(name, skipped="the proxy passes binary files, scripts and style sheets untouched")
    if len(body) > MAX_BODY_BYTES:
        return Input(name, error=_TOO_LARGE)
    return Input(name, document, root)


def texts(names: Iterable[str], content_type: str = "") -> Iterator[Input]:
    """Lines of {"text": ...}. A blank line is no input."""
    for name in names:
        try:
            with _open(name) as file:
                for number, line in enumerate(_lines(as_utf8(cast(io.BufferedIOBase, file))), 1):
                    if line is None:
                        yield Input(f"{name}:{number}", error=_TOO_LARGE)
                    elif line.removeprefix(b"\xef\xbb\xbf").strip():
                        yield _text(f"{name}:{number}", line, content_type)
        except OSError as error:
            yield Input(name, error=error.strerror or str(error))
        except UnicodeError:
            yield Input(name, error="the rest is not valid UTF-16")


def _lines(file: BinaryIO) -> Iterator[bytes | None]:
    """None stands for a line past the limit."""
    while line := file.readline(MAX_BODY_BYTES + 1):
        yield line if len(line) <= MAX_BODY_BYTES else None
        while len(line) > MAX_BODY_BYTES and not line.endswith(b"\n"):
            line = file.readline(MAX_BODY_BYTES + 1)


def _text(name: str, line: bytes, content_type: str) -> Input:
    try:
        row = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return Input(name, error="not UTF-8; save the file as UTF-8")
    except (ValueError, RecursionError) as error:
        return Input(name, error=f"not one line of JSON: {getattr(error, 'msg', error)}")
    found = Input(name, id=row.get("id") if isinstance(row, dict) else None)
    if not (isinstance(row, dict) and isinstance(row.get("text"), str)):
        return replace(found, error='expected an object with a string under "text"')
    essence = media_type(content_type).essence or "text/plain"
    return replace(found, document=Document(row["text"].encode(errors="replace"), f"{essence}; charset=utf-8"))
