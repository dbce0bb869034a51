"""Decides what becomes of each run of text in a page: kept, annotated or sealed."""

import re
from collections import Counter

from selectolax.lexbor import LexborNode

from plainview.content.flag.passages import Passage
from plainview.content.formats.html.survey import Run, Survey
from plainview.content.formats.html.tree import ancestors, path
from plainview.content.inspection import Inspection, within
from plainview.content.strip.prose import SENTENCE_WORDS, count_words, is_short_name, seal_json_prose, seal_trimmed
from plainview.content.strip.static.names import NAME
from plainview.content.strip.thresholds import LABEL_WORDS
from plainview.content.values import Concealed, Concealment, Finding

_XMP_END = re.compile("</(?=xmp)", re.IGNORECASE)
_EDITABLE = ("textarea", "option")
_CONTROLS = frozenset({"a", "button", "caption", "label", "legend", "summary", "th"})
_CONTROL_ROLES = frozenset({"button", "checkbox", "link", "menuitem", "option", "radio", "status", "switch", "tab"})
_CONTROL_DISTANCE = 4
# A title in one of these names the thing that it is hidden with.
_PANEL_ROLES = frozenset({"dialog", "menu", "tabpanel"})
_EDITOR_DISTANCE = 32
# Words that stand alone in hidden nodes are data. More than this many on a page could be a message.
_LOOSE_WORDS = 6


class PageText:
    def __init__(self, inspection: Inspection, found: Survey, concealed: Concealed) -> None:
        self.changed = False
        self._inspection = inspection
        hidden = [(text[1], concealed[text[0]]) for text in found.texts if text[0] in concealed]
        self._hidden: dict[int, Concealment] = {node.mem_id: why for node, why in hidden}
        self.hidden_parents = {parent.mem_id for node, _ in hidden if (parent := node.parent)}
        self._has_editor = False
        self._name_ids: set[str] = set()
        for name, value in found.attributes:
            if name == "contenteditable":
                self._has_editor = True
            elif name == "aria-labelledby" and value:
                self._name_ids.update(value.split())
        runs = found.runs(concealed)
        # Only a document's first title is shown anywhere.
        titles = [run for run in runs.visible if run.role == "title"]
        extra = titles[1:] if titles and _is_document_title(titles[0].first) else titles
        visible = [run for run in runs.visible if run.role != "title"] + titles[: len(titles) - len(extra)]
        self._visible = [(run, self._read(run)) for run in visible]
        self._unseen = [(run, self._read(run)) for run in runs.hidden]
        self._inert = [(run, self._read(run)) for run in runs.inert + extra]
        self._label_words: Counter[int] = Counter()

    def finish(self, where: str) -> None:
        for run, passage in self._visible:
            if not passage.is_quiet:
                self._write(run, passage.finish_pieces(within(where, path(_flagged_node(run, passage)))))
        for run, passage in self._inert:
            if not passage.is_quiet:
                self._finish_unseen(run, passage, where, is_prose=False)
            elif run.role == "title" and not is_short_name(passage.text):
                self._finish_unseen(run, passage, where, is_prose=True)
        words = [self._loose_words(run, passage) for run, passage in self._unseen]
        too_many = sum(count for count in words if count < SENTENCE_WORDS) > _LOOSE_WORDS
        for (run, passage), count in zip(self._unseen, words, strict=True):
            self._finish_unseen(run, passage, where, is_prose=count >= (1 if too_many else SENTENCE_WORDS))

    def _read(self, run: Run) -> Passage:
        editable = run.role in _EDITABLE
        if not editable and self._has_editor:
            around = (element for node in run.nodes if node for element in ancestors(node, _EDITOR_DISTANCE))
            editable = any("contenteditable" in element.attrs for element in around)
        return Passage(self._inspection, run.pieces, editable=editable)

    def _loose_words(self, run: Run, passage: Passage) -> int:
        """The words in a hidden run that are neither a control's label nor JSON. A phrase counts as a sentence."""
        total = 0
        for node, piece in zip(run.nodes, passage.pieces, strict=True):
            if node is None or total >= SENTENCE_WORDS:
                continue
            text = self._inspection.without_own_work(piece)
            words = count_words(text)
            if not self._is_label(node, words) and seal_json_prose(self._inspection, piece) is None:
                total += SENTENCE_WORDS if words > 1 and len(text.split(None, 1)) > 1 else words
        return total

    def _is_label(self, node: LexborNode, words: int) -> bool:
        """Whether the node is part of a short name that a control has for screen readers."""
        if self._hidden[node.mem_id].reason == NAME:
            return True
        is_spoken = self._hidden[node.mem_id].screen_reader_only
        if words > LABEL_WORDS or not (is_spoken or self._name_ids):
            return False
        for element in ancestors(node, _CONTROL_DISTANCE if is_spoken else 2):
            is_control = is_spoken and (element.tag in _CONTROLS or element.attrs.get("role") in _CONTROL_ROLES)
            if is_control or (element.id in self._name_ids and not _is_in_panel(element)):
                return self._control_words(element) <= LABEL_WORDS
        return False

    def _control_words(self, control: LexborNode) -> int:
        if control.mem_id not in self._label_words:
            nodes = (node for node in control.traverse(include_text=True) if node.mem_id in self._hidden)
            self._label_words[control.mem_id] = sum(count_words(node.text_content or "") for node in nodes)
        return self._label_words[control.mem_id]

    def _finish_unseen(self, run: Run, passage: Passage, where: str, *, is_prose: bool) -> None:
        withhold = self._inspection.settings.withhold
        pieces = passage.pieces if passage.is_quiet else passage.rewritten()
        if withhold:
            pairs = zip(run.nodes, pieces, strict=True)
            sealed = [
                self._withhold(node, piece, bool(passage.spans), is_prose) if node else piece for node, piece in pairs
            ]
        else:
            sealed = pieces
        if sealed == run.pieces and passage.is_quiet:
            return
        hidden = self._hidden.get(run.first.mem_id)
        place = within(where, path(_flagged_node(run, passage)))
        reason = hidden.reason if hidden else "a long title" if is_prose else "flagged label"
        passage.report(place, "hidden" if hidden else "label", "withheld" if withhold else "annotated", reason)
        if sealed != pieces and not passage.spans:
            self._inspection.findings.append(Finding("hidden", "withheld", reason, place, passage.text.strip()))
        self._write(run, sealed)

    def _withhold(self, node: LexborNode, piece: str, is_flagged: bool, is_prose: bool) -> str:
        hidden = self._hidden.get(node.mem_id)
        if not is_flagged:
            if hidden and (data := seal_json_prose(self._inspection, piece)) is not None:
                return data
            if not is_prose or (hidden and self._is_label(node, count_words(piece))):
                return piece
        return seal_trimmed(self._inspection, piece, takes_room=bool(hidden and hidden.takes_room))

    def _write(self, run: Run, pieces: list[str]) -> None:
        for node, old, new in zip(run.nodes, run.pieces, pieces, strict=True):
            if node and new != old:
                # An xmp's text is written unescaped, so taking characters out must not complete its end tag.
                node.replace_with(_XMP_END.sub("< /", new) if node.parent and node.parent.tag == "xmp" else new)
                self.changed = True


def _is_in_panel(element: LexborNode) -> bool:
    around = ancestors(element, _EDITOR_DISTANCE)
    return any(outer.tag == "dialog" or outer.attrs.get("role") in _PANEL_ROLES for outer in around)


def _is_document_title(text: LexborNode) -> bool:
    return all(element.tag != "svg" for element in ancestors(text, _EDITOR_DISTANCE))


def _flagged_node(run: Run, passage: Passage) -> LexborNode:
    offset = passage.spans[0].start if passage.spans else 0
    for node, piece in zip(run.nodes, passage.pieces, strict=True):
        offset -= len(piece)
        if node and offset < 0:
            return node
    return run.first
