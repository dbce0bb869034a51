"""Media, feature and container queries, for a desktop browser at 1280x800. None means that it can't be told."""

import operator
import re
from collections.abc import Callable, Iterable
from functools import partial

from plainview.content.css.declarations import NAMES, parse_declaration
from plainview.content.css.lengths import NUMBER, VIEWPORT_HEIGHT, VIEWPORT_WIDTH, length, number
from plainview.content.css.limits import check_nesting
from plainview.content.css.selectors import parse_selectors
from plainview.content.css.syntax import cached, function, split, unescape_names

type Truth = bool | None

_RANGES = {
    "width": VIEWPORT_WIDTH,
    "height": VIEWPORT_HEIGHT,
    "device-width": VIEWPORT_WIDTH,
    "device-height": VIEWPORT_HEIGHT,
    "aspect-ratio": VIEWPORT_WIDTH / VIEWPORT_HEIGHT,
    "device-aspect-ratio": VIEWPORT_WIDTH / VIEWPORT_HEIGHT,
    "resolution": 1,
    "-webkit-device-pixel-ratio": 1,
    "-webkit-transform-3d": 1,
    "color": 8,
    "color-index": 0,
    "monochrome": 0,
    "grid": 0,
}
_KEYWORDS = {
    "orientation": "landscape",
    "hover": "hover",
    "any-hover": "hover",
    "pointer": "fine",
    "any-pointer": "fine",
    "prefers-color-scheme": "light",
    "prefers-contrast": "no-preference",
    "prefers-reduced-motion": "no-preference",
    "prefers-reduced-transparency": "no-preference",
    "forced-colors": "none",
    "display-mode": "browser",
    "color-gamut": "srgb",
    "dynamic-range": "standard",
    "update": "fast",
    "overflow-block": "scroll",
    "overflow-inline": "scroll",
}
_COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}
_COMPARISON = re.compile(r" ?([<>]=?|=) ?")
_BOUND = re.compile(r"(-webkit-|)(min-|max-|)(.*)")
_RESOLUTION = re.compile(rf"({NUMBER})(dppx|x|dpi|dpcm)")
_MEDIA_TYPE = re.compile(r"(?:(not|only) )?(?!not )([-\w]+)(?: and (.+))?")


def all_of(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    return False if False in found else None if None in found else True


def _any_of(truths: Iterable[Truth]) -> Truth:
    return _negated(all_of(map(_negated, truths)))


def _negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


@cached
def media_matches(text: str) -> Truth:
    text = _tidy(text)
    return _any_of(map(_media_query, split(text, ","))) if text else True


@cached
def is_supported(text: str) -> Truth:
    return _condition(_tidy(text), _support)


@cached
def container_matches(text: str) -> Truth:
    """A container's size is not known, so only an answer that holds from very narrow to the whole window counts."""
    text = _tidy(text)
    if not text.startswith(("(", "not ")):
        return None
    widths = range(40, int(VIEWPORT_WIDTH) + 1, 40)
    answers = {_condition(text, partial(_feature, {"width": width, "inline-size": width})) for width in widths}
    return answers.pop() if len(answers) == 1 else None


def _tidy(text: str) -> str:
    return " ".join(unescape_names(text).lower().replace(")", ") ").split())


def _media_query(query: str) -> Truth:
    try:
        if match := _MEDIA_TYPE.fullmatch(query):
            truth = all_of([match[2] in ("all", "screen"), _condition(match[3], _media_feature) if match[3] else True])
            return _negated(truth) if match[1] == "not" else truth
        return _condition(query, _media_feature)
    except LookupError:  # A feature that the browser does not know fails its query, negated or not.
        return False


def _condition(text: str, test: Callable[[str], Truth], depth: int = 0) -> Truth:
    check_nesting(depth)
    parts = split(text, " ")

    def operand(part: str) -> Truth:
        name, inner = function(part)
        if name or not inner:
            return test(part)
        return _condition(inner, test, depth + 1) if inner.startswith(("(", "not ", "selector(")) else test(inner)

    if len(parts) == 2 and parts[0] == "not":
        return _negated(operand(parts[1]))
    joiners = set(parts[1::2])
    if len(parts) % 2 == 0 or joiners not in (set(), {"and"}, {"or"}):
        return False
    return (_any_of if "or" in joiners else all_of)([operand(part) for part in parts[::2]])


def _media_feature(text: str) -> Truth:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if name == "scripting":  # Some clients run scripts, and some don't.
        return None
    if name in _KEYWORDS:
        return value == _KEYWORDS[name] if colon else _KEYWORDS[name] not in ("none", "no-preference")
    truth = _feature(_RANGES, text)
    if truth is None:
        raise LookupError(text)
    return truth


def _feature(ranges: dict[str, float], text: str) -> Truth:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if colon and (bound := _BOUND.fullmatch(name)):
        parts = [bound[1] + bound[3], {"min-": ">=", "max-": "<=", "": "="}[bound[2]], value]
    else:
        parts = _COMPARISON.split(text)
    found = [ranges[part] if part in ranges else _amount(part) for part in parts[::2]]
    amounts = [amount for amount in found if amount is not None]
    if len(amounts) < len(found) or ranges.keys().isdisjoint(parts):
        return None
    if len(amounts) == 1:
        return amounts[0] != 0
    return all(_COMPARE[sign](a, b) for a, sign, b in zip(amounts, parts[1::2], amounts[1:], strict=False))


def _amount(text: str) -> float | None:
    if match := _RESOLUTION.fullmatch(text):
        return float(match[1]) / {"dpi": 96, "dpcm": 96 / 2.54}.get(match[2], 1)
    if len(ratio := split(text, "/")) == 2:
        above, below = map(number, ratio)
        return above / below if above is not None and below else None
    pixels = length(text)
    return number(text) if pixels is None else pixels


def _support(text: str) -> Truth:
    called, argument = function(text)
    if called == "selector":
        return parse_selectors(argument) is not None
    name, colon, value = (part.strip() for part in text.partition(":"))
    if called or name.startswith("--"):
        return None if called else True
    if not colon or name.startswith(("-moz-", "-ms-", "-o-")) or name == "-webkit-touch-callout":
        return False
    return bool(parse_declaration(value, NAMES[name])) if name in NAMES else None
