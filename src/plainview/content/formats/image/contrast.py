"""Brings out marks that differ only slightly from what is around them. OCR engines miss them, and models don't."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from plainview.content.formats.image.lines import Box

type Pixels = NDArray[np.uint8]

_GROUND_WINDOW = 31
_PEAK_WINDOW = np.ones((11, 13), np.uint8)
_RULES = (np.ones((1, 41), np.uint8), np.ones((41, 1), np.uint8))
_FRINGE = np.ones((5, 5), np.uint8)
# Of 255. The engine reads anything stronger as it is.
_STRONG = 64
# The dither of a gradient differs by 1, and must stay paler than text.
_LEAST_PEAK = 4
_LEAST_MARKS = 100


def amplified(pixels: Pixels, already_read: Iterable[Box]) -> Pixels | None:
    """The faint marks in black on white, whatever their colour and their ground's; None if there are none."""
    apart = cv2.absdiff(pixels, cv2.medianBlur(pixels, _GROUND_WINDOW))
    marks = np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])
    # Borders, strong marks and their soft edges would set the scale for the faint marks beside them.
    for rule in _RULES:
        marks -= cv2.morphologyEx(marks, cv2.MORPH_OPEN, rule)
    marks[cv2.dilate((marks >= _STRONG).astype(np.uint8), _FRINGE) > 0] = 0
    for left, top, right, bottom in already_read:
        marks[top:bottom, left:right] = 0
    if np.count_nonzero(marks) < _LEAST_MARKS:
        return None
    peak = np.maximum(cv2.dilate(marks, _PEAK_WINDOW), _LEAST_PEAK)
    ink = cv2.divide(marks, peak, scale=255)
    return np.asarray(cv2.cvtColor(255 - ink, cv2.COLOR_GRAY2BGR), np.uint8)
