"""What an element does to everything inside it: removing, clipping, fading and shrinking."""

from typing import NamedTuple

from plainview.content.css.colors import BLACK
from plainview.content.css.lengths import VIEWPORT_WIDTH, length, number
from plainview.content.css.syntax import UNKNOWN, function, split, words
from plainview.content.strip.static.box import DOWN, Box
from plainview.content.strip.static.shapes import image_colors, is_empty_clip, is_empty_clip_path, transform
from plainview.content.strip.thresholds import FAINT, SLIT
from plainview.content.values import Concealment


class Effects(NamedTuple):
    erased: Concealment | None = None  # and nothing inside can undo it
    opacity: float = 1.0
    scale: tuple[float, float] = (1.0, 1.0)
    blur: float = 0.0
    in_depth: bool = False  # a perspective or a 3D scene lets text that is edge-on here face the reader


class Confinement(NamedTuple):
    """Whether content is inside a box with no room. Positioned content escapes all but its containing blocks."""

    flowing: bool = False
    absolute: bool = False
    fixed: bool = False
    by_padding: bool = False  # there is room, but only for content that moves back into the padding


_PROPERTIES = words(
    "opacity filter clip clip-path mask-image zoom transform scale rotate translate perspective transform-style"
)


def effects_style(parent: Effects, box: Box) -> Effects:
    values = box.values
    if _PROPERTIES.isdisjoint(values):
        return parent
    erased, opacity, (across, down), blur, in_depth = parent
    across, down = across * box.zoom, down * box.zoom
    if box.kind == "contents":
        return parent._replace(scale=(across, down))
    opacity *= _fraction(values.get("opacity", "1"))
    for name, amount in map(function, split(values.get("filter", ""), " ")):
        opacity *= _fraction(amount) if name == "opacity" else 1
        blur += (length(amount, box.font) or 0) if name == "blur" else 0
    if box.transforms:
        turned = transform(box.transforms, box.font, VIEWPORT_WIDTH)
        is_scene = values.get("transform-style") == "preserve-3d"
        if not (turned.turns_in_depth and (in_depth or is_scene)):
            across, down = across and across * turned.scale[0], down and down * turned.scale[1]
        if turned.faces_away and not in_depth and not is_scene and values.get("backface-visibility") == "hidden":
            erased = erased or Concealment("turned to face away")
    in_depth = in_depth or box.has("perspective") or box.has("transform-style")
    return Effects(erased or _cut_away(box), opacity, (across, down), blur, in_depth)


def _fraction(text: str) -> float:
    value = number(text)
    return 1.0 if value is None else min(max(value, 0.0), 1.0)


def _cut_away(box: Box) -> Concealment | None:
    values = box.values
    if box.out_of_flow and box.has("clip") and is_empty_clip(values["clip"], box.font):
        return Concealment("clipped away", screen_reader_only=True)
    if box.has("clip-path") and is_empty_clip_path(values["clip-path"], box.font):
        return Concealment("clipped away by clip-path", screen_reader_only=True)
    stops = image_colors(values["mask-image"], BLACK, False) if box.has("mask-image") else None
    if stops and max(stop.alpha for stop in stops) <= FAINT:
        return Concealment("masked away")
    return None


def confinement_style(parent: Confinement, box: Box, *, strays: bool, has_no_height: bool) -> Confinement:
    """`has_no_height` says that the box's place or its lines leave it no height, if it was given none."""
    axis = box.shut_axis()
    if not axis and has_no_height and box.clips(DOWN) and box.padding("bottom") <= SLIT:
        axis = None if box.has("height") or box.pixels("min-height", DOWN.viewport) or box.has("aspect-ratio") else DOWN
    if not axis and not any(parent):
        return parent
    inside = {"absolute": parent.absolute, "fixed": parent.fixed, UNKNOWN: parent.fixed}.get(
        box.position, parent.flowing
    )
    by_padding = parent.by_padding and not box.out_of_flow
    if by_padding and strays:
        inside = by_padding = False
    if axis and (by_padding or not inside):
        inside, by_padding = True, box.padding(axis.start) > SLIT
    sealed = inside and not by_padding
    return Confinement(
        inside,
        sealed if box.is_positioned or box.surely_holds_fixed else parent.absolute,
        sealed if box.surely_holds_fixed else parent.fixed,
        by_padding,
    )
