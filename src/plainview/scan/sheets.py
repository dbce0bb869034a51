"""Style sheets of a local page, read from its folder and never from the network."""

import contextlib
import os
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.values import Document

# The cleaner resolves links as for a web page, so local files are given a host that can't exist.
_ORIGIN = "https://saved-page.invalid"


def local_url(path: Path) -> str:
    return _ORIGIN + quote(os.fsencode(path.parent.resolve() / path.name))


def sheet_name(url: str) -> str:
    """For a person: the path of a local sheet, the URL of any other."""
    return unquote(url.removeprefix(_ORIGIN)) if url.startswith(f"{_ORIGIN}/") else url


def read_sheet(url: str, root: Path | None) -> Document | None:
    """None unless `url` is a regular file under `root`, which also stands for the site's root."""
    if root is None or not url.startswith(f"{_ORIGIN}/"):
        return None
    root = root.resolve()
    parts = urlsplit(url)
    name = unquote(parts.path, errors="surrogateescape")
    for candidate in (Path(name), root / name.lstrip("/")):
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            path = candidate.resolve()
            if path.is_relative_to(root) and path.is_file():
                with path.open("rb") as file:
                    return Document(file.read(MAX_BODY_BYTES + 1), "text/css", url=url)
    return None
