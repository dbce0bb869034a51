"""Reads OpenDocument texts, spreadsheets and presentations, which all share one vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from plainview.content.css.colors import Color, color
from plainview.content.formats.office.archive import member_name
from plainview.content.formats.office.cells import Columns, read_formula
from plainview.content.formats.office.parts import (
    GAP,
    Element,
    Package,
    Paragraph,
    Part,
    Piece,
    attribute,
    child,
    children,
    descendants,
    first,
    is_true,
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
    either,
    painted,
    patchy,
    points,
    unseen,
)

# Each property of a style, as its group and its name: "text display".
type _Style = dict[str, str]

_SHAPES = ("frame", "custom-shape", "rect", "ellipse", "circle", "polygon", "path", "caption")
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text", "page": "drawing-page"}
_FAMILIES |= {"master-page": "drawing-page", "covered-table-cell": "table-cell"} | dict.fromkeys(_SHAPES, "graphic")
# These stand apart from the paragraph that they are written in.
_ASIDES = ("annotation", "note", "notes")
_REFERRING = ("formula", "expression", "condition", "range-address", "ranges")
# A colour undoes these where it is set. The automatic colour is written with no opacity at all.
_WITH_A_COLOUR = {"text use-window-font-color": "false", "text opacity": "100%"}
_MOST_ANCESTORS = 32
# Each shape is compared with those before it. With more on a page, colours are not judged.
_MOST_SHAPES = 400


@dataclass(frozen=True)
class _Context:
    backdrop: Backdrop
    hidden: str = ""
    size: float = 12
    ink: Color | None = None
    # On a slide: its edges, and the shapes drawn so far.
    page: Box | None = None
    shapes: list[tuple[Box | None, Backdrop]] | None = None
    # In a cell on which formulas may depend.
    is_value: bool = False

    @property
    def reason(self) -> str:
        return self.hidden or unseen(self.size, self.ink, self.backdrop)


def read_opendocument(package: Package, pictures: Pictures) -> Iterator[Paragraph]:
    for part in package.of_kind("document-content", "document-styles"):
        common = package.parts.get(member_name("styles.xml", part.name))
        yield from _Reader(part, common.root if common else None, pictures).read()


class _Reader:
    def __init__(self, part: Part, common: Element | None, pictures: Pictures) -> None:
        self._part, self._common, self._pictures = part, common, pictures
        holders = (child(common, "styles"), child(common, "automatic-styles"), child(part.root, "automatic-styles"))
        self._elements = {
            (attribute(style, "family") or local(style), attribute(style, "name")): style
            for holder in holders
            for style in children(holder, "style", "default-style", "page-layout")
        }
        self._styles: dict[tuple[str, str], _Style] = {}
        self._masters = {attribute(master, "name"): master for master in descendants(common, "master-page")}
        self._paragraphs: list[Paragraph] = []
        self._is_sheet = child(part.root, "body", "spreadsheet") is not None
        values = (item for element in part.root.iter("{*}*") for item in element.items()) if self._is_sheet else ()
        self._references = "\n".join({str(value).lower() for key, value in values if str(key).endswith(_REFERRING)})

    def read(self) -> list[Paragraph]:
        root = self._part.root
        layouts = [
            self._style("page-layout", attribute(master, "page-layout-name")) for master in self._masters.values()
        ]
        sizes = [
            max((points(layout.get(f"page-layout page-{side}", "")) for layout in layouts), default=0)
            for side in ("width", "height")
        ]
        page = Box(0, 0, sizes[0] or 612, sizes[1] or 842)
        paper = either(*(painted(self._fill(layout), PAPER) for layout in layouts)) or PAPER
        if child(root, "body", "text") is not None:
            # Which text lies on a shape that floats would take a layout to tell.
            shapes = (shape for holder in (root, self._common) for shape in descendants(holder, *_SHAPES))
            floating = (shape for shape in shapes if self._style_of(shape).get("graphic wrap") == "run-through")
            paper = either(paper, *(painted(self._shape_fill(shape), paper) for shape in floating))
        context = self._styled(_Context(paper, page=None if self._is_sheet else page), self._style("paragraph", ""))
        for body in children(root, "body"):
            self._visit(body, context, None)
        for masters in children(root, "master-styles"):
            self._visit(masters, _Context(UNKNOWN), None)
        return self._paragraphs

    def _style(self, family: str, name: str) -> _Style:
        if (key := (family, name)) not in self._styles:
            style: _Style = {}
            for _ in range(_MOST_ANCESTORS):
                element = self._elements.get((family, name))
                for group in children(element):
                    prefix = local(group).removesuffix("-properties")
                    own = {f"{prefix} {str(key).rpartition('}')[2]}": str(value) for key, value in group.items()}
                    own = _WITH_A_COLOUR | own if "text color" in own else own
                    has_picture = attribute(child(group, "background-image"), "href")
                    style = own | ({f"{prefix} fill": "bitmap"} if has_picture else {}) | style
                if not (name := attribute(element, "parent-style-name")):
                    break
            self._styles[key] = style
        return self._styles[key]

    def _style_of(self, element: Element, default: str = "") -> _Style:
        if not (name := attribute(element, "style-name") or default):
            return {}
        family = _FAMILIES.get(local(element), local(element))
        return self._style(family, name) or self._style("presentation", name)

    def _visit(self, element: Element, outer: _Context, pieces: list[Piece] | None, default_style: str = "") -> None:
        name, part = local(element), self._part
        context = self._entered(name, element, outer, self._style_of(element, default_style))
        if name in ("s", "tab", "line-break") and pieces is not None:
            pieces.append(GAP)
        if name in ("p", "h") or (name in ("title", "desc") and context.hidden):
            self._paragraphs.append(Paragraph(part.name, pieces := [], "value" if context.is_value else "text"))
        elif name in (*_ASIDES, *_SHAPES):
            pieces = None
        self._read_attributes(element, context)
        if pieces is not None and element.text:
            pieces.append(part.piece(element, context.reason))
        if name == "table":
            self._table(element, context)
            return
        for inside in element:
            if local(inside):
                self._visit(inside, context, pieces)
            if pieces is not None and inside.tail:
                pieces.append(part.piece(inside, context.reason, "tail"))

    def _read_attributes(self, element: Element, context: _Context) -> None:
        for key in map(str, element.keys()):
            if key.endswith("}formula"):
                self._paragraphs += read_formula(self._part, element, f"@{key}", self._part.name, context.reason)
            elif key.endswith("}string-value"):
                piece = self._part.piece(element, context.reason, f"@{key}")
                self._paragraphs.append(Paragraph(self._part.name, [piece], "value" if context.is_value else "text"))

    def _table(self, table: Element, context: _Context) -> None:
        columns, position = Columns(("", "")), 0.0
        for line in _lines(table):
            if local(line) == "table-column":
                end = position + max(number(attribute(line, "number-columns-repeated"), 1), 1)
                columns.add(position, end, (_shut(line, "hidden column"), attribute(line, "default-cell-style-name")))
                position = end
            elif local(line) == "table-row":
                row, column = self._entered("table-row", line, context, self._style_of(line)), 0.0
                for cell in children(line):
                    hidden, style = columns.at(column)
                    hidden = row.hidden or _shut(line, "hidden row") or hidden
                    if len(cell) or attribute(cell, "string-value"):
                        self._visit(
                            cell, replace(row, hidden=hidden), None, attribute(line, "default-cell-style-name") or style
                        )
                    column += max(number(attribute(cell, "number-columns-repeated"), 1), 1)
            else:
                self._visit(line, context, None)

    def _entered(self, name: str, element: Element, context: _Context, style: _Style) -> _Context:
        hidden = context.hidden or _hidden(name, element, style)
        if name in _ASIDES:
            context = _Context(UNKNOWN if name == "annotation" else PAPER)
        elif name == "page":
            context = self._slide(element, context, style)
        elif name == "table" and self._is_sheet:
            title = attribute(element, "name").lower()
            is_apart = hidden and not any(end in self._references for end in (f"{title}.", f"{title}'."))
            is_restyled = child(element, "conditional-formats") is not None
            context = replace(context, is_value=not is_apart, backdrop=UNKNOWN if is_restyled else context.backdrop)
        elif name == "table" and child(self._part.root, "body", "chart") is not None:
            context = replace(context, is_value=True)
        elif name == "table" and attribute(element, "template-name") and context.shapes is not None:
            context = replace(context, backdrop=UNKNOWN)
        elif name in _SHAPES:
            hidden = hidden or self._misplaced(element, context)
            context = self._on_shapes(element, context, hidden)
        return self._styled(replace(context, hidden=hidden), style) if style or hidden else context

    def _styled(self, context: _Context, style: _Style) -> _Context:
        size, ink = style.get("text font-size", ""), context.ink
        if any(is_true(style.get(f"text {name}", "")) for name in ("use-window-font-color", "text-outline")):
            ink = None
        elif "text color" in style:
            ink = (ink := color(style["text color"].lower())) and ink.faded(_share(style["text opacity"]))
        size_now = context.size * _share(size) if size.endswith("%") else points(size, default=context.size)
        return replace(context, size=size_now, ink=ink, backdrop=painted(self._fill(style), context.backdrop))

    def _slide(self, slide: Element, context: _Context, style: _Style) -> _Context:
        master = self._masters.get(attribute(slide, "master-page-name"))
        background = self._fill(style) or (() if master is None else self._fill(self._style_of(master)))
        scenery = [self._drawn(shape) for shape in descendants(master, *_SHAPES)]
        return replace(context, backdrop=painted(background, PAPER), shapes=scenery)

    def _misplaced(self, shape: Element, context: _Context) -> str:
        box, page = _box(shape), context.page
        if page and context.shapes is None:  # In a text it is placed from somewhere on the page.
            page = Box(-page.width / 2, -page.height, 1.5 * page.width, 2 * page.height)
        return OFF_THE_PAGE if box and page and not page.meets(box) else ""

    def _on_shapes(self, shape: Element, context: _Context, hidden: str) -> _Context:
        backdrop, box, fill = context.backdrop, _box(shape), self._shape_fill(shape)
        if context.shapes is not None:
            backdrop = behind(box, backdrop, context.shapes) if len(context.shapes) <= _MOST_SHAPES else UNKNOWN
            context.shapes.extend([] if hidden else [self._drawn(shape)])
        return replace(context, backdrop=painted(fill, backdrop), ink=None, is_value=False)

    def _drawn(self, shape: Element) -> tuple[Box | None, Backdrop]:
        outline = attribute(child(shape, "enhanced-geometry"), "type") or local(shape)
        fill = self._shape_fill(shape)
        return _box(shape), fill if outline in ("frame", "rect", "rectangle", "ooxml-rect") else patchy(fill)

    def _shape_fill(self, shape: Element) -> Backdrop:
        if (picture := child(shape, "image")) is not None:
            return self._pictures.fill(member_name(attribute(picture, "href"), self._part.name))
        # A drawn shape has a colour unless it is told otherwise, and a frame has none.
        style = self._style_of(shape)
        return self._fill(style) or (() if local(shape) == "frame" or style.get("graphic fill") == "none" else UNKNOWN)

    def _fill(self, style: _Style) -> Backdrop:
        for group in (
            "text",
            "paragraph",
            "table-cell",
            "table-row",
            "table",
            "section",
            "graphic",
            "drawing-page",
            "page-layout",
        ):
            kind = style.get(f"{group} fill", "none")
            plain = color(style.get(f"{group} {'fill' if kind == 'solid' else 'background'}-color", "").lower())
            if kind != "none" and not (kind == "solid" and plain):
                return UNKNOWN
            if plain and plain.alpha:
                return (plain.faded(_share(style.get(f"{group} opacity", "")) if group != "text" else 1),)
        return ()


def _hidden(name: str, element: Element, style: _Style) -> str:
    if name == "page":
        return "hidden slide" if style.get("drawing-page visibility") == "hidden" else ""
    if name == "table":
        return "hidden sheet" if style.get("table display") == "false" else ""
    if name == "covered-table-cell":
        return "under a merged cell"
    field = child(element, "hidden-paragraph") if name in ("p", "h") else element
    is_hidden = "none" in (style.get("text display"), attribute(element, "display") if name != "annotation" else "")
    return "hidden text" if is_hidden or is_true(attribute(field, "is-hidden")) else ""


def _lines(table: Element) -> Iterator[Element]:
    """Its columns, its rows and all else, out of their groups."""
    for element in children(table):
        is_group = local(element).startswith("table-") and local(element).endswith(("rows", "columns", "group"))
        yield from _lines(element) if is_group else [element]


def _shut(line: Element, reason: str) -> str:
    """A filter and a folded group can be seen and opened."""
    is_folded = first(line.iterancestors("{*}table-row-group", "{*}table-column-group")) is not None
    return reason if attribute(line, "visibility") == "collapse" and not is_folded else ""


def _box(shape: Element) -> Box | None:
    lengths = [attribute(shape, name) for name in ("x", "y", "width", "height")]
    return Box(*map(points, lengths)) if (lengths[0] or lengths[1]) and not attribute(shape, "transform") else None


def _share(percentage: str) -> float:
    return number(percentage.rstrip("%"), 100) / 100
