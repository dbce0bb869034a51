"""Reads the body, headers, notes and comments of a DOCX file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from plainview.content.css.colors import color
from plainview.content.formats.office.drawing import POINTS_PER_EMU, Palette, read_descriptions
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
    either,
    is_slit,
    painted,
    points,
)
from plainview.content.formats.office.word_styles import Styles

_POINTS_PER_TWIP = 1 / 20
_OLD_SHAPES = ("shape", "rect", "roundrect", "oval")
_DECLARATION = re.compile(r"([\w-]+)\s*:\s*([^;]*[^;\s])")
# A floating shape that is smaller either way, such as a logo or a rule, is no backdrop for a line of text.
_LEAST_BACKDROP = (100, 8)


@dataclass(frozen=True)
class _Context:
    backdrop: Backdrop
    hidden: str = ""
    # The properties of runs in the styles of the table and the paragraph, nearest first.
    inherited: tuple[list[Element], ...] = ()
    table_style: str = ""


def read_word(package: Package, pictures: Pictures, palette: Palette) -> Iterator[Paragraph]:
    if (document := package.root("document")) is None:
        return
    styles = Styles(package, palette)
    sections = list(descendants(document, "sectPr"))
    paper = painted(styles.colours(child(document, "background"), "color", "themeColor"), PAPER)
    # Word may be set not to show the page's colour, and the shapes of a header lie behind every page.
    is_shown = child(package.root("settings"), "displayBackgroundShape") is not None
    paper = paper if is_shown else either(paper, PAPER)
    stories = [
        _Story(package, pictures, part, styles, sections)
        for part in package.of_kind("document", "hdr", "ftr", "footnotes", "endnotes", "comments")
    ]
    paper = either(paper, *(story.floating(story.part.root) for story in stories if story.part.kind in ("hdr", "ftr")))
    for story in stories:
        yield from story.read(paper)


class _Story:
    def __init__(
        self, package: Package, pictures: Pictures, part: Part, styles: Styles, sections: list[Element]
    ) -> None:
        self.part, self._styles = part, styles
        self._package, self._pictures = package, pictures
        self._paragraphs: list[Paragraph] = []

        def greatest(name: str, key: str, default: float) -> float:
            lengths = (points(attribute(child(section, name), key), _POINTS_PER_TWIP, default) for section in sections)
            return max(lengths, default=default)

        self._page = Box(0, 0, greatest("pgSz", "w", 612), greatest("pgSz", "h", 842))
        self._margins = greatest("pgMar", "left", 72), greatest("pgMar", "top", 72)
        self._has_columns = any(number(attribute(child(section, "cols"), "num")) > 1 for section in sections)

    def read(self, paper: Backdrop) -> list[Paragraph]:
        for blocks in _pages(first([child(self.part.root, "body"), self.part.root])):
            context = _Context(either(paper, *map(self.floating, blocks)))
            for block in blocks:
                self._visit(block, context, [])
        return self._paragraphs

    def floating(self, within: Element) -> Backdrop:
        """The colours of the shapes that text may lie on. Where they are on the page would take a layout to tell."""
        fills = []
        for anchor in descendants(within, "anchor", *_OLD_SHAPES):
            is_old = local(anchor) != "anchor"
            box = _old_box(anchor) if is_old else self._box(anchor)
            if box and box.width >= _LEAST_BACKDROP[0] and box.height >= _LEAST_BACKDROP[1] and not self._away(anchor):
                fills += [self._fill(shape) for shape in ([anchor] if is_old else descendants(anchor, "wsp", "pic"))]
        return either(*(painted(fill, PAPER) for fill in fills if fill))

    def _visit(self, element: Element, context: _Context, pieces: list[Piece]) -> None:
        name = local(element)
        if name == "t":
            pieces.append(self.part.piece(element, context.hidden))
        elif name in ("tab", "br", "cr", "ptab"):
            pieces.append(GAP)
        elif not name.endswith("Pr"):
            inner = self._entered(name, element, context)
            if name == "p":
                self._paragraphs.append(Paragraph(self.part.name, pieces := []))
            elif name == "drawing" and (reason := inner.hidden or self._away(first(children(element)))):
                self._paragraphs += read_descriptions(self.part, element, reason)
            for inside in children(element):
                self._visit(inside, inner, pieces)

    def _entered(self, name: str, element: Element, context: _Context) -> _Context:
        styles, properties = self._styles, child(element, f"{name}Pr")
        hidden, fill, backdrop = "", styles.shading([properties]), context.backdrop
        if name == "r":
            levels = styles.of_run(properties, context.inherited)
            # The size and colour of a run that holds a drawing are not those of the text in it.
            hidden = styles.hidden_run(levels, backdrop, has_text=child(element, "t") is not None)
            fill = ()
        elif name == "p":
            style = attribute(child(properties, "pStyle")) or styles.default_paragraph
            chain = [properties, *styles.chain(style, "pPr")]
            fill, hidden = styles.shading(chain), self._misplaced(chain)
            context = replace(context, inherited=(styles.chain(style, "rPr"), styles.chain(context.table_style, "rPr")))
        elif name == "tbl":
            context = replace(context, table_style=attribute(child(properties, "tblStyle")))
        elif name == "tr":
            height = child(properties, "trHeight")
            is_flat = attribute(height, "hRule") == "exact" and is_slit(points(attribute(height), _POINTS_PER_TWIP))
            hidden = "hidden row" if is_flat and attribute(height) != "0" else ""
        elif name == "tc" and not fill:
            backdrop = either(backdrop, styles.cell_shading(context.table_style, element))
        elif name == "Fallback":
            hidden = "fallback content"
        elif name in ("anchor", "inline", *_OLD_SHAPES):
            hidden, fill = self._away(element), self._fill(element) if name in _OLD_SHAPES else ()
        elif name == "wsp":
            fill = self._fill(element)
        elif name in ("wgp", "wpc", "group"):
            backdrop = either(backdrop, *map(self._fill, descendants(element, "wsp", "pic", *_OLD_SHAPES)))
        return replace(context, backdrop=painted(fill, backdrop), hidden=context.hidden or hidden)

    def _fill(self, shape: Element) -> Backdrop:
        if local(shape) not in _OLD_SHAPES:
            return self._styles.palette.shape_fill(self.part, shape)
        if (picture := child(shape, "imagedata")) is not None:
            return self._pictures.fill(self._package.target(self.part, picture))
        if attribute(shape, "filled") in ("f", "false") or child(shape, "textpath") is not None:
            return ()
        plain = color(attribute(shape, "fillcolor").lower().partition(" ")[0] or "white")
        return (plain,) if plain and not attribute(child(shape, "fill"), "type") else UNKNOWN

    def _box(self, anchor: Element) -> Box:
        """All the places where a floating drawing may be, since what it is placed from may be anywhere on the page."""
        edges = []
        in_place = not self._has_columns and first(anchor.iterancestors("{*}tc")) is None
        for name, key, margin, page in zip("HV", ("cx", "cy"), self._margins, self._page[2:], strict=True):
            position = child(anchor, f"position{name}")
            origin = attribute(position, "relativeFrom")
            start = (
                0 if origin == "page" else margin if origin == "margin" or (origin == "column" and in_place) else None
            )
            offset = child(position, "posOffset")
            shift = 0 if offset is None else points(offset.text or "", POINTS_PER_EMU)
            extent = points(attribute(child(anchor, "extent"), key), POINTS_PER_EMU)
            edges.append((shift, extent + page) if start is None else (start + shift, extent))
        return Box(edges[0][0], edges[1][0], edges[0][1], edges[1][1])

    def _away(self, shape: Element | None) -> str:
        """Why a drawing does not show, if so."""
        if shape is None:
            return ""
        if local(shape) in _OLD_SHAPES:
            box, is_hidden = _old_box(shape), _old_style(shape).get("visibility") == "hidden"
            # It is placed from the page's edge or from somewhere on the page.
            reach = Box(-self._page.width / 2, -self._page.height, 1.5 * self._page.width, 2 * self._page.height)
        else:
            box, reach = self._box(shape), self._page
            is_hidden = is_true(attribute(child(shape, "docPr"), "hidden"))
        return "hidden shape" if is_hidden else OFF_THE_PAGE if box and not reach.meets(box) else ""

    def _misplaced(self, chain: list[Element | None]) -> str:
        indent, frame = (first(child(properties, name) for properties in chain) for name in ("ind", "framePr"))
        across = [attribute(indent, "left") or attribute(indent, "start"), attribute(frame, "x")]
        is_beside = any(abs(points(length, _POINTS_PER_TWIP)) >= self._page.width for length in across)
        is_beyond = abs(points(attribute(frame, "y"), _POINTS_PER_TWIP)) >= self._page.height
        return OFF_THE_PAGE if is_beside or is_beyond else ""


def _pages(body: Element | None) -> Iterator[list[Element]]:
    """The blocks between the page breaks that are written down. One that holds a break goes with those before it."""
    blocks: list[Element] = []
    for block in children(body):
        blocks.append(block)
        if any(
            local(mark) == "sectPr" or attribute(mark, "type") == "page" for mark in descendants(block, "br", "sectPr")
        ):
            yield blocks
            blocks = []
    yield blocks


def _old_style(shape: Element) -> dict[str, str]:
    return dict(_DECLARATION.findall(attribute(shape, "style").lower()))


def _old_box(shape: Element) -> Box | None:
    """Of a VML shape that floats. Those in a group have the group's own units."""
    style = _old_style(shape)
    if style.get("position") != "absolute" or first(shape.iterancestors("{*}group")) is not None:
        return None
    left, top = (points(style.get(side, "")) + points(style.get(f"margin-{side}", "")) for side in ("left", "top"))
    return Box(left, top, points(style.get("width", "")), points(style.get("height", "")))
