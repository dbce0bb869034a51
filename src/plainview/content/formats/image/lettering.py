"""Checks what a page says it has written against a screenshot's pixels. A word that agrees needs no OCR.

Nothing else about the page is believed. So a font that lies, a cover, a change since the screenshot or another tab's
lettering costs only time: the pixels disagree, and are read.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from plainview.content.formats.image.contrast import Pixels
from plainview.content.formats.image.lines import Lettering, Line

_LEAST_LIKENESS = 0.85
_FRINGE = np.ones((3, 3), np.uint8)
# A stroke as thick as this could have faint writing inside it.
_THICK = np.ones((6, 6), np.uint8)
# So could words that are packed so tightly as to leave no ground between them.
_CROWDED = np.ones((24, 24), np.uint8)
_UNDERLINE = 4


def verified(pixels: Pixels, lettering: Lettering) -> tuple[list[Line], NDArray[np.bool_]]:
    """The words that the pixels do show, and which pixels they account for."""
    strengths, steps = np.frombuffer(lettering.ink, np.uint8).reshape(-1, 2).T
    ink = np.zeros(pixels.shape[:2], np.uint8)
    ink.put(np.cumsum(steps, dtype=np.intp), strengths)
    near, owners = cv2.dilate(ink, _FRINGE) > 0, np.zeros(ink.shape, np.int32)
    for number, (_, (left, top, right, bottom), baseline) in enumerate(lettering.words, 1):
        cv2.rectangle(owners, (left, top), (right - 1, bottom - 1), number, cv2.FILLED)
        # An underline may be there or not.
        cv2.rectangle(owners, (left, baseline + 1), (right - 1, baseline + _UNDERLINE - 1), 0, cv2.FILLED)
    places = np.flatnonzero(near & (owners > 0))
    shown = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).take(places)
    likeness = _correlations(owners.take(places), ink.take(places), shown, len(lettering.words) + 1)[1:]

    words, boxes, underlines = [], np.zeros_like(ink), np.zeros_like(ink)
    for (text, box, baseline), alike in zip(lettering.words, likeness, strict=True):
        if alike >= _LEAST_LIKENESS:
            words.append(Line(text, box))
            left, top, right, bottom = box
            # Slanted letters lean out of their box.
            cv2.rectangle(boxes, (left - 2, top - 1), (right + 2, bottom), 1, cv2.FILLED)
            cv2.rectangle(underlines, (left - 2, baseline), (right + 2, baseline + _UNDERLINE - 1), 1, cv2.FILLED)
    explained = (near & boxes | underlines) & (cv2.erode(ink, _THICK) == 0)
    return words, explained > cv2.morphologyEx(explained, cv2.MORPH_OPEN, _CROWDED)


def _correlations(groups: NDArray[np.int32], first: Pixels, second: Pixels, count: int) -> NDArray[np.float64]:
    """For each group, how closely one series follows the other or its negative: 0 to 1."""
    x, y = first.astype(np.float64), second.astype(np.float64)
    n, sx, sy, sxx, syy, sxy = (np.bincount(groups, values, count) for values in (None, x, y, x * x, y * y, x * y))
    spread = np.sqrt(np.maximum((n * sxx - sx * sx) * (n * syy - sy * sy), 1))
    return np.asarray(np.abs(n * sxy - sx * sy) / spread, np.float64)
