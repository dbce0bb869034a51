"""Reads the text in a picture and scans it. Pillow and the OCR engine are loaded only when a picture is met."""

import contextlib
import importlib


def load_engine() -> None:
    """Ahead of need. If that fails, reading the picture will say why."""
    with contextlib.suppress(Exception):
        importlib.import_module(f"{__name__}.engine").alphabet()
