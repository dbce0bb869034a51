"""An element's own box: how it is laid out, whether it has any room, and whether it leaves its place."""

import math
from typing import NamedTuple

from plainview.content.css.defaults import ROLE
from plainview.content.css.lengths import VIEWPORT_HEIGHT, VIEWPORT_WIDTH, Font, length, number
from plainview.content.css.properties import SIDES, Values
from plainview.content.css.syntax import UNKNOWN, words
from plainview.content.strip.static.shapes import transform, transform_list
from plainview.content.strip.thresholds import SLIT


class Axis(NamedTuple):
    number: int
    start: str
    end: str
    size: str
    overflow: str
    viewport: float


ACROSS = Axis(0, "left", "right", "width", "overflow-x", VIEWPORT_WIDTH)
DOWN = Axis(1, "top", "bottom", "height", "overflow-y", VIEWPORT_HEIGHT)

_INLINE = words("inline ruby ruby-text math") | {"inline flow", "inline list-item", "flow inline", UNKNOWN}
_MOVERS = frozenset({*SIDES, *(f"margin-{side}" for side in SIDES), "padding-left"})
_LEAST_MARGINS = [(f"margin-{side}", -8 if side in DOWN else -40) for side in SIDES]
_TRANSFORMS = words("transform translate rotate scale")
_CONTAINERS = words("filter backdrop-filter perspective will-change contain content-visibility transform-style")
_NEUTRAL = words("none auto visible flat normal")
_SIZES = words("width height max-width max-height flex-basis contain container-type")


class Box:
    """`among` is how the parent lays out its children: flow, row, column, grid, or shut for a grid row of no height."""

    __slots__ = ("among", "display", "font", "kind", "out_of_flow", "position", "role", "transforms", "values")

    def __init__(self, values: Values, font: Font, among: str) -> None:
        self.values = values
        self.font = font
        self.among = among
        self.role = values.get(ROLE, "")
        self.display = values.get("display", "inline")
        self.position = "static" if self.display == "contents" else values.get("position", "static")
        self.out_of_flow = self.position in ("absolute", "fixed")
        self.kind = self._kind()
        is_transformable = self.kind not in ("inline", "contents") and not _TRANSFORMS.isdisjoint(values)
        self.transforms = transform_list(values) if is_transformable else ""

    def _kind(self) -> str:
        """One of contents, inline, table (it grows to fit), atomic (a box in a line or a row) and block."""
        display = self.display
        if display == "contents" or self.role == "span":
            return "contents" if display == "contents" else "inline"
        is_lifted = self.out_of_flow or self.among != "flow" or self.values.get("float", "none") != "none"
        if (
            (self.role == "table" and display != "block")
            or display in ("table", "inline-table")
            or ("table" in display and not is_lifted)
        ):
            return "table"
        if is_lifted:
            return "atomic"
        if display in _INLINE:
            return "atomic" if self.role else "inline"
        return "atomic" if "inline" in display else "block"

    @property
    def layout(self) -> str:
        if self.kind == "contents":
            return self.among
        if "grid" in self.display:
            is_shut = self.values.get("grid-template-rows") in ("0fr", "0px", "0") and self.pixels("height") is None
            return "shut" if is_shut and not self.pixels("min-height") else "grid"
        if "flex" in self.display or "-box" in self.display:
            return "column" if "column" in self.values.get("flex-direction", "") else "row"
        return "flow"

    @property
    def holds_fixed(self) -> bool:
        """Whether it may be the containing block of fixed descendants."""
        if self.transforms:
            return True
        return not _CONTAINERS.isdisjoint(self.values) and any(self.has(name) for name in _CONTAINERS)

    @property
    def surely_holds_fixed(self) -> bool:
        return bool(self.transforms and UNKNOWN not in self.transforms) or self._contains("paint")

    @property
    def zoom(self) -> float:
        """Infinite if it can't be told."""
        value = self.values.get("zoom")
        return 1.0 if value is None else math.inf if value == UNKNOWN else number(value) or 1.0

    @property
    def is_positioned(self) -> bool:
        return self.position not in ("static", UNKNOWN)

    def has(self, name: str) -> bool:
        return self.values.get(name, "none") not in _NEUTRAL

    def pixels(self, name: str, whole: float = math.nan) -> float | None:
        value = self.values.get(name)
        return None if value is None else length(value, self.font, whole)

    def clips(self, axis: Axis) -> bool:
        if self.kind in ("inline", "contents") or self.role in ("root", "body") or self.has("overflow-clip-margin"):
            return False
        other = self.values.get((DOWN if axis is ACROSS else ACROSS).overflow, "visible")
        own = self.values.get(axis.overflow, "visible")
        return own not in ("visible", UNKNOWN) or other not in ("visible", "clip", UNKNOWN) or self._contains("paint")

    def room(self, axis: Axis) -> float:
        """The most that the content box can measure."""
        if self.kind in ("inline", "contents", "table") or self.role == "table":
            return math.inf
        # A percentage of a height that is not definite counts as auto.
        whole = axis.viewport if axis is ACROSS or self.out_of_flow else math.inf
        size = self._preferred(axis, whole)
        if (limit := self._definite(f"max-{axis.size}", whole)) is not None:
            size = min(size, limit)
        if self.has(f"min-{axis.size}"):
            floor = self.pixels(f"min-{axis.size}", axis.viewport)
            size = math.inf if floor is None else max(size, floor)
        if self.values.get("box-sizing") == "border-box":
            size -= sum(self.pixels(f"padding-{side}", 0.0) or 0 for side in (axis.start, axis.end))
        return max(size, 0.0)

    def _definite(self, name: str, whole: float) -> float | None:
        return None if math.isinf(whole) and "%" in self.values.get(name, "") else self.pixels(name, whole)

    def _preferred(self, axis: Axis, whole: float) -> float:
        size = self._definite(axis.size, whole)
        if self.among == ("row" if axis is ACROSS else "column") and not self.out_of_flow:
            if number(self.values.get("flex-grow", "0")) != 0:
                return math.inf
            if self.has("flex-basis"):
                size = self._definite("flex-basis", whole)
        is_sized_by_content = axis is DOWN and not self.out_of_flow and self.among == "flow"
        is_contained = self._contains("size") or self.values.get("container-type") == "size"
        if size is None and is_sized_by_content and is_contained and not self.has(axis.size):
            return math.inf if self.has("contain-intrinsic-size") or self.has("aspect-ratio") else 0.0
        return math.inf if size is None else size

    def _contains(self, aspect: str) -> bool:
        contained = self.values.get("contain", "").split()
        return aspect in contained or "strict" in contained or (aspect == "paint" and "content" in contained)

    def shut_axis(self) -> Axis | None:
        """The axis, if any, along which the box clips away the content that flows in it."""
        if not _SIZES.isdisjoint(self.values):
            for axis in (ACROSS, DOWN):
                if self.clips(axis) and self.room(axis) + self.padding(axis.end) <= SLIT:
                    return axis
        return None

    def padding(self, side: str) -> float:
        if f"padding-{side}" not in self.values:
            return 0.0
        pixels = self.pixels(f"padding-{side}", VIEWPORT_WIDTH)
        return math.inf if pixels is None else pixels

    def spills(self) -> bool:
        """Whether the box is too small for a word, and lets its content lie over its neighbours."""
        if _SIZES.isdisjoint(self.values):
            return False
        return any(
            self.room(axis) < ems * self.font.size and not self.clips(axis) for axis, ems in ((ACROSS, 3), (DOWN, 1))
        )

    def strays(self) -> bool:
        """Whether the box may lie over something other than its ancestors."""
        values = self.values
        if self.out_of_flow or self.position in ("sticky", UNKNOWN):
            return True
        if self.among == "grid" and self.has("grid-row-start"):
            return True
        if self.transforms and transform(self.transforms, self.font, VIEWPORT_WIDTH)[:2] != ((1, 1), (0, 0)):
            return True
        if _MOVERS.isdisjoint(values):
            return False
        if self.position == "relative" and any(not abs(self._offset(side)) < 8 for side in SIDES if side in values):
            return True
        return any(not self._offset(name) > least for name, least in _LEAST_MARGINS if name in values)

    def may_leave(self, axis: Axis) -> bool:
        """Whether it is moved far enough to be worth working out where it ends up."""
        if self.transforms:
            shift = transform(self.transforms, self.font, 100.0).shift[axis.number]
            if abs(shift) > 50:
                return True
        if _MOVERS.isdisjoint(self.values):
            return False
        shift = self._offset(f"margin-{axis.start}") + self._offset(f"padding-{axis.start}")
        if self.out_of_flow or self.position == "relative":
            shift += self._offset(axis.start) or -self._offset(axis.end)
        if self.out_of_flow and axis.start not in self.values and self._offset(axis.end) < -30:
            return True
        return shift <= -30 or shift >= 100 if self.out_of_flow else shift <= -100 or shift >= 1000

    def _offset(self, name: str) -> float:
        if self.values.get(name, "auto") == "auto":
            return 0.0
        pixels = self.pixels(name, VIEWPORT_WIDTH)
        return math.nan if pixels is None else pixels
