"""Finds the OCR engine without loading it."""

import importlib.util
from pathlib import Path

from plainview.errors import PlainviewError


def require_engine() -> Path:
    """The engine's folder. Raises PlainviewError if pictures can't be read here."""
    if not ((package := importlib.util.find_spec("rapidocr")) and package.origin):
        raise PlainviewError("reading images needs the OCR engine: run `pip install '.[ocr]'` in plainview's folder")
    return Path(package.origin).parent
