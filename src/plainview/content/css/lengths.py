"""Numbers, lengths, angles and times, with calc() and its relatives."""

import math
import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from plainview.content.css.limits import check_nesting
from plainview.content.css.syntax import cached

VIEWPORT_WIDTH, VIEWPORT_HEIGHT = 1280.0, 800.0
MEDIUM = 16.0
NUMBER = r"[-+]?(?:[0-9]*+\.[0-9]++|[0-9]++)(?:e[-+]?[0-9]++)?"

type Kind = Literal["number", "length", "angle", "time"]
type _Quantity = tuple[float, Kind]


class Font(NamedTuple):
    """What relative units refer to. A size that can't be told is NaN."""

    size: float = MEDIUM
    root_size: float = MEDIUM


DEFAULT_FONT = Font()

_LARGEST = 33_554_432.0  # where Chromium clamps a length
_PIXELS = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "q": 96 / 101.6} | {
    prefix + unit: size / 100
    for prefix in ("v", "sv", "lv", "dv", "cq")
    for units, size in ((("w", "i", "max"), VIEWPORT_WIDTH), (("h", "b", "min"), VIEWPORT_HEIGHT))
    for unit in units
}
_EMS = {"em": 1, "ex": 0.5, "ch": 0.5, "cap": 0.7, "ic": 1, "lh": 1.2}
_OTHER_UNITS: dict[str, _Quantity] = {
    "": (1, "number"),
    "deg": (1, "angle"),
    "grad": (0.9, "angle"),
    "rad": (180 / math.pi, "angle"),
    "turn": (360, "angle"),
    "s": (1, "time"),
    "ms": (0.001, "time"),
}
_CONSTANTS = {"pi": math.pi, "e": math.e, "infinity": _LARGEST, "-infinity": -_LARGEST, "nan": 0.0}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "(": float,
    "calc(": float,
    "-webkit-calc(": float,
    "min(": lambda *values: min(values),
    "max(": lambda *values: max(values),
    "clamp(": lambda low, value, high: max(low, min(value, high)),
    "abs(": abs,
    "hypot(": math.hypot,
    "mod(": lambda value, step: value % step,
    "rem(": math.fmod,
    "round(": lambda value, step=1: math.floor(value / step + 0.5) * step,
    "pow(": math.pow,
    "sqrt(": math.sqrt,
}
_COMMONEST: dict[str, float | None] = {"0": 0.0, "auto": None, "none": None, "normal": None}
_COMMONEST |= {f"{pixels}px": float(pixels) for pixels in range(-100, 1501)}
_DIMENSION = re.compile(rf"({NUMBER})([a-z]*|%)")
_TOKEN = re.compile(rf" [-+] |{NUMBER}(?:[a-z]+|%)?|[-a-z]*+\(|[-a-z]+|[^ ]")


def length(text: str, font: Font = DEFAULT_FONT, whole: float = math.nan) -> float | None:
    """In pixels, with percentages taken of `whole`. None if it is no length or can't be told."""
    if text in _COMMONEST:
        return _COMMONEST[text]
    return _of_kind(text, "length", font, (whole, "length"))


def number(text: str, whole: float = 1.0) -> float | None:
    return 1.0 if text == "1" else _of_kind(text, "number", DEFAULT_FONT, (whole, "number"))


def angle(text: str) -> float | None:
    """In degrees."""
    return _of_kind(text, "angle", DEFAULT_FONT, (math.nan, "angle"))


def seconds(text: str) -> float | None:
    return None if text == "0" else _of_kind(text, "time", DEFAULT_FONT, (math.nan, "time"))


@cached
def _of_kind(text: str, kind: Kind, font: Font, whole: _Quantity) -> float | None:
    try:
        if match := _DIMENSION.fullmatch(text):
            value, found = _dimension(match, font, whole)
            if found == "number" and value == 0:
                return 0.0
        elif text.endswith(")") and text[0] != "(":
            value, found = _Calculation(text, font, whole).result()
        else:
            return None
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    return max(-_LARGEST, min(value, _LARGEST)) if found == kind and not math.isnan(value) else None


def _dimension(match: re.Match[str], font: Font, whole: _Quantity) -> _Quantity:
    value, unit = float(match[1]), match[2]
    scale: _Quantity
    if unit == "%":
        scale = whole[0] / 100, whole[1]
    elif unit in _PIXELS:
        scale = _PIXELS[unit], "length"
    elif unit in _EMS:
        scale = _EMS[unit] * font.size, "length"
    elif unit[:1] == "r" and unit[1:] in _EMS:
        scale = _EMS[unit[1:]] * font.root_size, "length"
    else:
        scale = _OTHER_UNITS[unit]
    return value and value * scale[0], scale[1]


class _Calculation:
    def __init__(self, text: str, font: Font, whole: _Quantity) -> None:
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]
        self._font = font
        self._whole = whole

    def result(self) -> _Quantity:
        quantity = self._term(0)
        if self._tokens != [""]:
            raise ValueError("text after the function")
        return quantity

    def _sum(self, depth: int) -> _Quantity:
        value, kind = self._product(depth)
        while self._tokens[-1] in (" + ", " - "):
            sign = 1 if self._tokens.pop() == " + " else -1
            other, other_kind = self._product(depth)
            if other_kind != kind:
                raise ValueError("mixed kinds")
            value += sign * other
        return value, kind

    def _product(self, depth: int) -> _Quantity:
        value, kind = self._term(depth)
        while self._tokens[-1] in ("*", "/"):
            operator = self._tokens.pop()
            other, other_kind = self._term(depth)
            if operator == "*":
                value, kind = value * other, other_kind if kind == "number" else kind
            else:
                value, kind = value / other if other else value * _LARGEST, "number" if kind == other_kind else kind
        return value, kind

    def _term(self, depth: int) -> _Quantity:
        token = self._tokens.pop()
        if match := _DIMENSION.fullmatch(token):
            return _dimension(match, self._font, self._whole)
        if token in _CONSTANTS:
            return _CONSTANTS[token], "number"
        function = _FUNCTIONS[token]
        check_nesting(depth)
        arguments = [self._sum(depth + 1)]
        while (token := self._tokens.pop()) == ",":
            arguments.append(self._sum(depth + 1))
        if token != ")" or any(kind != arguments[0][1] or math.isnan(value) for value, kind in arguments):
            raise ValueError("bad arguments")
        return function(*(value for value, _ in arguments)), arguments[0][1]
