"""Whether text of some size and colour, in some place, would be seen. Lengths are in points."""

import io
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from plainview.content.css.colors import BLACK, TRANSPARENT, Color
from plainview.content.formats.office.parts import number
from plainview.content.limits import MAX_IMAGE_PIXELS
from plainview.content.strip.thresholds import FAINT, ILLEGIBLE, SLIT

# The colours that may lie behind some text. It is seen if it stands out from any of them.
type Backdrop = tuple[Color, ...]

WHITE = Color(1, 1, 1)
PAPER: Backdrop = (WHITE,)
# Every ink stands out from one of these.
UNKNOWN: Backdrop = (BLACK, WHITE)
OFF_THE_PAGE = "off the page"

_POINTS_PER_PIXEL = 0.75
_LENGTH = re.compile(r"(-?[\d.]+)\s*(pt|in|cm|mm|pc|px)")
_POINTS = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 7.2 / 2.54, "pc": 12, "px": _POINTS_PER_PIXEL}
_THUMBNAIL = (8, 8)


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def meets(self, other: "Box") -> bool:
        across = self.left <= other.right and other.left <= self.right
        return across and self.top <= other.bottom and other.top <= self.bottom

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


def points(length: str, per_unit: float = 1, default: float = 0) -> float:
    """A number with no unit counts in `per_unit` points."""
    if match := _LENGTH.fullmatch(length):
        return number(match[1]) * _POINTS[match[2]]
    return number(length, default / per_unit) * per_unit


def is_slit(length: float) -> bool:
    return length <= SLIT * _POINTS_PER_PIXEL


def unseen(size: float | None, ink: Color | None, backdrop: Backdrop) -> str:
    """Why such text would not be read, if so. None is a size or an ink that can't be told, or that the viewer picks."""
    if size is not None and size <= ILLEGIBLE * _POINTS_PER_PIXEL:
        return f"font size of {size:g} pt"
    return "same colour as its background" if ink and all(ink.distance(back) <= FAINT for back in backdrop) else ""


def painted(fill: Backdrop, behind: Backdrop) -> Backdrop:
    """What is seen where a fill, which may be empty or translucent, lies on a backdrop."""
    return _extremes(colour.over(back) for colour in fill for back in behind) if fill else behind


def patchy(fill: Backdrop) -> Backdrop:
    """The fill of a shape that is no rectangle, and so leaves parts of its box bare."""
    return (*fill, TRANSPARENT) if fill else ()


def either(*backdrops: Backdrop) -> Backdrop:
    return _extremes(colour for backdrop in backdrops for colour in backdrop)


def behind(box: Box | None, page: Backdrop, beneath: Sequence[tuple[Box | None, Backdrop]]) -> Backdrop:
    """The backdrop of a box, given the fills of the shapes that were drawn before it. None is a place not known."""
    for other, fill in beneath:
        if box is None or other is None or other.meets(box):
            is_covered = box and other and other.holds(box)
            page = painted(fill, page) if is_covered else either(page, painted(fill, page))
    return page


def _extremes(colours: Iterable[Color]) -> Backdrop:
    """An ink is furthest from a colour that is least or greatest in some channel, so the others need not be kept."""
    found = list(colours)
    ends = (end(found, key=lambda colour: colour[at]) for at in range(4) for end in (min, max))
    return tuple(dict.fromkeys(ends)) if found else ()


class Pictures:
    """The colours in the pictures of one file."""

    def __init__(self, members: dict[str, bytes]) -> None:
        self.fill = cache(lambda name: _colours(members[name]) if name in members else ())


def _colours(data: bytes) -> Backdrop:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "BMP")) as picture:
            if picture.width * picture.height > MAX_IMAGE_PIXELS:
                return UNKNOWN
            picture.thumbnail(_THUMBNAIL)
            channels = [value / 255 for value in picture.convert("RGBA").tobytes()]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return UNKNOWN
    return _extremes(Color(*channels[at : at + 4]) for at in range(0, len(channels), 4))
