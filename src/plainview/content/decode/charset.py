"""Turns bytes into the text that a browser would read, by the WHATWG rules."""

import re
from dataclasses import dataclass

import webencodings
from frostwork.encoding import autodetect_encoding, bom_encoding, declared_encoding, decode

from plainview.content.decode.codings import decompress
from plainview.content.decode.media import media_type
from plainview.content.values import Document

UTF8 = "utf-8"
DEFAULT_LEGACY = "windows-1252"

_SAMPLE_BYTES = 1 << 16
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["']([^"']{1,40})["']""")
_CSS_DECLARATION = re.compile(rb'@charset "([^"]{1,40})";')
# No character of several bytes has one of these in it.
_WHOLE_CHARACTERS = re.compile(rb".*[\0-/:-?]", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Decoded:
    """`text` has no byte order mark. `encoding` is a WHATWG name."""

    text: str
    encoding: str


def decode_text(body: bytes, charset: str = "", declared: str | None = None, url: str = "") -> Decoded:
    """Decode by the byte order mark, else the header's `charset`, else the encoding that the body `declared`.

    With none of these it is UTF-8 if it can be, and else what its bytes and the top-level domain of `url` suggest.
    """
    name, start = bom_encoding(body) or (_encoding(charset) or declared or _detected(body, url), 0)
    return Decoded(decode(body[start:], name), name.lower())


def decode_html(body: bytes, charset: str = "", default: str | None = None, url: str = "") -> Decoded:
    """`default` is for a page that declares nothing and could be UTF-8, which Chromium never guesses."""
    if _encoding(charset):
        return decode_text(body, charset)
    if not (name := declared_encoding(body)) and (name := _detected(body, url)) == UTF8:
        name = default or (DEFAULT_LEGACY if body.isascii() else UTF8)
    return decode_text(body, declared=name)


def decode_xml(body: bytes, charset: str = "") -> Decoded:
    return decode_text(body, charset, _declared(_XML_DECLARATION.match(body)))


def decode_sheet(document: Document) -> str:
    """The text of a style sheet as it came over the wire. Raises UnreadableError."""
    body = decompress(document.body, document.content_encoding)
    return decode_text(body, media_type(document.content_type).charset, _declared(_CSS_DECLARATION.match(body))).text


def encode_legacy(text: str, encoding: str) -> bytes:
    """As a browser encodes a query: what the encoding lacks becomes a character reference."""
    return bytes(webencodings.encode(text, encoding, "xmlcharrefreplace"))


def _encoding(label: str) -> str | None:
    encoding = webencodings.lookup(label) if label.isascii() else None
    return str(encoding.name) if encoding else None


def _declared(declaration: re.Match[bytes] | None) -> str | None:
    """A declaration that could be read as ASCII is not in UTF-16, whatever it says."""
    name = _encoding(declaration[1].decode("latin-1")) if declaration else None
    return name and {"utf-16le": UTF8, "utf-16be": UTF8, "x-user-defined": DEFAULT_LEGACY}.get(name, name)


def _detected(body: bytes, url: str) -> str:
    """Detection is slow, so it reads only a little past the first byte that is not UTF-8."""
    try:
        body.decode()
    except UnicodeDecodeError as error:
        start, end = body.rfind(b" ", 0, max(error.start - 1024, 0)) + 1, error.start + _SAMPLE_BYTES
        whole = _WHOLE_CHARACTERS.match(body, error.start, end) if end < len(body) else None
        return autodetect_encoding(body[start : whole.end() if whole else None], url=url or None).lower()
    return UTF8
