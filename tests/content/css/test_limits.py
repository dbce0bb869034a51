import pytest
from selectolax.lexbor import LexborHTMLParser

from plainview.content.css import limits
from plainview.content.strip.static import find_hidden
from plainview.content.values import Document, UnreadableError

URL = "https://example.test/"
DEEP = limits.MAX_NESTING + 2


def count(markup, sheets=None):
    return len(find_hidden(LexborHTMLParser(markup), URL, sheets or {}))


@pytest.mark.parametrize(
    ("css", "limit"),
    [
        ("@media all{" * DEEP, "levels of nesting"),
        (":not(" * DEEP + "p" + ")" * DEEP + "{opacity:0}", "levels of nesting"),
        ("p{opacity:" + "calc(" * DEEP + "0}", "levels of nesting"),
        ("p{opacity:var(--0);" + "".join(f"--{n}:var(--{n + 1});" for n in range(DEEP)), "levels of nesting"),
        (
            "p{opacity:var(--0);--20:x;" + "".join(f"--{n}:var(--{n + 1})var(--{n + 1});" for n in range(20)),
            "in a value",
        ),
        ("p{" + "& & & &{" * 12, "in a selector list"),
        ("".join(f"@import '{n}.css';" for n in range(limits.MAX_SHEETS + 1)), "imported sheets"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_limit(css, limit):
    """A sheet built to exhaust the pass gets the page refused, never waved through."""
    with pytest.raises(UnreadableError, match=limit) as raised:
        count(f"<style>{css}</style><p>a")
    assert raised.value.code == "too-large"


@pytest.mark.parametrize(("name", "limit"), [("MAX_SELECTORS", "selectors"), ("MAX_SHEET_CHARACTERS", "characters")])
def test_sheets_count_together(monkeypatch, name, limit):
    """Splitting a sheet up does not get it past a limit."""
    monkeypatch.setattr(limits, name, 100)
    sheet = "<style>p,b{opacity:0}</style>"
    assert count(sheet + "<p>a") == 1
    with pytest.raises(UnreadableError, match=f"100 {limit}"):
        count(sheet * 60)


def test_import_depth():
    """A chain of imports is followed to the limit, and refused past it."""

    def chain(depth):
        sheets = {f"{URL}{n}": Document(f"@import '{n + 1}';".encode()) for n in range(depth)}
        return count("<link rel=stylesheet href=0><p>a", sheets | {f"{URL}{depth}": Document(b"p{opacity:0}")})

    assert chain(limits.MAX_IMPORT_DEPTH) == 1
    with pytest.raises(UnreadableError, match="levels of @import"):
        chain(limits.MAX_IMPORT_DEPTH + 1)


def test_matching_is_counted(monkeypatch):
    """Many rules that each reach many elements run out of steps."""
    monkeypatch.setattr(limits, "MAX_STEPS", 50_000)
    page = "<style>{}</style>" + "<p>a" * 1000
    assert count(page.format("p{opacity:0}")) == 1000
    with pytest.raises(UnreadableError, match="steps"):
        count(page.format("p{opacity:0}" * 100))


def test_depth_needs_no_recursion_or_backtracking():
    """Inheritance, variables, placement and long selectors all work through thousands of levels."""
    css = f":root{{--a:#fff}}div{{--b:var(--a);top:0}}main {'div ' * 30}b,{'div ' * 30}b{{color:var(--b)}}"
    inner = "<b>a</b><p style='position:fixed;left:-9999px'>b</p>c"
    assert count(f"<style>{css}</style>{'<div>' * 3000}{inner}") == 2
