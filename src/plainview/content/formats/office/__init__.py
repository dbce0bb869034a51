"""Cleans DOCX, XLSX and PPTX files, their OpenDocument kin, and EPUB.

A reader for each format yields paragraphs, and says which of their pieces a person would not see. Only text is ever
edited, so the file keeps its structure.
"""

from collections.abc import Iterator

from plainview.content.decode import sniff
from plainview.content.formats.mime import Cleaner
from plainview.content.formats.office.archive import Allowance, Archive, broken, encrypted
from plainview.content.formats.office.drawing import Palette, read_drawing
from plainview.content.formats.office.epub import CONTAINER, clean_epub
from plainview.content.formats.office.judging import Judge
from plainview.content.formats.office.opendocument import read_opendocument
from plainview.content.formats.office.parts import MANIFEST, Package, Paragraph, local, parse
from plainview.content.formats.office.sheets import read_sheets
from plainview.content.formats.office.sight import Pictures
from plainview.content.formats.office.slides import read_slides
from plainview.content.formats.office.word import read_word
from plainview.content.inspection import Inspection, within
from plainview.content.values import Document

# Word can take a chapter from a member in one of these formats.
_IMPORTED = {
    ".htm": "text/html",
    ".html": "text/html",
    ".xhtml": "application/xhtml+xml",
    ".mht": "message/rfc822",
    ".txt": "text/plain",
    ".rtf": "text/plain",
    ".vml": "text/plain",
}


def clean_office(
    inspection: Inspection, body: bytes, clean: Cleaner, where: str, allowance: Allowance | None = None
) -> bytes:
    """`body` itself if nothing has to change. `clean` is called for each member that is in another format."""
    archive = Archive(body, allowance := allowance or Allowance())
    members = archive.members
    with inspection.embedded():
        if _is_book(members):
            cleaned = dict(clean_epub(inspection, members, clean, where))
        else:
            cleaned = dict(_clean_package(inspection, _package(members), clean, where, allowance))
    changed = {name: data for name, data in cleaned.items() if data != members[name]}
    return archive.written(changed) if changed else body


def office_text(body: bytes) -> str:
    """Of a file that has been cleaned, a line for each paragraph or cell. Raises UnreadableError."""
    members = Archive(body, Allowance()).members
    if _is_book(members):
        from selectolax.lexbor import LexborHTMLParser

        chapters = (LexborHTMLParser(data).body for name, data in members.items() if name.endswith(("html", ".htm")))
        return "\n".join(chapter.text() for chapter in chapters if chapter)
    paragraphs = (paragraph for paragraph in _read(_package(members)) if paragraph.kind in ("text", "value"))
    return "\n".join(filter(None, ("".join(piece.text for piece in paragraph.pieces) for paragraph in paragraphs)))


def _is_book(members: dict[str, bytes]) -> bool:
    if CONTAINER not in members:
        return False
    content = parse("", members.get("content.xml", b""))
    if "_rels/.rels" in members or (content is not None and local(content) == "document-content"):
        raise broken("it is both an EPUB and an Office file, so readers would disagree on what it says")
    return True


def _package(members: dict[str, bytes]) -> Package:
    if b"encryption-data" in members.get(MANIFEST, b""):
        raise encrypted()
    return Package(members)


def _clean_package(
    inspection: Inspection, package: Package, clean: Cleaner, where: str, allowance: Allowance
) -> Iterator[tuple[str, bytes]]:
    judge = Judge(inspection, _read(package), where)
    inspection.scan()
    judge.finish()
    yield from ((name, part.written()) for name, part in package.parts.items() if part.is_changed)
    for name, data in package.members.items():
        content_type = _IMPORTED.get(name[name.rfind(".") :])
        if sniff.is_office(data):  # Such as the workbook behind a chart.
            yield name, clean_office(inspection, data, clean, within(where, name), allowance)
        elif content_type and name not in package.parts and not sniff.has_binary_header(data):
            yield name, clean(inspection, Document(data, content_type, security_policy=None), within(where, name)).body


def _read(package: Package) -> Iterator[Paragraph]:
    pictures = Pictures(package.members)
    palette = Palette(package, pictures, package.root("theme"))
    yield from read_word(package, pictures, palette)
    yield from read_sheets(package, palette)
    yield from read_slides(package, pictures)
    yield from read_opendocument(package, pictures)
    for part in package.parts.values():
        yield from read_drawing(part, palette)
        yield from part.labels()
