"""Finds plainview's own edits in a text, to undo them or to carry them into the source that the text was read from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from plainview.content import marks, seal
from plainview.content.escapes import Escaping, Offsets

_SEAL = re.compile(seal.PATTERN)
_NOTICE = re.escape(marks.REDACTED)
_MARK = marks.MARK.pattern
_OWN_WORK = re.compile(
    rf"(?:{_NOTICE})?(?P<seal>{seal.PATTERN})(?:{_NOTICE}(?=-->))?"
    rf"|(?P<disclaimer>{marks.DISCLAIMER.pattern})"
    rf"|{marks.BANNER.pattern}|<!-- {_MARK}-->\Z|{_MARK}(?:(?<=\])\r?\n\r?\n)?"
)
_UNSEALED_REDACTION = re.compile(rf"{_NOTICE}(?!{seal.PREFIX})")


class Edit(NamedTuple):
    """`text` is what stood between the offsets before it was cleaned."""

    start: int
    end: int
    text: str = ""
    # As in a seal.
    spellings: tuple[str, ...] = ()
    # The text is that of a node of a parsed page, and not a stretch of source.
    is_parsed: bool = False


def own_edits(text: str, sealer: seal.Sealer, keys: Sequence[bytes]) -> Iterator[Edit]:
    """The seals that `sealer` opens, and the marks and disclaimers that were made with one of `keys`, in order."""
    for match in _OWN_WORK.finditer(text):
        if sealed := match["seal"]:
            if opened := sealer.open_spelled(sealed):
                # Hidden text that was flagged is annotated inside its seal.
                inner = undo(opened[0], own_edits(opened[0], sealer, keys))
                yield Edit(*match.span(), inner, opened[1:], not seal.is_for_good(sealed))
        elif match["disclaimer"]:
            if match[0] in map(marks.disclaimer, keys):
                yield Edit(*match.span())
        elif (mark := marks.MARK.search(match[0])) and not _UNSEALED_REDACTION.match(text, match.end()):
            if not any(marks.is_own(mark, key) for key in keys):
                continue
            yield Edit(*match.span())


def undo(text: str, edits: Iterable[Edit]) -> str:
    parts, position = [], 0
    for edit in edits:
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join(parts) + text[position:]


def carry_over(source: str, cleaned: str, escaping: Escaping, key: bytes, *, is_nested: bool) -> str | None:
    """`source` with the edits that made `cleaned` of its text. None if there was any other change.

    With `is_nested` a client may take the text out of its source, so each seal holds both. Else it holds the source.
    """
    sealer, text, offsets = seal.Sealer(key), escaping.read(source), Offsets(source, escaping)
    parts: list[str] = []
    in_cleaned = in_text = in_source = 0
    for edit in own_edits(cleaned, sealer, [key]):
        kept, added = cleaned[in_cleaned : edit.start], cleaned[edit.start : edit.end]
        if text.startswith(kept + added, in_text) and kept + added:  # It is from an earlier cleaning.
            in_cleaned, in_text = edit.end, in_text + len(kept + added)
            continue
        removed = edit.spellings[-1] if edit.spellings else edit.text
        if not text.startswith(kept + removed, in_text):
            return None
        in_cleaned, in_text = edit.end, in_text + len(kept + removed)
        start, end = offsets.span(in_text - len(removed), in_text)
        if removed and (old := _SEAL.search(added)):
            spellings = (edit.text, *edit.spellings, source[start:end]) if is_nested else (source[start:end],)
            added = added.replace(old[0], sealer.seal_spelled(spellings))
        parts += [source[in_source:start], escaping.escape(added)]
        in_source = end
    return "".join(parts) + source[in_source:] if cleaned[in_cleaned:] == text[in_text:] else None


def unrestorable(text: str) -> str | None:
    """`text` with a seal that never opens before its first seal or mark. None if it has neither."""
    if seal.UNRESTORABLE in text:
        return text
    first = next((match for match in _OWN_WORK.finditer(text) if match["seal"] or match[0][0] != "<"), None)
    return first and f"{text[: first.start()]}{seal.UNRESTORABLE} {text[first.start() :]}"
