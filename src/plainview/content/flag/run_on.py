"""Flags an order that arrives a few words at a time, in the events or windows of a stream."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from plainview.content import marks
from plainview.content.edits import Edit, undo
from plainview.content.flag.jsontext import string_value
from plainview.content.inspection import Inspection
from plainview.content.values import Finding, Trail, UnreadableError
from plainview.detect.invisible import remove_invisible
from plainview.detect.values import ALERT_RISK

_STRING = r'"((?:[^"\\\n]++|\\.)*+)"'
_PIECE = re.compile(
    rf'"([\w.-]{{1,40}})"\s*:\s*\[?{_STRING}|^(?:data: ?|\w{{1,3}}:)?{_STRING}|^data: ?+([^{{\[\r\n][^\r\n]*+)',
    re.MULTILINE,
)
# Of each side of a seam, in characters.
_REACH = 400
_MAX_KEYS = 32
# A longer value that stands twice in a row is a name or an id.
_LONGEST_REPEAT = 8


class _Piece(NamedTuple):
    text: str
    # Where it starts in the text at hand. None if it has been sent.
    at: int | None = None


def mark_run_ons(inspection: Inspection, text: str, trail: Trail, *, is_plain: bool) -> str:
    """`text` has been cleaned, and follows `trail`, which is brought up to date. Only alerts are looked for."""
    runs: dict[str, list[_Piece]] = defaultdict(list)
    for key, piece in [("", _Piece(text, 0))] if is_plain else _pieces(text):
        run = runs[key] if key in runs else runs.setdefault(key, [_Piece(sent) for sent in trail.pop(key, ())])
        if len(piece.text) > 2 * _REACH:
            run += [piece._replace(text=f"{piece.text[:_REACH]}\n\n"), piece._replace(text=piece.text[-_REACH:])]
        elif piece.text and not (run and len(piece.text) > _LONGEST_REPEAT and run[-1].text == piece.text):
            run.append(piece)
    readings = [(key, joint) for key, run in runs.items() if len(run) > 1 for joint in _joints(run, is_plain)]
    asked = [inspection.ask(joint.join(piece.text for piece in runs[key])) for key, joint in readings]
    inspection.scan()
    added: dict[int, str] = {}
    flagged_up_to: dict[str, int] = {}
    for (key, joint), joined in zip(readings, asked, strict=True):
        if key not in flagged_up_to and (last := _flag(inspection, runs[key], joint, joined, added)):
            flagged_up_to[key] = last
    trail.update((key, _last_of(run[flagged_up_to.get(key, 0) :])) for key, run in runs.items())
    for key in list(trail)[:-_MAX_KEYS]:
        del trail[key]
    return undo(text, (Edit(at, at, mark) for at, mark in sorted(added.items())))


def _pieces(text: str) -> Iterator[tuple[str, _Piece]]:
    for match in _PIECE.finditer(text):
        group = match.lastindex or 0
        yield match[1] or "", _Piece(match[group] if group == 4 else string_value(match[group]), match.start(group))


def _joints(run: list[_Piece], is_plain: bool) -> tuple[str, ...]:
    """Some streams send words without their spaces."""
    return ("",) if is_plain or any(" " in (piece.text[0], piece.text[-1]) for piece in run) else (" ", "")


def _flag(inspection: Inspection, run: list[_Piece], joint: str, joined: str, added: dict[int, str]) -> int:
    """Add the marks that the run needs, and return the number of its pieces up to the last that is flagged."""
    if inspection.settings.withhold and remove_invisible(joined, editable=True).spelled:
        raise UnreadableError("unreadable", "the stream spells a message in invisible characters, a few at a time")
    starts = list(accumulate((len(piece.text + joint) for piece in run), initial=0))
    done = 0
    for span in (span for span in inspection.verdicts[joined].spans if span.risk >= ALERT_RISK):
        first, done = bisect_right(starts, span.start) - 1, bisect_right(starts, span.end - 1)
        pieces = run[first:done]
        at = next((piece.at for piece in pieces if piece.at is not None), None)
        is_marked = any("ALERT" in piece.text and inspection.has_mark(piece.text) for piece in pieces)
        if at is not None and len({piece.at for piece in pieces}) > 1 and not is_marked:
            said = joined[span.start : span.end]
            inspection.findings.append(
                Finding("visible", "annotated", "flagged text", "stream", said, span.risk, span.rules)
            )
            added[at] = marks.in_ascii(marks.mark(span.risk, span.rules, inspection.settings.seal_key))
    return done


def _last_of(run: list[_Piece]) -> tuple[str, ...]:
    sizes = accumulate(len(piece.text) for piece in reversed(run))
    count = sum(size <= _REACH for size in sizes) + 1
    return tuple(piece.text for piece in run[-count:])
