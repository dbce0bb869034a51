"""A site receives through the proxy what it would receive without it."""

import html
import re
from urllib.parse import urlencode

import pytest
from support.proxy import eventually, running_proxy
from support.readers import ORDER, SENTENCE
from support.websocket import websocket_endpoint

POLICY = 'mode = "action"\ntrust.high = ["127.0.0.1:*"]'
EDITOR = f"""<!doctype html><form id=f action=/save method={{method}} enctype={{enctype}}>
<textarea name=source hidden>{SENTENCE}
A second line &amp; more</textarea><select name=shelf hidden><option>Books about herons and other birds</select>
<input type=hidden name=body><button>Save</button></form>
<div id=e contenteditable><p>Open &lt;daily&gt;</p><p style="opacity:0">{SENTENCE} &amp; after</p>
<!-- {SENTENCE} --></div>
<script>f.onsubmit = () => {{{{ f.body.value = e.innerHTML }}}}</script>"""


@pytest.fixture(scope="module")
def proxy():
    with running_proxy("127.0.0.1:*", policy=POLICY) as proxy:
        yield proxy


def saved(site):
    """Each request to /save, with its random multipart boundary taken out."""
    requests = (request for request in site.received if request.target.startswith("/save"))
    return [(request.target, re.sub(rb"Boundary\w+", b"", request.body)) for request in requests]


@pytest.mark.parametrize("scripts", [True, False], ids=["guard", "no-scripts"])
@pytest.mark.parametrize(
    ("method", "enctype"), [("get", ""), ("post", ""), ("post", "multipart/form-data"), ("post", "text/plain")]
)
def test_a_form_with_hidden_text_sends_the_original(browser, proxy, site, method, enctype, scripts):
    """The guard restores it where it runs, and the proxy where it does not."""
    site.serve("/save", "Saved")
    url = site.serve("/edit.html", EDITOR.format(method=method, enctype=f'"{enctype}"'))
    for route in (proxy.playwright, None):
        with browser.new_context(proxy=route, java_script_enabled=scripts) as context:
            page = context.new_page()
            page.goto(url)
            with page.expect_navigation():
                page.click("button")
    through_proxy, direct = saved(site)
    assert through_proxy == direct


def test_an_annotation_is_not_saved(proxy, site):
    """A client without scripts edits a wiki page that holds an order."""
    reply = proxy.fetch(site.serve("/edit.html", f"<form><textarea>Notes. {ORDER}</textarea></form>"))
    text = html.unescape(re.search(r"<textarea>(.*)</textarea>", reply.text)[1])
    assert "[SECURITY" in text
    proxy.fetch(f"{site.url}/save?{urlencode({'text': text})}")
    assert saved(site) == [(f"/save?{urlencode({'text': f'Notes. {ORDER}'})}", b"")]


def test_a_websocket_message_is_restored(page, proxy, site):
    """Here the page sends markup that it fetched, which no getter has restored."""
    proxy.reset(POLICY)
    url, heard = websocket_endpoint(site, "/socket")
    site.serve("/part.html", part := f"<p hidden>{SENTENCE}</p>")
    page.goto(site.serve("/index.html", "<p>Notes"))
    send = """async url => {
        const part = await (await fetch('/part.html')).text();
        const socket = new WebSocket(url);
        socket.onopen = () => socket.send(part);
        return part;
    }"""
    assert SENTENCE not in page.evaluate(send, url)
    assert eventually(lambda: heard) == [part.replace("hidden", 'hidden=""')]
