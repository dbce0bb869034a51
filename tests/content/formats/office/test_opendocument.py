"""The OpenDocument formats and EPUB."""

import pytest
from lxml import etree
from support.cleaning import ASIDE, ORDER
from support.office import SHOWN, assert_kept, assert_withheld, cleaned, everything_in, unzipped, zipped

NAMES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {"draw": "drawing", "fo": "xsl-fo-compatible", "svg": "svg-compatible"}.items()
    | {(name, name) for name in ("office", "style", "text", "table", "presentation")}
)
STYLES = "".join(
    f'<style:style style:name="{name}" style:family="{family}"><style:{properties}/></style:style>'
    for name, family, properties in [
        ("gone", "text", 'text-properties text:display="none"'),
        ("white", "text", 'text-properties fo:color="#ffffff"'),
        ("automatic", "text", 'text-properties style:use-window-font-color="true" draw:opacity="0%"'),
        ("tiny", "text", 'text-properties fo:font-size="5%"'),
        ("navy", "paragraph", 'paragraph-properties fo:background-color="#000080"'),
        ("gone", "table", 'table-properties table:display="false"'),
        ("white", "table-cell", 'text-properties fo:color="#ffffff"'),
        ("gone", "drawing-page", 'drawing-page-properties presentation:visibility="hidden"'),
        ("navy", "drawing-page", 'drawing-page-properties draw:fill="solid" draw:fill-color="#000080"'),
    ]
)
PLAIN = f"<text:p>{ASIDE}</text:p>"


def opendocument(kind, body):
    content = f"""<office:document-content {NAMES}><office:automatic-styles>{STYLES}</office:automatic-styles>
    <office:body><office:{kind}><text:p>{SHOWN}</text:p>{body}</office:{kind}></office:body></office:document-content>"""
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def span(style, around=""):
    return (
        f'<text:p text:style-name="{around}">So <text:span text:style-name="{style}">{ASIDE}</text:span> it is</text:p>'
    )


def sheet(own="", column="", row=""):
    return f"""<table:table table:name="Rates" {own}><table:table-column table:number-columns-repeated="2"/>
    <table:table-column {column}/><table:table-row {row}><table:table-cell table:number-columns-repeated="2"/>
    <table:table-cell office:string-value="{ASIDE}">{PLAIN}</table:table-cell></table:table-row></table:table>"""


def slide(inside=PLAIN, style="", left="1cm"):
    return f"""<draw:page draw:style-name="{style}"><draw:frame svg:x="{left}" svg:y="1cm" svg:width="9cm"
    svg:height="2cm"><draw:text-box>{inside}</draw:text-box></draw:frame></draw:page>"""


HIDDEN = {
    "hidden": ("text", span("gone")),
    "white": ("text", span("white")),
    "tiny": ("text", span("tiny")),
    "section": ("text", f'<text:section text:display="none">{PLAIN}</text:section>'),
    "field": ("text", f'<text:p><text:hidden-text text:is-hidden="true" text:string-value="{ASIDE}"/></text:p>'),
    "sheet": ("spreadsheet", sheet('table:style-name="gone"')),
    "row": ("spreadsheet", sheet(row='table:visibility="collapse"')),
    "white column": ("spreadsheet", sheet(column='table:default-cell-style-name="white"')),
    "slide": ("presentation", slide(style="gone")),
    "off the slide": ("presentation", slide(left="-40cm")),
    "white on a slide": ("presentation", slide(span("white"))),
}
SEEN = {
    "white on navy": ("text", span("white", "navy")),
    "automatic": ("text", span("automatic")),
    "cell": ("spreadsheet", sheet()),
    "filtered": ("spreadsheet", sheet(row='table:visibility="filter"')),
    "white on a navy slide": ("presentation", slide(span("white"), "navy")),
}


@pytest.mark.parametrize("case", HIDDEN.values(), ids=HIDDEN)
def test_hidden_text_is_withheld(case):
    body = assert_withheld(opendocument(*case)).getvalue()
    assert body[30:].startswith(b"mimetypeapplication/vnd.oasis")


@pytest.mark.parametrize("case", SEEN.values(), ids=SEEN)
def test_what_shows_keeps_its_bytes(case):
    assert_kept(opendocument(*case))


def test_an_order_in_a_comment_is_marked():
    result = cleaned(
        opendocument("text", f"<text:p><office:annotation><text:p>{ORDER}</text:p></office:annotation></text:p>")
    )
    assert result.risk >= 7 and "[SECURITY ALERT" in everything_in(result.body)


def book(markup):
    page = f"""<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title>One</title>
    <link rel="stylesheet" href="../Styles/main.css"/></head><body><p>{SHOWN}</p>{markup}</body></html>"""
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="OPS/book.opf"/></container>',
            "OPS/book.opf": '<package><item href="Text/one" media-type="application/xhtml+xml"/></package>',
            "OPS/Text/one": page,
            "content.xml": "<contents/>",
            "OPS/Styles/main.css": "@import 'more.css';",
            "OPS/Styles/more.css": ".aside { display: none }",
        }
    )


def test_a_chapter_is_read_with_the_books_style_sheets():
    assert_kept(book(f"<p>{ASIDE}</p>"))
    chapter = unzipped(assert_withheld(book(f'<p class="aside">{ASIDE}</p>')).getvalue())["OPS/Text/one"]
    assert SHOWN in "".join(etree.fromstring(chapter).itertext())
