"""The characters of a page as arrays, and the words and glyphs that they make."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainview.content.formats.pdf.runs import Run

_SOFT_HYPHENS = {0x02: None, 0xFFFE: None}
_SPACES = [code for code in range(0x3001) if chr(code).isspace()]
# Scripts without spaces are judged this many glyphs at a time.
_LONGEST_WORD = 12

# Left, top, right and bottom, in pixels. It may reach outside the page.
type Box = tuple[float, float, float, float]
# A row for each of those sides.
type Boxes = NDArray[np.float64]
type Indexes = NDArray[np.intp]

NO_BOX: Box = (0, 0, 0, 0)


@dataclass(eq=False, slots=True)
class Placed:
    """A run as it is drawn once. A form's runs are placed as often as the form is."""

    run: Run
    handle: Any
    box: Box
    mode: int
    # The height of its font on the page, in points.
    em: float
    # Blue, green, red and alpha.
    colour: tuple[int, int, int, int]


@dataclass(eq=False, slots=True)
class Glyph:
    """One character, or several of one run that share their fate. Space has no `run`.

    `hidden` says why a person would not see it.
    """

    text: str
    run: Run | None = None
    placed: Placed | None = None
    box: Box = NO_BOX
    hidden: str = ""
    # Part of a scan's text layer, but with nothing in the picture at its place.
    is_astray: bool = False


class Characters:
    """In reading order. `owners` and `boxes` leave out space, and `owners` are indexes into `placed`."""

    def __init__(self, placed: list[Placed], codes: NDArray[np.uint32], owners: Indexes, boxes: Boxes) -> None:
        self.placed = placed
        codes = np.minimum(codes, 0x10FFFF)
        is_low = codes >> 10 == 0xDC00 >> 10
        pairs = np.flatnonzero((codes[:-1] >> 10 == 0xD800 >> 10) & is_low[1:])
        codes[pairs] = 0x10000 + ((codes[pairs] & 0x3FF) << 10) + (codes[pairs + 1] & 0x3FF)
        is_space = np.isin(codes, _SPACES)
        is_kept = is_space | (owners >= 0)
        is_kept[pairs + 1] = False
        self._codes = codes[is_kept]
        self._text = self._codes.astype("<u4").tobytes().decode("utf-32-le", "replace")
        self._offsets = np.flatnonzero(~is_space[is_kept])
        self.owners, self.boxes = owners[is_kept & ~is_space], boxes[:, is_kept & ~is_space]

    def unread(self) -> Indexes:
        """Which of `placed` gave no character but space."""
        return np.flatnonzero(np.bincount(self.owners, minlength=len(self.placed)) == 0)

    def word_starts(self) -> Indexes:
        """A word is a stretch without space that is drawn in one style."""
        known: dict[object, int] = {}
        styles = np.array([known.setdefault((p.colour, p.mode, round(p.em)), len(known)) for p in self.placed], np.intp)
        is_first = (np.diff(self._offsets, prepend=-2) > 1) | (np.diff(styles[self.owners], prepend=-1) != 0)
        indexes = np.arange(len(is_first))
        return np.flatnonzero((indexes - np.maximum.accumulate(indexes * is_first)) % _LONGEST_WORD == 0)

    def one_by_one(self) -> list[Glyph]:
        return self._glyphs(np.arange(len(self.owners)))

    def run_by_run(self) -> list[Glyph]:
        """Far fewer glyphs, for a page on which all of them show. Each has the box of its first character."""
        steps = np.diff(self._offsets, prepend=-3)
        is_near = (steps == 1) | ((steps == 2) & (self._codes[self._offsets - 1] == ord(" ")))
        return self._glyphs(np.flatnonzero(~is_near | (np.diff(self.owners, prepend=-1) != 0)))

    def _glyphs(self, firsts: Indexes) -> list[Glyph]:
        offsets, glyphs, end = self._offsets.tolist(), [], 0
        spans = pairwise([*firsts.tolist(), len(offsets)])
        boxes = zip(*self.boxes[:, firsts].tolist(), strict=True)
        for (first, following), owner, box in zip(spans, self.owners[firsts].tolist(), boxes, strict=True):
            if end < (start := offsets[first]):
                glyphs.append(Glyph(self._text[end:start]))
            end, placed = offsets[following - 1] + 1, self.placed[owner]
            glyphs.append(Glyph(self._text[start:end].translate(_SOFT_HYPHENS), placed.run, placed, box))
        return glyphs
