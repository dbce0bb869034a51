"""Decides which glyphs of a page a person would see.

A word is seen if the page looks different without it. That one test covers colour, transparency, blending, clipping,
cover and optional content, with a real renderer's answer to each.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pypdfium2.raw as api
from numpy.typing import NDArray

from plainview.content.formats.pdf import syntax
from plainview.content.formats.pdf.drawing import Drawing, Pixels, has_own_font
from plainview.content.formats.pdf.glyphs import Box, Boxes, Glyph, Indexes, Placed
from plainview.content.strip.thresholds import FAINT, ILLEGIBLE_IN_PDF

INVISIBLE_MODE = "invisible rendering mode"
TRANSPARENT = "transparent"
COVERED = "covered, clipped or in a hidden layer"
# Of 255, in the channel that differs most. A thin stroke may show less, if its word has one that shows this much.
_CONTRAST = round(FAINT * 255)
_TRACE = 6
_SMALLEST_LETTER = 0.8
_NARROWEST_GLYPH = 0.5
_MAX_LAYERS = 6
_FEW_ROWS = 24
_LAST_LATIN = "\u024f"
_PAINTS_NOTHING = (api.FPDF_TEXTRENDERMODE_INVISIBLE, api.FPDF_TEXTRENDERMODE_CLIP)


def region[T: np.generic](pixels: NDArray[T], box: Box, margin: float = 0) -> NDArray[T]:
    left, top = max(math.floor(box[0] - margin), 0), max(math.floor(box[1] - margin), 0)
    return pixels[top : max(math.ceil(box[3] + margin), 0), left : max(math.ceil(box[2] + margin), 0)]


def spread(pixels: Pixels) -> int:
    """How far the lightest pixel is from the darkest."""
    return int(np.ptp(pixels, axis=(0, 1)).max()) if pixels.size else 0


class Sight:
    def __init__(self, drawing: Drawing) -> None:
        self._drawing = drawing
        everything = list(drawing.placed.values())
        self.bare = drawing.render(without=everything)
        whole = drawing.render()
        # Text that lies on other text is taken away separately, so that neither passes for the other.
        layers = _layers([placed for placed in everything if placed.mode not in _PAINTS_NOTHING], whole.shape[:2])
        self._inks: list[tuple[Pixels, NDArray[np.bool_]]] = []
        for layer in map(set, layers):
            if len(layers) == 1:
                ink = _difference(whole, self.bare)
            else:
                added = _difference(drawing.render(without={*everything} - layer), self.bare)
                lost = _difference(whole, drawing.render(without=layer))
                ink = np.minimum(_strongest_channel(added), _strongest_channel(lost))
            self._inks.append((ink, np.array([placed in layer for placed in everything])))
        self._is_legible = np.array(
            [one.em >= ILLEGIBLE_IN_PDF and one.mode not in _PAINTS_NOTHING for one in everything]
        )

    def look(self, owners: Indexes, boxes: Boxes, starts: Indexes) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """For each word, whether it has ink, and whether it shows so plainly that `why_hidden` need not be asked.

        The words begin at `starts`, among glyphs whose `owners` are indexes into the drawing's runs.
        """
        strengths = np.zeros(len(owners), np.uint8)
        for ink, is_member in self._inks:
            strengths[is_member[owners]] = _strongest_in(ink, boxes[:, is_member[owners]])
        lengths = np.diff(starts, append=len(owners))
        traces = np.add.reduceat(strengths >= _TRACE, starts, dtype=np.intp)
        has_ink = (np.maximum.reduceat(strengths, starts) >= _CONTRAST) & (2 * traces >= lengths)
        sizes = np.maximum.reduceat(boxes[2:], starts, axis=1) - np.minimum.reduceat(boxes[:2], starts, axis=1)
        is_squeezed = self._is_squeezed(sizes.min(axis=0), sizes.max(axis=0), lengths)
        return has_ink, has_ink & ~is_squeezed & self._is_legible[owners[starts]]

    def why_hidden(self, word: Sequence[Glyph], has_ink: bool) -> str:
        placed = word[0].placed
        assert placed
        left, top, right, bottom = box = bounds(word)
        is_inside = 0 <= left <= right < self._drawing.width - 1 and 0 <= top <= bottom < self._drawing.height - 1
        if not is_inside and not region(self.bare, box, 0.01).size:
            return "off the page"
        if self._is_tiny(word, placed, box):
            return "too small to read"
        if placed.mode == api.FPDF_TEXTRENDERMODE_INVISIBLE:
            return INVISIBLE_MODE
        if placed.mode == api.FPDF_TEXTRENDERMODE_CLIP:
            # Its shape shows only in what is painted through it.
            return "" if spread(region(self.bare, box, 1)) >= _CONTRAST else INVISIBLE_MODE
        return "" if has_ink else self._why_no_ink(word, placed, box)

    def _is_tiny(self, word: Sequence[Glyph], placed: Placed, box: Box) -> bool:
        # A Type 3 font has a scale of its own, so its size says nothing.
        if placed.em < ILLEGIBLE_IN_PDF and syntax.entry(placed.run.state.font, "/Subtype") != "/Type3":
            return True
        shorter, longer = sorted((box[2] - box[0], box[3] - box[1]))
        return bool(self._is_squeezed(shorter, longer, sum(glyph.text.isalnum() for glyph in word)))

    def _is_squeezed(self, shorter: Any, longer: Any, letters: Any) -> Any:
        """Of one word, or of arrays of them. The sides of its box are in pixels."""
        scale = self._drawing.scale
        is_small = (shorter < _SMALLEST_LETTER * scale) | (longer < _NARROWEST_GLYPH * scale * letters)
        return (letters > 2) & (shorter > 0) & is_small

    def _why_no_ink(self, word: Sequence[Glyph], placed: Placed, box: Box) -> str:
        *colour, alpha = placed.colour
        if alpha < _CONTRAST:
            return TRANSPARENT
        behind = np.median(region(self.bare, box, 1), axis=(0, 1))
        if np.abs(behind - colour).max() * alpha / 255 < 2 * _CONTRAST:
            return "the colour of its background"
        # This machine may lack the font in which the reader's would show it.
        is_foreign = any(glyph.text > _LAST_LATIN and glyph.text.isalpha() for glyph in word)
        return "" if is_foreign and not has_own_font(placed) else COVERED


def bounds(glyphs: Sequence[Glyph]) -> Box:
    lefts, tops, rights, bottoms = zip(*[glyph.box for glyph in glyphs], strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _difference(one: Pixels, other: Pixels) -> Pixels:
    apart: Pixels = np.maximum(one, other)
    apart -= np.minimum(one, other)
    return apart


def _strongest_channel(pixels: Pixels) -> Pixels:
    strongest: Pixels = np.maximum(np.maximum(pixels[..., :1], pixels[..., 1:2]), pixels[..., 2:])
    return strongest


def _strongest_in(ink: Pixels, boxes: Boxes) -> Pixels:
    """The greatest value in the `region` of each box."""
    height, width, channels = ink.shape
    edges = np.vstack([np.floor(boxes[:2]), np.ceil(boxes[2:])])
    left, top, right, bottom = edges.clip(0, [[width], [height]] * 2).astype(np.intp)
    strongest = np.zeros(len(left), np.uint8)
    rows = np.where(right > left, bottom - top, 0)
    # For the few pixels of an ordinary glyph, a call into numpy costs more than the search. So they share one.
    for index in np.flatnonzero(rows > _FEW_ROWS):
        strongest[index] = ink[top[index] : bottom[index], left[index] : right[index]].max()
    small = np.flatnonzero((rows > 0) & (rows <= _FEW_ROWS))
    # From the last to the first, since `reduceat` also searches whatever lies between a stretch and a later one.
    small = small[np.argsort(-(top * width + left)[small])]
    values = np.append(ink, np.uint8(0))
    for row in range(rows[small].max(initial=0)):
        small = small[rows[small] > row]
        stretches = ((top[small] + row) * width + np.array([left[small], right[small]])) * channels
        found = np.maximum.reduceat(values[: stretches.max() + 1], stretches.ravel("F"))[::2]
        strongest[small] = np.maximum(strongest[small], found)
    return strongest


def _layers(everything: Sequence[Placed], shape: tuple[int, ...]) -> list[list[Placed]]:
    """Groups in which no run lies on another, unless it is a copy of it."""
    layers: list[tuple[list[Placed], NDArray[np.int32]]] = []
    labels: dict[object, int] = {}
    for placed in everything:
        label = labels.setdefault(placed.run.likeness, len(labels) + 1)
        left, top, right, bottom = placed.box
        inset = -min(right - left, bottom - top) / 3
        for index in range(_MAX_LAYERS):
            if index == len(layers):
                layers.append(([], np.zeros(shape, np.int32)))
            members, taken = layers[index]
            room = region(taken, placed.box, inset)
            if not room.any() or not ((room != 0) & (room != label)).any():
                break
        room[:] = label
        members.append(placed)
    return [members for members, _ in layers]
