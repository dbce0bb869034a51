"""A page can't get hidden text past the guard by breaking it, or by leaving it behind."""

import re

import pytest
from playwright.sync_api import Error
from support.proxy import eventually
from support.readers import ORDER, SENTENCE, WORD, in_script, readers_of

from plainview.content.strip.guard import SCRIPT_PATH

WHITE = "'<h1>Maps</h1><p style=color:#fff>' + $m"
BLOB = f"URL.createObjectURL(new Blob([{WHITE}], {{type: 'text/html'}}))"
BREAKAGES = [
    "Array.prototype.join = () => { throw 1 }",
    "Array.prototype.push = Array.prototype.forEach = () => 0",
    "String.prototype.includes = String.prototype.startsWith = () => true",
    "RegExp.prototype.exec = () => null",
    "Object.getPrototypeOf([].values()).next = () => ({done: true})",
    "Object.defineProperty(Object.prototype, 'travel', {get() { throw 1 }, configurable: true})",
    "Object.defineProperty(MutationRecord.prototype, 'addedNodes', {get: () => []})",
    "Boolean = Number = Math = DOMMatrix = null",
]


@pytest.fixture
def tab(browser, proxy):
    """Unlike `page`, it lets scripts throw."""
    with browser.new_context(proxy=proxy.playwright) as context:
        yield context.new_page()


def dom_of(page):
    """Playwright's own scripts would be broken too."""
    return str(page.context.new_cdp_session(page).send("DOM.getDocument", {"depth": -1, "pierce": True}))


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_changed_built_in_changes_no_verdict(tab, publish, breakage):
    write = "a.textContent = hidden; b.textContent = order"
    script = f"hidden = $m; order = {in_script(ORDER.replace(WORD, 'map'))}; onload = () => {{ {breakage}; {write} }}"
    tab.goto(publish(f"<p id=a style=color:#fff></p><p id=b></p><script>{script}</script>"))
    eventually(lambda: "[SECURITY" in dom_of(tab))
    assert "Books" in dom_of(tab) and WORD not in dom_of(tab)


def test_a_page_keeps_the_built_ins_that_it_replaced(page, publish):
    script = "Array.prototype.at = mine = () => 7; onload = () => a.append($m)"
    page.goto(publish(f"<p id=a hidden></p><script>{script}</script>"))
    assert not readers_of(page) and page.evaluate("[].at === mine")


@pytest.mark.parametrize(
    "script",
    [
        "Array.prototype.join = () => ''; Object.freeze(Array.prototype)",
        "for (let n = 0, outer = a; n < 15000; n++) outer = outer.appendChild(document.createElement('b'))",
    ],
    ids=["locked-built-in", "deep-tree"],
)
def test_a_page_that_can_not_be_judged_is_withheld_whole(tab, publish, script):
    tab.goto(publish(f"<p id=a hidden></p><p id=b style=color:#fff></p><script>b.append($m); {script}</script>"))
    text = tab.locator("body").text_content()
    assert "could not tell what this page shows" in text and WORD not in text and "Books" not in text


def test_a_page_whose_guard_does_not_load_is_withheld(tab, publish):
    tab.route(f"**{SCRIPT_PATH}*", lambda route: route.abort())
    tab.goto(publish("<p id=a hidden></p><script>a.append($m)</script>"), wait_until="commit")
    eventually(lambda: "could not load its guard" in dom_of(tab))
    assert WORD not in dom_of(tab)


@pytest.mark.parametrize("policy", [None, "script-src 'unsafe-inline'", "sandbox allow-scripts"])
def test_a_tab_that_goes_to_a_blob_is_guarded_there(tab, publish, policy):
    tab.goto(publish(f"<script>onclick = () => location = {BLOB}</script>", {"Content-Security-Policy": policy}))
    tab.click("h1")
    tab.wait_for_url("blob:**")
    assert "Maps" in tab.inner_text("h1") and not readers_of(tab)


@pytest.mark.parametrize(
    "opening", ["open(url)", "Object.assign(document.createElement('a'), {href: url, target: '_blank'}).click()"]
)
def test_a_blob_in_a_new_tab_is_guarded(tab, publish, opening):
    tab.goto(publish(f"<script>url = {BLOB}; onclick = () => {opening}</script>"))
    with tab.context.expect_page() as opened:
        tab.click("h1")
    assert "Maps" in opened.value.inner_text("h1") and not readers_of(opened.value)


def test_a_blob_that_is_saved_or_fetched_keeps_its_bytes(page, publish):
    page.goto(publish(f"<a id=a download>Save</a><script>a.href = {BLOB}</script>"))
    with page.expect_download() as download:
        page.click("a")
    expected = f"<h1>Maps</h1><p style=color:#fff>{SENTENCE}"
    assert download.value.path().read_text() == page.evaluate("fetch(a.href).then(r => r.text())") == expected


@pytest.mark.parametrize(
    ("policy", "own"),
    [
        (None, ""),
        ("trusted-types other", ""),
        ("require-trusted-types-for 'script'", "trustedTypes.createPolicy('default', {createScript: code => code})"),
    ],
)
def test_a_javascript_url_runs_and_replaces_nothing(page, publish, policy, own):
    go = f"location = 'javascript:window.ran = true;' + JSON.stringify({WHITE}) + '//'"
    page.goto(publish(f"<script>{own}; onload = () => {go}</script>", {"Content-Security-Policy": policy}))
    page.wait_for_function("() => window.ran")
    assert page.inner_text("h1") == "Books" and not readers_of(page)


@pytest.mark.parametrize("where", ["header", "meta"])
def test_a_page_that_enforces_trusted_types_stays_protected(page, publish, where):
    policy = "require-trusted-types-for 'script'"
    element = f'<meta http-equiv=Content-Security-Policy content="{policy}">'
    meta = f"<script>document.head.insertAdjacentHTML('beforeend', `{element}`)</script>"
    script = """results = [trustedTypes.defaultPolicy];
        try { a.innerHTML = '<b>x' } catch (error) { results.push(error.name) }
        trustedTypes.createPolicy('default', {createHTML: text => text.replace('<b>', '')});
        a.innerHTML = '<b>y'; results.push(a.innerHTML, trustedTypes.defaultPolicy.name)"""
    headers = {"Content-Security-Policy": policy if where == "header" else None}
    page.goto(publish(f"{meta * (where == 'meta')}<p id=a></p><script>{script}</script>", headers))
    assert page.evaluate("results") == [None, "TypeError", "y", "default"]


def frame_text(page):
    try:
        return page.frame_locator("#a").locator("html").inner_html(timeout=2000)
    except Error:  # It is between two documents.
        return WORD


def sealed_frame_text(page):
    return eventually(lambda: re.search("Maps.*(\u2063|pv-1-)", frame_text(page))).string


SCRIPTED = "'<h1>Maps</h1><p id=p style=color:#fff></p><script>p.append(atob(`' + btoa($m) + '`))</' + 'script>'"


@pytest.mark.parametrize(
    ("attributes", "name", "source"),
    [
        ("sandbox=allow-scripts", "srcdoc", SCRIPTED),
        ("", "src", f"'data:text/html,' + encodeURIComponent({SCRIPTED})"),
        ("sandbox", "srcdoc", WHITE),
        ("sandbox", "src", f"'data:text/html;base64,' + btoa({WHITE})"),
        ("sandbox=allow-scripts", "src", BLOB),
    ],
    ids=["sandboxed", "data", "no-scripts", "data-without-scripts", "blob"],
)
def test_a_frame_with_an_origin_of_its_own_is_judged(tab, publish, attributes, name, source):
    """Its page reads back the source that it gave."""
    script = f"onload = () => a.{name} = given = {source}; isKept = () => a.{name} === given"
    tab.goto(publish(f"<iframe id=a {attributes}></iframe><script>{script}</script>"))
    assert WORD not in sealed_frame_text(tab) + tab.content()
    assert tab.evaluate("isKept()")


@pytest.mark.parametrize(
    "giving",
    [
        "a.srcdoc = markup",
        "a.setAttributeNS(null, 'srcdoc', markup)",
        "a.replaceWith(Object.assign(a.cloneNode(), {srcdoc: markup}))",
    ],
    ids=["property", "attribute", "new-frame"],
)
@pytest.mark.parametrize(
    ("sandbox", "source"), [("allow-scripts", SCRIPTED), ("", WHITE)], ids=["scripts", "no-scripts"]
)
def test_a_page_that_cancels_every_replacement_loses_its_markup(tab, publish, sandbox, source, giving):
    """The page waits for its own markup to arrive, and from then on stops every navigation."""
    wait = "for (const end = Date.now() + 500; Date.now() < end; );"
    cancel = "queueMicrotask(() => stop()); setInterval(() => { stop(); window.stops = -~window.stops })"
    script = f"onclick = () => {{ markup = {source}; {giving}; {wait} {cancel} }}"
    tab.goto(publish(f"<iframe id=a sandbox='{sandbox}'></iframe><script>{script}</script>"))
    tab.click("h1")
    tab.wait_for_function("window.stops > 100")
    assert WORD not in "".join(frame.content() for frame in tab.frames if frame.url)


@pytest.mark.parametrize(
    "giving",
    [
        "held = a.contentWindow; a.srcdoc = markup",
        "held = a.contentWindow; a.setAttribute('srcdoc', markup)",
        "a.replaceWith(Object.assign(a.cloneNode(), {srcdoc: markup})); held = a.contentWindow",
    ],
    ids=["property", "attribute", "new-frame"],
)
def test_a_guarded_frame_loads_once_in_the_window_that_its_page_holds(tab, publish, giving):
    markup = "markup = '<script>parent.postMessage(1, `*`)</' + 'script>'"
    script = f"heard = []; onmessage = event => heard.push(event.source === held); {markup}"
    tab.goto(
        publish(
            f"<iframe id=a sandbox=allow-scripts></iframe><script>{script}; onclick = () => {{ {giving} }}</script>"
        )
    )
    tab.click("h1")
    tab.wait_for_function("heard.length")
    assert tab.evaluate("heard") == [True]


def test_a_plain_frame_in_a_sandboxed_page_is_judged(tab, publish):
    """It has an origin of its own, though it has no sandbox attribute."""
    body = f"<iframe id=a></iframe><script>onload = () => a.srcdoc = {SCRIPTED}</script>"
    tab.goto(publish(body, {"Content-Security-Policy": "sandbox allow-scripts"}))
    assert WORD not in sealed_frame_text(tab)


def test_an_order_in_a_frame_without_scripts_is_annotated(tab, publish):
    tab.goto(publish("<iframe id=a sandbox></iframe><script>onload = () => a.srcdoc = $i</script>"))
    assert "[SECURITY" in tab.frame_locator("#a").get_by_text(ORDER).inner_text()
