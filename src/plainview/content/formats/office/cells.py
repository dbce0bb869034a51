"""What the spreadsheets of both families share: ranges of rows or columns, and the strings in formulas."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial

from plainview.content.formats.office.parts import Element, Paragraph, Part, Piece

_STRING = re.compile(r'"((?:[^"]|"")++)"')


class Columns[T]:
    """A value for each stretch of columns, which are added from left to right."""

    def __init__(self, default: T) -> None:
        self._starts: list[float] = [0]
        self._values = [default]

    def add(self, start: float, end: float, value: T) -> None:
        self._starts += [start, end]
        self._values += [value, self._values[0]]

    def at(self, column: float) -> T:
        return self._values[bisect_right(self._starts, column) - 1]


def read_formula(part: Part, element: Element, slot: str, place: str, hidden: str) -> Iterator[Paragraph]:
    """Only its strings are read, so that it stays a formula whatever becomes of them."""
    if '"' not in (formula := part.take(element, slot)):
        return
    stretches = _STRING.split(formula)

    def write(index: int, text: str) -> None:
        stretches[index] = text
        part.write(element, slot, '"'.join(stretches))

    for index in range(1, len(stretches), 2):
        yield Paragraph(place, [Piece(stretches[index], partial(write, index), hidden)], "value" if hidden else "label")
