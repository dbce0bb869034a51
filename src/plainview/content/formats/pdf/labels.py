"""Cleans all text outside the pages' content: metadata, annotations, form values, outlines, tags and attachments."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pypdf.generic import ArrayObject, DictionaryObject, NameObject, PdfObject, StreamObject, TextStringObject

from plainview.content.decode import sniff
from plainview.content.decode.charset import decode_text
from plainview.content.decode.entities import unescape
from plainview.content.flag.labels import Label, has_words, token_label
from plainview.content.formats.mime import Cleaner
from plainview.content.formats.pdf import syntax
from plainview.content.formats.pdf.content import set_data
from plainview.content.formats.pdf.specimen import extracted
from plainview.content.inspection import Inspection, within
from plainview.content.values import Document

_PLACES = {
    "/Info": "metadata",
    "/Metadata": "metadata",
    "/Annots": "annotation",
    "/AcroForm": "form",
    "/Outlines": "outline",
    "/StructTreeRoot": "tags",
    "/EF": "attachment",
}
# Keys whose value may be a stream of text or of XML.
_TEXT_STREAMS = frozenset({"/Metadata", "/XFA", "/V", "/DV", "/RV", "/RC", "/JS"})
_EMPTY_XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'
_TAG = re.compile(r"<[\w/?][^<>]*>")
_ATTRIBUTE = re.compile(r"""=\s*("[^"<]*"|'[^'<]*')""")
_COMMENT = re.compile(rb"^%[ -~]{24,}", re.MULTILINE)

# A name in a dictionary, or an index in an array.
type _Key = Any
type _Holder = DictionaryObject | ArrayObject


class Labels:
    """`clean` is called for each attached file."""

    def __init__(self, inspection: Inspection, clean: Cleaner, where: str) -> None:
        self._inspection = inspection
        self._clean = clean
        self._where = where
        self._jobs: list[tuple[Label, str, str, Callable[[str], object]]] = []
        self._changed = False

    def clean(self, trailer: DictionaryObject, source: bytes) -> bool:
        """Edit the objects that the trailer leads to, and tell whether the file must be written anew."""
        for holder, key, name, place in _entries(trailer):
            self._visit(holder, key, name, within(self._where, place))
        # A client that takes the file for text reads these, and writing it anew drops them.
        comments = b"\n".join(line[1:] for line in _COMMENT.findall(source)).decode()
        self._add(comments, within(self._where, "comment"), lambda _: None)
        self._inspection.scan()
        for label, text, where, write in self._jobs:
            count = len(self._inspection.findings)
            # Stray invisible characters are no cause to change a document.
            if not label.is_quiet and (new := label.finish(where)) != text and len(self._inspection.findings) > count:
                write(new)
                self._changed = True
        return self._changed

    def _visit(self, holder: _Holder, key: _Key, name: str, where: str) -> None:
        item = holder[key].get_object()
        if isinstance(item, StreamObject) and name == "/EF":
            self._attachment(item, where)
        elif isinstance(item, StreamObject) and name == "/AP":
            if re.search(rb"T[jJ]|Do|['\"]", source := item.get_data()):
                self._add(extracted(source, syntax.entry(item, "/Resources")), where, lambda _: _empty(item, b""))
        elif isinstance(item, StreamObject) and name in _TEXT_STREAMS:
            blank = _EMPTY_XMP if name == "/Metadata" else b""
            self._add(_without_markup(decode_text(item.get_data()).text), where, lambda _: _empty(item, blank))
        elif not (isinstance(item, bytes) and sniff.is_binary(item, 0.2)):
            self._add(syntax.text_of(item), where, partial(_set_text, holder, key))

    def _add(self, text: str, where: str, write: Callable[[str], object]) -> None:
        if label := Label(self._inspection, text) if has_words(text) else token_label(self._inspection, text):
            self._jobs.append((label, text, where, write))

    def _attachment(self, stream: StreamObject, where: str) -> None:
        label = syntax.entry(stream, "/Subtype")
        file = Document(stream.get_data(), label[1:] if isinstance(label, NameObject) else "")
        with self._inspection.embedded():
            body = self._clean(self._inspection, file, where).body
        if body != file.body:
            set_data(stream, body)
            self._changed = True


def _entries(trailer: DictionaryObject) -> Iterator[tuple[_Holder, _Key, str, str]]:
    """Every string and stream: what holds it, under which key, the name that tells what it is, and its place."""
    pending: list[tuple[_Holder, str, str]] = [(trailer, "", "document")]
    seen: set[tuple[int, bool]] = set()
    while pending:
        holder, outer, outer_place = pending.pop()
        keys: list[_Key] = list(holder if isinstance(holder, DictionaryObject) else range(len(holder)))
        for key in keys:
            item = holder[key].get_object() if isinstance(holder[key], PdfObject) else None
            is_inherited = isinstance(key, int) or (outer in ("/AP", "/EF") and not isinstance(holder, StreamObject))
            name = outer if is_inherited else key
            place = _PLACES.get(name, outer_place)
            if isinstance(item, TextStringObject | bytes | StreamObject) and name not in ("/ID", "/Lookup"):
                yield holder, key, name, place
            mark = (id(item), name in ("/AP", "/EF"))
            if isinstance(item, DictionaryObject | ArrayObject) and mark not in seen and name != "/Encrypt":
                seen.add(mark)
                pending.append((item, name, place))


def _without_markup(text: str) -> str:
    values = (value[1:-1] for value in _ATTRIBUTE.findall(text) if " " in value)
    return unescape("\n".join(filter(None, map(str.strip, [*_TAG.split(text), *values]))))


def _set_text(holder: _Holder, key: _Key, text: str) -> None:
    holder[key] = TextStringObject(text)


def _empty(stream: StreamObject, blank: bytes) -> None:
    set_data(stream, blank)
    stream.pop(NameObject("/Resources"), None)
