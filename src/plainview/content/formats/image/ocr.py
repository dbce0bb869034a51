"""Reads the lines of text in a whole picture, faint ones too."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from plainview.content.formats.image.contrast import Pixels, amplified
from plainview.content.formats.image.engine import LEGIBLE, find_lines, read_line
from plainview.content.formats.image.lines import Line, in_rows

_MAX_WIDTH = 2560
# A tall picture is read in strips, which overlap by more than a line.
_STRIP = 1600
_OVERLAP = 120
_MARGIN = 16


def read_lines(view: Image.Image, *, may_enlarge: bool = True) -> list[Line]:
    """From the top down. Boxes are in the pixels of `view`. A small picture may be shown larger than it is stored."""
    scale = max(view.width / _MAX_WIDTH, 1)
    if scale > 1:
        view = view.resize((_MAX_WIDTH, max(round(view.height / scale), 1)), Image.Resampling.LANCZOS)
    pixels = np.ascontiguousarray(np.asarray(view)[..., ::-1])
    lines = []
    tops = range(0, max(view.height - _OVERLAP, 1), _STRIP - _OVERLAP)
    for top in tops:
        for line in _read_strip(pixels[top : top + _STRIP], may_enlarge):
            left, upper, right, lower = line.box
            middle = (upper + lower) / 2
            if (top == 0 or middle >= _OVERLAP / 2) and (top == tops[-1] or middle < _STRIP - _OVERLAP / 2):
                x0, y0, x1, y1 = (round(side * scale) for side in (left, upper + top, right, lower + top))
                lines.append(Line(line.text, (x0, y0, x1, y1), line.is_faint))
    return lines


def _read_strip(pixels: Pixels, may_enlarge: bool) -> list[Line]:
    if (pixels == pixels[0, 0]).all():
        return []
    lines = list(_recognise(pixels, may_enlarge, is_faint=False))
    if (faint := amplified(pixels, (line.box for line in lines))) is not None:
        # The corner of a box passes for a letter.
        lines += (line for line in _recognise(faint, may_enlarge, is_faint=True) if len(line.text) > 1)
    return lines


def _recognise(pixels: Pixels, may_enlarge: bool, *, is_faint: bool) -> Iterator[Line]:
    height, width = pixels.shape[:2]
    # The engine misses text that touches an edge.
    padded = np.pad(pixels, ((_MARGIN, _MARGIN), (_MARGIN, _MARGIN), (0, 0)), mode="edge")
    found = []
    for box, picture in find_lines(padded, may_enlarge=may_enlarge):
        text, sureness = read_line(picture)
        if text and sureness >= LEGIBLE:
            left, top, right, bottom = np.clip(np.array(box) - _MARGIN, 0, (width, height) * 2).tolist()
            found.append(Line(text, (left, top, right, bottom), is_faint))
    return (line for row in in_rows(found) for line in row)
