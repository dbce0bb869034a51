"""Clips, masks, gradients and transforms."""

import math
from typing import NamedTuple

from plainview.content.css.colors import Color, color
from plainview.content.css.lengths import VIEWPORT_WIDTH, Font, angle, length, number
from plainview.content.css.properties import Values
from plainview.content.css.shorthands import four_sides
from plainview.content.css.syntax import cached, function, split
from plainview.content.strip.thresholds import SLIT

# A box's own size is not known, so a clip must be empty for a small box and for a very large one.
_BOX_SIZES = (8.0, 4 * VIEWPORT_WIDTH)


@cached
def is_empty_clip(value: str, font: Font) -> bool:
    name, arguments = function(value)
    edges = [length(edge, font) for part in split(arguments, ",") for edge in split(part, " ")]
    if name != "rect" or len(edges) != 4:
        return False
    top, right, bottom, left = edges
    return any(end is not None and end - max(start or 0, 0) <= SLIT for start, end in ((top, bottom), (left, right)))


@cached
def is_empty_clip_path(value: str, font: Font) -> bool:
    shapes = [shape for shape in map(function, split(value, " ")) if shape[0]]
    return bool(shapes) and all(_opening(*shapes[0], font, size) <= SLIT for size in _BOX_SIZES)


def _opening(name: str, arguments: str, font: Font, size: float) -> float:
    """How wide a shape is at its narrowest, in a square box. NaN if that can't be told."""

    def pixels(text: str) -> list[float]:
        return [math.nan if (value := length(word, font, size)) is None else value for word in split(text, " ")]

    arguments = f" {arguments}".partition(" round ")[0].partition(" at ")[0]
    match name, pixels(" ".join(four_sides(arguments)) if name == "inset" else arguments):
        case "inset", [top, right, bottom, left]:
            return min(size - top - bottom, size - left - right)
        case "rect", [top, right, bottom, left]:
            return min(bottom - top, right - left)
        case "xywh", [_, _, width, height]:
            return min(width, height)
        case "circle" | "ellipse", [*radii] if radii:
            return 2 * min(radii)
        case "polygon", _:
            return _thickness([pixels(point) for point in split(arguments, ",") if point not in ("nonzero", "evenodd")])
    return math.nan


def _thickness(points: list[list[float]]) -> float:
    if not points or any(len(point) != 2 or math.isnan(sum(point)) for point in points):
        return math.nan
    x0, y0 = points[0]
    x1, y1 = max(points, key=lambda point: math.dist(point, points[0]))
    return max(abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) for x, y in points) / (
        math.hypot(x1 - x0, y1 - y0) or 1
    )


@cached
def image_colors(images: str, current: Color | None, dark: bool) -> tuple[Color, ...] | None:
    """The colour stops of a list of gradients. None if any layer is a picture."""
    colors: list[Color] = []
    for layer in split(images, ","):
        name, arguments = function(layer)
        if layer == "none":
            continue
        if not name.endswith("-gradient") or name == "-webkit-gradient":
            return None
        for index, stop in enumerate(split(arguments, ",")):
            parts = split(stop, " ")
            found = [paint for part in parts if (paint := color(part, current, dark))]
            is_setting = (index == 0 and "currentcolor" not in stop and "(" not in stop) or length(
                stop, whole=1.0
            ) is not None
            if not found and not is_setting:
                return None
            colors += found
    return tuple(dict.fromkeys(colors))


class Transform(NamedTuple):
    """What a transform does to the plane of the text. `shift` is NaN where it can't be told."""

    scale: tuple[float, float] = (1.0, 1.0)
    shift: tuple[float, float] = (0.0, 0.0)
    faces_away: bool = False
    turns_in_depth: bool = False
    only_moves: bool = True
    is_mild: bool = True  # distances keep their direction, and roughly their size


type _Matrix = list[list[float]]  # three rows of four


def transform_list(values: Values) -> str:
    """The separate transform properties and `transform` itself, as one list of functions."""
    steps = []
    if (move := values.get("translate", "none")) != "none":
        steps.append(f"translate({','.join(split(move, ' ')[:2])})")
    if (turn := values.get("rotate", "none")) != "none":
        *axis, amount = sorted(split(turn, " "), key=lambda word: word[-1].isalpha() and len(word) > 1) or [turn]
        steps.append(f"rotate3d({','.join([*axis, amount])})" if len(axis) == 3 else f"rotate{''.join(axis)}({amount})")
    if (size := values.get("scale", "none")) != "none":
        steps.append(f"scale({','.join(split(size, ' ')[:2])})")
    if (listed := values.get("transform", "none")) != "none":
        steps.append(listed)
    return " ".join(steps)


@cached
def transform(steps: str, font: Font, size: float) -> Transform:
    """Percentages are taken of `size`, on both axes."""
    matrix: _Matrix = _scaling(1, 1, 1)
    try:
        for step in split(steps, " "):
            other = [*_step(*function(step), font, size), [0, 0, 0, 1]]
            matrix = [
                [sum(a * b for a, b in zip(row, column, strict=True)) for column in zip(*other, strict=True)]
                for row in matrix
            ]
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return Transform((math.inf, math.inf), (math.nan, math.nan), only_moves=False, is_mild=False)
    (a, c, _, x), (b, d, _, y), (tilt_x, tilt_y, depth, _) = matrix
    width = math.hypot(a, b)
    height = abs(a * d - b * c) / width if width else 0.0
    only_moves = (a, b, c, d) == (1, 0, 0, 1)
    is_mild = 0.5 <= a <= 2 and 0.5 <= d <= 2 and abs(b) + abs(c) < 0.3
    return Transform((width, height), (x, y), depth < -0.01, bool(tilt_x or tilt_y), only_moves, is_mild)


def _step(name: str, arguments: str, font: Font, size: float) -> _Matrix:
    parts = split(arguments, ",")
    if name.startswith("translate"):
        x, y, _ = _spread(name, _known([length(part, font, size) for part in parts]), 0.0, 0.0)
        return [[1, 0, 0, x], [0, 1, 0, y], [0, 0, 1, 0]]
    if name.startswith("scale"):
        factors = _known([number(part) for part in parts])
        return _scaling(*_spread(name, factors, 1.0, factors[0]))
    if name.startswith("skew"):
        x, y, _ = _spread(name, [math.tan(math.radians(value)) for value in _known(list(map(angle, parts)))], 0.0, 0.0)
        return [[1, x, 0, 0], [y, 1, 0, 0], [0, 0, 1, 0]]
    if name.startswith("rotate"):
        axis = _spread("z" if name == "rotate" else name, _known([number(part) for part in parts[:-1]]) or [1.0], 0, 0)
        return _rotation(axis, math.radians(_known([angle(parts[-1])])[0]))
    entries = _known([number(part) for part in parts])
    if name == "matrix":
        a, b, c, d, x, y = entries
        return [[a, c, 0, x], [b, d, 0, y], [0, 0, 1, 0]]
    if name == "matrix3d" and entries[3::4] == [0, 0, 0, 1]:
        return [entries[row::4] for row in range(3)]
    raise ValueError("perspective is not followed")


def _known(values: list[float | None]) -> list[float]:
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        raise ValueError("an argument can't be told")
    return known


def _spread(name: str, values: list[float], neutral: float, second: float) -> list[float]:
    """A function's arguments as x, y and z."""
    if name[-1] in "xyz":
        (value,) = values
        return [value if axis == name[-1] else neutral for axis in "xyz"]
    return [*values, *[second, neutral][len(values) - 1 :]]


def _scaling(x: float, y: float, z: float) -> _Matrix:
    return [[x, 0, 0, 0], [0, y, 0, 0], [0, 0, z, 0]]


def _rotation(axis: list[float], radians: float) -> _Matrix:
    x, y, z = (value / math.hypot(*axis) for value in axis)
    sine, cosine = math.sin(radians), math.cos(radians)
    rest = 1 - cosine
    return [
        [cosine + x * x * rest, x * y * rest - z * sine, x * z * rest + y * sine, 0],
        [y * x * rest + z * sine, cosine + y * y * rest, y * z * rest - x * sine, 0],
        [z * x * rest - y * sine, z * y * rest + x * sine, cosine + z * z * rest, 0],
    ]
