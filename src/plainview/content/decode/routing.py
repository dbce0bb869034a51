"""Decides from the first bytes of a response whether it has to be inspected."""

from enum import Enum

from plainview.content.decode import sniff
from plainview.content.decode.codings import Decompressor
from plainview.content.decode.media import MediaType, media_type
from plainview.content.values import Destination, UnreadableError

PDF = "application/pdf"
_SNIFF_BYTES = 1024
_SIGNATURE_BYTES = 18
# A picture or a song may open with this much text about itself.
_METADATA_BYTES = 1 << 16
# zstd yields nothing until it has a whole block.
_MAX_WIRE_BYTES = 1 << 18


class Route(Enum):
    PASS = "stream it untouched"
    CLEAN = "buffer it, then clean it"
    STREAM = "text that is sent on as it flows"
    UNDECIDED = "ask again with more bytes"


def route(
    content_type: str,
    content_encoding: str,
    destination: Destination,
    first_bytes: bytes,
    complete: bool,
    *,
    images: bool = False,
) -> Route:
    """PASS only if neither a browser nor a text client would read the body as a document.

    `first_bytes` are as on the wire, and `complete` says that they are the whole body. With `images`, a picture
    counts as a document.
    """
    media = media_type(content_type)
    is_markup = media.is_html or media.is_xml
    if media.essence == "text/event-stream":
        return Route.STREAM
    if images and (verdict := _as_picture(content_encoding, first_bytes, complete)):
        return verdict
    if destination == "resource" and not is_markup:
        return Route.PASS
    if is_markup and destination != "resource":
        return Route.CLEAN
    if media.essence.startswith(("message/", "multipart/")) or (media.is_text and destination == "document"):
        return Route.CLEAN
    try:
        start = Decompressor(content_encoding).peek(first_bytes, _METADATA_BYTES)
    except UnreadableError:
        return Route.CLEAN
    final = complete or len(start) == _METADATA_BYTES or len(first_bytes) >= _MAX_WIRE_BYTES
    return _by_content(media, destination, start, final)


def is_picture(content_encoding: str, body: bytes) -> bool:
    return _as_picture(content_encoding, body, True) is Route.CLEAN


def _as_picture(content_encoding: str, first_bytes: bytes, complete: bool) -> Route | None:
    try:
        start = Decompressor(content_encoding).peek(first_bytes, _SIGNATURE_BYTES)
    except UnreadableError:
        return None
    if sniff.is_picture(start):
        return Route.CLEAN
    is_final = complete or len(start) == _SIGNATURE_BYTES or len(first_bytes) >= _MAX_WIRE_BYTES
    return None if is_final else Route.UNDECIDED


def _by_content(media: MediaType, destination: Destination, start: bytes, final: bool) -> Route:
    head = start[:_SNIFF_BYTES]
    if len(head) < _SNIFF_BYTES and not final:
        return Route.UNDECIDED
    if destination != "resource" and (sniff.has_pdf_header(head) or media.essence == PDF):
        return Route.CLEAN
    if destination != "resource" and (media.is_office or sniff.is_office(start)):
        return Route.CLEAN
    if destination != "resource" and sniff.may_be_office(head) and not final:
        return Route.UNDECIDED
    if destination == "resource" and sniff.starts_with_code(head):
        return Route.PASS
    if sniff.has_binary_signature(head):
        if sniff.has_binary_header(head) or sniff.is_binary(head) or sniff.is_binary(start):
            return Route.PASS
        return Route.CLEAN if final else Route.UNDECIDED
    return Route.PASS if sniff.is_binary(head) and not media.is_text else Route.CLEAN
