"""The text that an agent gets from a body that has been cleaned."""

import contextlib
import re
from typing import NamedTuple
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from plainview.content import marks, seal
from plainview.content.decode.charset import decode_html, decode_text
from plainview.content.decode.codings import decompress
from plainview.content.decode.kinds import is_office
from plainview.content.decode.media import media_type
from plainview.content.values import Document

WITHHELD = "[withheld]"
_SEALS = re.compile(rf"{seal.PATTERN}(?:\s*+{seal.PATTERN})*+")
_BLOCK_TAG = re.compile(
    r"<(?=/?(?:p|div|br|hr|li|d[dt]|t[rdh]|h[1-6]|title|pre|blockquote|section|article|aside|nav|header|footer|main"
    r"|form|label|button|option|textarea|summary|figcaption|caption|address)[\s/>])",
    re.IGNORECASE,
)
# Stands for the edge of a block, since a line break in the source means nothing.
_EDGE = "\u2029"


class Readable(NamedTuple):
    text: str
    # Of a web page: its markup, and the targets of its relative links.
    source: str = ""
    links: tuple[str, ...] = ()


def readable(document: Document) -> Readable:
    """A body that is not text has none. Raises UnreadableError."""
    media, body = media_type(document.content_type), decompress(document.body, document.content_encoding)
    if body.startswith(b"%PDF-"):
        return Readable(_pdf_text(body))
    if is_office(body, media):
        from plainview.content.formats.office import office_text

        return Readable(without_seals(office_text(body).replace(marks.REDACTED, "")))
    if media.is_html:
        return _page(decode_html(body, media.charset).text, document.url)
    text = decode_text(body, media.charset).text
    return Readable("" if "\0" in text[:1024] else without_seals(text))


def without_seals(text: str) -> str:
    return _SEALS.sub(WITHHELD, text)


def _page(source: str, url: str) -> Readable:
    tree = LexborHTMLParser(_BLOCK_TAG.sub(_EDGE + "<", source))
    targets = {(link.attrs.get("href") or "").strip() for link in tree.css("a[href]")}
    tree.strip_tags(["script", "style"])
    blocks = without_seals(tree.root.text() if tree.root else "").split(_EDGE)
    text = "\n".join(filter(None, (" ".join(block.split()) for block in blocks)))
    root, links = "/".join(url.split("/", 3)[:3]), []
    for target in targets:
        if target.startswith("/") and target[1:2] != "/":
            links.append(root + target)
        elif target and not target.startswith(("http:", "https:", "#")):
            with contextlib.suppress(ValueError):
                links.append(urljoin(url, target))
    return Readable(text, source, tuple(links))


def _pdf_text(body: bytes) -> str:
    import pypdfium2

    with contextlib.suppress(pypdfium2.PdfiumError), pypdfium2.PdfDocument(body) as pdf:
        return "\n".join(page.get_textpage().get_text_range() for page in pdf)
    return ""
