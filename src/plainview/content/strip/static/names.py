"""Hidden words that name a field or an icon. A few of them stay, wherever they stand."""

import re
from functools import cached_property

from selectolax.lexbor import LexborNode

from plainview.content.css.page import Page
from plainview.content.strip.prose import count_words, is_short_name
from plainview.content.strip.static.style import Styles
from plainview.content.strip.static.verdicts import Judge
from plainview.content.values import Concealment

NAME = "names a field or an icon"

_FIELDS = ("input", "select", "textarea")
_PICTURES = frozenset({"img", "svg", "picture", "canvas"})
_SYMBOL = re.compile(r"(?=.*[^\0-\x7f]|[-+*]$)[\W_]{1,10}")
_LABEL_DISTANCE = 4
_LARGEST_LABEL = 20


class Names:
    def __init__(self, page: Page, styles: Styles, judge: Judge) -> None:
        self._page = page
        self._styles = styles
        self._judge = judge

    def reconsider(self, element: int, why: Concealment) -> Concealment:
        """The reason why an element's text is hidden, which is NAME if that text is a name."""
        is_name = self._names_field(element) or (why.screen_reader_only and self._names_icon(element))
        return why._replace(reason=NAME) if is_name else why

    def _names_field(self, element: int) -> bool:
        for _ in range(_LABEL_DISTANCE):
            if element in self._labels:
                return self._is_short(element)
            element = max(self._page.parents[element], 0)
        return False

    @cached_property
    def _labels(self) -> set[int]:
        """The first label of each field."""
        page = self._page
        first: dict[int, int] = {}
        for tree in page.trees:
            fields = {field for tag in _FIELDS for field in tree.named.get(tag, ())}
            fields = {field for field in fields if page.attribute(field, "type").lower() != "hidden"}
            by_id = {page.attribute(field, "id"): field for field in fields}
            for label in tree.named.get("label", ()):
                inside = (inner for inner in range(label, page.ends[label])[:_LARGEST_LABEL] if inner in fields)
                target = page.attribute(label, "for")
                if field := by_id.get(target) if target else next(inside, None):
                    first.setdefault(field, label)
        return set(first.values())

    def _names_icon(self, element: int) -> bool:
        page, parent = self._page, self._page.parents[element]
        if parent < 0 or not self._is_short(element) or self._judge.box(parent):
            return False
        beside = [node for side in ("prev", "next") if (node := _neighbour(page.nodes[element], side))]
        if any(map(_is_icon, beside)) or self._styles[element].box.has("background-image"):
            return True
        # A style may draw the icon on an element that holds nothing else.
        return not beside and page.tags[parent] in ("i", "span", "td") and "class" in page.attributes[parent]

    def _is_short(self, element: int) -> bool:
        is_small = self._page.ends[element] - element <= _LARGEST_LABEL
        return is_small and is_short_name(self._page.nodes[element].text(separator=" "))


def _neighbour(node: LexborNode, side: str) -> LexborNode | None:
    other: LexborNode | None = getattr(node, side)
    while other is not None and (other.is_comment_node or (other.is_text_node and other.is_empty_text_node)):
        other = getattr(other, side)
    return other


def _is_icon(node: LexborNode) -> bool:
    """A picture, a symbol, an empty element for a style to draw on, or the one word of an icon font."""
    if node.tag in _PICTURES:
        return True
    text = node.text().strip()
    if not node.is_element_node:
        return bool(_SYMBOL.fullmatch(text))
    if not text:
        return "class" in node.attrs or node.css_first("img, svg") is not None
    return bool(_SYMBOL.fullmatch(text)) or (node.attrs.get("aria-hidden") == "true" and count_words(text) == 1)
