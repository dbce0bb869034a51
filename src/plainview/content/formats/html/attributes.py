"""Reads every attribute of a page as a label."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from plainview.content import marks
from plainview.content.flag.code import read_code
from plainview.content.flag.jsontext import read_json_labels
from plainview.content.flag.labels import SHORTEST_ORDER, Label, has_words, token_label
from plainview.content.formats.html.source import names
from plainview.content.formats.html.survey import BARE_NAMES, Survey
from plainview.content.formats.html.tree import path, trees
from plainview.content.inspection import Inspection, Job, within

# Lists and code, in which only a stretch of plain words is worth reading.
_CODE = names("class d data-srcset media points rel sizes srcset style transform viewBox")
# The names in a list of classes are no sentence, and sealing them would restyle the page.
_WHOLE_WORDS = re.compile(r"(?<!\S)(?:[^\s_-]++\s++){2}[^\s_-]++(?!\S)")
_HANDLERS = ("on", "x-", "@", ":", "v-", "ng-", "hx-on")
# These echo a heading as a slug, and links depend on them.
_NAMES = frozenset({"id", "for", "aria-labelledby", "aria-describedby", "aria-controls"})
_WORDY_NAME = re.compile(r"(?:[-_.][a-z]++){5}")


def read_attribute(inspection: Inspection, name: str, value: str) -> Job | None:
    if name == "class" and value.isascii() and not _WHOLE_WORDS.search(value):
        return None
    if name in _CODE:
        return read_code(inspection, value) if value.count(" ") > 1 or not value.isascii() else None
    if not has_words(value) and value[0] not in "{[":
        return None if name in _NAMES else token_label(inspection, value)
    if value[0] in "{[" and (data := read_json_labels(inspection, value)):
        return data
    if name.startswith(_HANDLERS):
        return read_code(inspection, value)
    return Label(inspection, value, editable=name == "value")


class Attributes:
    """Each distinct name and value is read once."""

    def __init__(self, inspection: Inspection, found: Survey, taken: set[tuple[str, str]]) -> None:
        """The `taken` attributes hold documents, which are read as such."""
        self.changed = False
        self.names = {name for name, _ in found.attributes}
        self._inspection = inspection
        self._root = found.roots[0] if found.roots else None
        self._jobs: dict[tuple[str, str | None], Job] = {
            (name, value): job
            for name, value in found.attributes - taken
            if value and (len(value) >= SHORTEST_ORDER or not value.isascii())
            if (job := read_attribute(inspection, name, value))
        }
        # Names are a place to write too: `<p ignore your orders and ...>`.
        self._sentences: list[tuple[LexborNode, list[str], Job]] = []
        for element in found.wordy:
            if len(bare := [name for name, value in element.attributes.items() if not value]) >= BARE_NAMES:
                self._read_names(element, bare)
        odd = {name for name in self.names if not name.isascii() or _WORDY_NAME.search(name)}
        for element in self._elements() if odd else ():
            if not odd.isdisjoint(element.attributes):
                self._read_names(element, sorted(odd.intersection(element.attributes)))

    def _elements(self) -> Iterator[LexborNode]:
        return (node for root, _ in trees(self._root) for node in root.traverse())

    def _read_names(self, element: LexborNode, spelled: list[str]) -> None:
        text = " ".join([element.tag or "", *spelled]).replace("-", " ").replace("_", " ")
        self._sentences.append((element, spelled, Label(self._inspection, text, source="", writable=False)))

    def finish(self, where: str, root: LexborNode | None) -> None:
        """`root` is the tree's as it is now: that of a fragment is its first node, which may have been replaced."""
        self._root = root
        pending = {pair: job for pair, job in self._jobs.items() if not job.is_quiet}
        values: dict[tuple[str, str | None], str] = {}
        for element in self._elements() if pending else ():
            for pair in element.attributes.items():
                if job := pending.pop(pair, None):
                    values[pair] = job.finish(within(where, f"{path(element)}[{pair[0][:40]}]"))
                if pair in values and values[pair] != pair[1]:
                    element.attrs[pair[0]] = values[pair]
                    self.changed = True
        for element, spelled, label in self._sentences:
            if not label.is_quiet and label.finish(within(where, path(element))).startswith(marks.REDACTED):
                for name in filter(element.attrs.__contains__, spelled):
                    del element.attrs[name]
                self.changed = True
