"""The page's own scripts get what they would get without the proxy."""

import pytest
from support.readers import SENTENCE, readers_of

MARKUP = """
<div id=a hidden>Fish &amp; chips <b title='x'>for &lt;two&gt;&nbsp;naïve 😀 lanterns</b>
<!-- a note about lanterns --></div>
<div id=b style="opacity:0;width:200px">  $M  </div>
<div id=c style="max-height:0;overflow:hidden;width:150px">$M Well-known, LOUD words: 12,345.67!</div>
<form id=f><textarea name=t hidden>
First line of many words
and a second line</textarea><select name=s hidden><option>A book about herons<option>A book about rivers</select>
<input type=hidden name=h value="$I"></form>
<p id=d data-note="$I">$I</p>
<script id=j type=application/json>{"note": "$I \\"x\\""}</script>
"""
EXPRESSIONS = {
    "textContent": "[a.textContent, b.textContent, a.innerText]",
    "nodes": "[...a.childNodes, b.firstChild].map(n => [n.nodeValue, n.data, n.length, n.wholeText])",
    "markup": "[a.innerHTML, b.outerHTML, new XMLSerializer().serializeToString(a)]",
    "clone": "[a.cloneNode(true).textContent, document.importNode(b, true).innerHTML]",
    "split": "[b.firstChild.splitText(12).data, b.firstChild.data]",
    "range": "(r = new Range, r.setStart(a.firstChild, 5), r.setEnd(a.firstChild, 12), r.toString())",
    "append": "(b.firstChild.appendData('More'), b.textContent)",
    "fields": "[f.t.value, f.t.defaultValue, f.s.value, f.s[1].text, f.h.value]",
    "choice": "(f.s.value = 'A book about rivers', f.s.selectedIndex)",
    "form-data": "[...new FormData(f)]",
    "flagged-label": "[d.dataset.note, d.getAttribute('data-note'), {...d.dataset}, JSON.parse(j.textContent)]",
    "annotation": "[d.textContent, d.outerHTML, document.title]",
    "size": "[b.offsetHeight, c.scrollHeight]",
    "size-once-shown": "(a.hidden = false, a.style.float = 'left', [a.offsetWidth, a.offsetHeight])",
    "eval": "[eval('a.textContent'), new Function('return a.textContent')()]",
}


@pytest.fixture(scope="module")
def direct(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.mark.parametrize("moment", ["", "onload = () => "], ids=["while-parsing", "after-load"])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_a_script_reads_the_original(page, direct, publish, name, moment):
    """The expression has the same value with and without the proxy."""
    url = publish(f"{MARKUP}<script>{moment}result = {EXPRESSIONS[name]}</script>")
    page.goto(url)
    direct.goto(url)
    assert page.evaluate("result") == direct.evaluate("result")


@pytest.mark.parametrize("afterwards", ["", "script.remove()"], ids=["kept", "removed"])
def test_a_timer_in_a_script_that_the_page_built_reads_the_original(page, publish, afterwards):
    """Turbo, htmx and jQuery run the scripts of fetched markup in this way, which gives them no address."""
    source = "/* naïve, and longer than one block of the hash */ setTimeout(() => result = a.textContent)"
    build = f"script = document.createElement('script'); script.text = `{source}`; a.after(script); {afterwards}"
    page.goto(publish(f"<p id=a hidden>$M</p><script>onload = () => {{ {build} }}</script>"))
    assert page.wait_for_function("window.result").json_value() == SENTENCE
    devtools = page.context.new_cdp_session(page)
    assert "lanterns" not in devtools.send("Runtime.evaluate", {"expression": "a.textContent"})["result"]["value"]


def test_what_a_script_has_read_stays_withheld(page, publish):
    """Reading, copying and measuring leave nothing behind for an agent."""
    reads = "a.innerHTML += a.innerHTML; a.firstChild.splitText(3); a.hidden = false; a.offsetHeight; a.hidden = true"
    page.goto(publish(f"<div id=a hidden>$M</div><script>onload = () => {{ {reads} }}</script>"))
    assert not readers_of(page)


def test_an_observer_hears_only_of_the_pages_own_changes(page, publish):
    """An editor would take the guard's writes for typing."""
    script = """heard = [];
        class Own extends MutationObserver {}
        new Own(records => heard.push(...records.map(r => r.type)))
            .observe(a, {subtree: true, characterData: true, childList: true, attributes: true});
        onclick = () => { a.hidden = false; a.offsetHeight; a.append('!') }"""
    page.goto(publish(f"<div id=a hidden>$M</div><script>{script}</script>"))
    page.click("h1")
    assert "innerText" in readers_of(page)
    assert page.evaluate("heard") == ["attributes", "childList"]


def test_the_guard_leaves_no_element_and_no_global(page, direct, publish):
    """Scripts that count or enumerate find what they expect."""
    url = publish("<p>$M</p>")
    census = "[document.querySelectorAll('*').length, Object.getOwnPropertyNames(window).length]"
    page.goto(url)
    direct.goto(url)
    assert page.evaluate(census) == direct.evaluate(census)


@pytest.mark.parametrize(
    "font",
    [
        "font:16px serif",
        "font:italic bold 13px sans-serif",
        "font:15px monospace;white-space:pre-wrap",
        "font:18px sans-serif;letter-spacing:2px;word-spacing:4px;text-transform:uppercase",
        "font:14px/1.5 sans-serif;text-align:justify",
    ],
)
def test_filler_moves_nothing(page, direct, publish, font):
    """Paragraphs of many widths keep their height, and what follows withheld words keeps its place."""
    text = "$M A well-known, WIDE illustration — it fills 1,234 little mills."
    blocks = "".join(f"<p style='width:{width}px'><span>{text}</span></p>" for width in range(150, 600, 37))
    url = publish(f"<style>p{{{font}}}span{{opacity:0}}</style>{blocks}<p><span>$M</span><b id=a>End</b></p>")
    page.goto(url)
    direct.goto(url)
    assert not readers_of(page)
    heights = "[...document.querySelectorAll('p')].map(p => p.offsetHeight)"
    assert page.evaluate(heights) == direct.evaluate(heights)
    place = "a.getBoundingClientRect().left"
    assert page.evaluate(place) == pytest.approx(direct.evaluate(place), abs=0.5)


def test_a_page_that_declares_no_charset_reads_and_submits_as_without_the_proxy(browser, page, site):
    """Chromium does not take it for UTF-8, even if it is."""
    url = site.serve("/undeclared.html", "<form><p>Café — crème</p><input name=q><button>Go</button></form>".encode())

    def visit(tab):
        tab.goto(url)
        text = tab.inner_text("p")
        tab.fill("input", "thé")
        tab.click("button")
        tab.wait_for_url("**?q=*")
        return text, tab.url

    with browser.new_page() as direct:
        assert visit(page) == visit(direct)
