"""The lines in a screenshot: the page's own words where the pixels bear them out, and OCR of all that is left."""

import hashlib
import threading

import cv2
import numpy as np
from cachetools import LRUCache
from PIL import Image

from plainview.content.formats.image.contrast import Pixels, amplified
from plainview.content.formats.image.engine import LEGIBLE, read_line
from plainview.content.formats.image.lettering import verified
from plainview.content.formats.image.lines import AskLettering, Box, Line, in_rows, joined
from plainview.content.formats.image.ocr import read_lines
from plainview.content.formats.image.patches import Patch, cut, edges_of, patches

_MARGIN = 3
_SURE, _LIKELY = 0.9, 0.8
_MOST_EDGES_OF_A_LETTER = 6
_ROOM_FOR_ONE_LINE = 22 + 2 * _MARGIN
# No outline is this thick, and no phrase is shorter.
_SOLID, _SHORTEST_PHRASE = np.ones((6, 6), np.uint8), 60
# By the hash of a patch's pixels: its lines, counted from its own corner.
_KNOWN: LRUCache[bytes, list[Line]] = LRUCache(2048)
_LOCK = threading.Lock()


def read_screen(view: Image.Image, ask: AskLettering) -> list[Line]:
    """From the top down."""
    pixels = np.asarray(Image.merge("RGB", view.split()[::-1]))
    edges = edges_of(pixels)  # While the page is at work.
    if not (lettering := ask()):
        return read_lines(view)
    words, explained = verified(pixels, lettering)
    with _LOCK:
        read = [line for patch in patches(*edges, explained) for line in _read_patch(view, pixels, patch)]
    words = [word for word in words if not any(word.lies_in(line.box) for line in read if not line.is_faint)]
    rows = in_rows([*joined(words), *(line for line in read if not line.is_faint)])
    return [line for row in (*rows, *in_rows(line for line in read if line.is_faint)) for line in row]


def _read_patch(view: Image.Image, pixels: Pixels, patch: Patch) -> list[Line]:
    box = _padded(patch.box, pixels)
    key = hashlib.sha256(repr((cut(pixels, box).shape, patch.layout, patch.marks)).encode())
    key.update(cut(pixels, box).tobytes())
    if (lines := _KNOWN.get(key.digest())) is None:
        if (lines := _read_row(cut(pixels, box), patch)) is None:
            lines = read_lines(view.crop(box), may_enlarge=False)
        _KNOWN[key.digest()] = lines
    return [line.moved(*box[:2]) for line in lines]


def _read_row(part: Pixels, patch: Patch) -> list[Line] | None:
    """None unless the reading accounts for all that is there."""
    if patch.layout == "other":
        return None
    faint = amplified(part, ())
    readings = [(*read_line(part), False), *([] if faint is None else [(*read_line(faint), True)])]
    is_whole = any(sure >= _SURE and patch.edges <= _MOST_EDGES_OF_A_LETTER * len(text) for text, sure, _ in readings)
    if is_whole or len(part) <= _ROOM_FOR_ONE_LINE or (patch.layout == "plain" and not _may_be_run_together(part)):
        # The model makes letters of any shape that it is given.
        least = {False: LEGIBLE if patch.layout == "line" else _LIKELY, True: _LIKELY}
        box = (0, 0, part.shape[1], part.shape[0])
        return [Line(text, box, is_faint) for text, sure, is_faint in readings if text and sure >= least[is_faint]]
    return None


def _may_be_run_together(part: Pixels) -> bool:
    """The edges of small letters on a slant merge into one shape, which passes for a plain one."""
    return max(part.shape[:2]) > _SHORTEST_PHRASE and bool(cv2.erode(edges_of(part)[0], _SOLID, borderValue=0).any())


def _padded(box: Box, pixels: Pixels) -> Box:
    (left, top, right, bottom), (height, width) = box, pixels.shape[:2]
    return max(left - _MARGIN, 0), max(top - _MARGIN, 0), min(right + _MARGIN, width), min(bottom + _MARGIN, height)
