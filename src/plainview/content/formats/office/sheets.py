"""Reads the cells and comments of an XLSX file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from plainview.content.css.colors import Color
from plainview.content.formats.office.archive import broken
from plainview.content.formats.office.cells import Columns, read_formula
from plainview.content.formats.office.drawing import Palette, lightened, read_drawing, rgb
from plainview.content.formats.office.parts import (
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
from plainview.content.formats.office.sight import PAPER, UNKNOWN, Backdrop, Box, either, is_slit, unseen
from plainview.content.strip.thresholds import LABEL_WORDS

_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{count}" for count in range(1, 7)), "hlink", "folHlink")
# Of the old palette, the entries that text is hidden with.
_INDEXED = {"0": "000000", "1": "FFFFFF", "8": "000000", "9": "FFFFFF", "65": "FFFFFF"}
_REFERENCE = re.compile(r"\$?([A-Z]{0,3})\$?(\d{0,7})")
# The fourth section of a number format is for text.
_HIDES_TEXT = re.compile(r"(?:[^;]*;){3}(?:[^@]*)")
_POINTS_PER_CHARACTER = 5.25
_LAST = 1 << 20
# Each cell that does not stand out is compared with every range. With more, the sheet's colours are not judged.
_MOST_RANGES = 200


class _Look(NamedTuple):
    """What a cell gives the text in it."""

    hidden: str
    font: Element | None
    backdrop: Backdrop
    # No formula can depend on it.
    is_apart: bool = False


def read_sheets(package: Package, palette: Palette) -> Iterator[Paragraph]:
    if package.of_kind("workbook"):
        if len(package.of_kind("styleSheet")) > 1:
            raise broken("it has two sets of styles, so readers would disagree on what shows")
        yield from _Workbook(package, palette).read()


class _Workbook:
    def __init__(self, package: Package, palette: Palette) -> None:
        self._package, self._palette = package, palette
        styles = package.root("styleSheet")
        self._indexed = {
            str(index): attribute(entry, "rgb") for index, entry in enumerate(descendants(styles, "rgbColor"))
        } or _INDEXED
        fonts, fills = (dict(enumerate(children(child(styles, name)))) for name in ("fonts", "fills"))
        codes = {
            attribute(code, "numFmtId"): attribute(code, "formatCode") for code in children(child(styles, "numFmts"))
        }
        self._styles = {
            str(index): _Look(
                "hidden by its number format"
                if _HIDES_TEXT.fullmatch(codes.get(attribute(style, "numFmtId"), ""))
                else "",
                fonts.get(int(number(attribute(style, "fontId")))),
                self._fill(fills.get(int(number(attribute(style, "fillId"))))),
            )
            for index, style in enumerate(children(child(styles, "cellXfs")))
        }
        # For each shared string, the looks of the cells that hold it, and the first such cell.
        self._uses: dict[int, dict[_Look, str]] = defaultdict(dict)
        self._reasons: dict[tuple[Element | None, _Look], str] = {}

    def read(self) -> Iterator[Paragraph]:
        package = self._package
        listed = {
            package.target(book, entry): entry
            for book in package.of_kind("workbook")
            for entry in children(child(book.root, "sheets"))
        }
        paper = either(PAPER, *(look.backdrop for look in self._styles.values()))
        for sheet in package.of_kind("worksheet"):
            entry = listed.get(sheet.name)
            hidden = "hidden sheet" if entry is None or attribute(entry, "state") in ("hidden", "veryHidden") else ""
            is_apart = bool(hidden) and not self._is_referred_to(attribute(entry, "name"), sheet)
            yield from self._cells(sheet, hidden, is_apart)
            is_restyled = children(sheet.root, "picture", "conditionalFormatting", "tableParts")
            for part in package.linked(sheet, "comments", "ThreadedComments", "wsDr"):
                yield from read_drawing(part, self._palette, hidden, UNKNOWN if is_restyled else paper)
                for text in descendants(part.root, "text"):
                    runs = [run for run in (text, *descendants(text, "t")) if not part.is_taken(run)]
                    yield Paragraph(part.name, [part.piece(run, hidden) for run in runs])
        for part in package.of_kind("sst"):
            for index, string in enumerate(children(part.root, "si")):
                uses = self._uses.get(index) or {_Look("in no cell", None, PAPER): part.name}
                yield self._string(part, string, uses)
        # A table stops working if the head of a column is not its name.
        for table in package.of_kind("table"):
            for column in descendants(table.root, "tableColumn"):
                if len(attribute(column, "name").split()) <= LABEL_WORDS:
                    yield Paragraph(table.name, [table.piece(column, slot="@name")], "name")

    def _is_referred_to(self, name: str, sheet: Part) -> bool:
        if self._package.linked(sheet, "table"):
            return True
        spellings = (f"{name.lower()}!", f"""{name.lower().replace("'", "''")}'!""")
        for part in self._package.parts.values():
            for formula in descendants(part.root, "f", "formula", "formula1", "definedName", "worksheetSource"):
                text = (formula.text or f"{formula.get('sheet')}!").lower()
                if part is not sheet and (any(spelling in text for spelling in spellings) or "indirect(" in text):
                    return True
        return False

    def _cells(self, sheet: Part, hidden: str, is_apart: bool) -> Iterator[Paragraph]:
        columns = Columns("")
        for entry in sorted(children(child(sheet.root, "cols")), key=lambda entry: number(attribute(entry, "min"))):
            if _is_shut(entry, number(attribute(entry, "width"), 9) * _POINTS_PER_CHARACTER):
                columns.add(number(attribute(entry, "min")), number(attribute(entry, "max")) + 1, "hidden column")
        tables = [table.root for table in self._package.linked(sheet, "table")]
        filters = [found for holder in (sheet.root, *tables) for found in children(holder, "autoFilter") if len(found)]
        filtered, restyled = _ranges(filters), _ranges([*tables, *children(sheet.root, "conditionalFormatting")])
        has_picture = child(sheet.root, "picture") is not None
        for count, row in enumerate(children(child(sheet.root, "sheetData")), 1):
            line = number(row.get("r", ""), count)
            # A person sees that a filter is on, and can lift it.
            is_shut = _is_shut(row, number(row.get("ht", ""), 15)) and not _among(filtered, None, line)
            reason = hidden or ("hidden row" if is_shut else "")
            for position, cell in enumerate(row, 1):
                kind = cell.get("t")
                if kind in (None, "n") and len(cell) < 2:
                    continue
                reference = _REFERENCE.match(cell.get("r", ""))
                column = _column(reference[1]) if reference and reference[1] else position
                style = self._styles.get(cell.get("s", "0")) or _Look("", None, PAPER)
                look = style._replace(hidden=reason or columns.at(column) or style.hidden, is_apart=is_apart)
                if self._reason(None, look) and (has_picture or _among(restyled, column, line)):
                    look = look._replace(backdrop=UNKNOWN)
                yield from self._cell(sheet, cell, look, f"{sheet.name} {reference[0] if reference else ''}".strip())

    def _cell(self, sheet: Part, cell: Element, look: _Look, place: str) -> Iterator[Paragraph]:
        for content in cell:
            name, kind = local(content), cell.get("t")
            if name == "f":
                yield from read_formula(sheet, content, "text", place, self._reason(None, look))
            elif name == "is":
                yield self._string(sheet, content, {look: place})
            elif name == "v" and kind == "s":
                self._uses[int(number(content.text or "", -1))].setdefault(look, place)
            elif name == "v" and kind not in (None, "n"):
                yield Paragraph(
                    place, [sheet.piece(content, self._reason(None, look))], "text" if look.is_apart else "value"
                )

    def _string(self, part: Part, string: Element, uses: dict[_Look, str]) -> Paragraph:
        """A run is hidden only if it is so in every cell that holds the string."""
        pieces: list[Piece] = []
        for run in children(string, "t", "r"):
            if (text := run if local(run) == "t" else child(run, "t")) is not None:
                reasons = [self._reason(child(run, "rPr"), look) for look in uses]
                pieces.append(part.piece(text, reasons[0] if all(reasons) else ""))
        return Paragraph(next(iter(uses.values())), pieces, "text" if all(look.is_apart for look in uses) else "value")

    def _reason(self, own: Element | None, look: _Look) -> str:
        if (own, look) not in self._reasons:
            size, ink = (first(child(font, name) for font in (own, look.font)) for name in ("sz", "color"))
            self._reasons[own, look] = look.hidden or unseen(
                number(attribute(size), 11), self._colour(ink), look.backdrop
            )
        return self._reasons[own, look]

    def _colour(self, element: Element | None) -> Color | None:
        if theme := attribute(element, "theme"):
            found = self._palette.named(_THEME_ORDER[int(number(theme)) % len(_THEME_ORDER)])
        else:
            found = rgb(attribute(element, "rgb") or self._indexed.get(attribute(element, "indexed"), ""))
        tint = number(attribute(element, "tint"))
        return found and lightened(found, 1 - abs(tint), max(tint, 0))

    def _fill(self, fill: Element | None) -> Backdrop:
        pattern = child(fill, "patternFill")
        if (kind := attribute(pattern, "patternType")) in ("", "none") and child(fill, "gradientFill") is None:
            return PAPER
        return (plain,) if kind == "solid" and (plain := self._colour(child(pattern, "fgColor"))) else UNKNOWN


def _is_shut(line: Element, size: float) -> bool:
    """Of a row or a column. One in a folded group has a button that opens it."""
    return (is_true(line.get("hidden", "")) or is_slit(size)) and not number(line.get("outlineLevel", ""))


def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _ranges(elements: list[Element]) -> list[Box]:
    boxes = []
    for area in " ".join(attribute(element, "ref") or attribute(element, "sqref") for element in elements).split():
        start, end = (_REFERENCE.match(corner) for corner in (area.partition(":")[0], area.rpartition(":")[2]))
        if start and end:
            left, top = _column(start[1]), number(start[2])
            boxes.append(Box(left, top, (_column(end[1]) or _LAST) - left, number(end[2], _LAST) - top))
    return boxes if len(boxes) <= _MOST_RANGES else [Box(0, 0, _LAST, _LAST)]


def _among(ranges: list[Box], column: float | None, row: float) -> bool:
    return any(box.meets(Box(box.left if column is None else column, row, 0, 0)) for box in ranges)
