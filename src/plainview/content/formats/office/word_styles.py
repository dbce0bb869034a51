"""The styles of a DOCX file, and what they make of a run."""

from collections.abc import Iterable, Sequence

from plainview.content.css.colors import TRANSPARENT, Color, color
from plainview.content.formats.office.drawing import Palette, lightened, rgb, share
from plainview.content.formats.office.parts import (
    Element,
    Package,
    attribute,
    child,
    children,
    descendants,
    first,
    is_false,
    is_true,
    number,
)
from plainview.content.formats.office.sight import UNKNOWN, Backdrop, either, painted, points, unseen

_THEME_NAMES = {
    "background1": "lt1",
    "background2": "lt2",
    "text1": "dk1",
    "text2": "dk2",
    "light1": "lt1",
    "light2": "lt2",
    "dark1": "dk1",
    "dark2": "dk2",
}
_MOST_ANCESTORS = 32


class Styles:
    def __init__(self, package: Package, palette: Palette) -> None:
        self.palette = palette
        # A glossary has styles of its own.
        sheets = [sheet for document in package.of_kind("document") for sheet in package.linked(document, "styles")]
        root = sheets[0].root if sheets else package.root("styles")
        self._by_id = {attribute(style, "styleId"): style for style in children(root, "style")}
        defaults = (name for name, style in self._by_id.items() if is_true(attribute(style, "default")))
        self.default_paragraph = next(
            (name for name in defaults if attribute(self._by_id[name], "type") == "paragraph"), ""
        )
        self._defaults = children(child(root, "docDefaults", "rPrDefault"), "rPr")
        self._chains: dict[tuple[str, str], list[Element]] = {}

    def chain(self, style: str, properties: str) -> list[Element]:
        """The properties of one kind in a style and in those that it is based on."""
        if (key := (style, properties)) not in self._chains:
            found: list[Element] = []
            for _ in range(_MOST_ANCESTORS):
                element = self._by_id.get(style) if style else None
                found += children(element, properties)
                style = attribute(child(element, "basedOn"))
            self._chains[key] = found
        return self._chains[key]

    def of_run(self, own: Element | None, inherited: Sequence[list[Element]]) -> list[list[Element]]:
        """Its own properties, then those of each style that applies."""
        style = self.chain(attribute(child(own, "rStyle")), "rPr")
        return [[] if own is None else [own], style, *inherited, self._defaults]

    def hidden_run(self, levels: list[list[Element]], backdrop: Backdrop, *, has_text: bool) -> str:
        chain = [properties for level in levels for properties in level]
        found = {str(entry.tag).rpartition("}")[2]: entry for properties in reversed(chain) for entry in properties}
        # A run may undo what a style hides, but another style can't.
        switches = [first(child(properties, "vanish") for properties in level) for level in levels if "vanish" in found]
        switches = switches[:1] if switches and switches[0] is not None else switches
        if any(switch is not None and not is_false(attribute(switch)) for switch in switches):
            return "hidden text"
        if not has_text:
            return ""
        length = attribute(found.get("szCs" if "rtl" in found or "cs" in found else "sz"))
        narrowing = min(number(attribute(found.get("w")).rstrip("%"), 100) / 100, 1)
        highlight = color(attribute(found.get("highlight")).lower().replace("darkyellow", "olive"))
        fill = (highlight,) if highlight else self.shading(chain) if "shd" in found else ()
        return unseen(points(length or "10pt", 0.5, 10) * narrowing, self._ink(found), painted(fill, backdrop))

    def _ink(self, found: dict[str, Element]) -> Color | None:
        if child(found.get("textOutline"), "solidFill") is not None:
            return None
        if child(fill := found.get("textFill"), "noFill") is not None:
            return TRANSPARENT
        # Here it counts the other way round: as how much shows through.
        opacity = 1 - share(attribute(first(descendants(child(fill, "solidFill"), "alpha"))), 0)
        inks = self.colours(found.get("color"), "val", "themeColor")
        return inks[0].faded(opacity) if inks else None if opacity > 0 else TRANSPARENT

    def colours(self, element: Element | None, digits: str, theme: str) -> Backdrop:
        """Empty for "auto", which is no fill, and the ink that stands out."""
        name, prefix = attribute(element, theme), theme.removesuffix("Color")
        if themed := name and self.palette.named(_THEME_NAMES.get(name, name)):
            tint, shade = (rgb(attribute(element, prefix + change) * 3) for change in ("Tint", "Shade"))
            return (
                lightened(themed, tint.red, 1 - tint.red) if tint else lightened(themed, shade.red if shade else 1, 0),
            )
        return tuple(filter(None, [rgb(attribute(element, digits))]))

    def shading(self, chain: Iterable[Element | None]) -> Backdrop:
        if (shade := first(child(properties, "shd") for properties in chain)) is None:
            return ()
        if (pattern := attribute(shade)) in ("clear", "nil", ""):
            return () if pattern == "nil" else self.colours(shade, "fill", "themeFill")
        return (pattern == "solid" and self.colours(shade, "color", "themeColor")) or UNKNOWN

    def cell_shading(self, style: str, cell: Element) -> Backdrop:
        """The shades that a table's style may give this cell."""
        row = cell.getparent()
        edges = {
            "firstRow": row is None or first(row.itersiblings("{*}tr", preceding=True)) is None,
            "lastRow": row is None or first(row.itersiblings("{*}tr")) is None,
            "firstCol": first(cell.itersiblings("{*}tc", preceding=True)) is None,
            "lastCol": first(cell.itersiblings("{*}tc")) is None,
        }
        edges["firstRow"] |= child(row, "trPr", "tblHeader") is not None
        areas = [
            child(area, "tcPr") for area in self.chain(style, "tblStylePr") if edges.get(attribute(area, "type"), True)
        ]
        return either(
            *(self.shading([area]) for area in (*areas, *self.chain(style, "tcPr"), *self.chain(style, "tblPr")))
        )
