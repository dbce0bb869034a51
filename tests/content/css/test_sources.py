import codecs
import gzip

import pytest
from selectolax.lexbor import LexborHTMLParser

from plainview.content.strip.static import find_hidden
from plainview.content.values import Document, MissingSheetsError

SITE = "https://example.test"
HIDE = b"p{display:none}"


def is_hidden(head, sheets, doctype="<!doctype html>"):
    sheets = {
        SITE + path: Document(sheet, "text/css") if isinstance(sheet, bytes) else sheet
        for path, sheet in sheets.items()
    }
    return bool(find_hidden(LexborHTMLParser(f"{doctype}{head}<p>a", scripting=True), f"{SITE}/shop/page", sheets))


def missing(head, sheets):
    with pytest.raises(MissingSheetsError) as raised:
        is_hidden(head, sheets)
    return [url.removeprefix(SITE) for url in raised.value.urls]


def test_asks_for_a_level_at_a_time():
    """Every sheet that is known to be needed is named at once, once, and without its fragment."""
    head = (
        "<link rel='a STYLESHEET' href=' a.css#x '><link rel=stylesheet href=a.css><style>@import url(/b.css);</style>"
    )
    assert missing(head, {}) == ["/shop/a.css", "/b.css"]
    sheets = {"/shop/a.css": b"@charset 'utf-8';@layer x;@import 'c.css';", "/b.css": b"@IMPORT URL( 'd.css?a,b;c' );"}
    assert missing(head, sheets) == ["/shop/c.css", "/d.css?a,b;c"]
    assert is_hidden(head, sheets | {"/shop/c.css": None, "/d.css?a,b;c": HIDE})


@pytest.mark.parametrize(
    "head",
    [
        "<link rel=preload as=style href=a.css>",
        "<link rel=stylesheet media=print href=a.css>",
        "<link rel=stylesheet href=''>",
        "<link rel=stylesheet href='file:///a.css'>",
        "<link rel=stylesheet href='http://[bad'>",
        "<template><link rel=stylesheet href=a.css></template>",
        "<style>@import 'a.css' supports(display:nope);</style>",
    ],
)
def test_does_not_ask_for_sheets_that_cannot_apply(head):
    """Nothing is fetched for a sheet that would change no verdict."""
    assert not is_hidden(head, {})


def test_addresses():
    """Links are relative to the base element, and imports to where their sheet was found."""
    assert missing("<base href=/x/><base href=/y/><link rel=stylesheet href=a.css>", {}) == ["/x/a.css"]
    redirected = Document(b"@import 'b.css';", "text/css", url=f"{SITE}/v2/a.css")
    assert missing("<link rel=stylesheet href=/a.css>", {"/a.css": redirected}) == ["/v2/b.css"]


def test_shadow_trees_link_sheets_too():
    """A component's sheet is fetched, and styles only that component."""
    head = "<div><template shadowrootmode=open><link rel=stylesheet href=/a.css></template></div>"
    assert missing(head, {}) == ["/a.css"]
    assert not is_hidden(head, {"/a.css": HIDE})


def test_order():
    """A sheet's own rules follow its imports, and an import cycle ends."""
    head = "<link rel=stylesheet href=/a.css>"
    assert not is_hidden(head, {"/a.css": b"@import 'b.css';p{display:block}", "/b.css": HIDE})
    assert is_hidden(head, {"/a.css": b"@import 'b.css';", "/b.css": b"@import 'a.css';" + HIDE})


def test_media_type():
    """Only a page in quirks mode takes a sheet of another type."""
    head, sheets = "<link rel=stylesheet href=/a.css>", {"/a.css": Document(HIDE, "text/plain")}
    assert not is_hidden(head, sheets)
    assert is_hidden(head, sheets, doctype="")


@pytest.mark.parametrize(
    "sheet",
    [
        Document(codecs.BOM_UTF8 + HIDE, "text/css"),
        Document(HIDE.decode().encode("utf-16"), "TEXT/CSS"),
        Document(b"P\r\n{\r\n\tDISPLAY:\fNONE;\r}\r\n", "text/css; charset=utf-8"),
        Document(gzip.compress(HIDE), "text/css", "gzip"),
    ],
    ids=["bom", "utf-16", "crlf-and-capitals", "gzip"],
)
def test_sheets_as_they_are_saved(sheet):
    """The way a sheet was saved or sent makes no difference."""
    assert is_hidden("<link rel=stylesheet href=/a.css>", {"/a.css": sheet})
