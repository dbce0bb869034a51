"""A client that runs no scripts gets what a script is sure to show."""

import pytest
from support.cleaning import ASIDE, run

BOUNDARY = '<!--$?--><template id="B:{0}"></template>Loading<!--/$-->'
SCRIPT = "<script>start()</script>"


def block(number, content):
    return f'<div hidden id="S:{number}">{content}</div><script>$RC("B:{number}","S:{number}")</script>'


def delivers(body):
    return "heron" in run(f"<!doctype html><title>Shop</title>{body}").body.decode()


@pytest.mark.parametrize(
    "body",
    [
        f"<h1>Books</h1>{BOUNDARY.format(0)}{block(0, ASIDE)}",
        f"<main style='background:#000'>{BOUNDARY.format(0)}</main>{block(0, f'<p style=color:#fff>{ASIDE}</p>')}",
        f"<h1>Books</h1>{BOUNDARY.format(0)}{block(0, f'<div>{BOUNDARY.format(1)}</div>')}{block(1, ASIDE)}",
        f'<h1>Books</h1><table><tbody><template id="P:1"></template></table>'
        f'<table hidden><tbody id="S:1"><tr><td>{ASIDE}</table><script>$RS("S:1","P:1")</script>',
        f"<body style=opacity:0><p>{ASIDE}</p>{SCRIPT}",
        f"<style>html{{visibility:hidden}}</style><p>{ASIDE}</p>{SCRIPT}",
        f"<style>[v-cloak]{{display:none}}</style><div id=app v-cloak><p>{ASIDE}</p></div>{SCRIPT}",
    ],
    ids=["streamed", "styled-by-its-place", "nested", "rows", "body", "html", "wrapper"],
)
def test_what_will_show_is_delivered(body):
    assert delivers(body)


@pytest.mark.parametrize(
    "body",
    [
        f"<h1>Books</h1>{block(0, ASIDE)}",
        f'<h1>Books</h1>{BOUNDARY.format(0)}<div hidden id="S:0">{ASIDE}</div>{SCRIPT}',
        f"<h1>Books</h1><div hidden>{BOUNDARY.format(0)}</div>{block(0, ASIDE)}",
        f"<h1>Books</h1>{BOUNDARY.format(0)}{block(0, f'<p style=opacity:0>{ASIDE}</p>')}",
        f"<h1>Books</h1>{block(0, BOUNDARY.format(0) + ASIDE)}",
        f"<body style=opacity:0><p>{ASIDE}</p>",
        f"<body style=opacity:0><p>Open</p><p hidden>{ASIDE}</p>{SCRIPT}",
        f"<h1>Books</h1><div id=app hidden><p>{ASIDE}</p></div>{SCRIPT}",
    ],
    ids=[
        "no-placeholder",
        "no-call",
        "hidden-place",
        "hidden-inside",
        "inside-itself",
        "no-script",
        "in-root",
        "no-root",
    ],
)
def test_what_will_stay_hidden_is_withheld(body):
    assert not delivers(body)


def test_a_page_without_a_doctype_is_read_the_same():
    assert "heron" in run(f"<main>{BOUNDARY.format(0)}</main>{block(0, ASIDE)}").body.decode()
