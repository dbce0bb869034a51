import pytest
from selectolax.lexbor import LexborHTMLParser
from support.concealing_pages import generate

from plainview.content.strip.static import find_hidden
from plainview.content.values import Document

URL = "https://example.test/"


def hidden(markup, **options):
    return find_hidden(LexborHTMLParser(markup, scripting=True, **options), URL, {})


def texts(markup, **options):
    return [found.node.text_content for found in hidden(markup, **options)]


@pytest.mark.parametrize(
    ("style", "reason", "takes_room", "screen_reader_only"),
    [
        ("display:none", "display: none", False, False),
        ("visibility:hidden", "visibility: hidden", True, False),
        ("opacity:.02", "opacity: 0.02", True, False),
        ("color:#fff", "the colour of its background", True, False),
        ("color:#0000", "transparent", True, False),
        ("font-size:1px", "too small to read", True, False),
        ("position:absolute;clip:rect(0,0,0,0)", "clipped away", True, True),
        ("position:absolute;left:-9999px", "off screen", True, True),
        ("width:1px;height:1px;overflow:hidden", "in a box with no room", True, True),
        ("position:absolute;left:-9999px;visibility:hidden", "visibility: hidden", True, False),
    ],
)
def test_says_how_text_is_hidden(style, reason, takes_room, screen_reader_only):
    """The cleaner learns why, whether filler is needed, and whether a screen reader would still speak it."""
    (found,) = hidden(f"<p style='{style}'>a</p>")
    assert (found.reason, found.takes_room, found.screen_reader_only) == (reason, takes_room, screen_reader_only)


def test_lists_only_prose():
    """Blank text, code and inert content are other people's business, and each text node is listed once."""
    inert = "<script>1</script><style>a{}</style><title>t</title><noscript>n</noscript><template>t</template>"
    assert sorted(texts(f"<div hidden> {inert}a<!-- c --><b hidden>b</b>c</div>")) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "markup",
    [
        "<style>.A{display:none}</style><p class=a>a",
        "<p style='position:absolute;left:-9999'>a",
        "<p style='color:ffffff'>a",
    ],
)
def test_quirks_apply_only_in_quirks_mode(markup):
    """The doctype decides, down to its public identifier."""
    assert texts(markup) == texts('<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 3.2 Final//EN">' + markup) == ["a"]
    assert texts("<!doctype html>" + markup) == []


def test_quirky_table_resets_font_size():
    """Old pages rely on a table not inheriting its surroundings' size."""
    assert texts("<div style='font-size:0'><table><tr><td>a</table></div>") == []


def test_quirky_table_takes_the_colour_of_the_body():
    assert texts("<font color=white><table><tr><td>a</table></font>") == []
    assert texts("<body text=white><font color=black><table><tr><td>a</table></font>") == ["a"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("", []),
        ("only text", []),
        ("<tr hidden><td>a</td></tr><tr><td>b</td></tr>", ["a"]),
        ("x<style>.a+p{opacity:0}</style><p class=a>a</p><p>b</p>", ["b"]),
        ("<p hidden>a</p>b<p>c</p>", ["a"]),
    ],
)
def test_fragments(markup, expected):
    """A fragment has no root element, and may start with text."""
    assert texts(markup, is_fragment=True, fragment_tag="template") == expected


@pytest.mark.parametrize(
    ("attributes", "is_hidden"),
    [
        ("", False),
        ("style='color:#fff;font-size:0'", False),
        ("hidden", True),
        ("width=0 height=0", True),
        ("style='opacity:0'", True),
        ("style='transform:scale(0)'", True),
        ("style='position:absolute;left:-9999px'", True),
    ],
)
def test_frames_that_carry_their_document(attributes, is_hidden):
    """The frame itself is listed, since all that is written into it is hidden with it."""
    found = hidden(f"<iframe srcdoc='<p>a' {attributes}></iframe><iframe src=a.html hidden></iframe>")
    assert [item.node.attributes["srcdoc"] for item in found] == ["<p>a"] * is_hidden


def test_padded_values_are_still_read():
    """Making a value too long to cache does not make it unknown."""
    zeros = "0" * 3000
    for style in (f"opacity:0.{zeros}", f"font-size:0.{zeros}px", f"color:rgb(0 0 0/0.{zeros})"):
        assert texts(f"<!doctype html><p style='{style}'>a") == ["a"]


def test_triage_misses_nothing(monkeypatch):
    """Looking only at risky elements gives the same verdicts as looking at every element."""

    def verdicts():
        for page in map(generate, range(300)):
            sheets = {URL + "sheet.css": Document(page.sheet.encode())}
            yield [
                (item.node.text_content, item.reason) for item in find_hidden(LexborHTMLParser(page.html), URL, sheets)
            ]

    triaged = list(verdicts())
    monkeypatch.setattr("plainview.content.strip.static.suspects", lambda page, *_: range(len(page.nodes)))
    assert triaged == list(verdicts())
    assert sum(map(len, triaged)) > 500
