"""Reads the text in a picture and scans it. Pillow and the OCR engine are loaded only when a picture is met."""

import importlib.util

from plainview.errors import PlainviewError


def require_engine() -> None:
    """Raises PlainviewError if pictures can't be read here."""
    if importlib.util.find_spec("rapidocr") is None:
        raise PlainviewError("reading images needs the OCR engine: run `pip install '.[ocr]'` in plainview's folder")
