"""Whether a person would see an element's own text, and if not, why."""

from functools import cached_property

from plainview.content.css.cascade import Cascade
from plainview.content.css.limits import Budget
from plainview.content.css.page import Page
from plainview.content.css.states import States
from plainview.content.strip.static.box import ACROSS, DOWN
from plainview.content.strip.static.extents import Extents
from plainview.content.strip.static.overlap import Overlap
from plainview.content.strip.static.paint import Palette, filtered, stands_out, union
from plainview.content.strip.static.placement import Placement
from plainview.content.strip.static.style import UNDRAWN, Context, Styles
from plainview.content.strip.static.svg import Drawings
from plainview.content.strip.thresholds import FAINT, ILLEGIBLE, SLIT
from plainview.content.values import Concealment

_OFF_SCREEN = Concealment("off screen", screen_reader_only=True)
_NO_ROOM = Concealment("in a box with no room", screen_reader_only=True)
_LOW_CONTRAST = Concealment("the colour of its background")
_TINY = Concealment("too small to read")
_TINY_LABEL = _TINY._replace(screen_reader_only=True)
_HIDDEN_FIELD = Concealment("a hidden field", takes_room=False)
_NO_OPTION = Concealment("in a list, outside its options", takes_room=False)
_DESCRIPTION = Concealment("describes a drawing", takes_room=False, screen_reader_only=True)


class Judge:
    def __init__(self, page: Page, styles: Styles, cascade: Cascade, budget: Budget) -> None:
        self._page = page
        self._styles = styles
        self._cascade = cascade
        self._extents = Extents(page, styles, budget)
        self._drawings = Drawings(page, styles)
        self._legible: set[int] = set()  # the ids of contexts in which any element's text is

    def text(self, element: int) -> Concealment | None:
        if self._page.tags[element] == "option" and (select := self._select_of(element)):
            return self._option(element, select)
        element = self._page.text_parents.get(element, element)
        context = self._styles[element].context
        if self._page.tags[element] == "desc" and context.absent is UNDRAWN:
            return _DESCRIPTION
        if self._page.tags[element] in ("select", "optgroup"):
            return context.absent or _NO_OPTION
        if context.in_drawing or (context.absent and self._page.tags[element] in ("text", "tspan", "textpath")):
            return self._drawn(element, context)
        return context.absent or _unseen(context) or self._off_screen(element) or self._illegible(element, context, 1.0)

    def frame(self, element: int) -> Concealment | None:
        """Why nothing of an embedded document would be seen."""
        style = self._styles[element]
        if style.box.display == "none":
            return style.context.absent
        if min(style.box.room(ACROSS), style.box.room(DOWN)) <= SLIT:
            return Concealment("has no room")
        if min(style.context.effects.scale) * style.context.text.font.root_size <= ILLEGIBLE / 2:
            return _TINY
        return _unseen(style.context) or (_OFF_SCREEN if self._is_moved_out(element) else None)

    def box(self, element: int) -> Concealment | None:
        """Why an element would not be seen, whatever it holds."""
        style = self._styles[element]
        if self._page.tags[element] == "option":
            return self.text(element)
        if self._page.tags[element] == "input" and self._page.attribute(element, "type").lower() == "hidden":
            return _HIDDEN_FIELD
        if style.box.role == "replaced":
            return self.frame(element)
        if style.box.display == "none":
            return style.context.absent
        return _unseen(style.context) or (_OFF_SCREEN if self._is_moved_out(element) else None)

    def _is_moved_out(self, element: int) -> bool:
        moved = self._styles[element].context.moved
        return any(
            is_moved and placement.box_is_off_screen(element)
            for is_moved, placement in zip(moved, self._placements, strict=True)
        )

    def _select_of(self, option: int) -> int:
        parent = self._page.parents[option]
        if self._page.tags[parent] == "optgroup":
            parent = self._page.parents[parent]
        return parent if self._page.tags[parent] == "select" else 0

    def _option(self, option: int, select: int) -> Concealment | None:
        """The browser draws the list itself, and shows the chosen option even if that is hidden from the list."""
        context = self._styles[select].context
        absent = None if option in self._selected else self._styles[option].context.absent
        return context.absent or absent or _unseen(context) or self._off_screen(select)

    def _drawn(self, element: int, context: Context) -> Concealment | None:
        setting = self._drawings.setting(element)
        if setting.is_referenced:  # It is drawn again elsewhere, with that place's style.
            return None
        if context.absent or setting.is_definition or context.svg == "group":
            return context.absent or UNDRAWN
        if self._is_moved_out(setting.drawing) or self._drawings.is_outside(element):
            return _unseen(context) or _OFF_SCREEN
        return _unseen(context) or self._illegible(element, context, setting.zoom)

    def _off_screen(self, element: int) -> Concealment | None:
        moved = self._styles[element].context.moved
        if any(moved) and any(
            is_moved and placement.is_off_screen(element)
            for is_moved, placement in zip(moved, self._placements, strict=True)
        ):
            return _OFF_SCREEN
        return None

    def _illegible(self, element: int, context: Context, zoom: float) -> Concealment | None:
        if zoom == 1 and id(context) in self._legible:
            return None
        if reason := _misshapen(context, zoom):
            # An icon often takes the place of a control's words by giving them no size.
            box = self._styles[element].box
            is_control = self._page.tags[element] in ("a", "button", "label") or box.has("background-image")
            is_label = reason is _TINY and is_control and "font-size" in box.values
            return _TINY_LABEL if is_label else reason
        ink, opacity = _ink(context), context.effects.opacity
        if not stands_out(ink, None, opacity):
            return Concealment("transparent")
        if context.svg and not context.ground.filters and (backdrop := self._drawings.on_backdrop(element)):
            return None if stands_out(ink, backdrop, opacity) else _LOW_CONTRAST
        if stands_out(ink, context.ground.behind, opacity):
            if not context.in_drawing and zoom == 1:
                self._legible.add(id(context))
            return None
        if context.in_drawing and stands_out(ink, self._drawings.behind(element), opacity):
            return None
        return None if stands_out(ink, self._overlap.behind(element), opacity) else _LOW_CONTRAST

    @cached_property
    def _placements(self) -> list[Placement]:
        return [Placement(self._page, self._styles, self._extents, axis) for axis in (ACROSS, DOWN)]

    @cached_property
    def _overlap(self) -> Overlap:
        return Overlap(self._page, self._styles, self._cascade)

    @cached_property
    def _selected(self) -> set[int]:
        return {option for tree in self._page.trees for option in States(self._page, tree).selected_options()}


def _ink(context: Context) -> Palette:
    ink = union(context.ink.palette(context.text.font.size, in_svg=bool(context.svg)), context.ground.through)
    return filtered(ink, context.ground.filters)


def _unseen(context: Context) -> Concealment | None:
    """What hides a box and everything in it, whatever that is."""
    if not context.text.visible:
        return Concealment("visibility: hidden")
    if context.effects.erased:
        return context.effects.erased
    if context.confinement.flowing:
        return _NO_ROOM
    return Concealment(f"opacity: {context.effects.opacity:.2g}") if context.effects.opacity <= FAINT else None


def _misshapen(context: Context, zoom: float) -> Concealment | None:
    text, effects = context.text, context.effects
    size = text.font.size * text.adjustment
    if 0 in (size, zoom, *effects.scale) or size * zoom * min(effects.scale) <= ILLEGIBLE:
        return _TINY
    if effects.blur >= max(size * zoom / 2, 2 * ILLEGIBLE):
        return Concealment("blurred")
    if text.squeeze >= size / 2:
        return Concealment("letters piled on each other")
    return Concealment("shown as dots") if text.as_dots else None
