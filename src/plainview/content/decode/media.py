"""Reads a Content-Type header as a browser does."""

import re
from dataclasses import dataclass

from plainview.caching import cache_short

_VALUE = re.compile(r'(?:[^,"]+|"(?:[^"\\]|\\.)*+"?)++')
_ESSENCE = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+/[\w!#$%&'*+.^`|~-]+)", re.ASCII)
_PARAMETER = re.compile(r';\s*([^\s;=]+)=\s*(?:"((?:[^"\\]|\\.)*+)"?|([^;]*))')
_CHARSET = re.compile(r";\s*charset=[^;]*", re.IGNORECASE)
_OFFICE = re.compile(
    r"application/(?:epub\+zip|vnd\.(?:oasis\.opendocument\.[\w-]+|ms-(?:word|excel|powerpoint)\.\w+\.macroenabled\.12"
    r"|openxmlformats-officedocument\.\w+ml\.\w+))"
)
_SCRIPT = re.compile(r"(?:text|application)/(?:x-)?(?:(?:java|ecma|j|live)script[\d.]*|node)")


@dataclass(frozen=True, slots=True)
class MediaType:
    """`essence` is in lower case, and empty if the header names no type."""

    essence: str = ""
    charset: str = ""
    boundary: str = ""

    @property
    def is_html(self) -> bool:
        # The second is Turbo's.
        return self.essence in ("text/html", "text/vnd.turbo-stream.html")

    @property
    def is_xml(self) -> bool:
        return self.essence.endswith(("/xml", "+xml")) or self.essence == "text/xsl"

    @property
    def is_json(self) -> bool:
        return self.essence.endswith(("json", "jsonl", "jsonlines", "json-seq"))

    @property
    def is_json_lines(self) -> bool:
        return self.essence.endswith(("ndjson", "jsonl", "jsonlines", "json-seq", "stream+json"))

    @property
    def is_code(self) -> bool:
        """A script or a style sheet, which a page may pin by its hash."""
        return self.essence == "text/css" or _SCRIPT.fullmatch(self.essence) is not None

    @property
    def is_office(self) -> bool:
        """DOCX, XLSX, PPTX, their OpenDocument kin, or EPUB."""
        return _OFFICE.fullmatch(self.essence) is not None

    @property
    def is_media(self) -> bool:
        """An image, a sound, a video or a font. SVG is one too."""
        return self.essence.startswith(("image/", "audio/", "video/", "font/"))

    @property
    def is_text(self) -> bool:
        return self.essence.startswith(("text/", "message/")) or self.is_json or self.is_xml


def in_utf8(content_type: str) -> str:
    """The header for the same type of body once it is in UTF-8."""
    kept = media_type(content_type).essence if "," in content_type else _CHARSET.sub("", content_type).strip("; ")
    return f"{kept}; charset=utf-8"


@cache_short(256, 1000)
def media_type(content_type: str) -> MediaType:
    """Of several values, joined by commas, the last valid one counts."""
    found = MediaType()
    for value in _VALUE.findall(content_type):
        match = _ESSENCE.match(value)
        if not match or match[1] == "*/*":
            continue
        essence = match[1].lower()
        parameters = {name.lower(): quoted or bare.strip() for name, quoted, bare in _PARAMETER.findall(value)[::-1]}
        inherited = found.charset if essence == found.essence else ""
        found = MediaType(essence, parameters.get("charset", inherited), parameters.get("boundary", ""))
    return found
