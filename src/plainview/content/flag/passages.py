"""Cleans running text: takes out invisible characters, annotates or redacts what is flagged, defuses imitations."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from plainview.content import marks, seal
from plainview.content.inspection import Inspection
from plainview.content.values import Finding, Kind, Treatment
from plainview.detect.invisible import has_invisible, remove_invisible
from plainview.detect.values import Span

# Two offsets, and what replaces the text between them.
type _Edit = tuple[int, int, str]

_UNUSUAL = re.compile(r"[^\t\n\r -~]")
# With more runs of invisible characters than this, as close together as this, a seal for each would bury the text.
_SCATTERED_RUNS = 16
_SCATTERED_GAP = 8


class Place(NamedTuple):
    """The stretch of a flagged span that is marked or redacted."""

    span: Span
    start: int
    end: int


class Passage:
    """Text that reads as one, though it may lie in several pieces, as it does across inline tags.

    An `editable` passage may be sent back to its site, so it loses nothing but invisible characters that spell.
    Where the inspection splices, every passage is editable, and those characters are sealed.
    """

    __slots__ = (
        "_editable",
        "_imitations",
        "_inspection",
        "_key",
        "_stripped",
        "original",
        "pieces",
        "spelled",
        "text",
    )

    def __init__(self, inspection: Inspection, pieces: list[str], *, editable: bool = False) -> None:
        self._inspection = inspection
        self._editable = editable or inspection.splices
        self.spelled: Sequence[str] = ()
        self._stripped = False
        self.pieces = self.original = pieces
        self.text = text = "".join(pieces)
        is_ascii = text.isascii()
        if not (is_ascii and text.isprintable()) and has_invisible(text):
            self._strip()
        self._key = inspection.ask(self.text)
        is_plain = is_ascii and "[" not in text
        self._imitations = () if is_plain else marks.imitations(self.text, inspection.settings.seal_key)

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
        places = self._places()
        self.report(where, "visible", "redacted" if redact else "annotated", "flagged text", places)
        if not redact:
            self._inspection.shown.update(" ".join(self._key[span.start : span.end].split()) for span in self.spans)
        return self._edited(places)

    def report(
        self, where: str, kind: Kind, treatment: Treatment, reason: str, places: list[Place] | None = None
    ) -> None:
        """Record a finding for each flagged span, each spelled message and any imitation.

        If `places` are given, the spans that have none are only reported.
        """
        findings = self._inspection.findings
        treated = set(self.spans) if places is None else {place.span for place in places}
        for span in self.spans:
            text = self.text[span.start : span.end]
            done = treatment if span in treated else "reported"
            findings.append(Finding(kind, done, reason, where, text, span.risk, span.rules))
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
        return self._edited(self._places() if annotate else [])

    def _edited(self, places: list[Place]) -> list[str]:
        disclaimer = marks.disclaimer(self._inspection.settings.seal_key)
        edits = [(offset - 1, offset, self.text[offset - 1] + disclaimer) for offset in self._imitations]
        edits += self._annotations(places) if places else []
        edits.sort(key=lambda edit: (edit[0], edit[2].endswith(disclaimer)))
        if self._stripped and self._inspection.splices:
            return self._with_sealed_invisibles(edits)
        return _apply(self.pieces, edits, self._seal_for_good if self._editable else None)

    def _with_sealed_invisibles(self, edits: list[_Edit]) -> list[str]:
        """The edits are made in the original pieces, in which each run that was stripped is sealed."""
        original = "".join(self.original)
        runs = _removed_runs(original, self.text)
        if len(runs) > _SCATTERED_RUNS and runs[-1][0] - runs[0][0] < _SCATTERED_GAP * len(runs):
            pieces = _apply(self.pieces, edits, self._seal_for_good)
            return [*pieces[:-1], f"{pieces[-1]} {seal.UNRESTORABLE} "]
        places, shifts = [at for at, _ in runs], list(accumulate((size for _, size in runs), initial=0))
        moved = []
        for start, end, addition in edits:
            first = start + shifts[bisect_right(places, start)]
            moved.append((first, max(first, end + shifts[bisect_left(places, end)]), addition))
        for (at, size), shift in zip(runs, shifts, strict=False):
            # A seal after `<` would make a tag of it.
            moved.append((at + shift - original.endswith("<", 0, at + shift), at + shift + size, ""))
        return _apply(self.original, sorted(moved, key=lambda edit: (edit[0], not edit[2])), self._seal_for_good)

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

    def _places(self) -> list[Place]:
        inspection = self._inspection
        least = 0 if inspection.settings.on_injection == "redact" else inspection.least_marked
        spans = (span for span in self.spans if span.risk >= least)
        return [Place(span, span.end - len(self._key[span.start : span.end].lstrip()), span.end) for span in spans]

    def _mark(self, span: Span) -> str:
        return marks.mark(span.risk, span.rules, self._inspection.settings.seal_key)

    def _annotations(self, places: list[Place]) -> list[_Edit]:
        settings = self._inspection.settings
        marked = [match.end() for match in marks.own_marks(self.text, settings.seal_key)]
        edits = []
        for span, start, end in places:
            if settings.on_injection == "redact":
                edits.append((start, end, self._mark(span) + marks.REDACTED))
            elif bisect_right(marked, span.end) == bisect_right(marked, span.start - 1):
                edits.append((start, start, self._mark(span)))
        return edits


def _removed_runs(original: str, kept: str) -> list[tuple[int, int]]:
    """Where in `kept` characters of `original` are missing, and how many."""
    runs: dict[int, int] = {}
    removed = 0
    for match in _UNUSUAL.finditer(original):
        if not kept.startswith(match[0], at := match.start() - removed):
            runs[at] = runs.get(at, 0) + 1
            removed += 1
    return list(runs.items())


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
    """Make the edits, which are in order. What one takes out of a piece is replaced by `keep` of it."""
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
            if keep and (not addition or addition.endswith(marks.REDACTED)):
                copy(start, end, keep)
            position = end
    copy(position, len(text))
    return ["".join(parts) for parts in output]
