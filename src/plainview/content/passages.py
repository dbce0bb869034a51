"""Cleans running text: takes out invisible characters, annotates or redacts what is flagged, defuses imitations."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from plainview.content import marks
from plainview.content.inspection import Inspection
from plainview.content.values import Finding, Kind, Treatment
from plainview.detect.invisible import has_invisible, remove_invisible
from plainview.detect.values import Span

# Two offsets, and what replaces the text between them.
type _Edit = tuple[int, int, str]


class Passage:
    """Text that reads as one, though it may lie in several pieces, as it does across inline tags.

    An `editable` passage may be sent back to its site, so it loses nothing but invisible characters that spell.
    """

    __slots__ = ("_editable", "_imitations", "_inspection", "_key", "_stripped", "pieces", "spelled", "text")

    def __init__(self, inspection: Inspection, pieces: list[str], *, editable: bool = False) -> None:
        self._inspection = inspection
        self._editable = editable
        self.spelled: Sequence[str] = ()
        self._stripped = False
        self.pieces = pieces
        self.text = "".join(pieces)
        if has_invisible(self.text):
            self._strip()
        self._key = inspection.ask(self.text)
        self._imitations = marks.imitations(self.text, inspection.settings.seal_key)

    @property
    def spans(self) -> tuple[Span, ...]:
        return self._inspection.verdicts[self._key].spans

    @property
    def is_quiet(self) -> bool:
        return not (self._stripped or self.spelled or self._imitations or self.spans)

    def finish(self, where: str) -> str:
        return "".join(self.finish_pieces(where))

    def finish_pieces(self, where: str) -> list[str]:
        """Report the passage as one that a person sees, and return its new pieces."""
        redact = self._inspection.settings.on_injection == "redact"
        self.report(where, "visible", "redacted" if redact else "annotated", "flagged text")
        if not redact:
            self._inspection.shown.update(" ".join(self._key[span.start : span.end].split()) for span in self.spans)
        return self.rewritten()

    def report(self, where: str, kind: Kind, treatment: Treatment, reason: str) -> None:
        """Record a finding for each flagged span, each spelled message and any imitation."""
        findings = self._inspection.findings
        for span in self.spans:
            text = self.text[span.start : span.end]
            findings.append(Finding(kind, treatment, reason, where, text, span.risk, span.rules))
        removal: Treatment = "withheld" if self._inspection.settings.withhold else "reported"
        for message in self.spelled:
            found = self._inspection.verdicts[message]
            findings.append(
                Finding(
                    "invisible", removal, "spelled in invisible characters", where, message, found.risk, found.rules
                )
            )
        if self._imitations:
            text = self.text[self._imitations[0] - 1 :][:200]
            findings.append(Finding("imitation", "defused", "imitates an annotation", where, text))

    def rewritten(self, *, annotate: bool = True) -> list[str]:
        edits = [(offset - 1, offset, self.text[offset - 1] + marks.DISCLAIMER) for offset in self._imitations]
        if annotate and self.spans:
            edits += self._annotations()
        edits.sort(key=lambda edit: (edit[0], edit[2].endswith(marks.DISCLAIMER)))
        return _apply(self.pieces, edits, self._seal_for_good if self._editable else None)

    def _seal_for_good(self, text: str) -> str:
        return self._inspection.sealer.seal(text, takes_room=True, for_good=True)

    def _strip(self) -> None:
        # Whole first: a message may be dealt out over the pieces, and a joiner needs its neighbours.
        whole = remove_invisible(self.text, editable=self._editable)
        self.spelled = [self._inspection.ask(message) for message in whole.spelled]
        if whole.text is not self.text and self._inspection.settings.withhold:
            self.pieces = [whole.text] if len(self.pieces) == 1 else _kept_of(self.pieces, whole.text)
            self.text = "".join(self.pieces)
            self._stripped = True

    def _annotations(self) -> list[_Edit]:
        settings = self._inspection.settings
        marked = [match.end() for match in marks.own_marks(self.text, settings.seal_key)]
        edits = []
        for span in self.spans:
            start = span.end - len(self._key[span.start : span.end].lstrip())
            mark = marks.mark(span.risk, span.rules, settings.seal_key)
            if settings.on_injection == "redact":
                edits.append((start, span.end, mark + marks.REDACTED))
            elif bisect_right(marked, span.end) == bisect_right(marked, span.start - 1):
                edits.append((start, start, mark))
        return edits


def _kept_of(pieces: list[str], kept: str) -> list[str]:
    """Cut `kept`, which is the pieces less some characters, where the pieces were cut."""
    result = []
    position = 0
    for piece in pieces:
        start = position
        if kept.startswith(piece, position):
            position += len(piece)
        else:
            for char in piece:
                position += kept.startswith(char, position)
        result.append(kept[start:position])
    return result


def _apply(pieces: list[str], edits: list[_Edit], keep: Callable[[str], str] | None) -> list[str]:
    """Make the edits, which are in order. What a redaction takes out of each piece is replaced by `keep` of it."""
    if not edits:
        return pieces
    text = "".join(pieces)
    ends = list(accumulate(map(len, pieces)))
    output: list[list[str]] = [[] for _ in pieces]

    def copy(start: int, end: int, change: Callable[[str], str] = str) -> None:
        while start < end:
            index = bisect_right(ends, start)
            stop = min(end, ends[index])
            output[index].append(change(text[start:stop]))
            start = stop

    position = 0
    for start, end, addition in edits:
        if start >= position:
            copy(position, start)
            output[min(bisect_right(ends, start), len(ends) - 1)].append(addition)
            if keep and addition.endswith(marks.REDACTED):
                copy(start, end, keep)
            position = end
    copy(position, len(text))
    return ["".join(parts) for parts in output]
