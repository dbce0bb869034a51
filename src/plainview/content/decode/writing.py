"""Writes changed text back in the form that it came in, for cleaning and for restoring alike."""

import base64
import codecs
import re

import webencodings

from plainview.content.decode.charset import Decoded

MAIL_LINE = 76
_BOMS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FIRST_LINE = re.compile(rb"(\S+)(\r?\n)\S")
_CONTENT_LENGTH = re.compile(rb"^(content-length: *)\d+", re.IGNORECASE | re.MULTILINE)


def codec_of(encoding: str) -> str:
    """Python's name for an encoding."""
    known = webencodings.lookup(encoding)
    return str(known.codec_info.name) if known else encoding


def encode_like(body: bytes, decoded: Decoded, text: str) -> bytes | None:
    """`text` with the encoding and byte order mark of `body`. None if that would change more than the text does."""
    bom, codec = next((bom for bom in _BOMS if body.startswith(bom)), b""), codec_of(decoded.encoding)
    try:
        return bom + text.encode(codec) if bom + decoded.text.encode(codec) == body else None
    except (UnicodeError, LookupError):
        return None


def base64_like(source: bytes, data: bytes, width: int = 0, newline: bytes = b"\n") -> bytes:
    """`data` in the alphabet, lines and padding of `source`. If that is one line, lines are `width` long."""
    core = source.strip()
    is_for_urls = b"-" in core or b"_" in core
    encoded = base64.urlsafe_b64encode(data) if is_for_urls else base64.b64encode(data)
    if len(b"".join(core.split())) % 4:
        encoded = encoded.rstrip(b"=")
    if line := _FIRST_LINE.match(core):
        width, newline = len(line[1]), line[2]
    if width:
        encoded = newline.join(encoded[at : at + width] for at in range(0, len(encoded), width))
    return source.replace(core, encoded, 1)


def with_length(head: bytes, body: bytes) -> bytes:
    """The head of a part of a message, with any Content-Length that it has set to that of `body`."""
    return _CONTENT_LENGTH.sub(lambda field: b"%b%d" % (field[1], len(body)), head)
