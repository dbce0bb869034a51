"""Conversions between sRGB and the other colour spaces of CSS Color 4."""

import colorsys
import math
from collections.abc import Callable
from typing import NamedTuple

type Triple = tuple[float, float, float]
type _Step = Callable[[Triple], Triple]


class Space(NamedTuple):
    channels: str
    wholes: Triple  # what 100% means in each channel
    to_srgb: tuple[_Step, ...]
    from_srgb: tuple[_Step, ...]


def convert(color: Triple, steps: tuple[_Step, ...]) -> Triple:
    for step in steps:
        color = step(color)
    return color


def _each(function: Callable[[float], float]) -> _Step:
    """Apply a curve to each channel, mirrored for negative values."""

    def signed(value: float) -> float:
        return math.copysign(function(abs(value)), value)

    return lambda color: (signed(color[0]), signed(color[1]), signed(color[2]))


def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _matrix(*rows: Triple) -> tuple[_Step, _Step]:
    """Multiplication by a matrix, and by its inverse."""
    a, b, c = rows
    x, y, z = zip(_cross(b, c), _cross(c, a), _cross(a, b), strict=True)
    determinant = _dot(a, _cross(b, c))
    return (
        lambda v: (_dot(a, v), _dot(b, v), _dot(c, v)),
        lambda v: (_dot(x, v) / determinant, _dot(y, v) / determinant, _dot(z, v) / determinant),
    )


def _power(exponent: float) -> tuple[_Step, _Step]:
    return _each(lambda value: math.pow(value, exponent)), _each(lambda value: math.pow(value, 1 / exponent))


def _lab_to_xyz(lab: Triple) -> Triple:
    middle = (lab[0] + 16) / 116
    x, y, z = (
        f**3 if f > 6 / 29 else (116 * f - 16) / 903.3 for f in (middle + lab[1] / 500, middle, middle - lab[2] / 200)
    )
    return x * 0.9643, y, z * 0.8251


def _xyz_to_lab(xyz: Triple) -> Triple:
    x, y, z = (
        math.cbrt(v) if v > 0.008856 else (903.3 * v + 16) / 116 for v in (xyz[0] / 0.9643, xyz[1], xyz[2] / 0.8251)
    )
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def _hsl_to_srgb(hsl: Triple) -> Triple:
    return colorsys.hls_to_rgb(hsl[0] / 360 % 1, min(max(hsl[2] / 100, 0), 1), min(max(hsl[1] / 100, 0), 1))


def _srgb_to_hsl(rgb: Triple) -> Triple:
    hue, lightness, saturation = colorsys.rgb_to_hls(*rgb)
    return hue * 360, saturation * 100, lightness * 100


def _hwb_to_srgb(hwb: Triple) -> Triple:
    total = max(hwb[1] + hwb[2], 100)
    value = 1 - hwb[2] / total
    return colorsys.hsv_to_rgb(hwb[0] / 360 % 1, 1 - hwb[1] / total / value if value else 0, value)


def _space(channels: str, wholes: Triple, *pairs: tuple[_Step, _Step]) -> Space:
    return Space(channels, wholes, tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in reversed(pairs)))


_ENCODE = (
    _each(lambda v: 12.92 * v if v <= 0.0031308 else 1.055 * math.pow(v, 1 / 2.4) - 0.055),
    _each(lambda v: v / 12.92 if v <= 0.04045 else math.pow((v + 0.055) / 1.055, 2.4)),
)
_POLAR: tuple[_Step, _Step] = (
    lambda c: (c[0], c[1] * math.cos(math.radians(c[2])), c[1] * math.sin(math.radians(c[2]))),
    lambda c: (c[0], math.hypot(c[1], c[2]), math.degrees(math.atan2(c[2], c[1])) % 360),
)
_XYZ = _matrix((3.24097, -1.53738, -0.49861), (-0.96924, 1.87597, 0.04156), (0.05563, -0.20398, 1.05697)), _ENCODE
_D50 = _matrix((3.13414, -1.61739, -0.49066), (-0.9788, 1.91625, 0.03344), (0.07196, -0.22898, 1.40539)), _ENCODE
_P3 = _matrix((1.22494, -0.22494, 0), (-0.04206, 1.04206, 0), (-0.01964, -0.07864, 1.09827))
_A98 = _matrix((1.39836, -0.39836, 0), (0, 1, 0), (0, -0.04293, 1.04293))
_PROPHOTO = _matrix((2.03438, -0.72764, -0.30674), (-0.22883, 1.23174, -0.00292), (-0.00856, -0.15327, 1.16183))
_REC2020 = _matrix((1.66049, -0.58764, -0.07285), (-0.12455, 1.1329, -0.00835), (-0.01815, -0.10058, 1.11873))
_LAB = (_lab_to_xyz, _xyz_to_lab), *_D50
_OKLAB = (
    _matrix((1, 0.39634, 0.2158), (1, -0.10556, -0.06385), (1, -0.08948, -1.29149)),
    _power(3),
    _matrix((4.07674, -3.30771, 0.23097), (-1.26844, 2.60976, -0.34132), (-0.0042, -0.70342, 1.70761)),
    _ENCODE,
)
_UNIT = (1, 1, 1)

# Those with a function of their own, as in `oklch(...)`.
FUNCTIONS = {
    "rgb": _space("rgb", (255, 255, 255), (_each(lambda v: v / 255), _each(lambda v: v * 255))),
    "hsl": _space("hsl", (360, 100, 100), (_hsl_to_srgb, _srgb_to_hsl)),
    "hwb": _space(
        "hwb", (360, 100, 100), (_hwb_to_srgb, lambda c: (_srgb_to_hsl(c)[0], min(c) * 100, 100 - max(c) * 100))
    ),
    "lab": _space("lab", (100, 125, 125), *_LAB),
    "lch": _space("lch", (100, 150, 360), _POLAR, *_LAB),
    "oklab": _space("lab", (1, 0.4, 0.4), *_OKLAB),
    "oklch": _space("lch", (1, 0.4, 360), _POLAR, *_OKLAB),
}
# Those named in `color(...)`.
PREDEFINED = {
    "srgb": _space("rgb", _UNIT),
    "srgb-linear": _space("rgb", _UNIT, _ENCODE),
    "display-p3": _space("rgb", _UNIT, (_ENCODE[1], _ENCODE[0]), _P3, _ENCODE),
    "a98-rgb": _space("rgb", _UNIT, _power(2.2), _A98, _ENCODE),
    "prophoto-rgb": _space("rgb", _UNIT, _power(1.8), _PROPHOTO, _ENCODE),
    "rec2020": _space("rgb", _UNIT, _power(2.2), _REC2020, _ENCODE),
    "xyz": _space("xyz", _UNIT, *_XYZ),
    "xyz-d65": _space("xyz", _UNIT, *_XYZ),
    "xyz-d50": _space("xyz", _UNIT, *_D50),
}
