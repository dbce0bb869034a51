"""Reads the slides of a PPTX file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from plainview.content.formats.office.drawing import (
    FILLS,
    POINTS_PER_EMU,
    Palette,
    box_of,
    hidden_shape,
    read_body,
    read_descriptions,
    read_drawing,
)
from plainview.content.formats.office.parts import (
    Element,
    Package,
    Paragraph,
    Part,
    attribute,
    child,
    children,
    descendants,
    first,
    is_false,
    local,
    number,
)
from plainview.content.formats.office.sight import (
    OFF_THE_PAGE,
    PAPER,
    UNKNOWN,
    Backdrop,
    Box,
    Pictures,
    behind,
    painted,
    patchy,
    points,
)

_SHAPES = ("sp", "pic", "graphicFrame", "cxnSp")
_GROUPS = ("grpSp", "AlternateContent", "Choice", "Fallback")
# Each shape is compared with every other. On a slide with more, colours and covers are not judged.
_MOST_SHAPES = 400


@dataclass(frozen=True)
class _Shape:
    """`lineage` is the shape, and the placeholders of the layout and the master that it takes after."""

    lineage: list[Element]
    box: Box | None
    fill: Backdrop
    hidden: str

    @property
    def is_rectangle(self) -> bool:
        properties = child(self.lineage[0], "spPr")
        is_upright = not number(attribute(child(properties, "xfrm"), "rot"))
        return is_upright and attribute(child(properties, "prstGeom"), "prst") == "rect"

    def covers(self, box: Box | None) -> bool:
        is_opaque = self.fill not in ((), UNKNOWN) and all(colour.alpha == 1 for colour in self.fill)
        return bool(is_opaque and not self.hidden and self.box and box and self.box.holds(box) and self.is_rectangle)


def read_slides(package: Package, pictures: Pictures) -> Iterator[Paragraph]:
    for deck in package.of_kind("presentation"):
        listed = {package.target(deck, entry) for entry in children(child(deck.root, "sldIdLst"))}
        size = [points(attribute(child(deck.root, "sldSz"), key), POINTS_PER_EMU) for key in ("cx", "cy")]
        for part in package.of_kind("sld"):
            hidden = "hidden slide" if is_false(attribute(part.root, "show")) or part.name not in listed else ""
            slide = _Slide(package, pictures, part, Box(0, 0, *size) if all(size) else None)
            yield from slide.read(hidden)
            for attached in package.linked(part, "notes", "chartSpace", "dataModel", "drawing") if hidden else ():
                yield from read_drawing(attached, slide.palette, hidden)
        break


class _Slide:
    def __init__(self, package: Package, pictures: Pictures, part: Part, page: Box | None) -> None:
        layouts = package.linked(part, "sldLayout")[:1]
        masters = [master for layout in layouts for master in package.linked(layout, "sldMaster")[:1]]
        self._parts, self._page = [part, *layouts, *masters], page
        self._master = first(master.root for master in masters)
        theme = first(theme.root for master in masters for theme in package.linked(master, "theme"))
        overrides = (child(layer.root, "clrMapOvr", "overrideClrMapping") for layer in self._parts)
        self.palette = Palette(package, pictures, theme, first([*overrides, child(self._master, "clrMap")]))

    def read(self, hidden: str) -> Iterator[Paragraph]:
        part = self._parts[0]
        scenery = [
            shape
            for layer in reversed(self._parts[1:])
            for shape in self._shapes(layer, child(layer.root, "cSld", "spTree"))
            if _placeholder(shape.lineage[0]) is None
        ]
        shapes = scenery + list(self._shapes(part, child(part.root, "cSld", "spTree")))
        is_crowded, background = len(shapes) > _MOST_SHAPES, self._background()
        drawn = [(one.box, () if one.hidden else one.fill if one.is_rectangle else patchy(one.fill)) for one in shapes]
        # An animation may bring a shape in, or take its cover away.
        animated = {attribute(target, "spid") for target in descendants(child(part.root, "timing"), "spTgt")}
        for index, shape in enumerate(shapes[len(scenery) :], len(scenery)):
            element, reason = shape.lineage[0], hidden or shape.hidden
            if not reason and attribute(first(descendants(element, "cNvPr")), "id") not in animated:
                reason = self._misplaced(shape, [] if is_crowded or animated else shapes[index + 1 :])
            backdrop = UNKNOWN if is_crowded else behind(shape.box, background, drawn[:index])
            for body in descendants(element, "txBody"):
                fill = shape.fill if local(element) == "sp" else self._cell_fill(body, element)
                inherited = partial(self._inherited, shape)
                yield from read_body(part, body, self.palette, painted(fill, backdrop), reason, inherited)
            if reason:
                yield from read_descriptions(part, element, reason)

    def _misplaced(self, shape: _Shape, above: list[_Shape]) -> str:
        if self._page and shape.box and not self._page.meets(shape.box):
            return OFF_THE_PAGE
        has_text = child(shape.lineage[0], "txBody") is not None
        return "covered by a shape" if has_text and any(other.covers(shape.box) for other in above) else ""

    def _background(self) -> Backdrop:
        for layer in self._parts:
            background = child(layer.root, "cSld", "bg")
            fill = first([*children(child(background, "bgPr"), *FILLS), child(background, "bgRef")])
            if fill is not None:
                return painted(self.palette.fill(layer, fill), PAPER)
        return PAPER

    def _cell_fill(self, body: Element, table: Element) -> Backdrop:
        own = first(children(child(body.getparent(), "tcPr"), *FILLS))
        is_styled = own is None and first(descendants(table, "tableStyleId")) is not None
        return UNKNOWN if is_styled else self.palette.fill(self._parts[0], own)

    def _shapes(self, part: Part, group: Element | None) -> Iterator[_Shape]:
        """In the order in which they are drawn, and placed as in the group's parent."""
        transform = child(group, "grpSpPr", "xfrm") if group is not None and local(group) == "grpSp" else None
        outer, inner = box_of(transform), box_of(transform, "chOff", "chExt")
        hidden = "" if group is None else hidden_shape(group)
        for element in children(group, *_SHAPES, *_GROUPS):
            for shape in self._shapes(part, element) if local(element) in _GROUPS else [self._shape(part, element)]:
                yield _Shape(shape.lineage, _placed(shape.box, inner, outer), shape.fill, hidden or shape.hidden)

    def _shape(self, part: Part, element: Element) -> _Shape:
        lineage = [element]
        for layer in self._parts[1:] if part is self._parts[0] and _placeholder(element) is not None else ():
            key = _kind if layer.kind == "sldMaster" else lambda shape: attribute(_placeholder(shape), "idx") or "0"
            others = (other for other in children(child(layer.root, "cSld", "spTree"), "sp") if _kind(other))
            lineage += [other for other in others if key(other) == key(lineage[-1])][:1]
        box = box_of(
            first(found for shape in lineage for found in (child(shape, "spPr", "xfrm"), child(shape, "xfrm")))
        )
        fill = UNKNOWN if local(element) == "graphicFrame" else self.palette.shape_fill(part, *lineage)
        return _Shape(lineage, box, fill, hidden_shape(element))

    def _inherited(self, shape: _Shape, level: str) -> list[Element | None]:
        if local(shape.lineage[0]) != "sp":  # A table's style has colours of its own.
            return []
        style = {"title": "titleStyle", "body": "bodyStyle"}.get(_kind(shape.lineage[-1]), "otherStyle")
        lists = [child(other, "txBody", "lstStyle") for other in shape.lineage[1:]]
        lists.append(child(self._master, "txStyles", style))
        return [child(shape.lineage[0], "style", "fontRef"), *(child(levels, level, "defRPr") for levels in lists)]


def _placeholder(shape: Element) -> Element | None:
    return child(first(children(shape)), "nvPr", "ph")


def _kind(shape: Element) -> str:
    """Which of the master's placeholders a shape takes after. Empty if it is none."""
    if (placeholder := _placeholder(shape)) is None:
        return ""
    kind = attribute(placeholder, "type")
    return kind if kind in ("dt", "ftr", "sldNum") else "title" if kind in ("title", "ctrTitle") else "body"


def _placed(box: Box | None, inner: Box | None, outer: Box | None) -> Box | None:
    if not (box and inner and outer and inner.width and inner.height):
        return box
    across, down = outer.width / inner.width, outer.height / inner.height
    left, top = outer.left + (box.left - inner.left) * across, outer.top + (box.top - inner.top) * down
    return Box(left, top, box.width * across, box.height * down)
