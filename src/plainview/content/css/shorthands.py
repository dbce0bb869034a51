"""Shorthands, and other names for properties, in terms of longhands."""

from collections.abc import Callable
from typing import NamedTuple

from plainview.content.css.colors import color
from plainview.content.css.lengths import length, number, seconds
from plainview.content.css.properties import CHECKS, SIDES, is_image, is_valid
from plainview.content.css.syntax import split, words


class Shorthand(NamedTuple):
    longhands: tuple[str, ...]
    expand: Callable[[str], list[str]]  # a value for each longhand; any other number of values means invalid


_BACKGROUND_WORDS = words(
    "none left right top bottom center repeat repeat-x repeat-y no-repeat space round scroll fixed local auto cover"
    " contain border-box padding-box content-box text"
)
_FONT_WORDS = words(
    "normal italic oblique small-caps bold bolder lighter ultra-condensed extra-condensed condensed semi-condensed"
    " semi-expanded expanded extra-expanded ultra-expanded"
)
_SYSTEM_FONTS = words("caption icon menu message-box small-caption status-bar")
_TIMING = words("ease linear ease-in ease-out ease-in-out step-start step-end")
ANIMATION_DEFAULTS = {
    "animation-name": "none",
    "animation-duration": "0s",
    "animation-delay": "0s",
    "animation-iteration-count": "1",
    "animation-direction": "normal",
    "animation-fill-mode": "none",
    "animation-play-state": "running",
}
_ANIMATION_WORDS = {
    "infinite": "animation-iteration-count",
    **dict.fromkeys(("normal", "reverse", "alternate", "alternate-reverse"), "animation-direction"),
    **dict.fromkeys(("forwards", "backwards", "both"), "animation-fill-mode"),
    **dict.fromkeys(("running", "paused"), "animation-play-state"),
}


def four_sides(value: str) -> list[str]:
    parts = split(value, " ")
    order = {1: (0, 0, 0, 0), 2: (0, 1, 0, 1), 3: (0, 1, 2, 1), 4: (0, 1, 2, 3)}.get(len(parts), ())
    return [parts[index] for index in order]


def _pair(value: str) -> list[str]:
    parts = split(value, " ")
    return parts * 2 if len(parts) == 1 else parts


def _background(value: str) -> list[str]:
    paint, images, clip, size = "transparent", [], "border-box", "auto"
    for layer in split(value, ","):
        sides = split(layer, "/")
        if len(sides) > 1:
            size = sides[1] or size
        for word in split(" ".join(sides), " "):
            if is_image(word):
                images.append(word)
            elif word == "text":
                clip = word
            elif word not in _BACKGROUND_WORDS and length(word, whole=1.0) is None:
                if paint != "transparent":
                    return []
                paint = word
    return [paint, ",".join(images) or "none", clip, size]


def _mask(value: str) -> list[str]:
    return [",".join(word for layer in split(value, ",") for word in split(layer, " ") if is_image(word)) or "none"]


def _font(value: str) -> list[str]:
    if value in _SYSTEM_FONTS:
        return ["medium", "normal", "none"]
    parts = split(" / ".join(split(value, "/")), " ")
    for index, word in enumerate(parts[:-1]):
        if word in _FONT_WORDS or number(word, 0.0):
            continue
        if parts[index + 1] != "/":
            return [word, "normal", "none"]
        return [word, parts[index + 2], "none"] if len(parts) > index + 3 else []
    return []


def _flex(value: str) -> list[str]:
    parts = split({"none": "0 auto"}.get(value, value), " ")
    factors = [part for part in parts if number(part) is not None and "%" not in part][:2]
    bases = [part for part in parts if part not in factors]
    return [factors[0] if factors else "1", bases[0] if bases else "0%"]


def _stroke(value: str) -> list[str]:
    parts = split(value, " ")
    paints = [part for part in parts if color(part)]
    return [next((part for part in parts if part not in paints), "0"), paints[0] if paints else "currentcolor"]


def _animation(value: str) -> list[str]:
    layers = []
    for layer in split(value, ","):
        found: dict[str, str] = {}
        for word in split(layer, " "):
            if seconds(word) is not None:
                found["animation-delay" if "animation-duration" in found else "animation-duration"] = word
            elif number(word) is not None:
                found["animation-iteration-count"] = word
            elif word in _ANIMATION_WORDS:
                found[_ANIMATION_WORDS[word]] = word
            elif word not in _TIMING and word != "none" and "(" not in word:
                found["animation-name"] = word
        layers.append(ANIMATION_DEFAULTS | found)
    return [",".join(layer[name] for layer in layers) for name in ANIMATION_DEFAULTS]


def _grid_area(value: str) -> list[str]:
    lines = split(value, "/")
    return (lines * 2)[:2]


def _first(longhand: str) -> Shorthand:
    return Shorthand((longhand,), lambda value: split(value, "/")[:1])


SHORTHANDS = {
    "all": Shorthand(tuple(name for name in CHECKS if name != "direction"), lambda _: []),
    "animation": Shorthand(tuple(ANIMATION_DEFAULTS), _animation),
    "background": Shorthand(
        ("background-color", "background-image", "background-clip", "background-size"), _background
    ),
    "border-image": _first("border-image-source"),
    "container": Shorthand(("container-type",), lambda value: [*split(value, "/"), "normal"][1:2]),
    "flex": Shorthand(("flex-grow", "flex-basis"), _flex),
    "flex-flow": _first("flex-direction"),
    "font": Shorthand(("font-size", "line-height", "font-size-adjust"), _font),
    "grid": _first("grid-template-rows"),
    "grid-area": Shorthand(("grid-row-start", "grid-column-start"), _grid_area),
    "grid-column": _first("grid-column-start"),
    "grid-row": _first("grid-row-start"),
    "grid-template": _first("grid-template-rows"),
    "mask": Shorthand(("mask-image",), _mask),
    "overflow": Shorthand(("overflow-x", "overflow-y"), _pair),
    "-webkit-text-stroke": Shorthand(("-webkit-text-stroke-width", "-webkit-text-stroke-color"), _stroke),
}
ALIASES = {
    "overflow-inline": "overflow-x",
    "overflow-block": "overflow-y",
    "text-wrap": "white-space",
    "text-wrap-mode": "white-space",
    "column-width": "columns",
    "column-count": "columns",
    "offset": "offset-path",
    "position-try": "position-try-fallbacks",
    "contain-intrinsic-height": "contain-intrinsic-size",
    "contain-intrinsic-block-size": "contain-intrinsic-size",
}
# Logical properties are read as in left-to-right horizontal text. Placement makes few claims about any other.
for _limit in ("", "min-", "max-"):
    ALIASES |= {f"{_limit}inline-size": f"{_limit}width", f"{_limit}block-size": f"{_limit}height"}
for _name, _prefix in (("margin", "margin-"), ("padding", "padding-"), ("inset", "")):
    SHORTHANDS[_name] = Shorthand(tuple(_prefix + side for side in SIDES), four_sides)
    for _axis, _start, _end in (("inline", "left", "right"), ("block", "top", "bottom")):
        SHORTHANDS[f"{_name}-{_axis}"] = Shorthand((_prefix + _start, _prefix + _end), _pair)
        ALIASES |= {f"{_name}-{_axis}-start": _prefix + _start, f"{_name}-{_axis}-end": _prefix + _end}
ALIASES |= {
    f"-webkit-{name}": name
    for name in (
        *ANIMATION_DEFAULTS,
        *words("animation backface-visibility background-clip background-size box-shadow box-sizing clip-path filter"),
        *words("flex flex-basis flex-direction flex-flow flex-grow mask mask-image opacity perspective transform"),
        *words("transform-style writing-mode"),
    )
} | {"-webkit-box-flex": "flex-grow"}


def longhands(name: str) -> tuple[str, ...]:
    return SHORTHANDS[name].longhands if name in SHORTHANDS else (name,)


def expand(name: str, value: str) -> dict[str, str]:
    """The longhands that a declaration sets; none if a browser would drop it."""
    names = longhands(name)
    values = SHORTHANDS[name].expand(value) if name in SHORTHANDS else [value]
    if len(values) != len(names) or not all(map(is_valid, names, values)):
        return {}
    return dict(zip(names, values, strict=True))
