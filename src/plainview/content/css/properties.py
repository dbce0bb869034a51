"""The longhand properties that bear on whether text shows, and which values a browser accepts for each."""

import re
from collections.abc import Callable

from plainview.content.css.colors import color
from plainview.content.css.lengths import DEFAULT_FONT, length, number
from plainview.content.css.syntax import function, split, words

type Values = dict[str, str]
type _Check = Callable[[str], bool]

SIDES = ("top", "right", "bottom", "left")
WIDE_KEYWORDS = words("inherit initial unset revert revert-layer")
FONT_SIZES = {
    "xx-small": 9,
    "x-small": 10,
    "small": 13,
    "medium": 16,
    "large": 18,
    "x-large": 24,
    "xx-large": 32,
    "xxx-large": 48,
    "-webkit-xxx-large": 48,
}
# The inherited properties, with their initial values.
INHERITED: Values = {
    "visibility": "visible",
    "color": "canvastext",
    "color-scheme": "normal",
    "font-size": "medium",
    "font-size-adjust": "none",
    "line-height": "normal",
    "direction": "ltr",
    "writing-mode": "horizontal-tb",
    "letter-spacing": "normal",
    "text-align": "start",
    "text-indent": "0",
    "white-space": "normal",
    "text-shadow": "none",
    "-webkit-text-fill-color": "currentcolor",
    "-webkit-text-stroke-color": "currentcolor",
    "-webkit-text-stroke-width": "0",
    "-webkit-text-security": "none",
    "fill": "black",
    "fill-opacity": "1",
    "stroke": "none",
    "stroke-opacity": "1",
    "stroke-width": "1",
    "paint-order": "normal",
}

# A value that uses one of these may well be valid even though it can't be worked out here.
_BEYOND_US = re.compile(
    r"(?<![\w-])(?:attr|if|anchor|anchor-size|calc-size|fit-content|sibling-index|sibling-count|progress|random|round"
    r"|a?sin|a?cos|a?tan2?|log|exp|sign|color-mix|contrast-color|--[\w-]+)\("
)
_DISPLAYS = words(
    "none contents block inline inline-block flow-root list-item flex inline-flex grid inline-grid table inline-table"
    " table-row table-cell table-caption table-row-group table-header-group table-footer-group table-column"
    " table-column-group ruby ruby-text math flow -webkit-box -webkit-inline-box -webkit-flex -webkit-inline-flex"
)
_DISPLAY_PARTS = words("block inline flow flow-root flex grid table list-item ruby math")
_SIZES = (
    "min-content max-content fit-content stretch -webkit-fill-available -webkit-min-content -webkit-max-content"
    " -webkit-fit-content"
)
_TRANSFORM = re.compile(r"(?:translate|scale|rotate)(?:[xyz]|3d)?|skew[xy]?|matrix(?:3d)?|perspective")
_IMAGE = re.compile(
    r"(?:url|image-set|-webkit-image-set|-webkit-cross-fade|paint|(?:-webkit-)?(?:repeating-)?(?:\w+-)?gradient)\("
)


def is_valid(name: str, value: str) -> bool:
    return bool(value) and (CHECKS[name](value) or _BEYOND_US.search(value) is not None)


def is_image(value: str) -> bool:
    return _IMAGE.match(value) is not None


def _keyword(keywords: str) -> _Check:
    return words(keywords).__contains__


def _length(keywords: str = "", *, signed: bool = True) -> _Check:
    allowed = words(keywords)
    return lambda value: (
        value in allowed
        or (length(value, DEFAULT_FONT, 100.0) is not None and (signed or value[0] != "-" or "(" in value))
    )


def _functions(names: Callable[[str], object], keywords: str = "none") -> _Check:
    allowed = words(keywords)
    return lambda value: all(part in allowed or names(function(part)[0]) for part in split(value, " "))


def _is_color(value: str) -> bool:
    return color(value) is not None


def _is_number(value: str) -> bool:
    return number(value) is not None


def _is_display(value: str) -> bool:
    return value in _DISPLAYS or _DISPLAY_PARTS.issuperset(value.split())


def _is_transform(value: str) -> bool:
    if not _functions(_TRANSFORM.fullmatch)(value):
        return False
    moves = [function(part)[1] for part in split(value, " ") if part.startswith("translate")]
    return all(_length()(distance) for move in moves for distance in split(move, ","))


def _are_images(value: str) -> bool:
    return all(layer == "none" or is_image(layer) for layer in split(value, ","))


def _is_paint(value: str) -> bool:
    return value in ("none", "context-fill", "context-stroke") or value.startswith("url(") or _is_color(value)


_FILTERS = _functions(
    _keyword("url blur brightness contrast drop-shadow grayscale hue-rotate invert opacity saturate sepia")
)
_GROUPS: dict[str, _Check] = {
    "display": _is_display,
    "visibility": _keyword("visible hidden collapse"),
    "content-visibility": _keyword("visible hidden auto"),
    "backface-visibility": _keyword("visible hidden"),
    "position": _keyword("static relative absolute fixed sticky"),
    "float": _keyword("none left right inline-start inline-end"),
    "overflow-x overflow-y": _keyword("visible hidden clip scroll auto overlay"),
    "box-sizing": _keyword("content-box border-box"),
    "direction": _keyword("ltr rtl"),
    "opacity fill-opacity stroke-opacity flex-grow": _is_number,
    "zoom": lambda value: value == "normal" or (_is_number(value) and value[0] != "-"),
    "z-index": lambda value: value == "auto" or _is_number(value),
    "color background-color -webkit-text-fill-color -webkit-text-stroke-color": _is_color,
    "fill stroke": _is_paint,
    "background-image mask-image": _are_images,
    "font-size": _length(" ".join(FONT_SIZES) + " smaller larger math", signed=False),
    "line-height": lambda value: _is_number(value) or _length("normal", signed=False)(value),
    "width height min-width min-height flex-basis": _length(f"auto content {_SIZES}", signed=False),
    "max-width max-height": _length(f"none {_SIZES}", signed=False),
    "top right bottom left margin-top margin-right margin-bottom margin-left": _length("auto"),
    "padding-top padding-right padding-bottom padding-left": _length(signed=False),
    "letter-spacing": _length("normal"),
    "text-indent": lambda value: all(map(_length("hanging each-line"), split(value, " "))),
    "translate": lambda value: all(map(_length("none"), split(value, " "))),
    "scale": lambda value: value == "none" or all(map(_is_number, split(value, " "))),
    "transform": _is_transform,
    "filter backdrop-filter": _FILTERS,
    "clip": _functions(_keyword("rect"), "auto"),
    "clip-path": _functions(
        _keyword("url inset rect xywh circle ellipse polygon path shape"),
        "none margin-box border-box padding-box content-box fill-box stroke-box view-box",
    ),
    # Any value passes for these. At worst a bad one keeps text.
    "rotate perspective transform-style will-change contain contain-intrinsic-size container-type aspect-ratio"
    " overflow-clip-margin flex-direction grid-template-rows grid-row-start grid-column-start offset-path"
    " position-area position-try-fallbacks background-clip background-size box-shadow border-image-source"
    " columns mix-blend-mode content color-scheme font-size-adjust writing-mode text-align white-space text-shadow"
    " -webkit-text-stroke-width -webkit-text-security stroke-width paint-order"
    " animation-name animation-duration animation-delay"
    " animation-iteration-count animation-direction animation-fill-mode animation-play-state animation-timeline": bool,
}
CHECKS = {name: check for names, check in _GROUPS.items() for name in names.split()}
