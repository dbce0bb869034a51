"""What may lie behind text besides its ancestors' backgrounds: pictures and boxes that have left the flow."""

from collections import defaultdict

from plainview.content.css.box import Box
from plainview.content.css.cascade import Cascade
from plainview.content.css.lengths import number
from plainview.content.css.page import DOCUMENT, Page
from plainview.content.css.paint import Palette, layered, surface, union
from plainview.content.css.properties import Values
from plainview.content.css.style import Styles
from plainview.content.css.syntax import UNKNOWN

_NOTHING: Palette = frozenset()


class Overlap:
    """A stray box is taken to cover any part of its containing block."""

    def __init__(self, page: Page, styles: Styles, cascade: Cascade) -> None:
        self._page = page
        self._styles = styles
        self._anywhere = _NOTHING
        # By containing block: what is painted under all text, and what only under text that is lifted over it.
        self._under: defaultdict[int, Palette] = defaultdict(frozenset)
        self._over: defaultdict[int, Palette] = defaultdict(frozenset)
        self._holders = {DOCUMENT: DOCUMENT}
        self._survey()
        self._survey_generated(cascade)
        self._gathered = {DOCUMENT: (self._under[DOCUMENT], self._over[DOCUMENT], False)}

    def behind(self, element: int) -> Palette:
        ground = self._styles[element].context.ground
        if ground.strayed:
            return union(ground.behind, self._anywhere)
        under, over, is_lifted = self._gather(element)
        return union(ground.behind, layered(union(under, over) if is_lifted else under, ground.behind))

    def _survey(self) -> None:
        styles, parents = self._styles, self._page.flat_parents
        ranges: dict[int, tuple[int, bool]] = {}  # where a stray element may lie, and whether under the flow
        for element in self._page.rendering_order():
            style, parent = styles[element], parents[element]
            box = style.box
            if box.display == "none":
                continue
            holder = self._holders[parent]
            self._holders[element] = element if box.is_positioned or box.transforms else holder
            if style.strays and box.role not in ("root", "body"):
                scope = (
                    DOCUMENT
                    if box.position in ("fixed", UNKNOWN)
                    else holder
                    if box.out_of_flow
                    else max(parents[parent], DOCUMENT)
                )
                outer = ranges.get(parent, (scope, False))
                ranges[element] = min(scope, outer[0]), outer[1] or not box.is_positioned or _is_sunk(box)
            elif parent in ranges:
                ranges[element] = ranges[parent]
            if style.surface != _NOTHING and style.context.text.visible and style.context.effects.opacity:
                self._anywhere = union(self._anywhere, layered(style.surface, style.context.ground.beneath))
                if element in ranges:
                    self._mark(*ranges[element], style.surface)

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
                painted = None if "url(" in box.values.get("content", "") else union(painted, surface(box, context.ink))
            if painted != _NOTHING and any(box.has("content") for box in options):
                self._anywhere = union(self._anywhere, layered(painted, context.ground.beneath))
                if any(box.strays() for box in options):
                    scope = DOCUMENT if any(box.position == "fixed" for box in options) else self._holders[element]
                    is_under = any(map(_is_sunk, options)) or not any(box.out_of_flow for box in options)
                    self._mark(scope, is_under, painted)

    def _mark(self, scope: int, is_under: bool, painted: Palette) -> None:
        marks = self._under if is_under else self._over
        marks[scope] = union(marks[scope], painted)

    def _gather(self, element: int) -> tuple[Palette, Palette, bool]:
        pending = []
        while element not in self._gathered:
            pending.append(element)
            element = self._page.flat_parents[element]
        under, over, is_lifted = self._gathered[element]
        for element in reversed(pending):
            style = self._styles[element]
            box = style.box
            lifts = box.position != "static" or box.holds_fixed or box.has("z-index") or box.has("opacity")
            if lifts and style.surface and all(paint.alpha == 1 for paint in style.surface) and box.has("z-index"):
                under = over = _NOTHING  # An opaque layer of its own covers whatever is outside it.
            under, over = union(under, self._under[element]), union(over, self._over[element])
            is_lifted = is_lifted or lifts
            self._gathered[element] = under, over, is_lifted
        return under, over, is_lifted


def _is_sunk(box: Box) -> bool:
    depth = number(box.values.get("z-index", "0").replace("auto", "0"))
    return depth is None or depth < 0
