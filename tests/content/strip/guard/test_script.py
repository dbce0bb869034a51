import re
from importlib.resources import files

from hypothesis import given, settings
from hypothesis import strategies as st
from support.proxy import eventually
from support.readers import SENTENCE, readers_of
from support.site import Site

from plainview.content.seal import Sealer
from plainview.content.strip.guard import SCRIPT_PATH, prelude, source
from plainview.content.strip.guard.script import integrity

DECLARATION = re.compile(r"^(?:export )?(?:async )?(?:const|let|function|class) (\w+)", re.MULTILINE)


def test_no_two_modules_declare_one_name():
    """Once joined they share a scope, where a second function would silently replace the first."""
    modules = (files("plainview.content.strip.guard") / "js").rglob("*.js")
    names = [name for module in modules for name in DECLARATION.findall(module.read_text())]
    assert [name for name in names if names.count(name) > 1] == []


def test_the_script_can_stand_inside_an_element():
    """In a page of any charset."""
    assert source().isascii()
    assert not re.search(r"<!--|</?script|^import |^export ", source(), re.MULTILINE | re.IGNORECASE)


def test_the_element_is_small_and_its_hash_constant():
    """Only the settings differ between pages."""
    for key in (b"a" * 32, b"b" * 32):
        assert len(prelude(key)) < 2000
        assert integrity() in prelude(key)


def test_the_script_comes_from_the_proxy(proxy, site):
    """The origin is not asked for it."""
    assert proxy.fetch(site.url + SCRIPT_PATH).text == source()
    assert SCRIPT_PATH not in site.targets


def test_the_guard_opens_whatever_python_seals(browser, site):
    """The two implementations of the cipher agree, at every length."""
    key = bytes(range(32))
    url = site.serve("/seals.html", prelude(key, inline=True) + "<script>open = s => new Text(s).data</script>")
    with browser.new_page() as page:
        page.goto(url)

        @settings(max_examples=25)
        @given(st.lists(st.text(max_size=150) | st.integers(0, 9000).map("é".__mul__), max_size=12), st.booleans())
        def agree(texts, takes_room):
            seals = [Sealer(key).seal(text, takes_room=takes_room) for text in texts]
            assert page.evaluate("seals => seals.map(open)", seals) == texts

        agree()
        shut = [Sealer(key).seal("Herons", for_good=True), Sealer(bytes(32)).seal("Herons"), "pv-1-ab-x-"]
        assert page.evaluate("seals => seals.map(open)", shut) == shut


def test_markup_fetched_from_another_origin_can_be_shown(page, publish):
    """It is sealed for the page that asked."""
    with Site() as other:
        part = other.serve("/part.html", f"<p hidden>{SENTENCE}</p>", {"Access-Control-Allow-Origin": "*"})
        page.goto(publish("<div id=a></div>"))
        page.evaluate("async url => { a.innerHTML = await (await fetch(url)).text() }", part)
    assert not readers_of(page)
    page.evaluate("a.firstChild.hidden = false")
    eventually(lambda: "innerText" in readers_of(page))
