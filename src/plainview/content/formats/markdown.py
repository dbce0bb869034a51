"""Reads Markdown, and text with HTML in it. Code samples are left as text, since a person sees all of them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from plainview.content.flag.code import read_code
from plainview.content.flag.jsontext import read_json_labels
from plainview.content.flag.labels import Label
from plainview.content.formats.markup import TAG, Island, Markup, comment_island, tag_island
from plainview.content.inspection import Inspection, Job
from plainview.content.splice import Escaped, Marked
from plainview.content.strip.comment import Comment, withhold_loose_words
from plainview.content.strip.prose import SENTENCE_WORDS, count_words
from plainview.content.values import UnreadableError

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_HTML = (
    r"<!--(?:-?>|(?P<comment>.*?)(?:--!?>|\Z))"
    r"|(?P<opening><(?P<raw>script|style)(?=[\s/>])[^<>]*+>)(?P<code>.*?)(?=</(?P=raw)[\s/>]|\Z)"
    r"|<[?!](?P<instruction>[^<>]*+)>"
    rf"|(?!<[a-z][\w+.-]*+[:@][^\s<>]*+>){TAG}"
)
_QUOTED = r"""(?:"(?:[^"\\]|\\.){0,2000}+"|'(?:[^'\\]|\\.){0,2000}+'|\((?:[^()\\]|\\.){0,2000}+\))"""
_TOKEN = re.compile(
    rf"{_HTML}|!\[(?P<alt>[^\[\]<]++)(?=\][(\[])"
    rf"|\]\(\s*+(?:<[^<>\n]*+>|(?:[^\s()<]|\([^\s()]*+\)){{0,2000}}+)\s++(?P<title>{_QUOTED})(?=\s*+\))",
    re.IGNORECASE | re.DOTALL,
)
_TICKS = re.compile(r"\\.|`+|<!--.*?(?:-->|\Z)|<[a-zA-Z][^<>]*+>", re.DOTALL)
_DEFINITION = re.compile(r"\[((?:[^\]\\]|\\.)*+)\]:\s*(<[^>]*>|\S+)\s*+((?:.*\S)?)\s*\Z", re.DOTALL)
# Footnotes, and the idiom for a comment where a strict reader takes it for a paragraph's next line.
_LOOSE_DEFINITION = re.compile(
    r"^ {0,3}\[(?:(\^[^\]\s]++)\]:|[^\]\n]{0,40}+\]: *+(?:#|<>)(?= )) *+([^\r\n]++)", re.MULTILINE
)
_FENCE_INFO = re.compile(r"[^`~\r\n]*+[`~]++ *+\S++ ++([^\r\n]++)")
_LIVE = re.compile(r"<[a-zA-Z]++|\]\(|!\[(?=[^\[\]]*+\]\()")
# A fence, a heading, a list and their like count only at the start of a line, so no mark may stand before one.
_BLOCK_START = re.compile(r"[\s`~#>*+|\[-]")
_FENCE = re.compile(r"^[ \t>]*+(`{3,}|~{3,})", re.MULTILINE)
_END_TAG = re.compile("</")
_BODY = re.compile(r"<body(?:\s[^<>]*+)?>", re.IGNORECASE)
_DOCTYPE = re.compile(r"\s*<(?:!doctype\s+html|\?xml\s)[^<>]*+>", re.IGNORECASE)
_BRACKETED = re.compile(r"\[([^\[\]]{1,999})\]")


def read_markdown(inspection: Inspection, source: str, *, may_be_html: bool = False) -> Job:
    """With `may_be_html`, indentation makes no code sample."""
    return _Markdown(Marked(inspection, _read(inspection, source, may_be_html), _mark_markdown), source, may_be_html)


def read_markdown_window(inspection: Inspection, source: str) -> Job:
    """What looks like a code sample in a part of a stream may not be one, so there only an end tag counts as text."""
    return _Markdown(Marked(inspection, _read(inspection, source, False, is_part=True), _mark_markdown), source, False)


def read_html_source(inspection: Inspection, source: str) -> Job:
    return Marked(inspection, _markup(inspection, source, list(_islands(inspection, source, source))), _mark_html)


def _mark_markdown(mark: str, text: str) -> str:
    return (f"{mark.rstrip()}\n\n" if mark and _BLOCK_START.match(text) else mark) + text


def _mark_html(mark: str, text: str) -> str:
    opening = _BODY.search(text) or _DOCTYPE.match(text)
    at = opening.end() if opening else 0
    return text[:at] + mark + text[at:]


@dataclass(frozen=True, slots=True)
class _Markdown:
    """It is refused if cleaning would make markup of its text."""

    job: Job
    source: str
    may_be_html: bool

    @property
    def is_quiet(self) -> bool:
        return self.job.is_quiet

    def finish(self, where: str) -> str:
        text = self.job.finish(where)
        if text != self.source and self._live_markup(text) - self._live_markup(self.source):
            raise UnreadableError("unreadable", "the markup is so misnested that text would become markup once cleaned")
        return text

    def _live_markup(self, text: str) -> Counter[str]:
        """The tags, links and pictures outside code samples."""
        if "<" not in text and "](" not in text:
            return Counter()
        samples = _blocks(text, self.may_be_html)[0] if "`" in text or "~~~" in text or not self.may_be_html else []
        return Counter(_LIVE.findall(_masked(text, sorted(samples))))


def _read(inspection: Inspection, source: str, may_be_html: bool, *, is_part: bool = False) -> Job:
    samples: list[tuple[int, int]] = []
    islands: list[Island] = []
    labels = Counter(_folded(label) for label in _BRACKETED.findall(source)) if "]:" in source else Counter()
    if "`" in source or "~~~" in source or "]:" in source or (not may_be_html and ("<" in source or "](" in source)):
        samples, definitions, fences = _blocks(source, may_be_html)
        islands = [island for span in definitions for island in _definition(inspection, source, span, labels)]
        # What follows the language of a fence is never shown.
        infos = filter(None, (_FENCE_INFO.match(source, start) for start in fences))
        islands += [Island(*info.span(1), Label(inspection, info[1], editable=True), breaks=True) for info in infos]
        # A mark must not come before a fence, nor a redaction take one out.
        islands += [Island(*fence.span(1)) for fence in _FENCE.finditer(source)] if samples else []
        if is_part:
            samples = [tag.span() for span in samples for tag in _END_TAG.finditer(source, *span)]
        samples = sorted(samples + definitions)
    masked = _masked(source, samples)
    islands += _islands(inspection, source, masked)
    for match in _LOOSE_DEFINITION.finditer(masked) if labels else ():
        if not match[1] or labels[_folded(match[1])] == 1:
            islands.append(Island(*match.span(2), Comment(inspection, source[slice(*match.span(2))]), breaks=True))
    return _markup(inspection, source, islands)


def _markup(inspection: Inspection, source: str, islands: list[Island]) -> Job:
    islands = list(_apart(sorted(islands, key=lambda island: island.start)))
    comments = (island.job.job for island in islands if isinstance(island.job, Escaped))
    withhold_loose_words(comment for comment in comments if isinstance(comment, Comment))
    return Markup(inspection, source, islands)


@cache
def _block_parser(may_be_html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join", *["code"] * may_be_html])


def _blocks(source: str, may_be_html: bool) -> tuple[list[tuple[int, int]], list[tuple[int, int]], list[int]]:
    """The offsets of the code samples and of the reference definitions, and where each fence starts."""
    starts = list(accumulate(map(len, _LINE.findall(source)), initial=0))
    found: dict[str, Any] = {}
    samples, fences = [], []
    for token in _block_parser(may_be_html).parse(source, found):
        if token.map and token.type in ("fence", "code_block"):
            samples.append((starts[token.map[0]], starts[token.map[1]]))
            fences += [starts[token.map[0]]] if " " in token.info.strip() else []
        elif token.map and token.type == "inline" and "`" in token.content:
            samples += _code_spans(source, starts[token.map[0]], starts[token.map[1]])
    definitions = [*found.get("references", {}).values(), *found.get("duplicate_refs", ())]
    return samples, [(starts[item["map"][0]], starts[item["map"][1]]) for item in definitions], fences


def _code_spans(source: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    unmatched: set[str] = set()
    while opening := _TICKS.search(source, start, end):
        ticks, start = opening[0], opening.end()
        if ticks[0] == "`" and ticks not in unmatched:
            if closing := re.compile(f"(?<!`){ticks}(?!`)").search(source, start, end):
                start = closing.end()
                yield opening.start(), start
            else:
                unmatched.add(ticks)


def _masked(source: str, spans: list[tuple[int, int]]) -> str:
    parts = []
    position = 0
    for start, end in spans:
        parts += [source[position:start], " " * (end - max(start, position))]
        position = end
    return "".join(parts) + source[position:]


def _islands(inspection: Inspection, source: str, masked: str) -> Iterator[Island]:
    for match in _TOKEN.finditer(masked):
        kind = match.lastgroup or ""
        start, end = match.span(kind if kind and kind != "name" else 0)
        text = source[start:end]
        if kind == "name":
            yield tag_island(inspection, start, text, match["name"], text)
        elif kind == "instruction" and _DOCTYPE.fullmatch(match[0]):
            yield Island(*match.span(), read_code(inspection, match[0]), match[0])
        elif kind in ("comment", "instruction"):
            yield Island(match.start(), start)
            yield comment_island(inspection, start, text, is_closed=masked.startswith("-->", end))
            yield Island(end, match.end())
        elif kind == "code":
            yield tag_island(inspection, match.start(), match["opening"], match["raw"], match["opening"])
            yield Island(start, end, read_json_labels(inspection, text) or read_code(inspection, text), text, True)
        elif kind == "title":
            yield Island(start + 1, end - 1, Label(inspection, text[1:-1]))
        elif kind == "alt":
            yield Island(start, end, Label(inspection, text))


def _definition(inspection: Inspection, source: str, span: tuple[int, int], labels: Counter[str]) -> Iterator[Island]:
    """A definition that no link uses is never shown: it is how comments are written in Markdown."""
    match = _DEFINITION.match(source, source.index("[", span[0]), span[1])
    if not match:
        return
    is_used = labels[_folded(match[1])] > 1 and match[2] not in ("#", "<>")
    is_aside = match[2] in ("#", "<>") or count_words(match[1]) > SENTENCE_WORDS
    spans = [match.span(1)] if not is_used and is_aside else []
    spans += [(match.start(2) + 1, match.end(2) - 1)] if " " in match[2] else []
    spans += [(match.start(3) + 1, match.end(3) - 1)] if match[3] else []
    for start, end in spans:
        text = source[start:end]
        yield Island(start, end, Label(inspection, text) if is_used else Comment(inspection, text), breaks=True)
    if match[3]:  # Its closing bracket or quote would count as the start of the next sentence.
        yield Island(match.end(3) - 1, match.end(3))


def _folded(label: str) -> str:
    return " ".join(label.split()).casefold()


def _apart(islands: list[Island]) -> Iterator[Island]:
    """Leave out the islands that lie in another, as a definition does in a comment."""
    position = 0
    for island in islands:
        if position <= island.start < island.end:
            position = island.end
            yield island
