"""Finds the parts of a screenshot that could hold writing, however faint and however it was drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from plainview.content.formats.image.contrast import Pixels
from plainview.content.formats.image.lines import Box

_RULES = (np.ones((1, 161), np.uint8), np.ones((161, 1), np.uint8))
_PAIR = np.ones((2, 2), np.uint8)
# Where every pixel of this is an edge, shapes can't be told apart.
_TEXTURE = np.ones((14, 14), np.uint8)
# A bullet, or one letter with no other near it.
_SPECK = 16
_THINNEST_TEXT = 5
_ROUNDED_CORNER = 12
_FURTHEST_REACH = 60
# No row or column of a plain shape, or of two or three letters, crosses more edges than this.
_FEW_EDGES = 6
# More could be the letters of a line that runs down the page, or the dots that make up letters.
_MOST_PLAIN_ROWS = 4


@dataclass(frozen=True)
class Patch:
    box: Box
    # "plain" is too plain a shape to hold more than a few letters. A photograph or a column of letters is "other".
    layout: Literal["line", "plain", "other"]
    # The most edges that a level line through it crosses, and how many of its pixels are on one.
    edges: int = 0
    marks: int = 0


def patches(edges: Pixels, bends: NDArray[np.bool_], explained: NDArray[np.bool_]) -> list[Patch]:
    marks = np.asarray(edges & (cv2.dilate(explained.view(np.uint8), _PAIR) ^ 1), np.uint8)
    reach, frames = np.zeros_like(marks), []
    for box, shape in _shapes(marks):
        if max(shape.shape) > 2 * _ROUNDED_CORNER and _is_frame(shape & cut(bends, box)):
            frames.append((box, shape))
        else:
            _extend(reach, box)
    for box, shape in frames:
        (left, top, right, bottom), (height, width) = box, shape.shape
        # Beside other marks, an upright one may be a large I, L or O.
        if width <= height and reach[(top + bottom) // 2, left:right].any():
            _extend(reach, box)
        else:
            cut(marks, box)[shape] = 0
    boxes = (_trimmed(marks, box) for box in _apart(reach))
    return [patch for box in boxes if _has_room(box) for patch in _rows(marks, box)]


def cut[T: np.generic](pixels: NDArray[T], box: Box) -> NDArray[T]:
    return pixels[box[1] : box[3], box[0] : box[2]]


def edges_of(pixels: Pixels) -> tuple[Pixels, NDArray[np.bool_]]:
    """Where a pixel differs at all from one beside it, long rules apart; and where such an edge bends or ends."""
    across, down = _changes(pixels)
    across, down = cv2.dilate(across, _PAIR[:, :1]), cv2.dilate(down, _PAIR[:1])
    rules = cv2.morphologyEx(down & ~across, cv2.MORPH_OPEN, _RULES[0])
    rules |= cv2.morphologyEx(across & ~down, cv2.MORPH_OPEN, _RULES[1])
    return np.asarray((across | down) & ~rules, np.uint8), (across & down) > 0


def _changes(pixels: Pixels) -> tuple[Pixels, Pixels]:
    """From the pixel to the left, and from the one above."""
    colours = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)).view(np.uint32)[..., 0]
    across, down = np.zeros((2, *colours.shape), np.uint8)
    across[:, 1:], down[1:] = colours[:, 1:] != colours[:, :-1], colours[1:] != colours[:-1]
    return across, down


def _shapes(marks: Pixels) -> Iterator[tuple[Box, NDArray[np.bool_]]]:
    for top, bottom in _bands(marks, 1):
        _, shapes, stats, _ = cv2.connectedComponentsWithStats(marks[top:bottom])
        for number, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
            yield (x, top + y, x + width, top + y + height), shapes[y : y + height, x : x + width] == number


def _extend(reach: Pixels, box: Box) -> None:
    """As far from a mark as the next letter or word could be."""
    left, top, right, bottom = box
    across = min(max(bottom - top, 4), _FURTHEST_REACH)
    down = min(max(min(right - left, bottom - top) // 3, 2), _FURTHEST_REACH // 3)
    cv2.rectangle(reach, (left - across, top - down), (right + across, bottom + down), 1, cv2.FILLED)


def _bands(marks: Pixels, gap: int) -> list[tuple[int, int]]:
    """The top and bottom of each run of rows, between which at least `gap` are empty."""
    filled = np.flatnonzero(marks.any(axis=1))
    runs = np.split(filled, np.flatnonzero(np.diff(filled) > gap) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]


def _is_frame(bends: NDArray[np.bool_]) -> bool:
    """A line or the border of a box bends only at its corners."""
    inner = slice(_ROUNDED_CORNER, -_ROUNDED_CORNER)
    return not (bends[inner].any() or bends[:, inner].any())


def _apart(reach: Pixels) -> list[Box]:
    """Boxes around what is set, none of which touches another."""
    count = -1
    while len(outlines := cv2.findContours(reach, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]) != count:
        count = len(outlines)
        boxes = [(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)]
        for box in boxes:
            cut(reach, box)[:] = 1
    return boxes


def _trimmed(marks: Pixels, box: Box) -> Box:
    (left, top, _, _), (x, y, width, height) = box, cv2.boundingRect(cut(marks, box))
    return left + x, top + y, left + x + width, top + y + height


def _has_room(box: Box) -> bool:
    width, height = box[2] - box[0], box[3] - box[1]
    return max(width, height) > _SPECK and min(width, height) >= _THINNEST_TEXT


def _rows(marks: Pixels, box: Box) -> list[Patch]:
    """Its rows from the top down, unless they make sense only together."""
    (left, top, right, _), bands = box, _bands(cut(marks, box), 2)
    rows = [_patch(marks, _trimmed(marks, (left, top + upper, right, top + lower))) for upper, lower in bands]
    pieces = sum(row.layout == "plain" or not _has_room(row.box) for row in rows)
    return rows if pieces <= _MOST_PLAIN_ROWS else [Patch(box, "other")]


def _patch(marks: Pixels, box: Box) -> Patch:
    shape = cut(marks, box)
    edges, count = _most_edges(shape), int(np.count_nonzero(shape))
    if cv2.erode(shape, _TEXTURE, borderValue=0).any():
        return Patch(box, "other")
    if max(edges, _most_edges(shape.T)) <= _FEW_EDGES:
        return Patch(box, "plain", edges, count)
    return Patch(box, "line" if _is_one_line(shape) else "other", edges, count)


def _most_edges(shape: Pixels) -> int:
    return int(((shape[:, 1:] > shape[:, :-1]).sum(axis=1) + shape[:, 0]).max())


def _is_one_line(shape: Pixels) -> bool:
    """It is wide, and nearly all of its parts reach its middle, as letters do and smaller writing beside them can't."""
    height, width = shape.shape
    _, tops, _, heights, areas = cv2.connectedComponentsWithStats(np.ascontiguousarray(shape))[2][1:].T
    is_letter = (tops <= height / 2) & (tops + heights >= height / 2) & (heights >= 0.4 * height)
    return bool(width > height >= _THINNEST_TEXT and areas[is_letter].sum() >= 0.95 * areas.sum())
