"""Scans the text of pages, and takes out the glyphs that must go."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from plainview.content import marks
from plainview.content.flag.passages import Passage
from plainview.content.formats.pdf import specimen
from plainview.content.formats.pdf.content import Contents
from plainview.content.formats.pdf.glyphs import Glyph
from plainview.content.formats.pdf.runs import REPLACEMENT_KEYS, Replacement, Run
from plainview.content.formats.pdf.survey import Survey
from plainview.content.formats.wrapping import line_joint
from plainview.content.inspection import Inspection, within
from plainview.content.strip.prose import SENTENCE_WORDS, count_words
from plainview.content.values import Finding, Kind, Treatment

_SPACE = Glyph(" ")


class _Text:
    """Some of a page's glyphs, read as one passage."""

    def __init__(self, inspection: Inspection, glyphs: Sequence[Glyph], wanted: Callable[[Glyph], object]) -> None:
        self.glyphs: list[Glyph] = []
        pieces: list[str] = []
        space, line = "", 0
        for glyph in glyphs:
            if not glyph.run:
                space += glyph.text
            elif wanted(glyph):
                if space and pieces:
                    self.glyphs.append(_SPACE)
                    pieces.append(line_joint(line, glyph.text) if "\n" in space else " ")
                self.glyphs.append(glyph)
                pieces.append(glyph.text)
                space, line = "", len(glyph.text) + (0 if "\n" in space else line + bool(space))
        self.passage = Passage(inspection, pieces)

    def flagged(self) -> Iterator[Glyph]:
        spans = iter(self.passage.spans)
        span = next(spans, None)
        for glyph, piece, end in self._offsets():
            while span and span.end <= end - len(piece):
                span = next(spans, None)
            if span and span.start < end:
                yield glyph

    def deceptive(self, key: bytes) -> Iterator[Glyph]:
        """The glyphs that spell something in invisible characters, and the bracket of each imitated mark."""
        brackets = marks.imitations(self.passage.text, key)
        for glyph, piece, end in self._offsets() if brackets or self.passage.spelled else ():
            has_bracket = bisect_right(brackets, end) > bisect_right(brackets, end - len(piece))
            if has_bracket or (self.passage.spelled and piece != glyph.text):
                yield glyph

    def _offsets(self) -> Iterator[tuple[Glyph, str, int]]:
        pieces = self.passage.pieces
        return zip(self.glyphs, pieces, accumulate(map(len, pieces)), strict=True)


class _Page:
    def __init__(self, inspection: Inspection, glyphs: Sequence[Glyph]) -> None:
        self._inspection = inspection
        self.seen = _Text(inspection, glyphs, lambda glyph: not glyph.hidden and not glyph.is_astray)
        unseen = glyphs if any(glyph.hidden or glyph.is_astray for glyph in glyphs) else ()
        self._astray = _Text(inspection, unseen, lambda glyph: glyph.is_astray)
        self._hidden = _Text(inspection, unseen, lambda glyph: glyph.hidden)

    def unwanted(self) -> set[Glyph]:
        settings = self._inspection.settings
        glyphs = set(self.seen.deceptive(settings.seal_key))
        if settings.withhold:
            glyphs.update(self._hidden.glyphs, self._astray.flagged())
        if settings.on_injection == "redact":
            glyphs.update(self.seen.flagged())
        return glyphs

    def report(self, where: str) -> None:
        redact = self._inspection.settings.on_injection == "redact"
        self.seen.passage.report(where, "visible", "redacted" if redact else "annotated", "flagged text")
        _report(self._inspection, self._astray.passage, where, "label", "flagged text layer")
        if self._hidden.glyphs:
            reasons = dict.fromkeys(glyph.hidden for glyph in self._hidden.glyphs if glyph.hidden)
            _report(self._inspection, self._hidden.passage, where, "hidden", "; ".join(reasons))


def clean_pages(inspection: Inspection, contents: Contents, survey: Survey, where: str) -> dict[int, list[Finding]]:
    """Edit `contents`, and return the findings of each page that has no mark yet."""
    pages = [_Page(inspection, glyphs) for glyphs in survey.pages]
    inspection.scan()
    findings = {}
    for index, page in enumerate(pages):
        start = len(inspection.findings)
        page.report(within(where, f"page {index + 1}"))
        if not inspection.has_mark(page.seen.passage.text):
            findings[index] = inspection.findings[start:]
    _remove(inspection, contents, survey, pages)
    for index, content in enumerate(contents.pages):
        parts = (part for one in content.with_forms() for part in one.parts if isinstance(part, Replacement))
        _clean_replacements(inspection, list(parts), within(where, f"page {index + 1}"))
    return findings


def _remove(inspection: Inspection, contents: Contents, survey: Survey, pages: list[_Page]) -> None:
    doomed: set[Run] = set()
    split: set[Run] = set()
    for glyphs, copies, page in zip(survey.pages, survey.copies, pages, strict=True):
        _note_texts(glyphs)
        unwanted = page.unwanted()
        touched = _runs_of(unwanted, copies)
        doomed |= touched
        mixed = {glyph.run for glyph in glyphs if glyph.run and glyph.run in touched and glyph not in unwanted}
        # What must go may be only a part of a glyph that stands for several.
        mixed |= {glyph.run for glyph in unwanted if glyph.run and not glyph.hidden and len(glyph.text) > 1}
        alike = {run.likeness for run in mixed}
        mixed |= {run for run in copies if run.likeness in alike}
        split |= {run for run in mixed if run.glyphs or contents.split(run)}
    partly = doomed & split
    doomed -= split
    # Only part of these runs must go, so their pages are looked at again with each glyph apart.
    if again := [index for index in range(len(pages)) if split and split.intersection(survey.runs_of(index))]:
        survey.look(again)
        finer = {index: _Page(inspection, survey.pages[index]) for index in again}
        inspection.scan()
        for index, page in finer.items():
            doomed |= _runs_of(page.unwanted(), survey.copies[index])
        # Should that look find nothing in a run, the first one stands.
        doomed |= {run for run in partly if doomed.isdisjoint(run.glyphs)}
    if doomed:
        specimen.remove(list(doomed))


def _runs_of(unwanted: set[Glyph], copies: Sequence[Run]) -> set[Run]:
    """Redacted text takes its copies with it."""
    redacted = {glyph.run.likeness for glyph in unwanted if glyph.run and not glyph.hidden}
    return {glyph.run for glyph in unwanted if glyph.run} | {run for run in copies if run.likeness in redacted}


def _note_texts(glyphs: Sequence[Glyph]) -> None:
    texts = defaultdict(list)
    for glyph in glyphs:
        texts[glyph.run].append(glyph.text)
    for run, pieces in texts.items():
        if run:
            run.text = "".join(pieces).replace(" ", "")


def _clean_replacements(inspection: Inspection, replacements: Sequence[Replacement], where: str) -> None:
    """Replacement text goes with its glyphs, is hidden prose if it says something else, and is otherwise a label."""
    hidden, labels = [], []
    for replacement in replacements:
        drawn = "".join(run.text for run in replacement.runs)
        is_cut = any(run.gap is not None or run.is_cut for run in replacement.runs)
        is_faithful = "".join(replacement.text(*REPLACEMENT_KEYS).split()) == drawn
        if not is_faithful and (is_cut or _says_otherwise(replacement, drawn)):
            hidden.append(replacement)
        elif is_cut:
            replacement.drop()
        elif not is_faithful:
            labels.append(replacement)
    groups: tuple[tuple[Kind, list[Replacement]], ...] = (("hidden", hidden), ("label", labels))
    for kind, group in groups:
        if group:
            passage = Passage(inspection, [" ".join(replacement.text(*REPLACEMENT_KEYS) for replacement in group)])
            inspection.scan()
            _report(inspection, passage, where, kind, "replacement text")
            if inspection.settings.withhold and (kind == "hidden" or passage.spans or passage.spelled):
                for replacement in group:
                    replacement.drop()


def _says_otherwise(replacement: Replacement, drawn: str) -> bool:
    text = replacement.text("/ActualText")
    if count_words(text) < SENTENCE_WORDS or (replacement.has_graphics and not drawn):
        return False
    said, shown = (Counter(filter(str.isalnum, one.casefold())) for one in (text, drawn))
    # The letters are counted and not compared in order, since some scripts draw them in another.
    return (said - shown).total() > said.total() / 4


def _report(inspection: Inspection, passage: Passage, where: str, kind: Kind, reason: str) -> None:
    treatment: Treatment = "withheld" if inspection.settings.withhold else "reported"
    passage.report(where, kind, treatment, reason)
    if kind == "hidden" and not passage.spans and passage.text and inspection.settings.withhold:
        inspection.findings.append(Finding(kind, treatment, reason, where, passage.text))
