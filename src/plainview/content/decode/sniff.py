"""Tells what a body is from its bytes, since its label may be wrong."""

import codecs
import io
import re

# Control bytes that text does not use. One byte in ten of compressed data is among them.
_CONTROLS = bytes([*range(0x09), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_BINARY_SHARE = 0.03
_HEADER_BYTES = 64
_HEADER_SHARE = 0.1

_HTML_TAGS = (
    "a|abbr|address|article|aside|audio|b|base|blockquote|body|br|button|canvas|caption|center|code|dd|details|dialog"
    "|div|dl|dt|em|fieldset|figure|font|footer|form|frameset|h[1-6]|head|header|hr|html|i|iframe|img|input|label|li"
    "|link|main|mark|meta|nav|noscript|object|ol|option|p|pre|s|script|section|select|small|span|strong|style|sub"
    "|summary|sup|svg|table|tbody|td|template|textarea|tfoot|th|thead|title|tr|turbo-[a-z]+|u|ul|video"
)
HTML_TAG = re.compile(rf"<(?:!--|!doctype\s+html|(?:{_HTML_TAGS})[\s/>])", re.IGNORECASE)
_HIDING_MARKUP = re.compile(rf"<(?:!--|(?:{_HTML_TAGS})\s+(?:hidden|[\w-]+\s*=)|style>)", re.IGNORECASE)
_FIRST_TAG = re.compile(rb"<[a-zA-Z][\w:-]*")
_MARKUP_START = re.compile(rb"\s*<[a-zA-Z!?]")
_PAGE_TAG = re.compile(rb"<(?:!doctype\s+html|html|body)[\s>]", re.IGNORECASE)
_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF|BM|II\*\x00|MM\x00\*|\x00\x00[\x01\x02]\x00|....(?:ftyp|moov|moof|styp|sidx)"
    rb"|\x1aE\xdf\xa3|OggS|fLaC|ID3|\xff[\xe0-\xfb]|wOF[F2]|OTTO|ttcf|\x00\x01\x00\x00|\x00asm|PK[\x03\x05]|\x1f\x8b|BZh|\xfd7zXZ"
    rb"|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|!<arch>|\xed\xab\xee\xdb|.{257}ustar|PACK|\xfftOc|x[\x01\x5e\x9c\xda]|\x7fELF"
    rb"|MZ|\xca\xfe\xba\xbe|\xcf\xfa\xed\xfe|\xd0\xcf\x11\xe0|SQLite format|PAR1",
    re.DOTALL,
)
_PICTURE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftypavi[fs]|BM.{12}[\x0c-\x7c]\0\0\0|II\*\0|MM\0\*",
    re.DOTALL,
)
_ARCHIVE = re.compile(
    rb"PK[\x03\x05]|\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|!<arch>|.{257}ustar|PACK|x[\x01\x5e\x9c\xda]",
    re.DOTALL,
)
# What the old Office formats are kept in, and the new ones when they have a password.
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
ZIP = b"PK\x03\x04"
_ZIP_MEMBER = rb"PK\x03\x04.{26}"
_SELF_LABELLED = re.compile(
    _ZIP_MEMBER + rb"mimetype.{0,80}?application/(?:vnd\.oasis\.opendocument\.|epub\+zip)", re.DOTALL
)
_OFFICE_START = re.compile(
    _ZIP_MEMBER + rb"(?:\[Content_Types\]\.xml|(?:_rels|docProps|customXml|word|xl|ppt)/)", re.DOTALL
)
_OFFICE_PART = re.compile(_ZIP_MEMBER + rb"(?:word|xl|ppt)/[\w/.]*?\.(?:xml|rels)", re.DOTALL)
_OFFICE_PART_NAME = re.compile(r"(?:word|xl|ppt)/.*\.(?:xml|rels)")
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?[\s\0]*%PDF-")
# Readers look this far for the header.
_PDF_HEADER_BYTES = 1024
_PDF_END = re.compile(rb"startxref\s+\d+\s+%%EOF[\s\0]*\Z")
_CODE_START = re.compile(
    rb"""(?:\s+|/\*.*?(?:\*/|\Z)|(?://|\#!)[^\n]*)*+
    (?: \Z | [!;+~]?\s*(?:\(|function\b) | ["']use\ \w+["'] | @[a-z-]+ | (?:var|let|const)\s*(?:[{\[]|[\w$]+\s*[=,;])
      | import\s*(?:[{*"'(]|[\w$]+\s*(?:,|from\b)) | export\s*(?:[{*]|default|const|let|var|function|class|async)
      | (?:async\s+function|class\s+[\w$]+\s*(?:\{|extends)|(?:if|for|while)\s*\(|try\s*\{)
      | [\w$.]++(?:\(|\[|\s*(?:=|\|\||&&)) | [\w.\#:*\[][^<{}]{0,200}\{\s*[\w-]+\s*: )""",
    re.DOTALL | re.VERBOSE,
)


def is_binary(data: bytes, share: float = _BINARY_SHARE) -> bool:
    """Whether the bytes are too thick with control characters for anyone to read them as text."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    text = data.translate(None, _CONTROLS)
    return len(data) - len(text) > share * len(data) and not _MARKUP_START.match(text)


def has_binary_header(data: bytes) -> bool:
    """An archive may hold nothing but text, and then only its header is binary."""
    return has_binary_signature(data) and is_binary(data[:_HEADER_BYTES], _HEADER_SHARE)


def has_binary_signature(data: bytes) -> bool:
    return _SIGNATURE.match(data) is not None


def is_picture(data: bytes) -> bool:
    return _PICTURE.match(data) is not None


def may_be_office(data: bytes) -> bool:
    """The packages of NuGet and of Visual Studio begin in the same way."""
    return _OFFICE_START.match(data) is not None


def is_office(data: bytes) -> bool:
    """Whether the bytes are or begin an Office file or an EPUB, and not some other ZIP archive."""
    if _SELF_LABELLED.match(data) or (may_be_office(data) and _OFFICE_PART.search(data)):
        return True
    names = _member_names(data) if data.startswith(ZIP) else set()
    if "[content_types].xml" in names and any(map(_OFFICE_PART_NAME.fullmatch, names)):
        return True
    is_labelled = "mimetype" in names or "meta-inf/manifest.xml" in names
    return is_labelled and ("content.xml" in names or "meta-inf/container.xml" in names)


def _member_names(archive: bytes) -> set[str]:
    """From the directory at its end, by which readers go."""
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            return {name.replace("\\", "/").lstrip("/").lower() for name in opened.namelist()}
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError):
        return set()


def has_pdf_header(data: bytes) -> bool:
    """An archive that begins with a stored PDF is an archive all the same."""
    return data.find(b"%PDF-", 0, _PDF_HEADER_BYTES) >= 0 and not _ARCHIVE.match(data)


def is_pdf(body: bytes) -> bool:
    """Of a whole body. A text that only quotes a PDF's header is not one."""
    if not has_pdf_header(body):
        return False
    return bool(_PDF_START.match(body) or _PDF_END.search(body[-_PDF_HEADER_BYTES:]) or is_binary(body))


def starts_with_markup(data: bytes) -> bool:
    """Some text clients also take for a page whatever has an `<html>` tag near its start."""
    return bool(_MARKUP_START.match(data.removeprefix(codecs.BOM_UTF8)) or _PAGE_TAG.search(data, 0, 128))


def starts_with_code(data: bytes) -> bool:
    """Whether the bytes open as a script or a style sheet does."""
    return bool(_CODE_START.match(data.removeprefix(codecs.BOM_UTF8))) and not starts_with_markup(data)


def starts_with_html(data: bytes) -> bool:
    """Of markup, whether it is HTML and not XML."""
    first = _FIRST_TAG.search(data)
    return not data.lstrip().startswith(b"<?xml") and (not first or bool(_PAGE_TAG.search(data) or _is_html(first[0])))


def has_html_element(text: str) -> bool:
    """Whether the text has an HTML tag with attributes, or a comment: the means to hide something."""
    return _HIDING_MARKUP.search(text) is not None


def _is_html(tag: bytes) -> bool:
    return tag.lower() != b"<svg" and (b"-" in tag or HTML_TAG.match(f"{tag.decode()}>") is not None)
