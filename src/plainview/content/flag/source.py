"""Cleans source, which a browser would show whole or save. It loses only invisible characters that spell something."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, override

from plainview.content import marks
from plainview.content.decode import sniff
from plainview.content.flag.passages import Passage, Place
from plainview.content.inspection import Inspection
from plainview.detect.values import ALERT_RISK, Span

_PROSE_LANGUAGES = ("Markdown", "reStructuredText")
_MARKUP_LANGUAGES = ("XML", "HTML")
_TABLE = re.compile(r"[./](?:csv|tsv)\Z|tab-separated", re.IGNORECASE)
# Programs read these by the line, though their names say "text".
_SETTINGS_NAME = re.compile(r"(?:robots|(?:.*-)?(?:requirements|constraints).*)\.txt", re.IGNORECASE)
# A file of a type that no lexer knows is most often a program's, which a note would break.
_TYPED_NAME = re.compile(r"\.(?!te?xt\Z|a(?:scii)?doc\Z|log\Z|markdown\Z|mdx\Z)[a-z][\w-]*\Z")
_COMMENT_LINE = re.compile(r"\s*(?:#|//|/\*|%|;|dnl )")
_FIELD = re.compile(r'[^,;|\t"\r\n]+')
_DELIMITER = re.compile(r"[,;](?! )|\t")
_CODE_LINE = re.compile(
    r"""[;{}(]\s*$|^\s*(?:(?:def|class|func|fn) \w+ ?[(:{]|(?:import|package|\#include|FROM|RUN) \S+$|from \S+ import
    |[\w.$\[\]"'-]+\ ?[:+<>~]?=|(?:-\ )?[a-z_][\w-]*:(?:\ |$)|\[[\w. -]+\]$|\{[{%]
    |[A-Z][A-Z-]+[:;]\S)""".replace("\n    ", ""),
)
_CODE_SIGN = re.compile(r"""[=({;/"`]""")
_SAMPLE_LINES = 60
# Where a mark can go without parting an escape, a reference or a placeholder from its sign.
_WORD = re.compile(r"(?<![\w\\&%$@=<{-])(?:[A-Za-z]++[,.:]? |[^\W\0-\x7f])")
# A lexer reads some megabytes in a minute.
_MAX_LEXED = 1 << 19


@dataclass(frozen=True)
class SourceFile:
    """`essence` is its label, if that says more than "text". With `is_whole` false, it is read in windows."""

    name: str
    essence: str
    opening: str
    is_whole: bool = True

    @cached_property
    def kind(self) -> Literal["prose", "table", "code"]:
        if _TABLE.search(self.essence or self.name):
            return "table"
        if self._lexer:
            is_mislabelled = self._lexer.name in ("JavaScript", "CSS") and not _CODE_SIGN.search(self.opening)
            return "prose" if is_mislabelled or self._lexer.name in _PROSE_LANGUAGES else "code"
        lines = [line for line in self.opening.splitlines() if line.strip()][:_SAMPLE_LINES]
        if self.opening.startswith("#!") or _TYPED_NAME.search(self.name) or 3 * _code_lines(lines) > len(lines):
            return "code"
        return "table" if len(lines) > 1 and all(map(_DELIMITER.search, lines[:-1] or lines)) else "prose"

    def values(self, text: str) -> Iterator[tuple[int, int]]:
        """The stretches of a table or of code in which any words may stand: fields, strings and comments."""
        if self.kind == "table":
            yield from (field.span() for field in _FIELD.finditer(text))
        elif self._lexer and self.is_whole and len(text) <= _MAX_LEXED:
            yield from _lexed_values(self._lexer, text)

    @cached_property
    def _lexer(self) -> Any:
        from pygments import lexers
        from pygments.util import ClassNotFound

        if _SETTINGS_NAME.fullmatch(self.name):
            return lexers.get_lexer_by_name("ini")
        if sniff.starts_with_markup(start := self.opening.encode(errors="replace")) and "</" in self.opening:
            fallback = lexers.get_lexer_by_name("html" if sniff.starts_with_html(start) else "xml")
        else:
            fallback = lexers.get_lexer_by_name("xml") if self.essence.endswith("xml") else None
        try:
            found = lexers.get_lexer_for_mimetype(self.essence) if self.essence else None
        except ClassNotFound:
            found = None
        if not found and (by_name := lexers.find_lexer_class_for_filename(self.name)):
            found = by_name()
        return fallback if not found or found.name == "Text only" else found


def _code_lines(lines: list[str]) -> int:
    """A comment counts only after another, since a heading can look like one."""
    return sum(
        bool(_CODE_LINE.search(line) or (_COMMENT_LINE.match(before) and _COMMENT_LINE.match(line)))
        for before, line in pairwise(["", *lines])
    )


def _lexed_values(lexer: Any, text: str) -> Iterator[tuple[int, int]]:
    from pygments.token import Comment, Name, String, Text, Whitespace

    kinds = [
        String,
        String.Single,
        String.Double,
        String.Doc,
        String.Heredoc,
        Comment,
        Comment.Single,
        Comment.Multiline,
    ]
    kinds += [Text, Whitespace] if lexer.name in _MARKUP_LANGUAGES else [Name.Constant] if lexer.name == "YAML" else []
    start = position = 0
    # Some lexers give false offsets, and a comment to the end of a line needs that end.
    for _, kind, token in lexer.get_tokens_unprocessed(text + "\n"):
        if not text.startswith(token.rstrip("\n"), position):
            break
        is_value = kind in kinds or token.startswith("<![CDATA[")
        if not is_value or kind in Comment:
            yield from [(start, position)] * (start < position)
            # A comment may open with a word, such as REM.
            start = position + (token[:1].isalpha() if is_value else len(token))
        position += len(token)
    yield from [(start, min(position, len(text)))] * (start < position)


class Source(Passage):
    """Prose is marked as any text is. Code and data get only alerts, and only inside the flagged value."""

    def __init__(self, inspection: Inspection, text: str, file: SourceFile) -> None:
        super().__init__(inspection, [text], editable=True)
        self._file = file

    @override
    def finish(self, where: str) -> str:
        inspection, before = self._inspection, len(self._inspection.findings)
        if self._file.kind != "prose":
            self._imitations = []
            return super().finish(where)
        text = super().finish(where)
        return inspection.missing_mark(before, text) + text

    @override
    def _places(self) -> list[Place]:
        if self._file.kind == "prose":
            return super()._places()
        alerts = [span for span in self.spans if span.risk >= ALERT_RISK]
        values = list(self._file.values(self.text)) if alerts else []
        ends = [end for _, end in values]
        places = []
        for span in alerts:
            near = values[bisect_right(ends, span.start) : bisect_right(ends, span.end) + 1]
            start, end = max(
                near, key=lambda value: min(value[1], span.end) - max(value[0], span.start), default=(0, 0)
            )
            if word := _WORD.search(self._key, max(start, span.start), min(end, span.end)):
                places.append(Place(span, word.start(), _last_word_end(self._key, word.start(), min(end, span.end))))
        return places

    @override
    def _mark(self, span: Span) -> str:
        if self._file.kind == "prose":
            return super()._mark(span)
        # With one rule it has no comma, and in ASCII it fits any kind of string.
        return marks.in_ascii(marks.mark(span.risk, span.rules[:1], self._inspection.settings.seal_key))


def _last_word_end(text: str, start: int, end: int) -> int:
    """A redaction must leave the signs that close a value."""
    while end > start and not text[end - 1].isalnum():
        end -= 1
    return end
