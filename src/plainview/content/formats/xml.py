"""Reads XML, well formed or not: data, feeds, SVG and XHTML."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from lxml import etree

from plainview.content.decode.entities import unescape
from plainview.content.escapes import XML_TEXT
from plainview.content.flag.code import read_code
from plainview.content.flag.jsontext import read_json_labels
from plainview.content.formats.html.tree import new_nodes
from plainview.content.formats.markup import TAG, Island, Markup, comment_island, tag_island
from plainview.content.formats.strings import read_string
from plainview.content.inspection import Inspection, Job
from plainview.content.splice import Escaped, Spelled

_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_TOKEN = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)(?P<cdata>)|<!--(?P<comment>.*?)(?:-->|\Z)"
    rf"|(?P<declaration><\?.*?(?:\?>|\Z)|<![^<>\[]*+(?:\[.*?(?:\]\s*>|\Z)|>))|{TAG}",
    re.DOTALL,
)
_RENDERED_NAMESPACE = re.compile(r"""xmlns(?::([^\s=:]+))?\s*=\s*["']http://www\.w3\.org/(?:1999/xhtml|2000/svg)["']""")
_STYLE_SHEET = re.compile(r"<\?xml-stylesheet(\s(?=[^<>]*text/css)[^<>]*)\?>")
_INSTRUCTION = re.compile(r"<\?(?!xml\s|xml-stylesheet\s)\S{1,40}\s(.*)\?>", re.DOTALL)
_TEXT_PLACE = re.compile(r"<(?:[\w-]+:)?(?:title|text|h1|p)(?:\s[^<>]*)?(?<!/)>")
_DECLARED_NAMESPACE = re.compile(r"<!(?:ATTLIST|ENTITY)[^<>]*www\.w3\.org/(?:1999/xhtml|2000/svg)")


def read_xml(inspection: Inspection, source: str, prelude: str) -> Job:
    texts = dict.fromkeys([source, _expand_entities(source) if "<!ENTITY" in source else source])
    jobs = [Markup(inspection, text, list(_Reader(inspection, text).islands())) for text in texts]
    return _Xml(inspection, jobs[0], jobs[-1], prelude)


def is_laid_out(source: str) -> bool:
    """Whether a browser renders the document as a page. Any other it shows as a tree of its source."""
    text = unescape(source) if "&#" in source else source
    is_used = any(not prefix or f"<{prefix}:" in text for prefix in set(_RENDERED_NAMESPACE.findall(text)))
    return is_used or bool(_STYLE_SHEET.search(text) or _DECLARED_NAMESPACE.search(text))


def _expand_entities(source: str) -> str:
    """A document's own entities can spell text and markup alike. Those from files or the network stay unread."""
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, encoding="utf-8")  # type: ignore[arg-type]
    try:
        return etree.tostring(etree.fromstring(source.encode(), parser), encoding="unicode")
    except etree.XMLSyntaxError:
        return source


@dataclass(frozen=True, slots=True)
class _Xml:
    inspection: Inspection
    job: Job
    # For the document with its own entities expanded, which takes its place only if that has to be changed.
    expanded: Job
    prelude: str

    @property
    def is_quiet(self) -> bool:
        return self.job.is_quiet and self.expanded.is_quiet and not self.prelude

    def finish(self, where: str) -> str:
        before = len(self.inspection.findings)
        text = (self.job if self.expanded.is_quiet else self.expanded).finish(where)
        if mark := self.inspection.missing_mark(before, text):
            text, placed = _TEXT_PLACE.subn(lambda tag: tag[0] + mark, text, 2)
            text += "" if placed else f"<!-- {mark}-->"
        root = next((token for token in _TOKEN.finditer(text) if token["name"]), None) if self.prelude else None
        if not root or root[0].endswith("/>"):
            return text
        return text[: root.end()] + _as_xml(self.prelude) + text[root.end() :]


def _as_xml(markup: str) -> str:
    elements = []
    for element in new_nodes(markup):
        pairs = {"xmlns": "http://www.w3.org/1999/xhtml", **element.attributes}
        attributes = "".join(f' {name}="{html.escape(value or "")}"' for name, value in pairs.items())
        elements.append(f"<{element.tag}{attributes}>{html.escape(element.text(), quote=False)}</{element.tag}>")
    return "".join(elements)


class _Reader:
    """Inside XHTML and SVG, text is left to be read as a page's is. Elsewhere each stretch of it is a string."""

    def __init__(self, inspection: Inspection, source: str) -> None:
        self._inspection = inspection
        self._source = source
        self._prefixes = {prefix for prefix in _RENDERED_NAMESPACE.findall(source) if prefix}
        root = next((token["name"] for token in _TOKEN.finditer(source) if token["name"]), "")
        # The comments of a feed or a drawing name its maker and its licence.
        self._comment = partial(comment_island, inspection, only_if_flagged=_local(root) != "html")
        # How many elements are open inside XHTML or SVG, and the name of the last one.
        self._depth = 0
        self._element = ""

    def islands(self) -> Iterator[Island]:
        position = 0
        for token in _TOKEN.finditer(self._source):
            if token.lastgroup != "cdata":
                yield from self._text(position, token.start())
                yield from self._token(token)
                position = token.end()
        yield from self._text(position, len(self._source))

    def _token(self, token: re.Match[str]) -> Iterator[Island]:
        inspection = self._inspection
        if token.lastgroup == "comment":
            start, end = token.span("comment")
            yield Island(token.start(), start)
            yield self._comment(start, token["comment"])
            yield Island(end, token.end())
        elif instruction := _INSTRUCTION.fullmatch(self._source, *token.span()):
            yield Island(token.start(), instruction.start(1))
            yield self._comment(instruction.start(1), instruction[1], is_closed=False)
            yield Island(instruction.end(1), token.end())
        elif token.lastgroup == "declaration":
            sheet = _STYLE_SHEET.match(token[0])
            mirror = f'<link rel="stylesheet"{sheet[1]}>' if sheet else "<!doctype html>" * (token.start() == 0)
            yield Island(*token.span(), read_code(inspection, token[0]), mirror)
        else:
            yield tag_island(inspection, token.start(), token[0], token["name"], self._enter(token[0], token["name"]))

    def _enter(self, tag: str, name: str) -> str:
        """Follow a tag, and return the HTML that stands for it."""
        local = _local(name)
        self._element = ""
        if tag[1] == "/":
            was_inside, self._depth = self._depth > 0, max(self._depth - 1, 0)
            return f"</{local}>" * was_inside
        if not self._depth and not self._is_rendered(tag, name):
            return ""
        opening = f"<{local}{tag[len(name) + 1 :]}"
        if tag.endswith("/>"):
            return f"{opening[:-2]}></{local}>"
        self._depth += 1
        self._element = local
        return opening

    def _is_rendered(self, tag: str, name: str) -> bool:
        if ":" in name:
            return name.partition(":")[0] in self._prefixes
        return name in ("html", "svg") or ("xmlns" in tag and "" in _RENDERED_NAMESPACE.findall(unescape(tag)))

    def _text(self, start: int, end: int) -> Iterator[Island]:
        source = self._source[start:end]
        if not source.strip():
            return
        if self._depth and self._element not in ("script", "style"):
            for section in _CDATA.finditer(self._source, start, end):
                yield Island(section.start(), section.start(1))
                yield Island(section.end(1), section.end())
            return
        text = "".join(part if index % 2 else unescape(part) for index, part in enumerate(_CDATA.split(source)))
        mirror = text.replace("</", "<\\/") if self._element == "style" else ""
        whole = _CDATA.fullmatch(source.strip())
        job: Job | None
        if "<![CDATA[" not in source:
            job = Spelled(self._inspection, source, XML_TEXT, self._read, is_nested=True)
        elif whole and "]]>" not in whole[1]:
            before, _, after = source.partition(whole[0])
            job = self._read(whole[1])
            job = job and Escaped(job, whole[1], source, partial(_as_cdata, before, after))
        else:
            job = (job := self._read(text)) and Escaped(job, text, source, partial(_as_cdata, "", ""))
        yield Island(start, end, job, mirror, breaks=True)

    def _read(self, text: str) -> Job | None:
        if self._depth:
            return read_json_labels(self._inspection, text) or read_code(self._inspection, text)
        return read_string(self._inspection, text)


def _as_cdata(before: str, after: str, text: str) -> str:
    return f"{before}<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>{after}"


def _local(name: str) -> str:
    return name.rpartition(":")[2]
