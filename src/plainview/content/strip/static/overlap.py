"""What may lie behind text besides its ancestors' backgrounds: pictures and boxes that have left the flow."""

from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple

from plainview.content.css.cascade import Cascade
from plainview.content.css.lengths import number
from plainview.content.css.page import DOCUMENT, Page
from plainview.content.css.properties import Values
from plainview.content.css.syntax import UNKNOWN
from plainview.content.strip.static.box import ACROSS, DOWN, Box
from plainview.content.strip.static.paint import Palette, layered, surface, union
from plainview.content.strip.static.style import Style, Styles

_NOTHING: Palette = frozenset()
_RULE = 6.0  # A box no thicker than this is a line, not a backdrop.


class _Level(IntEnum):
    """Painting order. A box can lie behind text of its own level or a higher one."""

    FLOW = 0
    POSITIONED = 1
    RAISED = 2


class _Range(NamedTuple):
    """A stray box is taken to cover any part of its scope, which is its containing block or its surroundings."""

    scope: int
    level: _Level


class _Stack(NamedTuple):
    palettes: tuple[Palette, ...]  # what may lie here, by level
    level: _Level  # of the text, above its last opaque background


class Overlap:
    def __init__(self, page: Page, styles: Styles, cascade: Cascade) -> None:
        self._page = page
        self._styles = styles
        self._anywhere = _NOTHING
        self._marks: defaultdict[tuple[int, _Level], Palette] = defaultdict(frozenset)
        self._holders = {DOCUMENT: DOCUMENT}  # the nearest positioned element, at or above each
        self._grounds = {DOCUMENT: DOCUMENT}  # likewise the nearest opaque one
        self._survey()
        self._survey_generated(cascade)
        self._stacks = {DOCUMENT: _Stack(tuple(self._marks[DOCUMENT, level] for level in _Level), _Level.FLOW)}

    def behind(self, element: int) -> Palette:
        ground = self._styles[element].context.ground
        if ground.strayed:
            return union(ground.behind, self._anywhere)
        stack, behind = self._stack(element), ground.behind
        for palette in stack.palettes[: stack.level + 1]:
            behind = union(behind, layered(palette, ground.behind))
        return behind

    def _survey(self) -> None:
        styles, parents = self._styles, self._page.flat_parents
        ranges: dict[int, _Range | None] = {DOCUMENT: None}
        for element in self._page.rendering_order():
            style, parent = styles[element], parents[element]
            box = style.box
            if box.display == "none":
                continue
            self._holders[element] = element if box.is_positioned or box.transforms else self._holders[parent]
            self._grounds[element] = element if _is_opaque(style) else self._grounds[parent]
            reach = self._range(element, box, ranges[parent]) if style.strays else ranges[parent]
            ranges[element] = self._range(element, box, reach) if style.spills else reach
            if style.surface != _NOTHING and style.context.text.visible and not _is_thin(box):
                self._anywhere = union(self._anywhere, layered(style.surface, style.context.ground.beneath))
                if reach:
                    self._mark(reach, parent, style.surface)

    def _range(self, element: int, box: Box, outer: _Range | None) -> _Range:
        parent = self._page.flat_parents[element]
        if box.position in ("fixed", UNKNOWN):
            scope = DOCUMENT
        else:
            scope = self._holders[parent] if box.out_of_flow else max(self._page.flat_parents[parent], DOCUMENT)
        if outer:
            return _Range(min(scope, outer.scope), _Level.FLOW if _depth(box) < 0 else outer.level)
        return _Range(scope, _lowest_level(box))

    def _survey_generated(self, cascade: Cascade) -> None:
        boxes: defaultdict[tuple[int, str], list[Values]] = defaultdict(list)
        for element, which, values in cascade.generated_boxes():
            if element in self._holders:
                boxes[element, which].append(values)
        for (element, _), rules in boxes.items():
            context = self._styles[element].context
            options = [Box(values, context.text.font, "flow") for values in rules]
            painted = _NOTHING
            for box in options:
                is_picture = "url(" in box.values.get("content", "")
                painted = None if is_picture else union(painted, surface(box, context.ink))
            if painted != _NOTHING and any(box.has("content") for box in options):
                self._anywhere = union(self._anywhere, layered(painted, context.ground.beneath))
                if any(box.strays() for box in options):
                    scope = DOCUMENT if any(box.position == "fixed" for box in options) else self._holders[element]
                    is_lifted = any(box.out_of_flow for box in options) and min(map(_depth, options)) >= 0
                    self._mark(_Range(scope, _Level.POSITIONED if is_lifted else _Level.FLOW), element, painted)

    def _mark(self, reach: _Range, parent: int, painted: Palette) -> None:
        # An opaque background covers what is outside it, but not what is inside it as well.
        for scope in (reach.scope, max(reach.scope, self._grounds[parent])):
            self._marks[scope, reach.level] = union(self._marks[scope, reach.level], painted)

    def _stack(self, element: int) -> _Stack:
        pending = []
        while element not in self._stacks:
            pending.append(element)
            element = self._page.flat_parents[element]
        palettes, level = self._stacks[element]
        for element in reversed(pending):
            style = self._styles[element]
            if _is_opaque(style):
                # Whatever is painted after this background is painted after the text on it too.
                is_own_layer = style.box.is_positioned and style.box.has("z-index")
                palettes, level = (_NOTHING, *((_NOTHING, _NOTHING) if is_own_layer else palettes[1:])), _Level.FLOW
            else:
                level = max(level, _highest_level(style.box))
            palettes = tuple(union(palettes[index], self._marks.get((element, index), _NOTHING)) for index in _Level)
            self._stacks[element] = _Stack(palettes, level)
        return _Stack(palettes, level)


def _is_opaque(style: Style) -> bool:
    return (
        style.box.role not in ("root", "body") and min((paint.alpha for paint in style.surface or ()), default=0) == 1
    )


def _is_thin(box: Box) -> bool:
    return any(box.room(axis) + box.padding(axis.start) + box.padding(axis.end) <= _RULE for axis in (ACROSS, DOWN))


def _depth(box: Box) -> float:
    """The z-index. One that can't be told counts as below everything."""
    depth = number(box.values["z-index"]) if box.has("z-index") else 0.0
    return -1.0 if depth is None else depth


def _lowest_level(box: Box) -> _Level:
    if not box.is_positioned or _depth(box) < 0:
        return _Level.FLOW
    return _Level.RAISED if _depth(box) > 0 else _Level.POSITIONED


def _highest_level(box: Box) -> _Level:
    if _depth(box):
        return _Level.RAISED
    is_lifted = box.position != "static" or box.holds_fixed or any(map(box.has, ("z-index", "opacity", "clip-path")))
    return _Level.POSITIONED if is_lifted else _Level.FLOW
