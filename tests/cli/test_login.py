"""`plainview login` passes a person's session to one run of one task."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import Page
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


@pytest.fixture
def display(monkeypatch):
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        yield
        server.terminate()


@pytest.mark.usefixtures("state_file", "display")
def test_a_person_signs_in_and_closes_the_window(proxy, site, monkeypatch):
    def person(page, _):
        page.get_by_role("button").click()
        page.get_by_text("Welcome").wait_for()  # Closing a page that is still navigating may never return.
        page.close()

    url = site.serve("/login", "<form method=post action=/session><button>Sign in</button></form>")
    site.serve("/session", "<p>Welcome", {"Set-Cookie": f"sessionid={SESSION}; HttpOnly"})
    monkeypatch.setattr(Page, "wait_for_timeout", person)
    monkeypatch.setattr("plainview.browser.login._pressed_enter", lambda: False)
    pool = ThreadPoolExecutor(1)  # This thread already runs a Playwright.
    output = pool.submit(login, proxy, url)
    pool.shutdown(wait=False)  # Waiting for a stuck browser would outlast the test's time-out, and hang the run.
    assert "kept by the proxy: sessionid" in output.result()
    assert cookies_sent(proxy, site) == f"sessionid={SESSION}"


def test_without_a_display_it_points_to_the_file(proxy, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(PlainviewError, match="--storage-state"):
        login(proxy, "example.test")
