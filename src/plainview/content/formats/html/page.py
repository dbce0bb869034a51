"""Cleans one HTML page or fragment, with the documents that lie inside it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content import marks
from plainview.content.decode.charset import UTF8
from plainview.content.flag.code import read_code
from plainview.content.flag.jsontext import read_json_labels
from plainview.content.flag.labels import Label
from plainview.content.flag.relayed import is_worth_telling
from plainview.content.formats.html import source as markup
from plainview.content.formats.html.attributes import Attributes
from plainview.content.formats.html.comments import Comments
from plainview.content.formats.html.concealed import locate_concealed
from plainview.content.formats.html.context import Context
from plainview.content.formats.html.data_url import DataUrl, read_data_url
from plainview.content.formats.html.guarding import admit_guard
from plainview.content.formats.html.legacy import keep_charset
from plainview.content.formats.html.survey import Survey, survey
from plainview.content.formats.html.text import PageText
from plainview.content.formats.html.tree import parse, path, plain_doctype, serialise, top
from plainview.content.formats.html.unseen_labels import withhold_labels
from plainview.content.formats.html.warning import drop_false_banners, mark_content, mark_fragment, mark_page
from plainview.content.formats.page_secrets import seal_page_secrets
from plainview.content.inspection import Inspection, Job, within
from plainview.content.strip.guard.script import SCRIPT_ATTRIBUTE
from plainview.content.values import UNREAD_SHEET, Concealed, Concealment, UnreadableError

_NOSCRIPT_END = re.compile("</noscript", re.IGNORECASE)
_USUAL_DOCTYPE = re.compile(r"<!doctype\s+html\s*>", re.IGNORECASE)
_RUNS = re.compile(r"|module|(?:text|application)/(?:java|ecma)script")
_REPARSES = 3
_LONG_PAGE = 1 << 16


@dataclass(frozen=True, slots=True)
class _Part:
    """A text node, or with `name` an attribute, that has a job of its own."""

    node: LexborNode
    name: str
    old: str
    job: Job
    write: Callable[[str], str] = str
    will_run: bool = False


@dataclass(frozen=True, slots=True)
class _Framed:
    """A document that is written into an attribute of its frame."""

    position: int
    element: LexborNode
    name: str
    value: str
    data: DataUrl | None = None


def read_page(inspection: Inspection, source: str, context: Context) -> "Page":
    tree = parse(source, fragment=context.fragment)
    concealed = locate_concealed(tree, context, inspection.url, inspection.sheets)
    page = Page(inspection, source, context, tree)
    page.hide(concealed)
    return page


class Page:
    """Making one reads all that does not depend on style. It is a job once `hide` has been called."""

    is_quiet = False

    def __init__(self, inspection: Inspection, source: str, context: Context, tree: LexborHTMLParser) -> None:
        self._inspection = inspection
        self._source = source
        self._context = context
        self._tree = tree
        found = survey(top(tree), inert=context.inert)
        self._has_secrets = inspection.settings.seal_secrets != "none" and seal_page_secrets(inspection, found)
        self._survey = found = survey(top(tree), inert=context.inert) if self._has_secrets else found
        self._comments = Comments(inspection, found.comments)
        self._frames = list(_framed_documents(found))
        self._attributes = Attributes(inspection, found, taken={(frame.name, frame.value) for frame in self._frames})
        self._parts = list(filter(None, map(self._read_code, found.code)))
        self._doctype = "" if context.fragment else markup.doctype(source)
        is_usual = not self._doctype or _USUAL_DOCTYPE.fullmatch(self._doctype)
        self._doctype_label = None if is_usual else Label(inspection, self._doctype, writable=False)

    def passages(self) -> list[str]:
        """The page's text as it would read if none of it were hidden."""
        return ["".join(run.pieces) for runs in self._survey.runs() for run in runs]

    def hide(self, concealed: Concealed) -> None:
        self._concealed = concealed
        self._text = PageText(self._inspection, self._survey, concealed)
        self._parts[:0] = [self._read_frame(frame, concealed.get(frame.position)) for frame in self._frames]

    def finish(self, where: str) -> str:
        inspection = self._inspection
        before = len(inspection.findings)
        changes = [self._has_secrets, self._finish_doctype(where)]
        self._text.finish(where)
        self._comments.finish(where)
        self._attributes.finish(where, top(self._tree))
        changes += [self._text.changed, self._comments.changed, self._attributes.changed]
        if not self._context.inert:
            changes.append(withhold_labels(inspection, self._survey, self._concealed, where))
        changes += [self._finish_part(part, where) for part in self._parts if not part.job.is_quiet]
        findings = inspection.findings[before:]
        if self._context.guarded:  # Whatever reads a live page gets an annotation along with the text that it is for.
            findings = [one for one in findings if one.kind != "visible" and is_worth_telling(one.risk, one.treatment)]
        mark = inspection.mark_for(findings)
        if is_notice := not (mark or where or self._context.guarded) and UNREAD_SHEET in inspection.sheets.values():
            mark = marks.unread_sheet_mark(inspection.settings.seal_key)
        changes.append(self._mark(mark, self._text.hidden_parents, is_notice=is_notice))
        if self._context.encoding != UTF8:
            changes.append(keep_charset(self._tree, self._context.encoding))
        if self._context.guarded:
            changes.append(admit_guard(self._tree, self._survey.shadow_roots, inspection.url))
        return self._write(where) if any(changes) or not self._source_will_do() else self._source

    def _source_will_do(self) -> bool:
        """Whether the source holds nothing but what the tree does. For a long page, writing it anew is quicker."""
        if len(self._source) > _LONG_PAGE and not self._context.fragment:
            return False
        return not markup.loses_words(self._source, self._doctype + (self._tree.html or ""))

    def _read_frame(self, frame: _Framed, why: Concealment | None) -> _Part:
        outer, data = self._context, frame.data
        reason = why.reason if why else outer.hidden
        context = Context(inert=outer.inert, hidden=reason, security_policy=outer.security_policy)
        if not data:
            page = self._embed(frame.value, replace(context, guarded=outer.guarded))
            return _Part(frame.element, frame.name, frame.value, page)
        job = self._embed(data.text, context) if data.media.is_html else Label(self._inspection, data.text)
        return _Part(frame.element, frame.name, frame.value, job, data.with_text)

    def _embed(self, source: str, context: Context) -> Job:
        with self._inspection.embedded():
            return read_page(self._inspection, source, context)

    def _read_code(self, node: LexborNode) -> _Part | None:
        source, element = node.text_content or "", node.parent
        if element and element.tag == "noscript":
            page = self._embed(source, Context(fragment=True, inert=True, marked=False))
            # An inner noscript can't have been closed, and the end tags added for it would close this one.
            return _Part(node, "", source, page, lambda new: _NOSCRIPT_END.split(new, 1)[0])
        kind = element.attrs.sget("type").strip().lower() if element else ""
        if data := read_json_labels(self._inspection, source, may_echo="ld+json" not in kind):
            return _Part(node, "", source, data)
        will_run = bool(self._context.guarded and element and element.tag == "script" and _RUNS.fullmatch(kind))
        code = read_code(self._inspection, source, will_run=will_run)
        return _Part(node, "", source, code, will_run=will_run) if code else None

    def _finish_part(self, part: _Part, where: str) -> bool:
        findings = self._inspection.findings
        before = len(findings)
        new = part.write(part.job.finish(within(where, path(part.node) + (f"[{part.name}]" if part.name else ""))))
        keeps_flagged = part.will_run and any(finding.treatment == "reported" for finding in findings[before:])
        if keeps_flagged and (script := part.node.parent):
            script.attrs[SCRIPT_ATTRIBUTE] = ""
        if new == part.old:
            return keeps_flagged
        if part.name:
            part.node.attrs[part.name] = new
        else:
            part.node.replace_with(new)
        return True

    def _finish_doctype(self, where: str) -> bool:
        label = self._doctype_label
        if not label or label.is_quiet or label.finish(within(where, "doctype")) == self._doctype:
            return False
        self._doctype = plain_doctype(self._doctype)
        return True

    def _mark(self, mark: str, hidden_parents: set[int], *, is_notice: bool) -> bool:
        changed = has_banner = False
        if marks.BANNER_ATTRIBUTE in self._attributes.names:
            changed, has_banner = drop_false_banners(self._tree, self._inspection)
        if not mark or has_banner or not self._context.marked:
            return changed
        if is_notice and not self._context.fragment:  # Many pages get one, and scrapers need their titles.
            mark_content(self._tree, mark, hidden_parents)
        elif not self._context.fragment:
            mark_page(self._tree, mark, hidden_parents, is_live=self._context.guarded)
        elif not self._inspection.has_mark(self._tree.html or ""):
            mark_fragment(self._tree, mark, hidden_parents)
        return True

    def _write(self, where: str) -> str:
        context = self._context
        text, is_same = serialise(self._tree, self._doctype, self._survey.delicate, fragment=context.fragment)
        if is_same:
            return text
        if is_same is None or context.reparses == _REPARSES:
            raise UnreadableError("unreadable", "the markup is so misnested that it parses differently each time")
        # A browser would build another tree from this than the one that was judged, so judge that one too.
        again = read_page(self._inspection, text, replace(context, encoding=UTF8, reparses=context.reparses + 1))
        self._inspection.scan()
        return again.finish(where)


def _framed_documents(found: Survey) -> Iterator[_Framed]:
    for position, element in found.frames.items():
        if source := element.attrs.get("srcdoc"):
            yield _Framed(position, element, "srcdoc", source)
        name = "data" if element.tag == "object" else "src"
        if data := read_data_url(element.attrs.sget(name)):
            yield _Framed(position, element, name, data.url, data)
