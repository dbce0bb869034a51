"""Cleans text with markup in it by editing its source, for formats that would not survive an HTML serialiser."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from plainview.content import marks
from plainview.content.decode.entities import unescape
from plainview.content.escapes import ATTRIBUTE, HARMLESS_REFERENCES
from plainview.content.flag.labels import SHORTEST_ORDER, Label
from plainview.content.flag.passages import Passage
from plainview.content.formats.html.attributes import read_attribute
from plainview.content.formats.html.survey import BLOCKS
from plainview.content.formats.html.tree import parse
from plainview.content.inspection import Inspection, Job, within
from plainview.content.splice import Escaped, Spelled, Splice, written
from plainview.content.strip.comment import Comment
from plainview.content.strip.prose import count_words, seal_json_prose, seal_trimmed
from plainview.content.strip.static import HiddenText, find_hidden
from plainview.content.values import Finding

TAG = r"""</?(?P<name>[a-zA-Z_:\x80-\uffff][^\s/<>]*+)(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+>"""

_ATTRIBUTE = re.compile(r"""([^\s/<>=]++)\s*+=\s*+("[^"]*"|'[^']*'|[^\s>]+)|[^\s/<>=]++(?:\s++[^\s<>=]++(?!\s*+=))*+""")
_PUNCTUATION_REFERENCE = re.compile(r"(&(?:amp|lt|gt|quot|apos|#\d{1,4}|#[xX][\da-fA-F]{1,4});)")
_OPENER = re.compile(r"<(?=[a-zA-Z/!?])|(?<=\]\])>")
_CHUNK = re.compile(r"chunk(\d+)knuhc")
_UNDRAWN_TAG = re.compile(r"<(/?)(template|noscript|svg|title)(?=[\s/>])", re.IGNORECASE)
# Tags that hide nothing, and can take no style unless another tag brings it.
_HARMLESS = re.compile(
    r"""</[^>]*>|<(?:a|b|blockquote|br|code|div|em|h[1-6]|hr|i|img|li|ol|p|pre|span|strong|table|t[dhr]|tbody|u|ul)"""
    r"""(?:\s+(?:alt|class|href|id|rel|src|target|title)="[^"]*")*\s*/?>|"""
)


@dataclass(frozen=True, slots=True)
class Island:
    """A stretch of the source that is not running text.

    `mirror` stands for it in the HTML from which hidden text is found. `breaks` ends the passage around it.
    """

    start: int
    end: int
    job: Job | None = None
    mirror: str = ""
    breaks: bool = False


def tag_island(inspection: Inspection, start: int, tag: str, name: str, mirror: str) -> Island:
    parts = list(_read_attributes(inspection, tag, name))
    breaks = name.lower() in BLOCKS or name.lower() in ("br", "pre", "title", "option")
    return Island(start, start + len(tag), Splice(tag, parts) if parts else None, mirror, breaks)


def comment_island(
    inspection: Inspection, start: int, text: str, *, is_closed: bool = True, only_if_flagged: bool = False
) -> Island:
    """For the text between a comment's delimiters. A notice keeps a seal's last hyphen from the closing ones."""

    def write(new: str) -> str:
        return new + marks.REDACTED * (is_closed and new.endswith("-"))

    comment = Comment(inspection, text)
    comment.is_prose &= not only_if_flagged
    return Island(start, start + len(text), Escaped(comment, text, text, write))


def _read_attributes(inspection: Inspection, tag: str, name: str) -> Iterator[tuple[int, int, Job]]:
    for match in _ATTRIBUTE.finditer(tag, tag.index(name) + len(name)):
        if not (source := match[2]):
            # Names without values are a place to write too, and the tag's own name may be the first word.
            if len(words := f"{name} {match[0]}") > SHORTEST_ORDER:
                yield *match.span(), Label(inspection, words, source=match[0], writable=False)
        elif source[0] in "\"'":
            read = partial(_read_value, inspection, match[1])
            yield match.start(2) + 1, match.end(2) - 1, Spelled(inspection, source[1:-1], ATTRIBUTE, read)
        elif job := _read_value(inspection, match[1], value := unescape(source)):
            yield match.start(2), match.end(2), Escaped(job, value, source, lambda new: f'"{html.escape(new)}"')


def _read_value(inspection: Inspection, name: str, value: str) -> Job | None:
    return read_attribute(inspection, name, value) if value else None


class Markup:
    """The text between the islands is read as a page's text is. Findings are placed by line."""

    def __init__(self, inspection: Inspection, source: str, islands: list[Island]) -> None:
        self._inspection = inspection
        self._source = source
        self._islands = islands
        edges = [0, *(edge for island in islands for edge in (island.start, island.end)), len(source)]
        # Chunks of text at even indexes, and islands at odd ones.
        self._parts = [source[edges[index] : edges[index + 1]] for index in range(len(edges) - 1)]
        self._hidden = self._find_hidden()
        self._labels = set(self._find_labels()) - self._hidden.keys()
        self._passages = [
            (indexes, Passage(inspection, [_readable(self._parts[index]) for index in indexes], editable=True))
            for indexes in self._runs()
        ]

    @property
    def is_quiet(self) -> bool:
        jobs = [island.job for island in self._islands if island.job] + [passage for _, passage in self._passages]
        return not self._hidden and all(job.is_quiet for job in jobs)

    def finish(self, where: str) -> str:
        parts = self._parts.copy()
        lines = [1]
        for part in parts:
            lines.append(lines[-1] + part.count("\n"))
        for indexes, passage in self._passages:
            if indexes[0] in self._hidden or not passage.is_quiet:
                line = lines[indexes[0]] + passage.text.count("\n", 0, passage.spans[0].start if passage.spans else 0)
                pieces = self._finish_run(indexes, passage, within(where, f"line {line}"))
                for index, piece in zip(indexes, pieces, strict=True):
                    parts[index] = self._written(parts[index], piece)
        for index, island in zip(range(1, len(parts), 2), self._islands, strict=True):
            if island.job and not island.job.is_quiet:
                parts[index] = island.job.finish(within(where, f"line {lines[index]}"))
        return "".join(parts)

    def _find_hidden(self) -> dict[int, HiddenText]:
        if all(_HARMLESS.fullmatch(island.mirror) for island in self._islands):
            return {}
        chunks = [
            f"chunk{index}knuhc" if part.strip() else "" for index, part in enumerate(self._parts) if not index % 2
        ]
        mirrors = [island.mirror.replace("knuhc", "knuhC") for island in self._islands]
        mirror = "".join(chunk + island for chunk, island in zip(chunks, [*mirrors, ""], strict=True))
        found = find_hidden(parse(mirror, fragment=False), self._inspection.url, self._inspection.sheets)
        indexes = ((int(index), item) for item in found for index in _CHUNK.findall(item.node.text_content or ""))
        return {index: item for index, item in indexes if index < len(self._parts) and not index % 2}

    def _find_labels(self) -> Iterator[int]:
        """The indexes of the chunks in a template, a noscript element or a drawing's title."""
        depths: Counter[str] = Counter()
        for number, island in enumerate(self._islands, 1):
            if (tag := _UNDRAWN_TAG.match(island.mirror)) and not island.mirror.endswith(f"></{tag[2]}>"):
                name = tag[2].lower()
                depths[name] = max(depths[name] + (-1 if tag[1] else 1), 0)
            if depths and (depths["template"] or depths["noscript"] or (depths["svg"] and depths["title"])):
                yield 2 * number

    def _runs(self) -> Iterator[list[int]]:
        """The indexes of the chunks in each passage. Hidden chunks and labels make passages of their own."""
        visible: list[int] = []
        hidden: list[int] = []
        labels: list[int] = []
        for index in range(0, len(self._parts), 2):
            if self._parts[index]:
                (hidden if index in self._hidden else labels if index in self._labels else visible).append(index)
            if index + 1 == len(self._parts) or self._islands[index // 2].breaks:
                yield from (run for run in (visible, hidden, labels) if any(self._parts[at].strip() for at in run))
                visible, hidden, labels = [], [], []

    def _finish_run(self, indexes: list[int], passage: Passage, where: str) -> list[str]:
        whole = passage.original if self._inspection.splices else passage.pieces
        if indexes[0] in self._labels and passage.spans and self._inspection.settings.withhold:
            passage.report(where, "label", "withheld", "flagged label")
            return [self._seal(piece, is_flagged=True) for piece in whole]
        hidden = self._hidden.get(indexes[0])
        if not hidden or not self._inspection.settings.withhold:
            return passage.finish_pieces(where)
        passage.report(where, "hidden", "withheld", hidden.reason)
        pieces = [self._seal(piece, is_flagged=bool(passage.spans or passage.spelled)) for piece in whole]
        if pieces != whole and not passage.spans:
            self._inspection.findings.append(Finding("hidden", "withheld", hidden.reason, where, passage.text.strip()))
        return pieces

    def _seal(self, piece: str, *, is_flagged: bool) -> str:
        inspection = self._inspection
        if not is_flagged and (data := seal_json_prose(inspection, piece)) is not None:
            return data
        # References stay outside the seals, which then open to the same text in the source and in a page.
        parts = _PUNCTUATION_REFERENCE.split(piece)
        if not is_flagged and not count_words(inspection.without_own_work(" ".join(parts[::2]))):
            return piece
        return "".join(part if index % 2 else seal_trimmed(inspection, part) for index, part in enumerate(parts))

    def _written(self, source: str, text: str) -> str:
        """Taking out what stood between `<` and a letter must not make a tag."""
        if text == _readable(source):
            return source
        if len(_OPENER.findall(text)) > len(_OPENER.findall(source)):
            text = _OPENER.sub(lambda match: html.escape(match[0]), text)
        return written(self._inspection, source, text, HARMLESS_REFERENCES)


def _readable(source: str) -> str:
    return HARMLESS_REFERENCES.read(source) if "&" in source else source
