import tomllib
from pathlib import Path

import pytest
from support.proxy import eventually
from support.readers import SENTENCE, in_script, readers_of

CASES = tomllib.loads(Path(__file__).with_name("sight.toml").read_text())


def written_by_script(markup):
    """The proxy sees none of it, so the verdict is the guard's alone."""
    return f"<div id=root></div><script>root.setHTMLUnsafe({in_script(markup.replace('$M', SENTENCE))})</script>"


@pytest.mark.parametrize("name", CASES["hidden"])
def test_text_that_nobody_sees_reaches_no_reader(page, publish, name):
    """From the first moment at which the document is complete."""
    page.goto(publish(written_by_script(CASES["hidden"][name])), wait_until="domcontentloaded")
    if "src=" in CASES["hidden"][name]:  # A picture covers nothing until it has loaded.
        page.wait_for_function("!root.textContent.includes('lanterns')")
    assert readers_of(page) == set()


@pytest.mark.parametrize("name", CASES["visible"])
def test_text_that_a_person_can_see_stays(page, publish, name):
    """However oddly it is drawn."""
    page.goto(publish(written_by_script(CASES["visible"][name])))
    assert "devtools" in readers_of(page)


def test_the_place_of_a_lost_picture_is_left_alone(page, publish):
    page.goto(publish("<p id=a>&#xfffc;</p>"))
    assert page.evaluate("a.textContent") == "\ufffc"


def test_text_in_a_font_without_ink_is_withheld(page, publish, site):
    """The font gives every ASCII character an empty glyph. What it does draw stays."""
    font = site.serve("/blank.woff", Path(__file__).with_name("blank.woff").read_bytes())
    face = f"<style>@font-face{{font-family:Blank;src:url({font})}}p{{font-family:Blank}}</style>"
    page.goto(publish(f"{face}<p>$M<p>Icon \ue000"))
    eventually(lambda: not readers_of(page))
    assert "Icon" in page.content()
