"""DrawingML, in which Word, Excel and PowerPoint all write colours, shapes and the text of shapes."""

import colorsys
from collections.abc import Callable, Iterator

from plainview.content.css.colors import TRANSPARENT, Color, color
from plainview.content.formats.office.parts import (
    GAP,
    Element,
    Package,
    Paragraph,
    Part,
    attribute,
    child,
    children,
    descendants,
    first,
    is_true,
    local,
    number,
)
from plainview.content.formats.office.sight import UNKNOWN, Backdrop, Box, Pictures, either, painted, points, unseen

POINTS_PER_EMU = 1 / 12700
FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")
_WHOLE = 100_000
_USUAL_MAP = {"bg1": "lt1", "tx1": "dk1", "bg2": "lt2", "tx2": "dk2"}


def rgb(digits: str) -> Color | None:
    return color(f"#{digits[-6:].lower()}") if len(digits) in (6, 8) else None


def share(text: str, default: float = 1) -> float:
    return number(text[:-1]) / 100 if text.endswith("%") else number(text, default * _WHOLE) / _WHOLE


def lightened(colour: Color, factor: float, offset: float) -> Color:
    hue, lightness, saturation = colorsys.rgb_to_hls(*colour[:3])
    return Color(*colorsys.hls_to_rgb(hue, min(max(lightness * factor + offset, 0), 1), saturation), colour.alpha)


def box_of(transform: Element | None, corner: str = "off", extent: str = "ext") -> Box | None:
    if child(transform, corner) is None:
        return None
    values = [(corner, "x"), (corner, "y"), (extent, "cx"), (extent, "cy")]
    return Box(*(points(attribute(child(transform, name), key), POINTS_PER_EMU) for name, key in values))


class Palette:
    """Resolves the colours of one part. `names` maps the roles of colours to their names in the theme."""

    def __init__(
        self, package: Package, pictures: Pictures, theme: Element | None, names: Element | None = None
    ) -> None:
        self._package, self._pictures, self._names = package, pictures, names
        self._theme = child(theme, "themeElements")

    def named(self, name: str) -> Color | None:
        name = attribute(self._names, name) or _USUAL_MAP.get(name, name)
        holder = first(entry for entry in children(child(self._theme, "clrScheme")) if local(entry) == name)
        return None if child(holder, "schemeClr") is not None else self.colour(holder)

    def colour(self, holder: Element | None) -> Color | None:
        """The colour that is the child of `holder`, if it can be told."""
        element = first(children(holder))
        value, kind = attribute(element), "" if element is None else local(element)
        if kind == "schemeClr":
            found = self.named(value)
        else:
            found = color(value.lower()) if kind == "prstClr" else rgb(attribute(element, "lastClr") or value)
        for change in children(element):
            found = found and _changed(found, local(change), share(attribute(change)))
        return found

    def fill(self, part: Part, element: Element | None) -> Backdrop:
        """The colours of one of FILLS, or of a reference to a fill of the theme."""
        kind = "noFill" if element is None or attribute(element, "idx") == "0" else local(element)
        if kind == "noFill":
            return ()
        if (picture := child(element, "blip")) is not None:
            return self._pictures.fill(self._package.target(part, picture))
        # Only the first of the theme's fills and backgrounds is sure to be plain.
        is_plain = kind in ("solidFill", "highlight") or attribute(element, "idx") in ("1", "1001")
        colours = [self.colour(holder) for holder in ([element] if is_plain else descendants(element, "gs"))]
        return tuple(filter(None, colours)) if colours and all(colours) else UNKNOWN

    def shape_fill(self, part: Part, *shapes: Element | None) -> Backdrop:
        """Of the first of the shapes that has one."""
        own = (fill for shape in shapes for fill in (*children(child(shape, "spPr"), *FILLS), *_other_fills(shape)))
        return self.fill(part, first(own))

    def ink(self, part: Part, properties: list[Element | None]) -> Color | None:
        """Of a run, whose nearest properties come first. None also if an outline or an effect may show it."""
        for holder in properties:
            if holder is not None and local(holder) == "fontRef" and len(holder):
                return self.colour(holder)
            if self.fill(part, first(children(child(holder, "ln"), *FILLS))) or children(child(holder, "effectLst")):
                return None
            if (fill := first(children(holder, *FILLS))) is not None:
                colours = self.fill(part, fill) or (TRANSPARENT,)
                return colours[0] if len(set(colours)) == 1 else None
        return None


def _other_fills(shape: Element | None) -> tuple[Element | None, ...]:
    return child(shape, "blipFill"), child(shape, "style", "fillRef")


def _changed(colour: Color, change: str, amount: float) -> Color:
    match change:
        case "alpha" | "alphaMod":
            return colour.faded(min(max(amount, 0), 1))
        case "lumMod" | "shade":
            return lightened(colour, amount, 0)
        case "lumOff":
            return lightened(colour, 1, amount)
        case "tint":
            return lightened(colour, amount, 1 - amount)
    return colour


def read_body(
    part: Part,
    body: Element,
    palette: Palette,
    backdrop: Backdrop,
    hidden: str,
    inherited: Callable[[str], list[Element | None]] = lambda _: [],
) -> Iterator[Paragraph]:
    """`inherited` gives the default properties of runs for the name of a level, nearest first."""
    scale = share(attribute(child(body, "bodyPr", "normAutofit"), "fontScale"))
    for paragraph in children(body, "p"):
        level = f"lvl{int(number(attribute(child(paragraph, 'pPr'), 'lvl'))) % 9 + 1}pPr"
        defaults = [child(paragraph, "pPr", "defRPr"), child(body, "lstStyle", level, "defRPr"), *inherited(level)]
        pieces = []
        for text in descendants(paragraph, "t", "br"):
            properties = [own := child(text.getparent(), "rPr"), *defaults]
            size = next(
                (number(size) / 100 * scale for holder in properties if (size := attribute(holder, "sz"))), None
            )
            # A link has the theme's colour for links, whatever its own is.
            ink = palette.ink(part, properties) if child(own, "hlinkClick") is None else palette.named("hlink")
            reason = hidden or unseen(size, ink, painted(palette.fill(part, child(own, "highlight")), backdrop))
            pieces.append(GAP if local(text) == "br" else part.piece(text, reason))
        yield Paragraph(part.name, pieces)


def hidden_shape(shape: Element) -> str:
    names = (child(holder, "cNvPr") for holder in children(shape) if local(holder).startswith("nv"))
    return "hidden shape" if is_true(attribute(first(names), "hidden")) else ""


def read_descriptions(part: Part, within: Element, hidden: str) -> Iterator[Paragraph]:
    """The alternative text of shapes that don't show."""
    for name in descendants(within, "cNvPr", "docPr"):
        for slot in ("@descr", "@title"):
            if name.get(slot[1:]) and not part.is_taken(name, slot):
                yield Paragraph(part.name, [part.piece(name, hidden, slot)])


def read_drawing(part: Part, palette: Palette, hidden: str = "", paper: Backdrop = UNKNOWN) -> Iterator[Paragraph]:
    """The text of a chart, a diagram, a sheet's shapes, notes or a layout, unless a reader has taken it.

    A shape is placed by the cells, so it may lie on any colour of the `paper`, and on any other shape.
    """
    if paper != UNKNOWN:
        for other in descendants(part.root, "sp", "pic", "graphicFrame"):
            fill = UNKNOWN if local(other) == "graphicFrame" else palette.shape_fill(part, other)
            paper = either(paper, painted(fill, paper))
    for body in descendants(part.root, "txBody", "rich", "t"):
        shape = body.getparent()
        texts = descendants(child(body, "p"), "t") if local(body) == "t" else descendants(body, "t")
        if shape is not None and any(not part.is_taken(text) for text in texts):
            backdrop = painted(palette.shape_fill(part, shape), paper)
            yield from read_body(part, body, palette, backdrop, hidden or hidden_shape(shape) * (part.kind == "wsDr"))
    if hidden:
        yield from read_descriptions(part, part.root, hidden)
        # A chart's own copy of its series and categories.
        values = (value for value in descendants(part.root, "v") if not part.is_taken(value))
        yield from (Paragraph(part.name, [part.piece(value, hidden)], "value") for value in values)
