"""A page's text before and after cleaning, side by side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from bs4 import BeautifulSoup
from bs4.element import Comment, NavigableString, TemplateString

from plainview.content import marks, seal
from plainview.content.decode.charset import decode_html, decode_text
from plainview.content.decode.codings import decompress
from plainview.content.decode.media import media_type
from plainview.content.values import Cleaned, Document, Finding
from plainview.detect.values import NOTE_RISK

MAX_PAGE_BYTES = 2 << 20
MAX_PASSAGES = 5_000
MAX_ROWS = 120
_CONTEXT = 2
_PROBE_CHARACTERS = 40
_BREAK = re.compile(r'\n|(?<=["}\]],)')
_ADDED = re.compile(rf"(?P<sealed>{seal.PATTERN}|{re.escape(marks.REDACTED)})|{marks.MARK.pattern}")
_PROSE = (NavigableString, Comment, TemplateString)

type Style = Literal["", "withheld", "flagged", "sealed", "mark"]
type Span = tuple[Style, str]


@dataclass(frozen=True, slots=True)
class Row:
    """Either passages, or the number of those that are left out here."""

    before: tuple[Span, ...] = ()
    after: tuple[Span, ...] = ()
    omitted: int = 0


def side_by_side(sent: Document, cleaned: Cleaned, findings: Sequence[Finding]) -> list[Row]:
    """The passages that changed, each with a few around it. There are none for a body that is not text."""
    media, body = media_type(sent.content_type), decompress(sent.body, sent.content_encoding)
    if not media.is_text or b"\0" in cleaned.body[:1024]:
        return []
    is_markup = media.is_html or media.is_xml
    decode = decode_html if is_markup else decode_text
    before = _passages(decode(body[:MAX_PAGE_BYTES], media.charset).text, is_markup)
    after = _with_marks_joined(_passages(cleaned.body[: 2 * MAX_PAGE_BYTES].decode(errors="replace"), is_markup))
    unmarked = [" ".join(marks.MARK.sub("", passage).split()) for passage in after]
    flagged = [" ".join(finding.text.split()) for finding in findings if finding.risk >= NOTE_RISK]
    rows: list[Row] = []
    for change, start, end, after_start, after_end in SequenceMatcher(None, before, unmarked).get_opcodes():
        if change == "equal":
            rows += _unchanged(before[start:end], after[after_start:after_end], flagged)
        else:
            rows += _changed(before[start:end], after[after_start:after_end], flagged)
    return _shortened(rows)


def _passages(text: str, is_markup: bool) -> list[str]:
    if is_markup:
        nodes = BeautifulSoup(f"<html>{text}", "lxml").descendants
        pieces = [str(node) for node in nodes if type(node) in _PROSE]
    else:
        pieces = _BREAK.split(text)
    return [passage for piece in pieces if (passage := " ".join(piece.split()))][:MAX_PASSAGES]


def _is_flagged(passage: str, flagged: list[str]) -> bool:
    start = passage[:_PROBE_CHARACTERS]
    return any(text[:_PROBE_CHARACTERS] in passage or (" " in start and start in text) for text in flagged)


def _with_marks_joined(passages: list[str]) -> list[str]:
    """A mark that stands alone goes with the passage after it, so that both sides stay in step."""
    joined, lead = [], ""
    for passage in passages:
        if marks.MARK.fullmatch(passage):
            lead = f"{passage} "
        else:
            joined.append(lead + passage)
            lead = ""
    return joined


def _unchanged(before: list[str], after: list[str], flagged: list[str]) -> Iterator[Row]:
    for index, (sent, delivered) in enumerate(zip(before, after, strict=True)):
        is_flagged = _is_flagged(sent, flagged)
        if is_flagged or sent != delivered or index < _CONTEXT or index >= len(before) - _CONTEXT:
            yield Row((("flagged" if is_flagged else "", sent),), tuple(_spans(delivered)))
        else:
            yield Row(omitted=1)


def _changed(before: list[str], after: list[str], flagged: list[str]) -> Iterator[Row]:
    for sent, delivered in zip_longest(before, after, fillvalue=""):
        style: Style = "flagged" if _is_flagged(sent, flagged) else "withheld"
        yield Row(((style, sent),), tuple(_spans(delivered or marks.REDACTED)))


def _spans(passage: str) -> Iterator[Span]:
    done = 0
    for match in _ADDED.finditer(passage):
        yield "", passage[done : match.start()]
        yield ("sealed", "withheld") if match["sealed"] else ("mark", match[0])
        done = match.end()
    yield "", passage[done:]


def _shortened(rows: list[Row]) -> list[Row]:
    """Flagged passages are kept however far down they are."""
    kept: list[Row] = []
    for row in rows:
        is_flagged = any(style == "flagged" for style, _ in row.before)
        if not row.omitted and len(kept) < MAX_ROWS * (2 if is_flagged else 1):
            kept.append(row)
        else:
            earlier = kept.pop().omitted if kept and kept[-1].omitted else 0
            kept.append(Row(omitted=earlier + 1))
    return kept
