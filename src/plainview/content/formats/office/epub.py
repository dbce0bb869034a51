"""Cleans the chapters of an EPUB, each as the page that it is, with the book's own style sheets."""

from collections.abc import Iterator
from urllib.parse import quote, urlsplit

from plainview.content.css.limits import MAX_SHEETS
from plainview.content.decode import sniff
from plainview.content.formats.mime import Cleaner
from plainview.content.formats.office.archive import broken, encrypted, member_name
from plainview.content.formats.office.parts import attribute, descendants, parse
from plainview.content.inspection import Inspection, within
from plainview.content.values import Document, MissingSheetsError

CONTAINER = "meta-inf/container.xml"
_HOME = "https://book.invalid/"
# These two only keep a font from being copied.
_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")


def clean_epub(
    inspection: Inspection, members: dict[str, bytes], clean: Cleaner, where: str
) -> Iterator[tuple[str, bytes]]:
    """Each member that was read, as the agent may have it."""
    methods = descendants(parse("encryption.xml", members.get("meta-inf/encryption.xml", b"")), "EncryptionMethod")
    if any(attribute(method, "Algorithm") not in _FONT_OBFUSCATION for method in methods):
        raise encrypted()
    outer, sheets = (inspection.url, inspection.sheets), dict[str, Document | None]()
    try:
        inspection.sheets = sheets
        for name, content_type in _readable(members):
            inspection.url = _HOME + quote(name)
            document = Document(members[name], content_type, url=inspection.url, security_policy=None)
            yield name, _with_sheets(inspection, document, clean, within(where, name), members, sheets)
    finally:
        inspection.url, inspection.sheets = outer


def _readable(members: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    books = [
        member_name(attribute(entry, "full-path"))
        for entry in descendants(parse(CONTAINER, members[CONTAINER]), "rootfile")
    ]
    types = {
        member_name(attribute(item, "href"), book): attribute(item, "media-type")
        for book in books
        for item in descendants(parse(book, members.get(book, b"")), "item")
    }
    for name, data in members.items():
        if "html" in types.get(name, "") or name.endswith((".xhtml", ".html", ".htm")):
            yield name, "application/xhtml+xml"
        elif sniff.starts_with_markup(data[:1024]):
            yield name, "application/xml"


def _with_sheets(
    inspection: Inspection,
    document: Document,
    clean: Cleaner,
    where: str,
    members: dict[str, bytes],
    sheets: dict[str, Document | None],
) -> bytes:
    for _ in range(MAX_SHEETS):
        try:
            return clean(inspection, document, where).body
        except MissingSheetsError as missing:
            for url in missing.urls:
                data = members.get(member_name(urlsplit(url).path)) if url.startswith(_HOME) else None
                sheets[url] = None if data is None else Document(data, "text/css", url=url)
    raise broken("its style sheets import each other without end")
