"""Text in drawings, where sizes and places are in the drawing's own units."""

import math
import re
from functools import cached_property
from typing import NamedTuple

from plainview.content.css.colors import color
from plainview.content.css.lengths import NUMBER, VIEWPORT_HEIGHT, VIEWPORT_WIDTH, length, number
from plainview.content.css.page import DOCUMENT, Page
from plainview.content.strip.static.paint import Palette, layered, union
from plainview.content.strip.static.shapes import transform
from plainview.content.strip.static.style import Styles

_NUMBER = re.compile(NUMBER, re.IGNORECASE)
_REFERENCE = re.compile(r"""#([^\s)"']+)""")
_PLAIN_RECT = frozenset({"width", "height", "fill"})
_SHAPES = ("rect", "circle", "ellipse", "path", "polygon", "polyline", "line")


class Setting(NamedTuple):
    drawing: int = DOCUMENT  # the outermost svg element
    zoom: float = 1.0  # at most, from view boxes
    window: tuple[float, float, float, float] | None = None  # left, top, right and bottom, where that is known
    position: tuple[float, float] = (0.0, 0.0)
    is_definition: bool = False
    is_referenced: bool = False


class Drawings:
    def __init__(self, page: Page, styles: Styles) -> None:
        self._page = page
        self._styles = styles
        self._settings = {DOCUMENT: Setting()}
        self._palettes: dict[int, Palette] = {}

    def setting(self, element: int) -> Setting:
        pending = []
        while element not in self._settings:
            pending.append(element)
            element = self._page.flat_parents[element]
        setting = self._settings[element]
        for element in reversed(pending):
            setting = self._settings[element] = self._derive(element, setting)
        return setting

    def is_outside(self, element: int) -> bool:
        setting, size = self.setting(element), self._styles[element].context.text.font.size
        if not setting.window:
            return False
        left, top, right, bottom = setting.window
        x, y = setting.position
        text = element
        while self._styles[text].box.role in ("span", "group"):
            text = self._page.flat_parents[text]
        width = size * len(self._page.nodes[text].text()) if self._page.ends[text] - text < 100 else math.inf
        return x + width < left or x - width > right or y + size < top or y - 2 * size > bottom

    def behind(self, element: int) -> Palette:
        """The colours of all the shapes in the drawing, since any of them may be behind the text."""
        behind = self._styles[element].context.ground.behind
        return union(behind, layered(self._palette(self.setting(element).drawing), behind))

    def _palette(self, drawing: int) -> Palette:
        page = self._page
        if drawing not in self._palettes:
            palette: Palette = frozenset()
            for shape in range(drawing, page.ends[drawing]):
                if page.tags[shape] in ("image", "use", "foreignobject"):
                    palette = None
                elif page.tags[shape] in _SHAPES:
                    palette = union(palette, self._colors(shape))
            self._palettes[drawing] = palette
        return self._palettes[drawing]

    def on_backdrop(self, element: int) -> Palette:
        """All that may be behind the text if the drawing opens with a plain rectangle that fills it; else None."""
        page, drawing = self._page, self.setting(element).drawing
        rect = drawing + 1
        if page.tags[drawing] != "svg" or page.tags[rect : rect + 1] != ["rect"]:
            return None
        is_plain = page.attributes[rect].keys() <= _PLAIN_RECT and len(self._styles[rect].box.values) == 1
        colors = self._colors(rect)
        if not (is_plain and self._fills(rect, drawing) and colors and all(paint.alpha == 1 for paint in colors)):
            return None
        return layered(self._palette(drawing), colors)

    def _fills(self, rect: int, drawing: int) -> bool:
        page, box = self._page, self._styles[drawing].box
        sizes = [_pixels(box.values.get(name) or page.attribute(drawing, name)) for name in ("width", "height")]
        left, top, *sizes = view if len(view := self._view_box(drawing)) == 4 else (0, 0, *sizes)
        given = [page.attribute(rect, name) for name in ("width", "height")]
        covers = all(own == "100%" or _pixels(own) >= size for own, size in zip(given, sizes, strict=True))
        return covers and left == top == 0 and box.values.get("overflow-x") == "hidden"

    def _colors(self, shape: int) -> Palette:
        style = self._styles[shape]
        ink = style.context.ink
        # Shapes are many and seldom matter, so the cascade leaves their attributes out.
        paints = [
            style.box.values.get(name) or self._page.attribute(shape, name).lower() or inherited
            for name, inherited in (("fill", ink.fill), ("stroke", ink.stroke))
        ]
        colors = [color(paint, ink.color, ink.dark) for paint in paints if paint != "none"]
        return None if None in colors else frozenset(filter(None, colors))

    @cached_property
    def _referenced(self) -> set[str]:
        page = self._page
        return {
            name
            for element, tag in enumerate(page.tags)
            if tag not in ("a", "link")
            for attribute, value in page.attributes[element].items()
            if value and (attribute.endswith("href") or "url(" in value)
            for name in _REFERENCE.findall(value)
        }

    def _derive(self, element: int, parent: Setting) -> Setting:
        page, box = self._page, self._styles[element].box
        if not self._styles[element].context.in_drawing and page.tags[element] not in (
            "svg",
            "g",
            "text",
            "symbol",
            "defs",
        ):
            return parent
        setting = parent._replace(
            is_definition=parent.is_definition or box.role == "definition",
            is_referenced=parent.is_referenced or page.attribute(element, "id") in self._referenced,
        )
        if page.tags[element] == "svg":
            return self._enter(element, setting)
        if setting.window and box.transforms:
            turned = transform(box.transforms, box.font, math.nan)
            (x, y), (left, top, right, bottom) = turned.shift, setting.window
            setting = setting._replace(window=(left - x, top - y, right - x, bottom - y) if turned.only_moves else None)
        if page.tags[element] in ("textpath", "foreignobject") or self._styles[element].context.text.vertical:
            return setting._replace(window=None)
        x, y = (self._coordinate(element, name, old) for name, old in zip("xy", parent.position, strict=True))
        return setting._replace(position=(x, y))

    def _coordinate(self, element: int, name: str, inherited: float) -> float:
        given = self._page.attribute(element, name)
        if self._styles[element].box.role not in ("text", "span"):
            return inherited
        # A span with no place of its own follows whatever came before it.
        is_follower = self._styles[element].box.role == "span" and self._page.previous[element] >= 0
        base = _pixels(given) if given else math.nan if is_follower else inherited
        return base + _pixels(self._page.attribute(element, "d" + name) or "0")

    def _view_box(self, drawing: int) -> list[float]:
        written = self._page.attribute(drawing, "viewBox") or self._page.attribute(drawing, "viewbox")
        return [float(value) for value in _NUMBER.findall(written)]

    def _enter(self, element: int, setting: Setting) -> Setting:
        box, page = self._styles[element].box, self._page
        width, height = (_pixels(box.values.get(name) or page.attribute(element, name)) for name in ("width", "height"))
        view = self._view_box(element)
        is_clipped = box.values.get("overflow-x", "hidden") in ("hidden", "clip") and box.role == "svg"
        # With no height at all it gets 150 pixels in a page, and the window as a file.
        is_unsized = box.among == "flow" and not box.has("height") and not page.attribute(element, "height")
        tallest = VIEWPORT_HEIGHT * 2 if is_unsized and not box.has("min-height") else math.inf
        zoom = 1.0
        window = (0.0, 0.0, VIEWPORT_WIDTH * 2 if math.isnan(width) else width, height if height >= 0 else tallest)
        if len(view) == 4 and view[2] > 0 and view[3] > 0:
            zoom = max(window[2] / view[2], 0 if math.isnan(height) else height / view[3])
            window = _around(view, width, height)
        if is_clipped and (width <= 1 or height <= 1):
            zoom = 0.0
        return setting._replace(
            drawing=setting.drawing or element, zoom=setting.zoom * zoom, window=window if is_clipped else None
        )


def _around(view: list[float], width: float, height: float) -> tuple[float, float, float, float]:
    """A drawing shows more than its view box when their proportions differ, or when the page squeezes it."""
    left, top, across, down = view
    slack = [10 * max(across, down)] * 2
    if width > 0 and height > 0 and (scale := min(width / across, height / down)):
        slack = [width / scale, height / scale]
    return left - slack[0], top - slack[1], left + across + slack[0], top + down + slack[1]


def _pixels(text: str) -> float:
    text = text.strip().lower()
    value = None if "%" in text or "em" in text else number(text) or length(text)
    return math.nan if value is None else value
