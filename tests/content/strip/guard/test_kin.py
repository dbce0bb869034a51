"""On a large page, elements that are styled alike share what is read of their style. One that differs must not."""

import pytest
from support.readers import SENTENCE, in_script, readers_of

ROWS = 800
# Each hides the row #odd, which looks like its neighbours in every other way.
HIDING = {
    "position": "<style>tr:nth-child(200){color:#fff}</style>",
    "sibling": "<style>#before+tr{opacity:0}</style>",
    "descendant": "<style>tr:has(i){visibility:hidden}</style>",
    "attribute-value": "<style>[data-n='200']{font-size:0}</style>",
    "list-member": "<style>tr,#odd{color:#fff}.row{color:#000}</style>",
    "media": "<style>@media screen{@layer{#odd{opacity:0}}}</style>",
    "import": "<style>@import 'data:text/css,%23odd{opacity:0}';</style>",
    "nesting": "<style>table{#odd{opacity:0}}</style>",
    "scope": "<style>@scope(#odd){td{opacity:0}}</style>",
    "attr": "<style>tr{opacity:abs(attr(data-n type(<number>)) - 200)}</style>",
    "inherited-function": "<style>tr{opacity:var(--a)}</style>"
    "<script>list.style.setProperty('--a', 'abs(sibling-index() - 200)')</script>",
    "inline": "<script>odd.style.opacity = 0</script>",
    "presentation": "<script>odd.bgColor = '#000'</script>",
    "hidden": "<script>odd.hidden = true</script>",
    "animation": "<script>odd.animate({opacity: [0, 0]}, {duration: 1e9})</script>",
    "shadow": "<script>odd.querySelector('span').attachShadow({mode: 'closed'}).innerHTML ="
    " '<style>:host{opacity:0}</style><slot></slot>'</script>",
    "link": "<style>tr{background:#00e}</style><script>odd.querySelector('a').href = '/'</script>",
}


def table():
    """A script writes the sentence, so the verdict is the guard's alone."""
    ids = {199: " id=before", 200: " id=odd"}
    rows = "".join(
        f"<tr class=row data-n={n}{ids.get(n, '')}><td><span><a>Order {n} has left</a></span>"
        for n in range(1, ROWS + 1)
    )
    write = f"odd.querySelector('a').innerHTML = {in_script(SENTENCE)} + '<i></i>'"
    return f"<table><tbody id=list>{rows}</table><script>{write}</script>"


@pytest.mark.parametrize("name", HIDING)
def test_one_hidden_row_among_many_is_withheld(page, publish, name):
    page.goto(publish(table() + HIDING[name]))
    assert readers_of(page) == set()
    assert page.content().count(" has left") == ROWS - 1


def test_the_rows_after_a_hidden_one_stay(page, publish):
    page.goto(publish(table() + "<style>tr:first-child{opacity:0}</style>"))
    assert "devtools" in readers_of(page) and page.content().count(" has left") == ROWS - 2
