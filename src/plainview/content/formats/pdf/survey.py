"""Finds the glyphs of each page, and which of them are hidden."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as api
from pypdf import PdfWriter

from plainview.content.formats.pdf.content import Contents
from plainview.content.formats.pdf.drawing import Drawing
from plainview.content.formats.pdf.glyphs import NO_BOX, Characters, Glyph
from plainview.content.formats.pdf.runs import Run
from plainview.content.formats.pdf.scans import admit_text_layer
from plainview.content.formats.pdf.sight import Sight
from plainview.content.formats.pdf.specimen import Speller, saved

_FIRST_TAG_CHARACTER = "\U000e0000"


class Survey:
    """`pages` has the glyphs of each page, in reading order."""

    def __init__(self, writer: PdfWriter, contents: Contents) -> None:
        self._writer = writer
        self._contents = contents
        self._speller = Speller()
        self.pages: list[list[Glyph]] = [[] for _ in contents.pages]
        # How many objects PDFium drew directly on each page.
        self.object_counts = [0] * len(contents.pages)
        # The runs of each page that show, but that PDFium gives no text for since they repeat another.
        self.copies: list[list[Run]] = [[] for _ in contents.pages]

    def runs_of(self, index: int) -> list[Run]:
        return [run for content in self._contents.pages[index].with_forms() for run in content.runs]

    def look(self, indexes: Iterable[int]) -> None:
        self._contents.store(probe=True)
        with pdfium.PdfDocument(saved(self._writer)) as document:
            for index in indexes:
                page = document[index]
                self.object_counts[index] = api.FPDFPage_CountObjects(page)
                self.pages[index] = self._glyphs(index, Drawing(page, self._contents.runs))
                page.close()
        _spare_what_shows_elsewhere([glyph for glyphs in self.pages for glyph in glyphs])

    def _glyphs(self, index: int, drawing: Drawing) -> list[Glyph]:
        glyphs, unread = _judged(drawing, drawing.characters()) if drawing.placed else ([], [])
        self.copies[index] = [glyph.run for glyph in unread if glyph.run and not glyph.hidden]
        unread = [glyph for glyph in unread if glyph.hidden]
        for glyph in glyphs:  # Boxes would take most of the memory of a long document.
            glyph.box = NO_BOX
        drawn = {placed.run for placed in drawing.placed.values()}
        leaves = (leaf for run in self.runs_of(index) for leaf in run.leaves)
        unread += [Glyph("", run, hidden="never drawn") for run in leaves if run not in drawn]
        glyphs += [Glyph("\n"), *self._spelled(unread)]
        _spare_mere_marks(glyphs)
        return glyphs

    def _spelled(self, unread: Sequence[Glyph]) -> Iterable[Glyph]:
        for glyph in unread:
            assert glyph.run
            glyph.text = self._speller.text(glyph.run)
            if glyph.text.strip():
                yield glyph
            if glyph.text.isspace() or len(glyph.text) > 1:
                yield Glyph(" ")


def _judged(drawing: Drawing, characters: Characters) -> tuple[list[Glyph], list[Glyph]]:
    """The glyphs that PDFium read, and one for each run in which it read none."""
    sight, starts = Sight(drawing), characters.word_starts()
    numbers = characters.unread()
    unread = [Glyph("", placed.run, placed, placed.box) for placed in map(characters.placed.__getitem__, numbers)]
    owners = np.append(characters.owners, numbers)
    boxes = np.hstack([characters.boxes, np.reshape([glyph.box for glyph in unread], (-1, 4)).T])
    has_ink, is_plain = sight.look(owners, boxes, np.append(starts, np.arange(len(characters.owners), len(owners))))
    if is_plain[: len(starts)].all():
        for glyph, is_inked in zip(unread, has_ink[len(starts) :], strict=True):
            glyph.hidden = sight.why_hidden([glyph], is_inked)
        return characters.run_by_run(), unread
    glyphs = characters.one_by_one()
    drawn = [glyph for glyph in glyphs if glyph.run]
    words = [drawn[start:end] for start, end in pairwise([*starts, len(drawn)])] + [[glyph] for glyph in unread]
    for number in np.flatnonzero(~is_plain):
        reason = sight.why_hidden(words[number], has_ink[number])
        for glyph in words[number]:
            glyph.hidden = reason
    admit_text_layer(drawing, sight.bare, words)
    return glyphs, unread


def _spare_mere_marks(glyphs: Sequence[Glyph]) -> None:
    """A faint rule or a row of dots says nothing, and is no cause to change a document."""
    for is_hidden, group in groupby((glyph for glyph in glyphs if glyph.run), lambda glyph: bool(glyph.hidden)):
        stretch = list(group) if is_hidden else []
        if not any(char.isalnum() or char >= _FIRST_TAG_CHARACTER for glyph in stretch for char in glyph.text):
            for glyph in stretch:
                glyph.hidden = ""


def _spare_what_shows_elsewhere(glyphs: Sequence[Glyph]) -> None:
    """A form may be drawn many times, and its text is there to see if one of them shows it."""
    obscured = {glyph.placed for glyph in glyphs if glyph.hidden}
    shown = {glyph.run for glyph in glyphs if glyph.placed and glyph.placed not in obscured}
    for glyph in glyphs:
        if glyph.hidden and glyph.run in shown:
            glyph.hidden = ""
