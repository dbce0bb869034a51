"""Withholds prose in the labels of an element that does not show, and in a long label that says other things."""

import math
import re
from itertools import islice

from selectolax.lexbor import LexborNode

from plainview.content.formats.html.survey import Survey
from plainview.content.formats.html.tree import ancestors, path
from plainview.content.inspection import Inspection, within
from plainview.content.strip.prose import is_sentence, is_short_name
from plainview.content.strip.thresholds import (
    LABEL_WORDS,
    NAMED_TAGS,
    NEARBY_LETTERS,
    NEARBY_LEVELS,
    OTHER_WORDS,
)
from plainview.content.values import Concealed, Concealment, Finding

_METADATA = frozenset({"link", "meta", "param", "style"})
_FIELDS = frozenset({"input", "textarea"})
_DRAWN = {"alt": {"img", "input"}, "label": {"optgroup", "option"}, "placeholder": _FIELDS}
# Some scripts write no spaces between words.
_WORD = re.compile(r"(?:(?=\w)[\u0e00-\uffff]){1,3}|[^\W\d_\u0e00-\uffff]+")
_NOT_DRAWN = ("noscript", "script", "style")
_NEARBY_NODES = 300
_SVG_DISTANCE = 8


def is_worth_judging(tag: str | None, label: str) -> bool:
    """Whether it matters if an element with this label shows."""
    return tag not in _METADATA and is_sentence(label)


def withhold_labels(inspection: Inspection, found: Survey, concealed: Concealed, where: str) -> bool:
    """To be called once hidden text and flagged labels are sealed. Returns whether the tree changed."""
    before = len(inspection.findings)
    nearby = _Nearby()
    for position, element, name in found.labels if inspection.settings.withhold else ():
        text = element.attrs.sget(name)
        if not is_worth_judging(element.tag, text) or not inspection.without_own_work(text).strip():
            continue
        if why := _why(element, name, text, concealed.get(position), nearby):
            element.attrs[name] = inspection.sealer.seal(text)
            place = within(where, f"{path(element)}[{name}]")
            inspection.findings.append(Finding("hidden", "withheld", why, place, text.strip()))
    return len(inspection.findings) > before


class _Nearby:
    """The text that elements show. Labels come in lists, so the same ancestors are asked about again and again."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[str, bool]] = {}

    def text(self, element: LexborNode, most: float) -> str | None:
        """None if it has more than `most` characters."""
        text, is_whole = self._known.get(element.mem_id, ("", False))
        if not is_whole and len(text) <= most:
            text, _ = self._known[element.mem_id] = _drawn_text(element, most)
        return text if len(text) <= most else None


def _why(element: LexborNode, name: str, text: str, hidden: Concealment | None, nearby: _Nearby) -> str | None:
    is_short = is_short_name(text)
    if hidden:
        is_typed = name == "value" and element.tag == "input"
        is_typed = is_typed and element.attrs.sget("type").lower() not in ("checkbox", "radio", "image")
        is_named = element.tag in NAMED_TAGS or any(outer.tag == "svg" for outer in ancestors(element, _SVG_DISTANCE))
        return None if is_short and is_named and not is_typed else hidden.reason
    if is_short or name == "value" or element.tag in _DRAWN.get(name, ()):
        return None
    if _repeats_what_shows(element, text, nearby):
        return None
    return "a long label that says other things than its element shows"


def _repeats_what_shows(element: LexborNode, text: str, nearby: _Nearby) -> bool:
    shown = ""
    for level, outer in enumerate(ancestors(element, NEARBY_LEVELS + 1)):
        if (more := nearby.text(outer, len(text) + NEARBY_LETTERS if level else math.inf)) is None:
            break
        shown = more
    shown = (shown + (element.attrs.sget("alt") if element.tag == "img" else "")).lower()
    words = _WORD.findall(text.lower())
    others = len(list(islice((word for word in words if word not in shown), LABEL_WORDS + 1)))
    return others <= min(len(words) * OTHER_WORDS, LABEL_WORDS)


def _drawn_text(element: LexborNode, most: float) -> tuple[str, bool]:
    """Its start, up to a little past `most` characters, and whether that is all that would ever be read."""
    pieces, size = [], -1
    for node in islice(element.traverse(include_text=True), _NEARBY_NODES):
        words = (node.text_content or "").split()
        if words and (parent := node.parent) and parent.tag not in _NOT_DRAWN:
            pieces.append(piece := " ".join(words))
            size += len(piece) + 1
            if size > most:
                break
    return " ".join(pieces), size <= most
