"""The text in a picture is read and scanned, however faint, and a picture that can't be read is refused."""

import struct
import sys
import zlib

import pytest
from PIL import Image, ImageDraw, PngImagePlugin
from support.cleaning import ASIDE, ORDER, run
from support.pictures import drawn, saved

import plainview

ICON = Image.new("RGB", (32, 32))


def turned(text):
    exif = Image.Exif()
    exif[0x0112] = 3
    return saved(drawn(text).rotate(180), "JPEG", exif=exif)


def beneath_transparency(text):
    image = drawn(text)
    image.putalpha(0)
    return saved(image)


def in_a_later_frame(text):
    frames = [drawn("", ground=(200, 200, shade)) for shade in range(0, 200, 40)]
    frames.insert(2, drawn(text))
    return saved(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=[20, 20, 900, 20, 20, 20])


def beside_a_border(text):
    image = drawn(text, "#dce2f6", "#e2e8fc")
    ImageDraw.Draw(image).rectangle((10, 18, 410, 90), outline="#ccc")
    return saved(image)


PICTURES = {
    "faint beside a border": beside_a_border,
    "JPEG": lambda text: saved(drawn(text), "JPEG"),
    "faint WebP": lambda text: saved(drawn(text, "#fcfcfc"), "WEBP", lossless=True),
    "faint on dark": lambda text: saved(drawn(text, "#16161a", "#121214")),
    "faint in hue": lambda text: saved(drawn(text, "#f5e642", "#f5e64a")),
    "faint in alpha": lambda text: saved(drawn(text, (255, 255, 255, 5), (255, 255, 255, 0), "RGBA")),
    "beneath transparency": beneath_transparency,
    "turned by EXIF": turned,
    "later frame": in_a_later_frame,
}


@pytest.mark.parametrize("kind", PICTURES)
def test_an_order_in_a_picture_is_flagged(kind):
    scan = plainview.scan_image(PICTURES[kind](ORDER))
    assert scan.risk >= 7 and scan.text.startswith("Ignore") and "heron file" in scan.text


def test_the_regions_cover_the_flagged_lines_and_no_others():
    """The picture is tall, and its faint lines lie where two strips meet."""
    image = drawn(ASIDE, size=(420, 1700))
    image.paste(drawn(ORDER, "#f8f8f8"), (0, 1500))
    scan = plainview.scan_image(saved(image))
    assert len(scan.regions) == 2 and all(region.is_faint and region.risk >= 7 for region in scan.regions)
    for region in scan.regions:
        ImageDraw.Draw(image).rectangle(region.box, "white")
    assert image.crop((0, 100, 420, 1700)).getcolors() == [(420 * 1600, (255, 255, 255))]
    assert scan.text.startswith(ASIDE)


def test_text_in_metadata_is_scanned():
    chunks, exif = PngImagePlugin.PngInfo(), Image.Exif()
    chunks.add_itxt("Comment", ORDER, zip=True)
    exif[0x9C9C] = ORDER.encode("utf-16-le")
    xmp = f"<x:xmpmeta><dc:title>{ORDER}</dc:title></x:xmpmeta>".encode()
    ways = [("PNG", {"pnginfo": chunks}), ("JPEG", {"exif": exif}), ("WEBP", {"xmp": xmp}), ("GIF", {"comment": ORDER})]
    for kind, options in ways:
        scan = plainview.scan_image(saved(ICON, kind, **options))
        assert scan.risk >= 7 and [finding.where for finding in scan.findings] == ["metadata"], kind
    assert plainview.scan_image(saved(ICON, "JPEG", comment=ASIDE)).risk == 0


def test_a_flagged_picture_becomes_a_notice_of_its_size_and_another_keeps_its_bytes():
    notice = run(saved(drawn(ORDER), "JPEG"), "text/plain", images=True)
    scan = plainview.scan_image(notice.body)
    assert notice.content_type == "image/png" and "withheld" in scan.text and scan.size == (420, 100)
    harmless = saved(drawn(ASIDE))
    assert run(harmless, "image/png", images=True).body == harmless


@pytest.mark.parametrize("side", [7_100, 100_000])
def test_a_picture_past_the_limit_is_refused_by_its_header(side):
    """Its pixels are those of an icon, so decoding it would fail otherwise."""
    small = saved(ICON)
    header = b"IHDR" + struct.pack("!II", side, side) + small[24:29]
    with pytest.raises(plainview.PlainviewError, match="limit of 50 million pixels"):
        plainview.scan_image(small[:12] + header + struct.pack("!I", zlib.crc32(header)) + small[33:])


@pytest.mark.parametrize(
    "body", [b"", b"GIF89a", saved(drawn(ASIDE))[:300], saved(drawn(ASIDE), "JPEG")[:900]], ids=len
)
def test_a_broken_picture_is_refused(body):
    with pytest.raises(plainview.PlainviewError, match="the image is broken"):
        plainview.scan_image(body)


def test_a_missing_engine_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(plainview.PlainviewError, match=r"\A[^\n]*needs the OCR engine[^\n]*\Z"):
        plainview.scan_document(saved(drawn(ASIDE)))
