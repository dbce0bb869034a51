"""Cleans one HTML page or fragment, with the documents that lie inside it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content import marks
from plainview.content.charset import UTF8
from plainview.content.code import read_code
from plainview.content.css import HiddenText, find_hidden
from plainview.content.html import source as markup
from plainview.content.html.attributes import Attributes
from plainview.content.html.comments import Comments
from plainview.content.html.data_url import read_data_url
from plainview.content.html.guarding import admit_guard
from plainview.content.html.legacy import keep_charset
from plainview.content.html.survey import Survey, survey
from plainview.content.html.text import PageText
from plainview.content.html.tree import parse, path, plain_doctype, serialise, top
from plainview.content.html.warning import drop_false_banners, mark_fragment, mark_page
from plainview.content.inspection import Inspection, Job, within
from plainview.content.jsontext import read_json_labels
from plainview.content.labels import Label
from plainview.content.page_secrets import seal_page_secrets
from plainview.content.values import MissingSheetsError, UnreadableError
from plainview.guard.script import SCRIPT_ATTRIBUTE

_NOSCRIPT_END = re.compile("</noscript", re.IGNORECASE)
_USUAL_DOCTYPE = re.compile(r"<!doctype\s+html\s*>", re.IGNORECASE)
_RUNS = re.compile(r"|module|(?:text|application)/(?:java|ecma)script")
_REPARSES = 3
_LONG_PAGE = 1 << 16
# The tree of the last page that asked for sheets, still untouched, since the call is about to be made again.
_waiting: dict[tuple[str, bool], LexborHTMLParser] = {}


@dataclass(frozen=True, slots=True)
class Context:
    """How the markup will be used."""

    fragment: bool = False
    # It is never rendered as it stands, so all its text is a label.
    inert: bool = False
    # Why none of it can be seen, as in a hidden frame.
    hidden: str = ""
    # What it was decoded from, if its forms and links must go on using that.
    encoding: str = UTF8
    # The guard will run in it.
    guarded: bool = False
    # It gets a mark of its own when something in it is flagged.
    marked: bool = True
    # As in a Document.
    security_policy: str | None = None
    reparses: int = 0


@dataclass(frozen=True, slots=True)
class _Part:
    """A text node, or with `name` an attribute, that has a job of its own."""

    node: LexborNode
    name: str
    old: str
    job: Job
    write: Callable[[str], str] = str
    will_run: bool = False


class Page:
    is_quiet = False

    def __init__(self, inspection: Inspection, source: str, context: Context) -> None:
        self._inspection = inspection
        self._source = source
        self._context = context
        waiting = _waiting.pop((source, context.fragment), None)
        self._tree = waiting or parse(source, fragment=context.fragment)
        try:
            found = self._walk()
        except MissingSheetsError:
            _waiting.clear()
            _waiting[source, context.fragment] = self._tree
            raise
        self._has_secrets = inspection.settings.seal_secrets != "none" and seal_page_secrets(inspection, found)
        self._survey = found = self._walk() if self._has_secrets else found
        self._text = PageText(inspection, found, self._hidden)
        self._comments = Comments(inspection, found.comments)
        self._parts = self._read_frames()
        self._attributes = Attributes(inspection, found, taken={(part.name, part.old) for part in self._parts})
        self._parts += filter(None, map(self._read_code, found.code))
        self._doctype = "" if context.fragment else markup.doctype(source)
        is_usual = not self._doctype or _USUAL_DOCTYPE.fullmatch(self._doctype)
        self._doctype_label = None if is_usual else Label(inspection, self._doctype, writable=False)

    def finish(self, where: str) -> str:
        inspection = self._inspection
        before = len(inspection.findings)
        hidden_parents = {parent.mem_id for item in self._hidden.values() if (parent := item.node.parent)}
        changes = [self._has_secrets, self._finish_doctype(where)]
        for part in (self._text, self._comments, self._attributes):
            part.finish(where)
            changes.append(part.changed)
        changes += [self._finish_part(part, where) for part in self._parts if not part.job.is_quiet]
        changes.append(self._mark(inspection.mark_for(inspection.findings[before:]), hidden_parents))
        if self._context.encoding != UTF8:
            changes.append(keep_charset(self._tree, self._context.encoding))
        if self._context.guarded:
            changes.append(admit_guard(self._tree, self._survey.shadow_roots, inspection.url))
        return self._write(where) if any(changes) or not self._source_will_do() else self._source

    def _walk(self) -> Survey:
        context = self._context
        self._hidden = {} if context.inert else _hidden_nodes(self._tree, self._inspection, context)
        return survey(top(self._tree), self._hidden, inert=context.inert)

    def _source_will_do(self) -> bool:
        """Whether the source holds nothing but what the tree does. For a long page, writing it anew is quicker."""
        if len(self._source) > _LONG_PAGE and not self._context.fragment:
            return False
        return not markup.loses_words(self._source, self._doctype + (self._tree.html or ""))

    def _read_frames(self) -> list[_Part]:
        parts = []
        for element in self._survey.frames:
            hidden = self._hidden.get(element.mem_id)
            reason = hidden.reason if hidden else self._context.hidden
            context = Context(inert=self._context.inert, hidden=reason, security_policy=self._context.security_policy)
            name = "data" if element.tag == "object" else "src"
            if source := element.attrs.get("srcdoc"):
                page = self._embed(source, replace(context, guarded=self._context.guarded))
                parts.append(_Part(element, "srcdoc", source, page))
            if data := read_data_url(element.attrs.sget(name)):
                job = self._embed(data.text, context) if data.media.is_html else Label(self._inspection, data.text)
                parts.append(_Part(element, name, data.url, job, data.with_text))
        return parts

    def _embed(self, source: str, context: Context) -> Job:
        with self._inspection.embedded():
            return Page(self._inspection, source, context)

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

    def _mark(self, mark: str, hidden_parents: set[int]) -> bool:
        changed = has_banner = False
        if marks.BANNER_ATTRIBUTE in self._attributes.names:
            changed, has_banner = drop_false_banners(self._tree, self._inspection)
        if not mark or has_banner or not self._context.marked:
            return changed
        if not self._context.fragment:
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
        again = Page(self._inspection, text, replace(context, encoding=UTF8, reparses=context.reparses + 1))
        self._inspection.scan()
        return again.finish(where)


def _hidden_nodes(tree: LexborHTMLParser, inspection: Inspection, context: Context) -> dict[int, HiddenText]:
    if reason := context.hidden:
        runs = survey(top(tree), (), inert=False).visible
        return {node.mem_id: HiddenText(node, reason) for run in runs for node in run.nodes if node}
    found = find_hidden(tree, inspection.url, inspection.sheets, context.security_policy)
    return {item.node.mem_id: item for item in found}
