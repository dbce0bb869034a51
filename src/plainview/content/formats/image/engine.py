"""Runs the two OCR models in RapidOCR's package: one finds the lines of a picture, and the other reads a line.

RapidOCR's own code takes a second to load, mostly for a catalogue of other models, and a screenshot would wait for it.
"""

import threading
from collections.abc import Iterator

import cv2
import numpy as np
import onnxruntime
from cachetools import cached
from numpy.typing import NDArray

from plainview.content.formats.image.contrast import Pixels
from plainview.content.formats.image.installation import require_engine
from plainview.content.formats.image.lines import Box

LEGIBLE = 0.5
_FINDER, _READER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
_LEAST_SIDE, _GRID = 320, 32
# The finder marks the core of each line. These are the values that it was published with.
_CORE, _MEAN_OF_CORE, _GROWTH = 0.3, 0.5, 1.6
_MOST_LINES = 1000
_LINE_HEIGHT = 48


def find_lines(pixels: Pixels, *, may_enlarge: bool) -> Iterator[tuple[Box, Pixels]]:
    """Where each line is, and a level picture of it."""
    size = np.array(pixels.shape[1::-1])
    zoom = max(min(_LEAST_SIDE / size.min(), 4 * _LEAST_SIDE / size.max()), 1) if may_enlarge else 1
    scaled = np.maximum(np.round(size * zoom / _GRID), 1).astype(int) * _GRID
    (odds,) = _run(_FINDER, cv2.resize(pixels, scaled.tolist()))
    cores = cv2.dilate((odds > _CORE).astype(np.uint8), np.ones((2, 2), np.uint8))
    for outline in cv2.findContours(cores, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0][:_MOST_LINES]:
        middle, (width, height), angle = core = cv2.minAreaRect(outline)
        if min(width, height) >= 3 and _mean_inside(odds, cv2.boxPoints(core)) >= _MEAN_OF_CORE:
            growth = _GROWTH * width * height / (width + height)
            corners = cv2.boxPoints((middle, (width + growth, height + growth), angle))
            corners = np.clip(np.round(corners * size / scaled), 0, size - 1).astype(np.float32)
            (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
            if min(right - left, bottom - top) > 3:
                yield (int(left), int(top), int(right), int(bottom)), _levelled(pixels, corners)


def read_line(pixels: Pixels) -> tuple[str, float]:
    """Its text, and how sure that is, from 0 to 1."""
    width = max(round(pixels.shape[1] * _LINE_HEIGHT / pixels.shape[0]), _LINE_HEIGHT // 2)
    odds = _run(_READER, cv2.resize(pixels, (width, _LINE_HEIGHT)))
    # The model names a letter, or none, for each step along the line. A letter may last several steps.
    best = odds.argmax(axis=1)
    starts = (best != 0) & (np.diff(best, prepend=0) != 0)
    sureness = float(odds.max(axis=1)[starts].mean()) if starts.any() else 0
    return "".join(alphabet()[index] for index in best[starts]).strip(), sureness


@cached({}, condition=threading.Condition())
def alphabet() -> list[str]:
    return ["", *_model(_READER).get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


def _mean_inside(odds: NDArray[np.float32], corners: NDArray[np.float32]) -> float:
    points = np.clip(corners, 0, np.array(odds.shape[::-1]) - 1).astype(np.int32)
    left, top, width, height = cv2.boundingRect(points)
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [points - (left, top)], 1)
    return float(cv2.mean(odds[top : top + height, left : left + width], mask)[0])


def _levelled(pixels: Pixels, corners: NDArray[np.float32]) -> Pixels:
    by_x = corners[corners[:, 0].argsort(kind="stable")]
    (upper_left, lower_left), (upper_right, lower_right) = (pair[pair[:, 1].argsort()] for pair in (by_x[:2], by_x[2:]))
    width, height = (max(int(np.linalg.norm(corner - upper_left)), 1) for corner in (upper_right, lower_left))
    level = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    turn = cv2.getPerspectiveTransform(np.array([upper_left, upper_right, lower_right, lower_left]), level)
    line = cv2.warpPerspective(pixels, turn, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.ascontiguousarray(np.rot90(line) if height >= 1.5 * width else line, np.uint8)


def _run(name: str, pixels: Pixels) -> NDArray[np.float32]:
    model, values = _model(name), cv2.dnn.blobFromImage(pixels, 1 / 127.5, mean=(127.5,) * 3)
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")  # Else the peak would stay.
    return np.asarray(model.run(None, {model.get_inputs()[0].name: values}, options)[0][0])


@cached({}, condition=threading.Condition())
def _model(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # The browser needs the cores too.
    return onnxruntime.InferenceSession(require_engine() / "models" / name, options, ["CPUExecutionProvider"])
