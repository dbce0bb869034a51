"""Typing gives the page what it would get without the proxy, even where the text can't be seen."""

import pytest
from support.proxy import eventually
from support.readers import SENTENCE, readers_of

SAVE = "<script>save = () => a.value ?? a.textContent</script>"


def test_what_is_typed_in_an_invisible_colour_keeps_its_order(page, publish):
    """Withholding each letter would send the caret back to the start."""
    page.goto(publish(f"<div id=a contenteditable style=color:transparent></div>{SAVE}"))
    page.click("#a")
    page.keyboard.type("Herons")
    assert page.evaluate("save()") == "Herons"


def test_typing_into_hidden_text_neither_loses_nor_reveals_it(page, publish):
    """The click puts the caret inside the stand-in."""
    page.goto(publish(f"<div id=a contenteditable style=color:#fff>$M</div>{SAVE}"))
    page.click("#a", position={"x": 60, "y": 8})
    page.keyboard.type("Yes!")
    page.keyboard.press("Backspace")
    assert page.evaluate("save()") == SENTENCE + "Yes"
    assert not readers_of(page)


@pytest.mark.parametrize(("select", "kept"), [("End", SENTENCE), ("Control+a", "")])
def test_a_transparent_textarea_can_be_typed_in(page, publish, select, kept):
    """Code editors lay one over a highlighted copy of its text."""
    page.goto(publish(f"<textarea id=a cols=90 style=color:transparent>$M</textarea>{SAVE}"))
    page.click("#a")
    page.keyboard.press(select)
    page.keyboard.press("Backspace")
    page.keyboard.type("!")
    assert page.evaluate("save()") == kept[:-1] + "!"


def test_a_dialog_over_an_editor_leaves_its_selection_alone(page, publish):
    """The editor keeps the range, to make a link of it when the dialog closes."""
    cover = "<div id=cover hidden style=position:fixed;inset:0;background:#eee></div>"
    page.goto(publish(f"<div id=a contenteditable>$M</div><p>Opening hours</p>{cover}"))
    page.dblclick("#a", position={"x": 45, "y": 8})
    page.evaluate("saved = getSelection().getRangeAt(0).cloneRange(); cover.hidden = false")
    eventually(lambda: "Opening hours" not in page.content())
    assert page.evaluate("saved.toString()") == "quiet"
