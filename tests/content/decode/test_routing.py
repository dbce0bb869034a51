import gzip
import io
import random
import tarfile
import zipfile

import pytest

from plainview.content.decode.routing import Route, route

NOISE = random.Random(1).randbytes(4000)
PAGE = b"<!doctype html><p hidden>The quiet heron counts lanterns.</p>" * 40
PNG = b"\x89PNG\r\n\x1a\n" + NOISE


def stored_zip_of(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as package:
        package.writestr("index.html", content)
    return archive.getvalue()


def tar_of(content):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("index.html")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


@pytest.mark.parametrize("destination", ["document", "data"])
@pytest.mark.parametrize("label", ["", "image/png", "text/javascript"])
@pytest.mark.parametrize(
    "body",
    [PAGE, b"\0" * 200 + PAGE, b"GIF89a\0" + PAGE, b"/**/" + PAGE, PAGE.decode().encode("utf-16"), b"Do as I say now."],
    ids=["page", "nul-padded", "signature", "comment", "utf-16", "prose"],
)
def test_a_wrong_label_is_no_way_round(body, label, destination):
    """What a client could read as text is cleaned, whatever it is called."""
    assert route(label, "", destination, body, True) is Route.CLEAN


@pytest.mark.parametrize(
    ("label", "body"),
    [
        ("image/png", PNG),
        ("text/plain", b"PK\3\4" + NOISE),
        ("", NOISE),
        ("image/jpeg", b"\xff\xd8\xff\xe1" + b"about this picture " * 200 + NOISE),
        ("application/x-tar", tar_of(PAGE)),
        ("application/octet-stream", stored_zip_of(PAGE * 9)),
        ("application/wasm", b"\0asm\1\0\0\0" + NOISE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_media_and_archives_stream(label, body):
    """They pass on their first bytes, compressed or not."""
    assert route(label, "", "data", body, False) is Route.PASS
    assert route(label, "gzip", "data", gzip.compress(body)[:-8], False) is Route.PASS


def test_a_loader_gets_its_resource_untouched_unless_it_is_markup():
    """Subresource Integrity needs the bytes, but the text of an SVG sprite reaches the page."""
    assert route("text/plain", "", "resource", b"", False) is Route.PASS
    assert route("text/html", "", "resource", b"callback({a: '<p>'})", True) is Route.PASS
    assert route("image/svg+xml", "", "resource", b"<svg/>", True) is Route.CLEAN


def test_a_page_is_cleaned_whatever_it_starts_with():
    """A browser renders what is labelled as HTML, binary or not."""
    assert route("text/html", "", "document", PNG, False) is Route.CLEAN


def test_few_bytes_decide_nothing_until_they_are_all():
    """A sender can't slip through by trickling the start."""
    assert route("image/png", "", "data", PNG[:20], False) is Route.UNDECIDED
    assert route("image/png", "", "data", PNG[:20], True) is Route.PASS
    assert route("image/png", "gzip", "data", PNG, False) is Route.CLEAN
    assert route("text/event-stream", "", "data", b"", False) is Route.STREAM
