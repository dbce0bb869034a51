"""Whether text has been moved out of reach. There is no layout here, only bounds on where a box can be."""

import math
from typing import NamedTuple

from plainview.content.css.lengths import VIEWPORT_WIDTH, length
from plainview.content.css.page import DOCUMENT, Page
from plainview.content.css.syntax import UNKNOWN
from plainview.content.strip.static.box import ACROSS, DOWN, Axis, Box
from plainview.content.strip.static.extents import Extents
from plainview.content.strip.static.shapes import transform
from plainview.content.strip.static.style import Style, Styles
from plainview.content.strip.thresholds import EMPTY_STRETCH, SLIT

# No layout means a shift this large, and nobody scrolls this far sideways over an empty page.
FAR = VIEWPORT_WIDTH + EMPTY_STRETCH
# Where a box is assumed to have been before such a shift, when that is not known.
_NEAR = 2000.0
_WORD = 100.0  # Text runs out of a box that is narrower than this.
_EVERYWHERE = (-math.inf, math.inf)

type _Range = tuple[float, float]


class _Place(NamedTuple):
    """A content box along one axis, measured from the start of the nearest box that clips it."""

    start: _Range
    size: _Range
    end: float  # at most
    reach: _Range  # the part of the axis that a person can get to see
    padding: _Range = (0.0, 0.0)  # before and after
    indent: _Range = (0.0, 0.0)  # how much of `start` comes of inline margins, which move no block
    block: int = DOCUMENT  # whose lines the text is in
    holder: int = DOCUMENT  # the containing block of absolute descendants
    fixed_holder: int = DOCUMENT
    lost: bool = False  # a box that clips it is itself out of reach

    @property
    def is_out(self) -> bool:
        return self.lost or self.end <= self.reach[0] or self.start[0] >= self.reach[1]


class Placement:
    def __init__(self, page: Page, styles: Styles, extents: Extents, axis: Axis) -> None:
        self._page = page
        self._styles = styles
        self._extents = extents
        self._axis = axis
        size = (axis.viewport, axis.viewport)
        self._viewport = _Place((0.0, 0.0), size, axis.viewport, (0.0, axis.viewport))
        self._places = {DOCUMENT: self._viewport._replace(reach=self._page_reach())}

    def is_off_screen(self, element: int) -> bool:
        """Whether all of an element's own text is."""
        place = self._place(element)
        if place.lost:
            return True
        if self._axis is DOWN:
            return place.start[1] + self._extents.height(element) <= place.reach[0] or place.is_out
        return self._line_is_out(element, place)

    def box_is_off_screen(self, element: int) -> bool:
        return self._place(element).is_out

    def _page_reach(self) -> _Range:
        if self._axis is DOWN:
            return 0.0, math.inf
        tops = [self._styles[top] for tag in ("html", "body") for top in self._page.trees[0].named.get(tag, ())[:1]]
        is_locked = any(top.box.values.get("overflow-x") in ("hidden", "clip") for top in tops)
        reach = VIEWPORT_WIDTH if is_locked else FAR
        if any(top.context.text.right_to_left or top.context.text.vertical for top in tops):
            return VIEWPORT_WIDTH - reach, VIEWPORT_WIDTH
        return 0.0, reach

    def _line_is_out(self, element: int, place: _Place) -> bool:
        block = self._styles[place.block]
        text, box = block.context.text, block.box
        width = self._extents.line_width(place.block, self._styles[element].context.text.font.size)
        if text.right_to_left or text.vertical:
            return text.wraps and place.is_out
        indents = [length(text.indent, text.indent_font, size) or 0.0 for size in place.size]
        if any(indents) and not self._extents.is_on_first_line(element, place.block):
            indents = [0.0, 0.0]
        if not text.wraps and _pushed_out(box, indents, place.size):
            return True
        if place.start[0] + (min(0.0, *indents) if text.wraps else min(indents)) >= place.reach[1]:
            return True
        along = text.alignment if block.context.layout == "flow" else 0.5 if any(indents) else 1.0
        end = place.start[1] + max(indents) + width
        if along:
            end = max(end, end * (1 - along) + place.end * along)
        return (min(end, place.end) if text.wraps and place.size[1] >= _WORD else end) <= place.reach[0]

    def _place(self, element: int) -> _Place:
        pending = []
        while element not in self._places:
            pending.append(element)
            element = self._page.flat_parents[element]
        place = self._places[element]
        for element in reversed(pending):
            place = self._places[element] = self._derive(element, place)
        return place

    def _derive(self, element: int, parent: _Place) -> _Place:
        style, axis = self._styles[element], self._axis
        box = style.box
        if box.kind == "contents":
            return parent
        if box.out_of_flow:
            place = self._positioned(element, box, parent)
        elif box.kind == "inline":
            place = self._in_line(box, parent)
        else:
            place = self._in_flow(element, box, parent)
        if box.position == "relative":
            place = _shifted(place, self._relative_shift(box, parent))
        if box.transforms:
            place = self._transformed(place, box)
        if box.zoom != 1:
            place = _blurred(place, box.zoom)
        if self._is_beyond_us(style):
            place = place._replace(start=_EVERYWHERE, end=math.inf, reach=_EVERYWHERE)
        if box.kind != "inline":
            place = self._content_box(place, style)._replace(block=element, indent=(0.0, 0.0))
        if axis is ACROSS and place.size[0] > FAR / 2 and place.reach[1] == FAR:
            place = place._replace(reach=(place.reach[0], math.inf))  # A page that is meant to scroll sideways.
        holds = box.holds_fixed
        return place._replace(
            holder=element if holds or box.position != "static" else parent.holder,
            fixed_holder=element if holds else parent.fixed_holder,
        )

    def _is_beyond_us(self, style: Style) -> bool:
        box = style.box
        return (
            box.position == UNKNOWN
            or style.context.effects.in_depth
            or (box.position == "sticky" and self._axis is DOWN)
            or (self._axis is ACROSS and box.has("columns") and box.has("height"))
            or any(map(box.has, ("offset-path", "position-area", "position-try-fallbacks")))
            or not 0.5 <= box.zoom <= 2
        )

    def _in_line(self, box: Box, parent: _Place) -> _Place:
        if self._axis is DOWN:
            return parent._replace(end=math.inf)
        # A margin moves only the first line, and the line then runs on as far as it did.
        low, high = _sum(_measure(box, "margin-left", parent.size), _measure(box, "padding-left", parent.size))
        shift = min(low, 0.0), high
        return parent._replace(start=_sum(parent.start, shift), indent=_sum(parent.indent, shift))

    def _in_flow(self, element: int, box: Box, parent: _Place) -> _Place:
        axis = self._axis
        if not box.display.startswith("inline") and any(parent.indent) and math.isfinite(sum(parent.indent)):
            parent = parent._replace(start=_sum(parent.start, (-parent.indent[0], -parent.indent[1])))
        before, after = (_measure(box, f"margin-{side}", self._margin_base(parent)) for side in (axis.start, axis.end))
        # Most parts of a table have no margins, and a box that floats right is not moved by its left one.
        if box.display.startswith("table-") or (axis is ACROSS and box.values.get("float") in ("right", "inline-end")):
            before, after = ((min(low, 0.0), max(high, 0.0)) for low, high in (before, after))
        fills = axis is ACROSS and box.kind == "block"
        room = (parent.size[0] - before[1] - after[1] if fills else 0.0, parent.size[1] - before[0] - after[0])
        size = self._size(element, box, parent.size, room)
        if axis is DOWN:
            slack = self._extents.height_before(element, _NEAR - parent.start[1])
            slack += parent.size[1] if box.among != "flow" or box.kind == "table" else 0
        elif box.kind != "block":
            slack = parent.size[1] + self._extents.row_before(element, max(parent.size[1], size[1]))
        else:
            is_pushed = box.values.get("margin-left") == "auto" or self._styles[parent.block].context.text.right_to_left
            slack = (
                max(parent.size[1] - size[0], 0.0)
                if is_pushed or self._styles[parent.block].context.text.alignment
                else 0.0
            )
        start = _moved((parent.start[0], parent.start[1] + slack), before)
        end = start[1] + size[1]
        if fills and not box.has("width") and not box.has("min-width"):
            end = min(end, parent.end - after[0])
        return parent._replace(start=start, size=size, end=end)

    def _positioned(self, element: int, box: Box, parent: _Place) -> _Place:
        axis = self._axis
        number = parent.holder if box.position == "absolute" else parent.fixed_holder
        holder = self._viewport if number == DOCUMENT and box.position == "fixed" else self._places[number]
        origin = holder.start[0] - holder.padding[0], holder.start[1] - holder.padding[0]
        whole = holder.size[0] + sum(holder.padding), holder.size[1] + sum(holder.padding)
        before, after = (_measure(box, f"margin-{side}", self._margin_base(holder)) for side in (axis.start, axis.end))
        near, far = _measure(box, axis.start, whole), _measure(box, axis.end, whole)
        size = self._size(element, box, whole, (0.0, whole[1] - near[0] - far[0] - before[0] - after[0]))
        if box.has(axis.start):
            is_centred = box.has(axis.end) and box.values.get(f"margin-{axis.start}") == "auto"
            start = _moved((origin[0], origin[1] + (whole[1] if is_centred else 0)), _sum(near, before))
            return holder._replace(start=start, size=size, end=start[1] + size[1])
        if box.has(axis.end):
            ends = [length_ - offset for length_ in whole for offset in _measure(box, axis.end, (length_, length_))]
            low, high = _moved(origin, (min(ends) - after[1], max(ends) - after[0]))
            return holder._replace(start=(low - size[1], high - size[0]), size=size, end=high)
        start = self._in_flow(element, box, parent).start
        if parent.reach != holder.reach:
            start = _moved(_EVERYWHERE, before)
        return holder._replace(start=start, size=size, end=start[1] + size[1])

    def _margin_base(self, container: _Place) -> _Range:
        return container.size if self._axis is ACROSS else (0.0, VIEWPORT_WIDTH)

    def _size(self, element: int, box: Box, whole: _Range, room: _Range) -> _Range:
        """Bounds on the size of the padding box."""
        axis = self._axis
        padding = box.padding(axis.start) + box.padding(axis.end)
        extra = 0.0 if box.values.get("box-sizing") == "border-box" else padding
        if box.has(axis.size) and box.pixels(axis.size, 1.0) is not None:
            low, high = (bound + extra for bound in _measure(box, axis.size, whole))
            if box.among != "flow" or box.kind == "table":
                low, high = 0.0, max(high, whole[1])
        elif axis is DOWN:
            content = self._extents.height(element)
            low, high = (
                0.0,
                max(content, room[1]) if box.out_of_flow and box.has("top") and box.has("bottom") else content,
            )
        elif box.kind == "block" or box.among != "flow" or (box.out_of_flow and box.has("left") and box.has("right")):
            low, high = room
        else:
            low, high = 0.0, min(max(room[1], _WORD), self._extents.width(element) + padding)
        if box.has(f"max-{axis.size}"):
            limit = _measure(box, f"max-{axis.size}", whole)
            low, high = min(low, limit[0] + extra), min(high, limit[1] + extra)
        if box.has(f"min-{axis.size}"):
            high = max(high, _measure(box, f"min-{axis.size}", whole)[1] + extra)
        return max(low, 0.0), max(high, padding)

    def _relative_shift(self, box: Box, parent: _Place) -> _Range:
        axis = self._axis
        whole = parent.size if axis is ACROSS else (0.0, parent.size[1])
        if box.has(axis.start):
            return _measure(box, axis.start, whole)
        low, high = _measure(box, axis.end, whole)
        return -high, -low

    def _transformed(self, place: _Place, box: Box) -> _Place:
        sizes = [min(size, 1e6) for size in place.size]
        turned = [transform(box.transforms, box.font, size) for size in sizes]
        shifts = [turn.shift[self._axis.number] for turn in turned]
        if not turned[0].is_mild:  # What is inside is measured along other axes.
            return place._replace(start=_EVERYWHERE, end=math.inf, reach=_EVERYWHERE)
        moved = _shifted(place, (min(shifts), max(shifts)))
        if not turned[0].only_moves:
            return _blurred(moved, turned[0].scale[self._axis.number])
        end = _moved(place.start, (0.0, max(size + shift for size, shift in zip(sizes, shifts, strict=True))))[1]
        return moved._replace(end=min(moved.end, end))

    def _content_box(self, place: _Place, style: Style) -> _Place:
        box, axis = style.box, self._axis
        before, after = box.padding(axis.start), box.padding(axis.end)
        if math.isinf(before + after):
            return place._replace(start=_EVERYWHERE, end=math.inf, reach=_EVERYWHERE)
        size = max(place.size[0] - before - after, 0.0), place.size[1] - before - after
        least = box.pixels(f"padding-{axis.start}", 0.0) or 0.0
        if not box.clips(axis):
            end = place.end if axis is ACROSS or "%" in box.transforms or not box.has("height") else math.inf
            return place._replace(start=_sum(place.start, (least, before)), size=size, end=end, padding=(before, after))
        scrolls = box.values.get(axis.overflow) not in ("hidden", "clip")
        is_bounded = axis is ACROSS or box.has("height") or box.has("max-height")
        text = style.context.text
        is_reversed = text.right_to_left or text.vertical or "reverse" in box.values.get("flex-direction", "")
        reach = -math.inf if scrolls and is_reversed else 0.0, math.inf if scrolls or not is_bounded else place.size[1]
        end = place.size[1] if axis is ACROSS else math.inf
        return _Place((least, before), size, end, reach, (before, after), lost=place.is_out)


def _pushed_out(box: Box, indents: list[float], size: _Range) -> bool:
    """Whether an indent as wide as the box, whatever that is, leaves nothing inside it."""
    if not box.clips(ACROSS) or box.padding("right") > SLIT or box.values.get("overflow-x") in ("auto", "scroll"):
        return False
    return any(indents) and all(indent >= width for indent, width in zip(indents, size, strict=True))


def _measure(box: Box, name: str, whole: _Range) -> _Range:
    if box.values.get(name, "auto") == "auto":
        return 0.0, 0.0
    one, other = (box.pixels(name, min(size, 1e6)) for size in whole)
    return _EVERYWHERE if one is None or other is None else (min(one, other), max(one, other))


def _sum(one: _Range, other: _Range) -> _Range:
    return one[0] + other[0], one[1] + other[1]


def _moved(start: _Range, shift: _Range) -> _Range:
    if shift[1] <= -FAR and math.isinf(start[1]):
        start = start[0], _NEAR
    return _sum(start, shift)


def _blurred(place: _Place, scale: float) -> _Place:
    """Widen the bounds on a box that is slightly turned or resized."""
    error = VIEWPORT_WIDTH + abs(scale - 1) * min(place.size[1], 1e6)
    return _shifted(place, (-error, error))


def _shifted(place: _Place, shift: _Range) -> _Place:
    start = _moved(place.start, shift)
    return place._replace(
        start=start, end=start[1] + place.size[1] if math.isinf(place.start[1]) else place.end + shift[1]
    )
