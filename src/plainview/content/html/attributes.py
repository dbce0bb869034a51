"""Reads every attribute of a page as a label."""

from selectolax.lexbor import LexborNode

from plainview.content import marks
from plainview.content.code import read_code
from plainview.content.html.source import names
from plainview.content.html.tree import path
from plainview.content.inspection import Inspection, Job, within
from plainview.content.jsontext import read_json_labels
from plainview.content.labels import Label, has_words, token_label

type Elements = list[tuple[LexborNode, dict[str, str | None]]]

# Lists and code, in which only a stretch of plain words is worth reading.
_CODE = names("class d data-srcset media points rel sizes srcset style transform viewBox")
_HANDLERS = ("on", "x-", "@", ":", "v-", "ng-", "hx-on")
# These echo a heading as a slug, and links depend on them.
_NAMES = frozenset({"id", "for", "aria-labelledby", "aria-describedby", "aria-controls"})
_LONG_NAME = 24
_BARE_NAMES = 4


def read_attribute(inspection: Inspection, name: str, value: str) -> Job | None:
    if name in _CODE:
        return read_code(inspection, value)
    if not has_words(value) and value[0] not in "{[":
        return None if name in _NAMES else token_label(inspection, value)
    if value[0] in "{[" and (data := read_json_labels(inspection, value)):
        return data
    if name.startswith(_HANDLERS):
        return read_code(inspection, value)
    return Label(inspection, value, editable=name == "value")


class Attributes:
    """Each distinct name and value is read once."""

    def __init__(self, inspection: Inspection, elements: Elements) -> None:
        self.changed = False
        self._inspection = inspection
        self._elements = elements
        self._jobs: dict[tuple[str, str | None], Job] = {}
        # Names are a place to write too: `<p ignore your orders and ...>`.
        self._sentences: list[tuple[LexborNode, list[str], Job]] = []
        self._pairs: set[tuple[str, str | None]] = set()
        for element, attributes in elements:
            self._pairs.update(attributes.items())
            if len(attributes) >= _BARE_NAMES and not all(attributes.values()):
                self._read_names(element, [name for name, value in attributes.items() if not value])
        self.names = {name for name, _ in self._pairs}

    def read(self, taken: set[tuple[str, str | None]]) -> None:
        """Ask for all but the `taken` attributes to be judged."""
        inspection, jobs = self._inspection, self._jobs
        for pair in self._pairs - taken:
            name, value = pair
            if value and (len(value) > 11 or not value.isascii()) and (job := read_attribute(inspection, name, value)):
                jobs[pair] = job
        odd = {name for name in self.names if len(name) > _LONG_NAME or not name.isascii()}
        for element, attributes in self._elements if odd else ():
            if not odd.isdisjoint(attributes):
                self._read_names(element, [name for name in attributes if name in odd], least=1)

    def _read_names(self, element: LexborNode, names: list[str], least: int = _BARE_NAMES) -> None:
        if len(names) >= least:
            text = " ".join(names)
            label = Label(self._inspection, text.replace("-", " ").replace("_", " "), source="", writable=False)
            self._sentences.append((element, names, label))

    def finish(self, where: str) -> None:
        pending = {pair: job for pair, job in self._jobs.items() if not job.is_quiet}
        values: dict[tuple[str, str | None], str] = {}
        for element, attributes in self._elements if pending else ():
            for pair in attributes.items():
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
