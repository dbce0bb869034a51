"""A line of text in a picture, and the order in which lines are read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

# Left, top, right and bottom, in pixels.
type Box = tuple[int, int, int, int]


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    box: Box
    is_faint: bool = False

    @property
    def height(self) -> int:
        return self.box[3] - self.box[1]

    @property
    def level(self) -> float:
        return (self.box[1] + self.box[3]) / 2

    def moved(self, right: int, down: int) -> "Line":
        x0, y0, x1, y1 = self.box
        return replace(self, box=(x0 + right, y0 + down, x1 + right, y1 + down))

    def lies_in(self, box: Box) -> bool:
        return box[0] <= (self.box[0] + self.box[2]) / 2 < box[2] and box[1] <= self.level < box[3]


@dataclass(frozen=True)
class Lettering:
    """What a page says it has written: each word with its box and baseline, and the ink of them all.

    `ink` has two bytes for a pixel of the screenshot: how strong it is, and how far it comes after the last.
    """

    words: Sequence[tuple[str, Box, int]]
    ink: bytes


# It may wait for the page, and gives None if that can't say.
type AskLettering = Callable[[], Lettering | None]


def in_rows(lines: Iterable[Line]) -> list[list[Line]]:
    """From the top down, and each from left to right."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.level):
        if rows and line.level - rows[-1][0].level < min(line.height, rows[-1][0].height) / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.box[0]) for row in rows]


def joined(words: Iterable[Line]) -> list[Line]:
    """Words as the eye runs them together, whatever order and spaces their source gave them."""
    lines: list[Line] = []
    for first, *rest in in_rows(words):
        lines.append(first)
        for word in rest:
            (left, top, right, bottom), gap = lines[-1].box, (word.box[0] - lines[-1].box[2]) / max(word.height, 1)
            if gap > 1:
                lines.append(word)
            else:
                box = left, min(top, word.box[1]), max(right, word.box[2]), max(bottom, word.box[3])
                lines[-1] = Line(lines[-1].text + " " * (gap > 0.12) + word.text, box)
    return lines
