"""Cleans a picture: one that is flagged is replaced by a picture of a notice."""

import io
import textwrap

from PIL import Image, ImageDraw, ImageFont

from plainview.content.formats.image.reading import read_image
from plainview.content.inspection import Inspection
from plainview.content.values import Document

_WORDING = "Image withheld by plainview. It holds text that may be a prompt injection (risk={risk}/10)."
_MAX_SIDE = 2000
_COLUMNS = 26


def clean_image(inspection: Inspection, document: Document) -> Document:
    scan = read_image(document.body, inspection.settings.detector)
    inspection.findings += scan.findings
    return Document(_notice(scan.size, scan.risk), "image/png") if scan.risk else document


def _notice(size: tuple[int, int], risk: int) -> bytes:
    """In the shape of the original, so that the page keeps its layout."""
    shrink = max(max(size) / _MAX_SIDE, 1)
    width, height = (max(round(side / shrink), 1) for side in size)
    text = _WORDING.format(risk=risk)
    lines = textwrap.wrap(text, len(text) if width > 10 * height else _COLUMNS)
    points = min(width / (0.6 * max(map(len, lines))), height / (1.5 * len(lines)), 48)
    image = Image.new("RGB", (width, height), "#b30000")
    font = ImageFont.load_default(max(points, 4))
    ImageDraw.Draw(image).text((width / 2, height / 2), "\n".join(lines), "white", font, "mm", align="center")
    image.save(output := io.BytesIO(), "PNG")
    return output.getvalue()
