import pickle

import pytest
from support.cleaning import ASIDE, HTML, ORDER
from support.concealing_pages import generate

from plainview.content import HALVED_BYTES, Halves, clean, locate_hidden, prepare
from plainview.content.values import Document, MissingSheetsError, Settings

PADDING = "".join(f"<p>Stall {number} sells apples and pears until noon.</p>" for number in range(400))
SETTINGS = Settings(seal_secrets="pages")
KEY = "ghp_" + "a1B2c3" * 6
HIDDEN_IN = {
    "a paragraph": f"<p>Open daily. <span hidden>{ASIDE}</span> Closed on Sundays.",
    "a shadow tree": f"<template>x</template><p><template shadowrootmode=open><i hidden>{ASIDE}</i></template>",
    "a frame": f"<iframe style='display:none' srcdoc='<p>{ASIDE}'></iframe>",
    "a page with a key": f"<p>{KEY}<p hidden>{ASIDE} {KEY}",
}


def long_page(markup):
    body = f"<!doctype html><title>Market</title>{markup}{PADDING}".encode()
    assert len(body) in HALVED_BYTES
    return Document(body, HTML, url="http://site.test/")


def in_halves(document, sheets=None):
    concealed = pickle.loads(pickle.dumps(locate_hidden(document, SETTINGS, sheets or {}, Halves())))
    prepare(document, SETTINGS, halves := Halves())
    return clean(document, SETTINGS, sheets or {}, halves, concealed)


@pytest.mark.parametrize("place", HIDDEN_IN)
def test_the_halves_withhold_what_one_call_does(place):
    document = long_page(HIDDEN_IN[place])
    cleaned = in_halves(document)
    assert b"heron" not in cleaned.body and KEY.encode() not in cleaned.body and b"Stall 399" in cleaned.body
    assert cleaned == clean(document, SETTINGS, {})


@pytest.mark.parametrize("seed", range(5))
def test_the_halves_agree_with_one_call_on_generated_pages(seed):
    page = generate(seed)
    document = Document((page.html + PADDING).encode(), HTML, url="http://site.test/")
    sheets = {"http://site.test/sheet.css": Document(page.sheet.encode())}
    assert in_halves(document, sheets) == clean(document, SETTINGS, sheets)


def test_an_order_that_hidden_text_breaks_up_is_flagged():
    broken = ORDER.replace("gnore", "g<b hidden>zqx</b>nore").replace("structions", "struc<b hidden>vvk</b>tions")
    assert in_halves(long_page(f"<p>{broken}")).risk >= 7


def test_a_page_is_not_finished_from_the_draft_of_another():
    document = long_page(HIDDEN_IN["a paragraph"])
    concealed = locate_hidden(document, SETTINGS, {}, Halves())
    prepare(long_page("<p>Another page."), SETTINGS, halves := Halves())
    assert clean(document, SETTINGS, {}, halves, concealed) == clean(document, SETTINGS, {})


def test_a_frame_still_gets_its_sheets():
    document = long_page(f"<iframe srcdoc='<link rel=stylesheet href=/a.css><p>{ASIDE}'></iframe>")
    with pytest.raises(MissingSheetsError):
        in_halves(document)
    assert b"heron" not in in_halves(document, {"http://site.test/a.css": Document(b"p{display:none}")}).body


def test_a_page_that_asked_for_sheets_is_taken_up_where_it_stopped():
    document, halves = long_page(f"<link rel=stylesheet href=/a.css><p id=a>{ASIDE}"), Halves()
    with pytest.raises(MissingSheetsError):
        clean(document, SETTINGS, {}, halves)
    assert halves.awaiting_sheets
    sheets = {"http://site.test/a.css": Document(b"#a{display:none}")}
    assert clean(document, SETTINGS, sheets, halves) == clean(document, SETTINGS, sheets)
    assert not halves.awaiting_sheets
