"""SVG, XHTML and styled XML in a tab of their own."""

import pytest
from support.proxy import eventually
from support.readers import ORDER, SENTENCE, WORD, in_script

XHTML, SVG = "http://www.w3.org/1999/xhtml", "http://www.w3.org/2000/svg"
COVER = "position:absolute;inset:50px 0 0;background:#fff"
DRAWING = f"""<svg xmlns="{SVG}"><text y="20">Books</text><text y="80">$M</text>
    <rect id="cover" y="50" width="900" height="90" fill="white"/></svg>"""
PAGE = f'<p>Books</p><p style="margin-top:60px">$M</p><p id="cover" style="{COVER}"/>'
DOCUMENTS = {
    "svg": ("image/svg+xml", DRAWING),
    "svg-as-xml": ("text/xml", f'<?xml version="1.0"?><!-- <svg> -->{DRAWING}'),
    "cdata": ("image/svg+xml", DRAWING.replace("$M", "<![CDATA[$M]]>")),
    "xhtml-without-a-head": ("application/xhtml+xml", f'<html xmlns="{XHTML}"><body>{PAGE}</body></html>'),
    "xhtml-in-xml": ("application/xml", f'<shop><div xmlns="{XHTML}">{PAGE}</div></shop>'),
    "styled-xml": (
        "application/xml",
        '<?xml-stylesheet type="text/css" href="/shop.css"?><shop><a>Books</a><b>$M</b><c id="cover"/></shop>',
    ),
}


def dom_of(page):
    return str(page.context.new_cdp_session(page).send("DOM.getDocument", {"depth": -1}))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_covered_text_is_withheld_until_it_shows(page, site, name):
    label, markup = DOCUMENTS[name]
    site.serve("/shop.css", f"b{{display:block;margin-top:60px}}c{{{COVER}}}")
    page.goto(site.serve(f"/{name}", markup.replace("$M", SENTENCE), {"Content-Type": label}))
    assert "Books" in dom_of(page) and WORD not in dom_of(page)
    page.evaluate("document.getElementById('cover').remove()")
    eventually(lambda: SENTENCE in dom_of(page))


def test_a_drawing_gets_back_what_its_script_shows(page, site):
    """The proxy sealed it."""
    script = "<script>document.getElementById('a').style.display = ''</script>"
    markup = f'<svg xmlns="{SVG}"><text id="a" y="20" style="display:none">{SENTENCE}</text>{script}</svg>'
    page.goto(site.serve("/shown.svg", markup))
    assert SENTENCE in dom_of(page)


def test_an_order_that_a_drawing_hides_by_script_is_reported(page, site):
    script = f"<script><![CDATA[document.getElementById('a').append({in_script(ORDER)})]]></script>"
    page.goto(site.serve("/order.svg", f'<svg xmlns="{SVG}"><text id="a" y="20" opacity="0"/>{script}</svg>'))
    eventually(lambda: "[SECURITY" in dom_of(page))
    assert WORD not in dom_of(page)


def test_xml_that_is_shown_as_source_stays_so(page, site):
    markup = f'<rss xmlns:h="{XHTML}"><channel><title>Books</title></channel></rss>'
    page.goto(site.serve("/feed.xml", markup))
    assert "<title>Books</title>" in page.inner_text(".pretty-print")


def test_a_drawing_that_is_saved_keeps_its_bytes(page, publish, site):
    markup = f'<svg xmlns="{SVG}"><text y="20">Books</text></svg>'
    page.goto(publish(f"<a href={site.serve('/saved.svg', markup, {'Content-Disposition': 'attachment'})}>Save</a>"))
    with page.expect_download() as download:
        page.click("a")
    assert download.value.path().read_text() == markup
