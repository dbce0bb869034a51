"""Every way of writing a colour, read into sRGB."""

import re
from typing import NamedTuple

from tinycss2.color3 import parse_color

from plainview.content.css import color_spaces
from plainview.content.css.lengths import angle, number
from plainview.content.css.limits import check_nesting
from plainview.content.css.syntax import cached, function, split


class Color(NamedTuple):
    """Each channel runs from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1.0

    def over(self, back: "Color") -> "Color":
        """This colour painted on an opaque one."""
        if self.alpha == 1:
            return self
        return Color(
            *(ours * self.alpha + theirs * (1 - self.alpha) for ours, theirs in zip(self[:3], back[:3], strict=True))
        )

    def distance(self, back: "Color") -> float:
        """The most that this colour changes any channel of `back`. Unlike luminance, it sees yellow on white."""
        return self.alpha * max(abs(self.red - back.red), abs(self.green - back.green), abs(self.blue - back.blue))

    def faded(self, opacity: float) -> "Color":
        return Color(self.red, self.green, self.blue, self.alpha * opacity)


BLACK = Color(0, 0, 0)
TRANSPARENT = Color(0, 0, 0, 0)

# Chromium's system colours, light then dark.
_SYSTEM = {
    name: pair
    for names, pair in {
        "canvas window background menu infobackground appworkspace scrollbar": ("#fff", "#121212"),
        "activecaption inactivecaption": ("#fff", "#121212"),
        "canvastext windowtext menutext infotext captiontext buttontext fieldtext": ("#000", "#fff"),
        "buttonborder activeborder inactiveborder windowframe threedshadow threeddarkshadow": ("#000", "#fff"),
        "threedhighlight threedlightshadow": ("#000", "#fff"),
        "field": ("#fff", "#3b3b3b"),
        "buttonface threedface buttonhighlight buttonshadow": ("#efefef", "#6b6b6b"),
        "linktext -webkit-link": ("#00e", "#9e9eff"),
        "visitedtext": ("#551a8b", "#d0adf0"),
        "activetext": ("#f00", "#f00"),
        "graytext inactivecaptiontext": ("#808080", "#808080"),
        "highlight selecteditem accentcolor": ("#1967d2", "#99c8ff"),
        "highlighttext selecteditemtext accentcolortext": ("#fff", "#3b3b3b"),
        "mark": ("#ff0", "#ff0"),
        "marktext": ("#000", "#000"),
    }.items()
    for name in names.split()
} | {"rebeccapurple": ("#639", "#639")}
_HEX = re.compile(r"#(?:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_WORD = re.compile(r"(?<![\w.-])[a-z]+(?![\w(-])")


@cached
def color(text: str, current: Color | None = BLACK, dark: bool = False) -> Color | None:
    """None if the text is no colour, or one that can't be told. `dark` is the element's colour scheme."""
    try:
        return _Reader(current, dark).read(text, 0)
    except (ArithmeticError, LookupError, ValueError):
        return None


def legacy_color(text: str) -> str:
    """The CSS for a `bgcolor` or `color` attribute, in which any text at all means some colour."""
    text = text.strip().lower()
    if not text or text == "transparent":
        return ""
    if (text.isalpha() and text not in _SYSTEM and text != "currentcolor" and color(text)) or (
        len(text) == 4 and _HEX.fullmatch(text)
    ):
        return text
    digits = re.sub("[^0-9a-f]", "0", text[:128].removeprefix("#")) or "0"
    size = -(-len(digits) // 3)
    parts = [digits.ljust(size * 3, "0")[start : start + size][-8:] for start in range(0, size * 3, size)]
    while len(parts[0]) > 2 and all(part[0] == "0" for part in parts):
        parts = [part[1:] for part in parts]
    return "#" + "".join(part[:2].zfill(2) for part in parts)


def _required[T](value: T | None) -> T:
    if value is None:
        raise ValueError("not a colour")
    return value


def _clamped(channels: color_spaces.Triple, alpha: float) -> Color:
    return Color(*(min(1.0, max(0.0, value)) for value in (*channels, alpha)))


class _Reader(NamedTuple):
    current: Color | None
    dark: bool

    def read(self, text: str, depth: int) -> Color:
        check_nesting(depth)
        if text in _SYSTEM:
            text = _SYSTEM[text][self.dark]
        if _HEX.fullmatch(text):
            digits = text[1:] if len(text) > 5 else "".join(digit * 2 for digit in text[1:])
            return Color(*(byte / 255 for byte in bytes.fromhex(digits)))
        if text == "currentcolor":
            return _required(self.current)
        if text.isalpha():
            return Color(*_required(parse_color(text)))
        name, arguments = function(text)
        if name == "light-dark":
            light, dark = split(arguments, ",")
            return self.read(dark if self.dark else light, depth + 1)
        if name == "color-mix":
            return self._mix(split(arguments, ","), depth + 1)
        return self._from_channels(name.removesuffix("a"), arguments, depth + 1)

    def _from_channels(self, name: str, arguments: str, depth: int) -> Color:
        parts = [word for part in split(arguments, ",") for side in split(part, "/") for word in split(side, " ")]
        origin = None
        if parts[0] == "from":
            origin, parts = self.read(parts[1], depth), parts[2:]
        space = color_spaces.PREDEFINED[parts.pop(0)] if name == "color" else color_spaces.FUNCTIONS[name]
        if len(parts) == 3:
            parts.append("alpha" if origin else "1")
        if origin:
            known = dict(zip(space.channels, color_spaces.convert(origin[:3], space.from_srgb), strict=True))
            known["alpha"] = origin.alpha
            parts = [_WORD.sub(lambda word: str(known.get(word[0], word[0])), part) for part in parts]
        first, second, third, alpha = (
            _channel(part, whole) for part, whole in zip(parts, (*space.wholes, 1), strict=True)
        )
        return _clamped(color_spaces.convert((first, second, third), space.to_srgb), alpha)

    def _mix(self, arguments: list[str], depth: int) -> Color:
        method, *sides = arguments if arguments[0].startswith("in ") else ["in oklab", *arguments]
        space = color_spaces.PREDEFINED.get(method[3:]) or color_spaces.FUNCTIONS[method[3:]]
        (one, share), (other, rest) = (self._share(side, depth) for side in sides)
        if share is None:
            share = 0.5 if rest is None else 1 - rest
        if rest is None:
            rest = 1 - share
        weight, other_weight = one.alpha * share, other.alpha * rest
        alpha = (weight + other_weight) / max(share + rest, 1)
        if not weight or not other_weight:
            return _clamped((one if weight else other)[:3], alpha)
        if "h" in space.channels:
            if any(max(side[:3]) - min(side[:3]) < 0.01 for side in (one, other)) and space.channels == "lch":
                space = color_spaces.FUNCTIONS[method[3:].replace("lch", "lab")]  # A grey has no hue to turn from.
            elif one[:3] != other[:3]:
                raise ValueError("hues are not mixed")
        pairs = zip(
            color_spaces.convert(one[:3], space.from_srgb),
            color_spaces.convert(other[:3], space.from_srgb),
            strict=True,
        )
        first, second, third = ((a * weight + b * other_weight) / (weight + other_weight) for a, b in pairs)
        return _clamped(color_spaces.convert((first, second, third), space.to_srgb), alpha)

    def _share(self, side: str, depth: int) -> tuple[Color, float | None]:
        paint, *share = sorted(split(side, " "), key=lambda word: number(word) is not None)
        return self.read(paint, depth), _required(number(share[0])) if share else None


def _channel(text: str, whole: float) -> float:
    value = 0.0 if text == "none" else number(text, whole)
    return _required(angle(text) if value is None and whole == 360 else value)
