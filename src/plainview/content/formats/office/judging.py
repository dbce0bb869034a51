"""Decides what becomes of each paragraph of an Office file: kept, annotated or withheld."""

import re
from collections import defaultdict
from collections.abc import Iterable

from plainview.content import marks, seal
from plainview.content.flag.labels import Label, has_words, token_label
from plainview.content.flag.passages import Passage
from plainview.content.formats.office.parts import GAP, Paragraph, Piece
from plainview.content.inspection import Inspection, within
from plainview.content.strip.prose import SENTENCE_WORDS, count_words
from plainview.content.values import Finding
from plainview.detect.values import ALERT_RISK

# With the seal, a request that carries it is refused, also once another program has saved the file anew.
_NOTICE = marks.REDACTED + seal.UNRESTORABLE
_SEALED = re.compile(re.escape(marks.REDACTED) + seal.PATTERN)


class _Run:
    """The pieces of a paragraph that a person sees, or those that are hidden."""

    def __init__(self, inspection: Inspection, paragraph: Paragraph, pieces: list[Piece]) -> None:
        self.place, self.kind, self.pieces = paragraph.place, paragraph.kind, pieces
        self.hidden = next((piece.hidden for piece in pieces if piece.hidden), "")
        self.passage = Passage(inspection, [piece.text for piece in pieces], editable=True)

    def write(self, texts: list[str]) -> None:
        for piece, text in zip(self.pieces, texts, strict=True):
            if text != piece.text:
                piece.write(text)

    def replace(self, text: str) -> None:
        start = next(piece for piece in self.pieces if piece.text.strip())
        self.write([text if piece is start else "" for piece in self.pieces])


class Judge:
    def __init__(self, inspection: Inspection, paragraphs: Iterable[Paragraph], where: str) -> None:
        self._inspection, self._where = inspection, where
        self._runs: list[_Run] = []
        self._labels: list[tuple[Paragraph, Label]] = []
        self._shown: set[str] = set()
        # Equal values get equal numbers, so that a formula which compares two of them has the same result.
        self._numbers: dict[str, int] = {}
        for paragraph in paragraphs:
            self._add(paragraph)
        # A sentence may be dealt out over hidden cells, a word to each.
        values = defaultdict(list)
        for run in self._runs:
            if run.hidden and run.kind == "value" and count_words(run.passage.text) < SENTENCE_WORDS:
                values[run.place.partition(" ")[0]].append(run)
        self._joined = [(runs, inspection.ask(" ".join(run.passage.text for run in runs))) for runs in values.values()]

    def _add(self, paragraph: Paragraph) -> None:
        if paragraph.kind == "label":
            text = paragraph.pieces[0].text
            if (
                label := Label(self._inspection, text, editable=True)
                if has_words(text)
                else token_label(self._inspection, text)
            ):
                self._labels.append((paragraph, label))
            return
        seen = [piece for piece in paragraph.pieces if not piece.hidden]
        hidden = [piece for piece in paragraph.pieces if piece.hidden or piece is GAP]
        for pieces in (seen, hidden):
            if text := _plain("".join(piece.text for piece in pieces)):
                self._runs.append(_Run(self._inspection, paragraph, pieces))
                self._shown.update([text] if pieces is seen else [])

    def finish(self) -> None:
        """Call it after the scan."""
        inspection = self._inspection
        for runs, key in self._joined:
            self._finish_joined(runs, key)
        for run in self._runs:
            where = within(self._where, run.place)
            if run.kind == "name":
                run.passage.report(where, "label", "reported", "flagged name")
            elif run.hidden and inspection.settings.withhold:
                self._withhold(run, where)
            elif not run.passage.is_quiet:
                before = len(inspection.findings)
                texts = run.passage.finish_pieces(where)
                start = next(index for index, piece in enumerate(run.pieces) if piece.text.strip())
                texts[start] = inspection.missing_mark(before, "".join(texts)) + texts[start]
                run.write(texts)
        for paragraph, label in self._labels:
            piece = paragraph.pieces[0]
            if not label.is_quiet and (text := label.finish(within(self._where, paragraph.place))) != piece.text:
                piece.write(_SEALED.sub(_NOTICE, text) + " ")  # A comment can't end in a hyphen.

    def _finish_joined(self, runs: list[_Run], key: str) -> None:
        inspection = self._inspection
        spans = [span for span in inspection.verdicts[key].spans if span.risk >= ALERT_RISK]
        start, index = 0, 0
        for run in runs if spans and len(runs) > 1 and inspection.settings.withhold else ():
            end = start + len(run.passage.text)
            while index < len(spans) - 1 and spans[index].end <= start:
                index += 1
            if (span := spans[index]).start < end and start < span.end:
                if start <= span.start:
                    place, text = within(self._where, run.place), key[span.start : span.end]
                    inspection.findings.append(
                        Finding("hidden", "withheld", run.hidden, place, text, span.risk, span.rules)
                    )
                run.kind = "text"
            start = end + 1

    def _withhold(self, run: _Run, where: str) -> None:
        inspection, passage = self._inspection, run.passage
        before, text = len(inspection.findings), _plain(passage.text)
        words = count_words(inspection.without_own_work(passage.text))
        is_kept = text in self._shown or words < (SENTENCE_WORDS if run.kind == "value" else 1)
        if is_kept and passage.is_quiet:
            return
        passage.report(where, "hidden", "withheld", run.hidden)
        if not passage.spans:
            inspection.findings.append(Finding("hidden", "withheld", run.hidden, where, passage.text.strip()))
        number = f" {self._numbers.setdefault(text, len(self._numbers) + 1)}" if run.kind == "value" else ""
        # A string in a formula may be no longer than 255 characters, and a mark would part equal values.
        mark = "" if run.kind == "value" else inspection.mark_for(inspection.findings[before:])
        run.replace(mark + _NOTICE + number)


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()
