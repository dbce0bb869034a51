"""Recognises the text layer of a scanned page: text that is not drawn, because the picture already shows it."""

from collections.abc import Sequence

import numpy as np

from plainview.content.formats.pdf.drawing import Drawing, Pixels
from plainview.content.formats.pdf.glyphs import Box, Glyph
from plainview.content.formats.pdf.sight import COVERED, INVISIBLE_MODE, TRANSPARENT, bounds, region, spread

_LEAST_COVER = 0.25
_PAPER_TOLERANCE = 24
_PAPER_SHARE = 0.4
_INK_CONTRAST = 48


def admit_text_layer(drawing: Drawing, bare: Pixels, words: Sequence[Sequence[Glyph]]) -> None:
    """Clear `hidden` on the words that stand for print in the page's picture. `bare` is the page without its text."""
    undrawn = [word for word in words if word[0].hidden in (INVISIBLE_MODE, TRANSPARENT, COVERED)]
    if not undrawn or not drawing.pictures:
        return
    pictured = np.zeros(bare.shape[:2], np.bool_)
    for box in drawing.pictures:
        region(pictured, box)[:] = True
    if pictured.mean() < _LEAST_COVER:
        return
    layer = [word for word in undrawn if region(pictured, bounds(word)).any()]
    # A stamp or a page number may be drawn on a scan, but a picture with a text written over it is no scan.
    if sum(not word[0].hidden and bool(region(pictured, bounds(word)).any()) for word in words) > len(layer):
        return
    printed = [_shows_print(region(bare, box := bounds(word), _height(box))) for word in layer]
    # Some programs put the layer anywhere. Where it does follow the print, a word that does not has been added.
    is_adrift = 2 * sum(printed) < len(layer) and _shows_print(bare[pictured][np.newaxis])
    for word, is_printed in zip(layer, printed, strict=True):
        if is_printed or (is_adrift and word[0].hidden == INVISIBLE_MODE):
            for glyph in word:
                glyph.hidden, glyph.is_astray = "", not is_printed


def _height(box: Box) -> float:
    return max(min(box[2] - box[0], box[3] - box[1]), 4)


def _shows_print(pixels: Pixels) -> bool:
    """Marks on a plain ground, which neither a blank nor most of a photograph is."""
    if spread(pixels) < _INK_CONTRAST:
        return False
    green = pixels[..., 1]
    return bool((np.abs(green - np.median(green)) <= _PAPER_TOLERANCE).mean() >= _PAPER_SHARE)
