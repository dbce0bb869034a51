"""`plainview login` passes a person's session to one run of one task."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from support.proxy import eventually
from typer.testing import CliRunner

from plainview.cli import build_app
from plainview.errors import PlainviewError

SESSION = "9f8e7d6c5b4a3f2e1d0c"


def cookie(name, value, **more):
    usual = {"domain": "127.0.0.1", "path": "/", "expires": -1, "httpOnly": False, "secure": False, "sameSite": "Lax"}
    return {"name": name, "value": value} | usual | more


COOKIES = [
    cookie("sessionid", SESSION, httpOnly=True),
    cookie("csrftoken", "c5rf"),
    cookie("stale", "x", expires=5),
    cookie("SID", "provider-1a2b3c4d5e6f", domain=".example.test"),
]
STORAGE = [{"origin": "http://127.0.0.1", "localStorage": [{"name": "a", "value": "b"}]}]


def login(proxy, *arguments):
    arguments = ["login", *map(str, arguments), "--state-dir", str(proxy.state_dir)]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).output


@pytest.fixture
def state_file(proxy, tmp_path):
    with proxy.owner() as owner:
        owner.start()
    file = tmp_path / "state.json"
    file.write_text(json.dumps({"cookies": COOKIES, "origins": STORAGE}), "utf-8-sig")
    return file


def cookies_sent(proxy, site, headers=None):
    proxy.fetch(site.url + "/probe", headers=headers)
    return site.received[-1].headers["Cookie"]


def test_the_origin_gets_the_session_and_the_page_only_what_scripts_need(proxy, page, site, state_file):
    told = login(proxy, site.url, "--storage-state", state_file)
    assert "localStorage" in told and "left out (see --also): example.test" in told and SESSION not in told
    page.goto(site.serve("/account", f"<p>Your session is {SESSION}"))
    assert site.received[0].headers["Cookie"] == f"sessionid={SESSION}; csrftoken=c5rf"
    assert [held["name"] for held in page.context.cookies()] == ["csrftoken"] and SESSION not in page.content()
    assert cookies_sent(proxy, site, {"Cookie": "csrftoken=new; sessionid=x"}) == f"sessionid={SESSION}; csrftoken=new"
    assert cookies_sent(proxy, site, {"Referer": "http://127.0.0.2/"}) is None
    assert not any(SESSION.encode() in file.read_bytes() for file in proxy.state_dir.rglob("*") if file.is_file())
    with proxy.owner() as owner:
        assert owner.task().private


def test_set_cookie_keeps_it_fresh_and_can_end_it(proxy, site, state_file):
    login(proxy, "--storage-state", state_file)
    renewal = site.serve("/renew", "<p>Now 1a2b3c4d5e6f7a8b", {"Set-Cookie": "sessionid=1a2b3c4d5e6f7a8b; HttpOnly"})
    reply = proxy.fetch(renewal)
    assert "1a2b3c" not in reply.text + str(reply.headers)
    assert cookies_sent(proxy, site) == "sessionid=1a2b3c4d5e6f7a8b; csrftoken=c5rf"
    proxy.fetch(site.serve("/bye", "", {"Set-Cookie": 'sessionid=""; Max-Age=0'}))
    assert cookies_sent(proxy, site) == "csrftoken=c5rf"


def test_it_serves_one_run_of_one_task(proxy, site, state_file):
    login(proxy, "--storage-state", state_file, "--task", "another")
    assert cookies_sent(proxy, site) is None
    with proxy.owner() as owner:
        for take_away in (lambda: login(proxy, "--forget"), owner.start):
            login(proxy, "--storage-state", state_file)
            take_away()
            assert cookies_sent(proxy, site) is None
        assert owner.end("another").session == ""
    with pytest.raises(PlainviewError, match="has ended"):
        login(proxy, "--storage-state", state_file, "--task", "another")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{", "not a Playwright storage_state file: Invalid JSON"),
        (json.dumps({"cookies": [cookie("a", f"{SESSION}\r\nHost: x")]}), r"cookies\[0\].value: a cookie can't hold"),
        (json.dumps({"cookies": COOKIES[2:3]}), "every cookie has expired"),
        ('{"cookies": []}', "there is no cookie"),
    ],
)
def test_a_bad_file_is_named(proxy, state_file, text, complaint):
    state_file.write_text(text)
    with pytest.raises(PlainviewError, match=complaint) as error:
        login(proxy, "--storage-state", state_file)
    assert SESSION not in str(error.value)


@contextlib.contextmanager
def display():
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
@pytest.mark.parametrize("ending", ["enter", "close"])
@pytest.mark.usefixtures("state_file")
def test_a_person_signs_in_in_a_window(proxy, site, ending):
    # The pages stand in for the person. A script may close only a window that has no history.
    script = "fetch('/session', {method: 'POST'}).then(() => fetch('/done')).then(() => %s)"
    closing = "location.replace('/closing')" if ending == "close" else "0"
    url = site.serve("/login", f"<script>{script % closing}</script>")
    site.serve("/closing", "<script>window.close()</script>")
    site.serve("/session", "", {"Set-Cookie": f"sessionid={SESSION}; HttpOnly"})
    command = [sys.executable, "-m", "plainview", "login", url, "--state-dir", proxy.state_dir]
    with display() as name, subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"DISPLAY": name}) as run:
        try:
            eventually(lambda: "/done" in site.targets, 90)
            run.communicate(b"\n" if ending == "enter" else b"", timeout=60)
        finally:
            run.kill()
    assert (run.returncode, cookies_sent(proxy, site)) == (0, f"sessionid={SESSION}")
