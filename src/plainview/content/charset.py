"""Turns bytes into the text that a browser would read, by the WHATWG rules."""

import codecs
import re
from dataclasses import dataclass
from functools import cache

import webencodings

from plainview.content.codings import decompress
from plainview.content.media import media_type
from plainview.content.values import Document

UTF8 = "utf-8"
DEFAULT_LEGACY = "windows-1252"

_BOMS = {codecs.BOM_UTF8: UTF8, codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
# Where the WHATWG decoder accepts more than Python's codec of the same name.
_WIDER_CODECS = {"iso-2022-jp": "iso2022_jp_ext", "euc-jp": "euc_jis_2004"}
_GBK_ERRORS = "plainview.gbk"

_PRESCAN_BYTES = 1024
_HEAD_BYTES = 1 << 18
_HEAD_TAGS = frozenset(b"html head base link meta noscript object script style title".split())
_TOKEN = re.compile(
    rb"""<!--(?:-?>|.*?(?:-->|\Z))|<(script|style|title)\b.*?(?:</\1|\Z)|<([a-z][^\s/>]*+)((?:"[^"]*"|'[^']*'|[^>])*+)""",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(rb"""([^\s/=]++)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_CONTENT_CHARSET = re.compile(rb"""charset\s*=\s*["']?([^\s;"']+)""")
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["']([^"']{1,40})["']""")
_CSS_DECLARATION = re.compile(rb'@charset "([^"]{1,40})";')


@dataclass(frozen=True, slots=True)
class Decoded:
    """`text` has no byte order mark. `encoding` is a WHATWG name."""

    text: str
    encoding: str


def decode_text(body: bytes, charset: str = "", declared: str | None = None) -> Decoded:
    """Decode by the byte order mark, else the header's `charset`, else the encoding that the body `declared`."""
    for bom, name in _BOMS.items():
        if body.startswith(bom):
            return Decoded(_decode(body[len(bom) :], name), name)
    if encoding := _encoding(charset) or declared:
        return Decoded(_decode(body, encoding), encoding)
    try:
        return Decoded(body.decode(), UTF8)
    except UnicodeDecodeError:
        return Decoded(_decode(body, DEFAULT_LEGACY), DEFAULT_LEGACY)


def decode_html(body: bytes, charset: str = "", default: str | None = None) -> Decoded:
    if _encoding(charset):
        return decode_text(body, charset)
    declared = _meta_encoding(body) or _xml_encoding(body) or default
    return decode_text(body, declared=declared or (DEFAULT_LEGACY if body.isascii() else None))


def decode_xml(body: bytes, charset: str = "") -> Decoded:
    return decode_text(body, charset, _xml_encoding(body))


def decode_sheet(document: Document) -> str:
    """The text of a style sheet as it came over the wire. Raises UnreadableError."""
    body = decompress(document.body, document.content_encoding)
    match = _CSS_DECLARATION.match(body)
    return decode_text(body, media_type(document.content_type).charset, match and _declared(match[1])).text


def encode_legacy(text: str, encoding: str) -> bytes:
    """As a browser encodes a query: what the encoding lacks becomes a character reference."""
    return bytes(webencodings.encode(text, encoding, "xmlcharrefreplace"))


def _encoding(label: str) -> str | None:
    encoding = webencodings.lookup(label) if label.isascii() else None
    return str(encoding.name) if encoding else None


def _declared(label: bytes) -> str | None:
    """A declaration that could be read as ASCII is not in UTF-16, whatever it says."""
    name = _encoding(label.decode("latin-1"))
    return name and {"utf-16le": UTF8, "utf-16be": UTF8, "x-user-defined": DEFAULT_LEGACY}.get(name, name)


def _xml_encoding(body: bytes) -> str | None:
    if body.startswith((b"<\0?\0", b"\0<\0?")):
        return "utf-16le" if body[0] else "utf-16be"
    match = _XML_DECLARATION.match(body)
    return _declared(match[1]) if match else None


def _meta_encoding(body: bytes) -> str | None:
    """Chromium looks at the first kilobyte, and further for as long as the head lasts."""
    in_head = True
    for token in _TOKEN.finditer(body, 0, _HEAD_BYTES):
        tag = (token[2] or b"head").lower()
        in_head = in_head and tag in _HEAD_TAGS
        if not in_head and token.start() >= _PRESCAN_BYTES:
            break
        if tag == b"meta" and (encoding := _declared(_meta_label(token[3].lower()))):
            return encoding
    return None


def _meta_label(source: bytes) -> bytes:
    attributes = {name: b"".join(value) for name, *value in _ATTRIBUTE.findall(source)[::-1]}
    match = _CONTENT_CHARSET.search(attributes.get(b"content", b""))
    return attributes.get(b"charset", match[1] if match and attributes.get(b"http-equiv") == b"content-type" else b"")


def _decode(body: bytes, encoding: str) -> str:
    if encoding == "replacement":
        return "\ufffd" if body else ""
    if encoding.startswith("windows-"):
        return codecs.charmap_decode(body, "replace", _windows_table(encoding))[0]
    if encoding in ("gbk", "gb18030"):
        return body.decode("gb18030", _GBK_ERRORS)
    return body.decode(_WIDER_CODECS[encoding], "replace") if encoding in _WIDER_CODECS else _lookup(body, encoding)


def _recover_gbk(error: UnicodeError) -> tuple[str, int]:
    """A lone 0x80 is the euro sign, and a lead byte takes a bad second byte with it unless that is ASCII."""
    assert isinstance(error, UnicodeDecodeError)
    lead, *trail = error.object[error.start : error.start + 2]
    if lead == 0x80:
        return "\u20ac", error.start + 1
    return "\ufffd", error.start + (2 if lead != 0xFF and trail == [0xFF] else 1)


codecs.register_error(_GBK_ERRORS, _recover_gbk)


def _lookup(body: bytes, encoding: str) -> str:
    return str(webencodings.lookup(encoding).codec_info.decode(body, "replace")[0])


@cache
def _windows_table(encoding: str) -> str:
    """Browsers read the unassigned bytes from 0x80 to 0x9F as control characters."""
    table = _lookup(bytes(range(256)), encoding)
    return "".join(chr(byte) if char == "\ufffd" and byte < 0xA0 else char for byte, char in enumerate(table))
