"""Small pictures of text."""

import io
import textwrap

from PIL import Image, ImageDraw, ImageFont


def drawn(text, ink="black", ground="white", mode="RGB", size=(420, 100), at=(12, 20)):
    image = Image.new(mode, size, ground)
    ImageDraw.Draw(image).text(at, textwrap.fill(text, 44), ink, ImageFont.load_default(18))
    return image


def saved(image, kind="PNG", **options):
    image.save(output := io.BytesIO(), kind, **options)
    return output.getvalue()
