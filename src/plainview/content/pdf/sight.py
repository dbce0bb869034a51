"""Decides which glyphs of a page a person would see.

A word is seen if the page looks different without it. That one test covers colour, transparency, blending, clipping,
cover and optional content, with a real renderer's answer to each.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pypdfium2.raw as api
from numpy.typing import NDArray

from plainview.content.pdf import syntax
from plainview.content.pdf.drawing import Box, Drawing, Glyph, Pixels, Placed, has_own_font

INVISIBLE_MODE = "invisible rendering mode"
TRANSPARENT = "transparent"
COVERED = "covered, clipped or in a hidden layer"
# Of 255, in the channel that differs most. A thin stroke may show less, if its word has one that shows this much.
_CONTRAST = 20
_TRACE = 6
_SMALLEST_EM = 2.5
_SMALLEST_LETTER = 0.8
_NARROWEST_GLYPH = 0.5
# Scripts without spaces are judged this many glyphs at a time.
_LONGEST_WORD = 12
_MAX_LAYERS = 6
_FEW_PIXELS = 100
_LAST_LATIN = "\u024f"
_PAINTS_NOTHING = (api.FPDF_TEXTRENDERMODE_INVISIBLE, api.FPDF_TEXTRENDERMODE_CLIP)


def region[T: np.generic](pixels: NDArray[T], box: Box, margin: float = 0) -> NDArray[T]:
    left, top = max(math.floor(box[0] - margin), 0), max(math.floor(box[1] - margin), 0)
    return pixels[top : max(math.ceil(box[3] + margin), 0), left : max(math.ceil(box[2] + margin), 0)]


def spread(pixels: Pixels) -> int:
    """How far the lightest pixel is from the darkest."""
    return int(np.ptp(pixels, axis=(0, 1)).max()) if pixels.size else 0


def words(glyphs: Sequence[Glyph]) -> Iterator[list[Glyph]]:
    """Stretches without space that are drawn in one style."""
    word: list[Glyph] = []
    style = placed = None
    for glyph in glyphs:
        is_same_run, placed = glyph.placed is placed, glyph.placed
        next_style = style if is_same_run else placed and (placed.colour, placed.mode, round(placed.em))
        if word and (next_style != style or len(word) == _LONGEST_WORD):
            yield word
            word = []
        style = next_style
        if placed:
            word.append(glyph)
    if word:
        yield word


class Sight:
    def __init__(self, drawing: Drawing) -> None:
        self._drawing = drawing
        everything = list(drawing.placed.values())
        self.bare = drawing.render(without=everything)
        whole = drawing.render()
        # Text that lies on other text is taken away separately, so that neither passes for the other.
        layers = _layers([placed for placed in everything if placed.mode not in _PAINTS_NOTHING], whole.shape[:2])
        self._ink: dict[Placed, Pixels] = {}
        for layer in layers:
            if len(layers) == 1:
                ink = _difference(whole, self.bare)
            else:
                alone = drawing.render(without={*everything} - {*layer})
                ink = np.minimum(_difference(alone, self.bare), _difference(whole, drawing.render(without=layer)))
            self._ink |= dict.fromkeys(layer, ink)

    def why_hidden(self, word: Sequence[Glyph]) -> str:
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
        return "" if self._has_ink(word) else self._why_no_ink(word, placed, box)

    def _is_tiny(self, word: Sequence[Glyph], placed: Placed, box: Box) -> bool:
        width, height = (box[2] - box[0]) / self._drawing.scale, (box[3] - box[1]) / self._drawing.scale
        # A Type 3 font has a scale of its own, so its size says nothing.
        if placed.em < _SMALLEST_EM and syntax.entry(placed.run.state.font, "/Subtype") != "/Type3":
            return True
        if min(width, height) >= _SMALLEST_LETTER and max(width, height) >= _NARROWEST_GLYPH * len(word):
            return False
        letters = sum(glyph.text.isalnum() for glyph in word)
        is_squeezed = min(width, height) < _SMALLEST_LETTER or max(width, height) < _NARROWEST_GLYPH * letters
        return letters > 2 and min(width, height) > 0 and is_squeezed

    def _has_ink(self, word: Sequence[Glyph]) -> bool:
        strongest = traces = 0
        for glyph in word:
            if glyph.placed and (ink := self._ink.get(glyph.placed)) is not None:
                pixels = region(ink, glyph.box)
                # For the few pixels of an ordinary glyph, a call into numpy costs more than the search.
                strength = int(pixels.max()) if pixels.size > _FEW_PIXELS else max(pixels.tobytes(), default=0)
                strongest, traces = max(strongest, strength), traces + (strength >= _TRACE)
                if strongest >= _CONTRAST and 2 * traces >= len(word):
                    return True
        return False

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
    apart = np.maximum(one, other) - np.minimum(one, other)
    strongest: Pixels = np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])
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
