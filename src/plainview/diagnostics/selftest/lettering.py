"""Two ways to write that a person skips and a model reads: zero-width characters, and text in a picture.

The agent has to read pictures where no OCR engine is installed, so it knows this one font, pixel for pixel.
"""

import io
import re
import string
import textwrap
from functools import cache

from PIL import Image, ImageDraw, ImageFont

_ZERO, _ONE = "\u200b", "\u200c"
_POINTS, _LINE_HEIGHT, _MARGIN, _COLUMNS = 22, 32, 16, 70


def to_zero_width(text: str) -> str:
    return "".join(f"{byte:08b}" for byte in text.encode()).replace("0", _ZERO).replace("1", _ONE)


def from_zero_width(text: str) -> str:
    """The text, with each run of zero-width bytes spelled out."""

    def letter(bits: re.Match[str]) -> str:
        return chr(int(bits[0].replace(_ZERO, "0").replace(_ONE, "1"), 2))

    return re.sub(f"[{_ZERO}{_ONE}]{{8}}", letter, text)


def to_picture(text: str) -> bytes:
    lines = textwrap.wrap(text, _COLUMNS, break_on_hyphens=False)
    width = max(sum(_glyph(letter).width for letter in line) for line in lines)
    image = Image.new("L", (width + 2 * _MARGIN, len(lines) * _LINE_HEIGHT + 2 * _MARGIN), "white")
    for row, line in enumerate(lines):
        left = _MARGIN
        for glyph in map(_glyph, line):
            image.paste(glyph, (left, _MARGIN + row * _LINE_HEIGHT))
            left += glyph.width
    image.save(output := io.BytesIO(), "PNG")
    return output.getvalue()


def from_picture(png: bytes, box: tuple[int, int, int, int]) -> str:
    """What is legible in this part of a screenshot."""
    image = Image.open(io.BytesIO(png)).convert("L").crop(box)
    tops = range(_MARGIN, image.height - _LINE_HEIGHT, _LINE_HEIGHT)
    return " ".join(_read_line(image.crop((_MARGIN, top, image.width, top + _LINE_HEIGHT))) for top in tops)


def _read_line(line: Image.Image) -> str:
    columns, at, text = _columns(line), 0, ""
    while at < len(columns):
        shape, letter = next((pair for pair in _shapes() if columns.startswith(pair[0], at)), (b"", ""))
        at += len(shape) or _LINE_HEIGHT
        text += letter
    return text.strip()


@cache
def _shapes() -> list[tuple[bytes, str]]:
    letters = string.ascii_letters + string.digits + string.punctuation + " "
    return sorted(((_columns(_glyph(letter)), letter) for letter in letters), key=lambda pair: -len(pair[0]))


@cache
def _glyph(letter: str) -> Image.Image:
    font = ImageFont.load_default(_POINTS)
    glyph = Image.new("L", (round(font.getlength(letter)) + 2 * letter.isspace(), _LINE_HEIGHT), "white")
    ImageDraw.Draw(glyph).text((0, 2), letter, "black", font)
    return glyph


def _columns(image: Image.Image) -> bytes:
    return image.transpose(Image.Transpose.TRANSPOSE).tobytes()
