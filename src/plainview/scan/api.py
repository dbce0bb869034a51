"""Scanning from Python: the proxy's cleaner for a text, a document or a picture, with no proxy and no network."""

import os
import secrets
from dataclasses import replace
from pathlib import Path

from plainview.content.decode.media import in_utf8
from plainview.content.formats.image.reading import ImageScan, Region, read_image
from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.values import Cleaned, Document, Settings, UnreadableError
from plainview.errors import PlainviewError
from plainview.policy import load_policy
from plainview.scan import inputs, results

__all__ = ["ImageScan", "Region", "scan_document", "scan_image", "scan_text"]

type PathLike = str | os.PathLike[str]


def scan_text(text: str, content_type: str = "text/plain", *, policy: PathLike | None = None) -> Cleaned:
    """Clean a text. The result has `risk`, `findings` and the cleaned `body` in UTF-8. Raises PlainviewError."""
    return scan_document(text.encode(errors="replace"), in_utf8(inputs.content_type_of(content_type)), policy=policy)


def scan_document(source: bytes | PathLike, content_type: str = "", *, policy: PathLike | None = None) -> Cleaned:
    """Clean a file, or its bytes, as `plainview scan` does.

    `content_type` is a media type or an extension. Raises PlainviewError for whatever can't be scanned.
    """
    content_type = content_type and inputs.content_type_of(content_type)
    if isinstance(source, bytes):
        found = inputs.checked("the document", Document(source, content_type))
    else:
        path = Path(source).absolute()
        found = inputs.file_input(str(path), path.parent, content_type)
    result = results.scan(found, _settings(policy))
    if not result.cleaned:
        raise PlainviewError(f"{found.name}: {result.error or found.skipped}")
    return result.cleaned


def scan_image(source: bytes | PathLike, *, policy: PathLike | None = None) -> ImageScan:
    """Read a picture, from a file or its bytes. The result has `risk`, `text`, and the flagged `regions`.

    It takes seconds, so call it in a thread from asynchronous code. Raises PlainviewError.
    """
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(MAX_BODY_BYTES + 1)
        if len(source) > MAX_BODY_BYTES:
            raise PlainviewError(f"the image is larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
        return read_image(source, _settings(policy).detector)
    except (OSError, UnreadableError) as error:
        raise PlainviewError(str(error)) from error


def _settings(policy: PathLike | None) -> Settings:
    settings = load_policy(Path(policy) if policy else None).content_settings()
    return replace(settings, seal_key=secrets.token_bytes(32))
