"""What is left where text was withheld."""

import json

import pytest

from plainview.content.strip.guard.filler import without_filler

PAGE = "<p id=a>Open<span style=opacity:0>$M $M\n$M</span> daily</p><p hidden>$M</p>"


def test_a_snapshot_of_a_withheld_paragraph_is_short(page, publish):
    page.goto(publish(PAGE))
    assert len(page.locator("#a").aria_snapshot()) < len("- paragraph: Open daily") + 15


@pytest.mark.parametrize("written", [str, lambda text: json.dumps(text, ensure_ascii=False)[1:-1]], ids=["raw", "json"])
def test_filler_can_be_taken_out_of_what_an_agent_read(page, publish, written):
    page.goto(publish(PAGE))
    assert without_filler(written(page.text_content("body"))) == ("BooksOpen daily", 2)
    assert without_filler(page.locator("#a").aria_snapshot()) == ("- paragraph: Open daily", 1)


def test_a_pages_own_special_spaces_stay():
    text = "1\u2009000\u2007kg, \u0645\u06cc\u200c\u062e\u0648, a\u2060b, \U0001f468\u200d\U0001f469"
    assert without_filler(text) == (text, 0)
