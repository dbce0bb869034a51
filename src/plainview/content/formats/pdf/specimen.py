"""Learns what a run says and how wide it is, by setting it plainly on a page of its own."""

import io
from collections.abc import Sequence

import pypdfium2 as pdfium
from pypdf import PageObject, PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from plainview.content.formats.pdf import syntax
from plainview.content.formats.pdf.drawing import run_id
from plainview.content.formats.pdf.runs import RUN_KEY, Run

# At this size, a distance is in the unit of kerning.
_SIZE = 1000


def extracted(source: bytes, resources: object) -> str:
    """The text that an extractor finds in a content stream."""
    page = PageObject()
    page[NameObject("/Contents")] = _stream(source)
    page[NameObject("/Resources")] = resources if isinstance(resources, DictionaryObject) else DictionaryObject()
    return page.extract_text()


class Speller:
    """For the runs that PDFium draws nothing of, and so gives no text for."""

    def __init__(self) -> None:
        self._known: dict[object, str] = {}

    def text(self, run: Run) -> str:
        if run.likeness not in self._known:
            font = run.state.font or syntax.dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
            source = b"BT /F 10 Tf [%b] TJ ET" % b" ".join(run.items)
            self._known[run.likeness] = extracted(source, syntax.dictionary(Font=syntax.dictionary(F=font)))
        return self._known[run.likeness]


def remove(runs: Sequence[Run]) -> None:
    """Give each run its `gap`, so that the text after it stays where it was."""
    writer = PdfWriter()
    fonts = DictionaryObject()
    lines = []
    for index, run in enumerate(runs):
        run.gap = 0
        state = run.state
        if state.font is None or not state.size:
            continue
        name = NameObject(f"/F{id(state.font)}")
        if name not in fonts:
            fonts[name] = state.font.clone(writer)
        spacing = (state.char_spacing * _SIZE / state.size, state.word_spacing * _SIZE / state.size)
        lines.append(b"BT %b %d Tf %f Tc %f Tw [%b] TJ" % (name.encode(), _SIZE, *spacing, b" ".join(run.items)))
        # Where this lands is where the run left the pen.
        lines.append(b"/Span <</%b %d>> BDC <2020> Tj EMC ET" % (RUN_KEY, index))
    page = writer.add_blank_page(_SIZE, _SIZE)
    page[NameObject("/Resources")] = syntax.dictionary(Font=fonts)
    page[NameObject("/Contents")] = writer._add_object(_stream(b"\n".join(lines)))
    with pdfium.PdfDocument(saved(writer)) as document:
        for item in document[0].get_objects():
            if (marked := run_id(item.raw)) is not None:
                matrix = item.get_matrix()
                runs[marked].gap = -(matrix.e + matrix.f)


def saved(writer: PdfWriter) -> bytes:
    writer.write(output := io.BytesIO())
    return output.getvalue()


def _stream(source: bytes) -> StreamObject:
    stream = StreamObject()
    stream.set_data(source)
    return stream
