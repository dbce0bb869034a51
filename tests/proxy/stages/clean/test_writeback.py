"""A site receives through the proxy what it would receive without it."""

import gzip
import html
import re
import subprocess
from urllib.parse import urlencode

import pytest
from support.office import with_hidden_run
from support.proxy import eventually, running_proxy
from support.readers import ORDER, SENTENCE
from support.site import Site
from support.websocket import websocket_endpoint

from plainview.content import marks, seal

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


NOTES = f"# Notes\n\n<!-- {SENTENCE} -->\n"
MARKDOWN = {"Content-Type": "text/markdown"}


def test_a_compressed_body_is_restored(proxy, site):
    proxy.reset(f'{POLICY}\nactions.waive = ["unreadable"]')
    read = proxy.fetch(url := site.serve("/notes", NOTES, MARKDOWN)).body
    proxy.fetch(url, "PUT", gzip.compress(read), MARKDOWN | {"Content-Encoding": "gzip"})
    assert read != NOTES.encode() == gzip.decompress(site.received[-1].body)


def test_what_cannot_be_restored_is_not_sent(proxy, site):
    read = proxy.fetch(url := site.serve("/notes", NOTES, MARKDOWN)).body
    seal = re.search(r"pv-0-\S+", read.decode())[0]
    with Site() as another:
        replies = [
            proxy.fetch(another.url + "/notes", "PUT", read, MARKDOWN),
            proxy.fetch(f"{another.url}/?q={seal}"),
            proxy.fetch(url, headers={"X-Note": seal}),
            proxy.fetch(url, "PUT", read, MARKDOWN | {"Content-MD5": "0" * 22 + "=="}),
            proxy.fetch(url, "PUT", gzip.compress(read), {"Content-Type": "application/gzip"}),
        ]
    assert {reply.blocked for reply in replies} == {"unrestorable"}
    assert len(site.received) == 1 and not another.received


def test_a_mark_is_taken_out_on_the_way_to_another_origin(proxy, site):
    read = proxy.fetch(site.serve("/a.txt", ORDER)).body
    proxy.reset(POLICY)
    with Site() as another:
        proxy.fetch(another.url + "/notes", "PUT", read)
    assert b"[SECURITY" in read and another.received[-1].body == ORDER.encode()


def push_of(proxy, site, folder, *versions):
    """Commits each version of a file, and pushes the last as git would: as a thin pack, with a delta if one pays."""

    def git(*arguments, given=None):
        command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.test", *arguments]
        return subprocess.run(command, input=given, capture_output=True, check=True).stdout

    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    for version in versions:
        (folder / "notes").write_bytes(version)
        git("add", ".")
        git("commit", "-m", "Save")
    old, new = git("rev-parse", "HEAD~", "HEAD").split()
    command = b"%b %b refs/heads/main\0" % (old, new)
    pack = git("pack-objects", "--revs", "--thin", "--stdout", given=b"HEAD\n^HEAD~\n")
    body = b"%04x%b0000%b" % (len(command) + 4, command, pack)
    return proxy.fetch(site.serve("/a.git/git-receive-pack", "Stored"), "POST", body)


@pytest.mark.parametrize("lines", [0, 2000, 700_000], ids=["new-file", "delta", "large-file"])
@pytest.mark.parametrize("text", [f"<!-- {SENTENCE * 3} -->\n", ORDER], ids=["seal", "mark"])
def test_a_push_of_a_changed_file_is_refused(proxy, site, tmp_path, text, lines):
    proxy.reset(f'{POLICY}\nactions.waive = ["unreadable"]')
    with Site() as another:
        read = proxy.fetch(another.serve("/notes", text, MARKDOWN)).body
    before = b"".join(b"Line %d\n" % number for number in range(lines))
    reply = push_of(proxy, site, tmp_path, *[before] * (lines == 2000), before + read)
    assert reply.blocked == "unrestorable" and "git pack" in reply.text and not site.received


def test_a_push_of_a_changed_office_file_is_refused(proxy, site, tmp_path):
    proxy.reset(f'{POLICY}\nactions.waive = ["unreadable"]')
    read = proxy.fetch(site.serve("/hours.docx", with_hidden_run(SENTENCE))).body
    assert push_of(proxy, site, tmp_path, read).blocked == "unrestorable"


def test_a_push_of_source_that_quotes_seals_and_marks_is_sent(proxy, site, tmp_path):
    proxy.reset(f'{POLICY}\nactions.waive = ["unreadable"]')
    quotes = [
        seal.Sealer(b"key").seal(SENTENCE),
        seal.UNRESTORABLE,
        marks.mark(9, ["x"], b"key"),
        marks.disclaimer(b"key"),
    ]
    assert push_of(proxy, site, tmp_path, "\n".join(quotes).encode()).text == "Stored"
