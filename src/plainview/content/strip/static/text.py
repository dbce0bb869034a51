"""The inherited properties that size and place a line of text."""

import math
from typing import NamedTuple

from plainview.content.css.defaults import ROLE
from plainview.content.css.lengths import DEFAULT_FONT, Font, length, number
from plainview.content.css.properties import FONT_SIZES, Values
from plainview.content.css.syntax import UNKNOWN

_ALIGNMENTS = {"start": 0.0, "left": 0.0, "justify": 0.0, "-webkit-left": 0.0, "center": 0.5, "-webkit-center": 0.5}


class Text(NamedTuple):
    font: Font = DEFAULT_FONT
    adjustment: float = 1.0  # to the size of the letters, from font-size-adjust
    visible: bool = True
    as_dots: bool = False
    squeeze: float = 0.0  # pixels taken from between letters
    line_height: str = "normal"
    indent: str = "0"
    indent_font: Font = DEFAULT_FONT
    white_space: str = "normal"
    alignment: float = 0.0  # how far along a line short text may lie
    right_to_left: bool = False
    vertical: bool = False

    @property
    def wraps(self) -> bool:
        return self.white_space not in ("nowrap", "pre", UNKNOWN)

    @property
    def line_pixels(self) -> float:
        factor = number(self.line_height)
        pixels = length(self.line_height, self.font) if factor is None else factor * self.font.size
        return 1.25 * self.font.size if pixels is None else pixels


_PROPERTIES = {
    "font-size",
    "font-size-adjust",
    "visibility",
    "-webkit-text-security",
    "letter-spacing",
    "line-height",
    "text-indent",
    "white-space",
    "text-align",
    "direction",
    "writing-mode",
}


def text_style(parent: Text, values: Values) -> Text:
    if _PROPERTIES.isdisjoint(values):
        return parent
    font, get = parent.font, values.get
    if size := get("font-size"):
        pixels = _font_size(size, font)
        font = Font(pixels, pixels if get(ROLE) == "root" else font.root_size)
    return Text(
        font,
        _adjustment(value) if (value := get("font-size-adjust")) else parent.adjustment,
        value not in ("hidden", "collapse") if (value := get("visibility")) else parent.visible,
        value in ("disc", "circle", "square") if (value := get("-webkit-text-security")) else parent.as_dots,
        max(-(length(value, font, font.size) or 0), 0) if (value := get("letter-spacing")) else parent.squeeze,
        get("line-height", parent.line_height),
        get("text-indent", parent.indent),
        font if "text-indent" in values else parent.indent_font,
        get("white-space", parent.white_space),
        _ALIGNMENTS.get(value, 1.0) if (value := get("text-align")) else parent.alignment,
        value != "ltr" if (value := get("direction")) else parent.right_to_left,
        value != "horizontal-tb" if (value := get("writing-mode")) else parent.vertical,
    )


def _font_size(value: str, parent: Font) -> float:
    if value in FONT_SIZES:
        return FONT_SIZES[value]
    pixels = length({"smaller": "83.3%", "larger": "120%", "math": "100%"}.get(value, value), parent, parent.size)
    return math.nan if pixels is None else max(pixels, 0.0)


def _adjustment(value: str) -> float:
    x_height = number(value)
    return 1.0 if x_height is None else 2 * x_height
