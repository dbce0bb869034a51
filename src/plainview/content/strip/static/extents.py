"""Generous guesses at how much room content takes, made without fonts or layout."""

import math

from plainview.content.css.limits import Budget
from plainview.content.css.page import NOWHERE, Page
from plainview.content.strip.static.style import Styles

_LETTER_WIDTH = 0.65  # in ems, for each byte of UTF-8; running text comes to about a half
_NARROW_COLUMN = 300.0
_PICTURE = 600.0
_VERTICAL = ("height", "min-height", "margin-top", "margin-bottom", "padding-top", "padding-bottom")


class Extents:
    def __init__(self, page: Page, styles: Styles, budget: Budget) -> None:
        self._page = page
        self._styles = styles
        self._budget = budget
        self._sizes: dict[int, tuple[float, float]] = {}
        self._lines: dict[int, tuple[int, int]] = {}
        self._scanned: dict[int, tuple[int, float]] = {}
        self._ordinals: dict[int, int] = {}

    def width(self, element: int) -> float:
        """Of all that is in an element, set in one row."""
        return self._total(element, 0)

    def height(self, element: int) -> float:
        """Of an element and all that is in it, set in one column."""
        return self._total(element, 1)

    def height_before(self, element: int, enough: float) -> float:
        """Of what precedes an element in its parent; infinite once that is more than `enough`."""
        parent = self._page.parents[element]
        if parent != self._page.flat_parents[element] or enough < 0:
            return math.inf
        position, total = self._scanned.get(parent, (element + 1, 0.0))
        if position > element:
            position, total = parent + 1, self._text_size(parent)[1]
        while position < element and total <= enough:
            total += self._size(position)[1]
            position += 1
            self._budget.spend(1)
        self._scanned[parent] = position, total
        return total if total <= enough else math.inf

    def row_before(self, element: int, each: float) -> float:
        """How far the earlier items of a row that does not wrap may push this one."""
        parent = self._page.parents[element]
        context, box = self._styles[parent].context, self._styles[element].box
        if box.out_of_flow or (box.among in ("flow", "column") and context.text.wraps and box.display != "table-cell"):
            return 0.0
        if element not in self._ordinals:
            self._ordinals |= {child: ordinal for ordinal, child in enumerate(self._page.children(parent))}
        return self._ordinals[element] * each

    def line_width(self, block: int, font_size: float) -> float:
        """Of a block's own text, set on one line."""
        return self._line(block)[0] * _LETTER_WIDTH * font_size

    def is_on_first_line(self, element: int, block: int) -> bool:
        """Whether no forced break comes before the end of an element."""
        is_kept = self._styles[element].context.text.white_space not in ("normal", "nowrap")
        if is_kept and any("\n" in (text.text_content or "") for text in self._page.texts(element)):
            return False
        first_break = self._line(block)[1]
        return first_break == NOWHERE or self._page.ends[element] <= first_break

    def _line(self, block: int) -> tuple[int, int]:
        """The characters in a block's own lines, and the first element that breaks them."""
        if block not in self._lines:
            page = self._page
            characters, first_break, element = page.characters(block), NOWHERE, block + 1
            while element < page.ends[block]:
                box = self._styles[element].box
                if first_break == NOWHERE and not box.out_of_flow and box.display != "none":
                    first_break = element if page.tags[element] == "br" or box.kind in ("block", "table") else NOWHERE
                is_in_line = box.kind in ("inline", "contents") and box.display != "none"
                characters += page.characters(element) if is_in_line else 0
                element = element + 1 if is_in_line else page.ends[element]
            self._lines[block] = characters, first_break
        return self._lines[block]

    def _total(self, element: int, axis: int) -> float:
        end = self._page.ends[element]
        # The ancestors of a moved box are many and large, and their sizes seldom decide anything.
        most = 1000 if self._styles[element].context.moved[axis] else 8
        if end - element > most or element in self._page.text_parents:
            return math.inf
        self._budget.spend(end - element)
        return sum(self._size(inner)[axis] for inner in range(element, end))

    def _size(self, element: int) -> tuple[float, float]:
        """What an element adds, apart from the elements in it."""
        if element not in self._sizes:
            box = self._styles[element].box
            given, (width, height) = box.values, self._text_size(element)
            if box.display != "none":
                picture = _PICTURE if box.role in ("replaced", "svg") else 0.0
                width += box.pixels("width", _PICTURE * 2) or picture
                height += sum([max(box.pixels(name, _PICTURE * 2) or 0.0, 0.0) for name in _VERTICAL if name in given])
                height += 0.0 if box.has("height") else picture
                height += box.font.size * 2 if self._page.tags[element] == "br" else 0.0
            self._sizes[element] = width, height
        return self._sizes[element]

    def _text_size(self, element: int) -> tuple[float, float]:
        style = self._styles[element]
        text = style.context.text
        width = 0.0 if style.context.absent else self._page.characters(element) * _LETTER_WIDTH * text.font.size
        if math.isnan(width):
            return math.inf, math.inf
        column = max(min(style.box.pixels("width") or _NARROW_COLUMN, _NARROW_COLUMN), 2 * text.font.size, 1.0)
        lines = math.ceil(width / column)
        if text.white_space not in ("normal", "nowrap"):
            lines += sum((node.text_content or "").count("\n") for node in self._page.texts(element))
        return width, lines * max(text.line_pixels, text.font.size)
