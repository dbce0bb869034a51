"""What text is painted with, and what it is painted on."""

from collections.abc import Callable
from typing import NamedTuple

from plainview.content.css.colors import BLACK, TRANSPARENT, Color, color
from plainview.content.css.lengths import length, number
from plainview.content.css.properties import Values
from plainview.content.css.syntax import UNKNOWN, function, split, words
from plainview.content.strip.static.box import Box
from plainview.content.strip.static.shapes import image_colors
from plainview.content.strip.thresholds import COVERING_STROKE, FAINT

# Colours that may be at some spot. None stands for any colour at all, as in a picture.
type Palette = frozenset[Color] | None

_FILTERS: dict[str, Callable[[float, float], float]] = {
    "brightness": lambda value, amount: value * amount,
    "contrast": lambda value, amount: (value - 0.5) * amount + 0.5,
    "invert": lambda value, amount: value + (1 - 2 * value) * min(amount, 1),
}
_MOST_COLORS = 32
_WHITE_CANVAS = frozenset({Color(1, 1, 1)})


class Ink(NamedTuple):
    color: Color | None = BLACK
    dark: bool = False
    text_fill: str = "currentcolor"
    text_stroke: str = "currentcolor"
    text_stroke_width: str = "0"
    shadow: str = "none"
    fill: str = "black"
    fill_opacity: str = "1"
    stroke: str = "none"
    stroke_opacity: str = "1"
    stroke_width: str = "1"
    paint_order: str = "normal"

    def palette(self, font_size: float, *, in_svg: bool) -> Palette:
        """Every colour in which the letters are drawn."""
        coats = [(self.fill, self.fill_opacity)] if in_svg else [(self.text_fill, "1")]
        if (width := length(self.stroke_width if in_svg else self.text_stroke_width)) != 0:
            coats.append((self.stroke, self.stroke_opacity) if in_svg else (self.text_stroke, "1"))
            stroke = (
                None
                if in_svg or self.paint_order.startswith("stroke")
                else color(self.text_stroke, self.color, self.dark)
            )
            if stroke and stroke.alpha == 1 and (width or 0) >= COVERING_STROKE * font_size:
                del coats[0]
        if self.shadow != "none":
            for shadow in split(self.shadow, ","):
                coats.append((next((word for word in split(shadow, " ") if length(word) is None), "currentcolor"), "1"))
        colors = set()
        for paint, opacity in coats:
            strength = number(opacity)
            found = TRANSPARENT if paint == "none" or strength == 0 else color(paint, self.color, self.dark)
            if not found:
                return None
            colors.add(found if strength is None else found.faded(min(strength, 1.0)))
        return frozenset(colors)


_INK_PROPERTIES = (
    "-webkit-text-fill-color",
    "-webkit-text-stroke-color",
    "-webkit-text-stroke-width",
    "text-shadow",
    "fill",
    "fill-opacity",
    "stroke",
    "stroke-opacity",
    "stroke-width",
    "paint-order",
)
_ALL_INK_PROPERTIES = frozenset({"color", "color-scheme", *_INK_PROPERTIES})
_SURFACE_PROPERTIES = words("background-color background-image box-shadow border-image-source backdrop-filter")


def ink_style(parent: Ink, values: Values, *, is_root: bool) -> Ink:
    if _ALL_INK_PROPERTIES.isdisjoint(values):
        return parent
    dark, current = parent.dark, parent.color
    if scheme := values.get("color-scheme"):
        dark = "dark" in scheme and "light" not in scheme
    if paint := values.get("color", "canvastext" if is_root else ""):
        current = color(paint, parent.color, dark)
    return Ink(current, dark, *(values.get(name, old) for name, old in zip(_INK_PROPERTIES, parent[2:], strict=True)))


class Ground(NamedTuple):
    behind: Palette = _WHITE_CANVAS  # directly, so long as the text is where its ancestors' backgrounds are
    beneath: Palette = _WHITE_CANVAS  # all of those backgrounds, for text that is not
    through: Palette = frozenset()  # backgrounds clipped to the text, which are therefore ink
    is_canvas: bool = True  # the root has no background, so the body's is spread over the window
    is_inline: bool = False  # `behind` is painted along lines only
    strayed: bool = False  # the text may have left the last opaque background
    filters: str = ""  # those that change the text but not that background

    def loosened(self, *, strayed: bool) -> "Ground":
        return self._replace(behind=self.beneath, strayed=self.strayed or strayed)


def union(one: Palette, other: Palette) -> Palette:
    return None if one is None or other is None or len(both := one | other) > _MOST_COLORS else both


def surface(box: Box, ink: Ink) -> Palette:
    """The colours, perhaps translucent, that an element paints behind its content."""
    values = box.values
    if _SURFACE_PROPERTIES.isdisjoint(values):
        return frozenset()
    if "inset" in values.get("box-shadow", "") or box.has("border-image-source") or box.has("backdrop-filter"):
        return None
    base = color(values.get("background-color", "transparent"), ink.color, ink.dark)
    images = values.get("background-image", "none")
    stops = image_colors(images, ink.color, ink.dark)
    if stops is None or base is None:
        return None
    if stops and min(stop.alpha for stop in stops) == 1 and values.get("background-size", "auto") in ("auto", "cover"):
        return frozenset(stops)
    return frozenset({base, *stops}) if stops or base.alpha else frozenset()


def layered(top: Palette, bottom: Palette) -> Palette:
    """The opaque colours that come of painting one palette on another."""
    if top is None or (bottom is None and any(paint.alpha < 1 for paint in top)):
        return None
    return union(frozenset(paint.over(back) for paint in top for back in bottom or (BLACK,)), frozenset())


def ground_style(parent: Ground, box: Box, ink: Ink, painted: Palette, *, strays: bool) -> Ground:
    ground = parent
    if box.role == "root":
        canvas = frozenset({color("canvas", None, ink.dark) or BLACK})
        ground = Ground(canvas, canvas, is_canvas=painted == frozenset())
    if (
        strays
        or box.values.get("float", "none") != "none"
        or box.display == "table-caption"
        or (ground.is_inline and box.kind == "block")
    ):
        ground = ground.loosened(strayed=strays)
    if filters := _color_filters(box):
        ground = ground._replace(filters=UNKNOWN if ground.filters else filters)
    if painted == frozenset():
        return ground
    if "text" in box.values.get("background-clip", "") or box.values.get("background-clip") == UNKNOWN:
        return ground._replace(through=union(ground.through, painted))
    behind = layered(painted, ground.behind)
    if box.role == "root" or (box.role == "body" and ground.is_canvas):
        return ground._replace(behind=behind, beneath=behind, filters=ground.filters and UNKNOWN)
    ground = ground._replace(behind=behind, beneath=union(ground.beneath, behind), is_inline=box.kind == "inline")
    if painted is not None and all(paint.alpha == 1 for paint in painted):
        return ground._replace(strayed=False, filters=UNKNOWN if "drop-shadow" in filters else "")
    return ground._replace(filters=UNKNOWN) if ground.filters else ground


def _color_filters(box: Box) -> str:
    if box.has("mix-blend-mode"):
        return UNKNOWN
    steps = split(box.values["filter"], " ") if box.has("filter") and box.kind != "contents" else ()
    return " ".join(step for step in steps if function(step)[0] not in ("opacity", "blur"))


def filtered(ink: Palette, filters: str) -> Palette:
    for name, argument in map(function, split(filters, " ")):
        amount = number(argument or "1")
        if ink is None or amount is None or name not in _FILTERS:
            return None
        ink = frozenset(
            Color(*(min(max(_FILTERS[name](value, amount), 0.0), 1.0) for value in paint[:3])).faded(paint.alpha)
            for paint in ink
        )
    return ink


def stands_out(ink: Palette, behind: Palette, opacity: float) -> bool:
    if ink is None:
        return True
    if behind is None:
        return any(paint.alpha * opacity > FAINT for paint in ink)
    return any(paint.distance(back) * opacity > FAINT for paint in ink for back in behind)
