"""Finds the lines of text in a picture, with RapidOCR and the models that its package holds."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import rapidocr
from PIL import Image

from plainview.content.image.contrast import Box, Pixels, amplified

_MAX_WIDTH = 2560
# A tall picture is read in strips, which overlap by more than a line.
_STRIP = 1600
_OVERLAP = 120
_MARGIN = 16
_MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}
_LOCK = threading.Lock()


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    box: Box
    is_faint: bool = False


def read_lines(view: Image.Image) -> list[Line]:
    """From the top down. Boxes are in the pixels of `view`."""
    scale = max(view.width / _MAX_WIDTH, 1)
    if scale > 1:
        view = view.resize((_MAX_WIDTH, max(round(view.height / scale), 1)), Image.Resampling.LANCZOS)
    pixels = np.ascontiguousarray(np.asarray(view)[..., ::-1])
    lines = []
    tops = range(0, max(view.height - _OVERLAP, 1), _STRIP - _OVERLAP)
    for top in tops:
        for line in _read_strip(pixels[top : top + _STRIP]):
            left, upper, right, lower = line.box
            middle = (upper + lower) / 2
            if (top == 0 or middle >= _OVERLAP / 2) and (top == tops[-1] or middle < _STRIP - _OVERLAP / 2):
                x0, y0, x1, y1 = (round(side * scale) for side in (left, upper + top, right, lower + top))
                lines.append(Line(line.text, (x0, y0, x1, y1), line.is_faint))
    return lines


def _read_strip(pixels: Pixels) -> list[Line]:
    if (pixels == pixels[0, 0]).all():
        return []
    lines = list(_recognise(pixels, is_faint=False))
    if (faint := amplified(pixels, (line.box for line in lines))) is not None:
        # The corner of a box passes for a letter.
        lines += (line for line in _recognise(faint, is_faint=True) if len(line.text) > 1)
    return lines


def _recognise(pixels: Pixels, *, is_faint: bool) -> Iterator[Line]:
    height, width = pixels.shape[:2]
    # The engine misses text that touches an edge.
    padded = np.pad(pixels, ((_MARGIN, _MARGIN), (_MARGIN, _MARGIN), (0, 0)), mode="edge")
    with _LOCK:
        found = _engine()(padded)
    for text, corners in zip(found.txts, found.boxes, strict=True) if getattr(found, "txts", None) else ():
        corners = np.clip(corners - _MARGIN, 0, (width, height))
        (left, top), (right, bottom) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
        yield Line(text, (int(left), int(top), int(right), int(bottom)), is_faint)


@cache
def _engine() -> Any:
    # Given the path of each model, the engine has nothing to download.
    folder = Path(rapidocr.__file__).parent / "models"
    paths = {f"{stage}.model_path": str(folder / name) for stage, name in _MODELS.items()}
    options = {
        "Global.log_level": "critical",
        "Global.max_side_len": _MAX_WIDTH + 2 * _MARGIN,
        # This step turns upright lines over now and then, and they are lost.
        "Global.use_cls": False,
        "Det.limit_side_len": 320,
        "Rec.rec_batch_num": 1,
    }
    return rapidocr.RapidOCR(params=paths | options)
