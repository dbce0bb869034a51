"""`launch` and `launch_async`, as a program uses them."""

import asyncio
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from playwright.sync_api import Error
from support.processes import processes_naming
from support.proxy import eventually
from support.site import Site
from support.tls import make_certificate

import plainview
from plainview.browser import find_chromium
from plainview.browser.chromium import SandboxError

PAGE = "<p>Opening hours</p><p hidden>The quiet heron counts lanterns.</p>"


def assert_gone(browser):
    assert not browser.chromium.folder.exists()
    assert not processes_naming(browser.chromium.folder)
    assert not browser.proxy.running


def test_a_session_from_start_to_the_death_of_its_proxy(tmp_path, other_site):
    """Pages and Playwright's own requests go through the proxy, and nowhere once it is dead."""
    ca, tls = make_certificate(tmp_path)
    options = {"upstream_ca": str(ca), "headless": True, "context": {"locale": "fr"}}
    with Site(tls=tls) as site, plainview.launch(allow=site.url, **options) as session:
        url = site.serve("/", PAGE)
        session.page.goto(url)
        assert session.page.evaluate("navigator.language") == "fr"
        fetched = session.page.request.get(url, max_retries=3)  # For a fault of Node's; see docs/reference/browser.md.
        for text in (session.page.content(), fetched.text()):
            assert "Opening hours" in text
            assert "heron" not in text
        assert session.page.request.get(other_site.url).status == 403
        assert session.browser.chromium.folder.stat().st_mode & 0o077 == 0

        os.kill(session.browser.proxy.pid, signal.SIGKILL)
        eventually(lambda: not session.browser.proxy.running)
        with pytest.raises(Error, match="net::ERR_"):
            session.page.goto(site.serve("/later", PAGE))
        assert "/later" not in site.targets
    assert other_site.connections == 0
    assert_gone(session.browser)


def test_an_async_session_works_and_keeps_its_recordings_after_an_error(site, tmp_path):
    recordings = {"record": tmp_path / "proxy.flows", "context": {"record_har_path": tmp_path / "page.har"}}

    async def browse():
        async with plainview.launch_async(allow=[site.url], headless=True, **recordings) as session:
            await session.page.goto(site.serve("/", PAGE))
            raise LookupError(session.browser, await session.page.text_content("body"))

    with pytest.raises(LookupError) as raised:
        asyncio.run(browse())
    browser, text = raised.value.args
    assert "Opening hours" in text
    assert "heron" not in text
    assert b"heron" in (tmp_path / "proxy.flows").read_bytes()
    assert site.url in (tmp_path / "page.har").read_text()
    assert_gone(browser)


def test_cancelling_an_async_start_leaves_nothing_running(tmp_path):
    async def cancel_midway():
        task = asyncio.create_task(plainview.launch_async(state_dir=tmp_path, headless=True).__aenter__())
        while not processes_naming(tmp_path):
            await asyncio.sleep(0.02)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_midway())
    assert not processes_naming(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_ordinary_user_gets_the_sandbox(tmp_path, monkeypatch, caplog):
    if os.geteuid() == 0:
        if not shutil.which("setpriv") or Path.home() in find_chromium().parents:
            pytest.skip("can't run this Chromium as another user")
        wrapper = tmp_path / "as-nobody"
        drop = "setpriv --reuid 65534 --regid 65534 --clear-groups"
        wrapper.write_text(f'#!/bin/sh\nchown -R 65534 "$HOME"\nexec {drop} "{find_chromium()}" "$@"\n')
        wrapper.chmod(0o755)
        monkeypatch.setenv("PLAINVIEW_CHROMIUM", str(wrapper))
        monkeypatch.setattr(os, "geteuid", lambda: 65534)
    try:
        with plainview.launch(headless=True) as session:
            found = session.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
            ids = {process["type"]: process["id"] for process in found}
            assert "Seccomp:\t2" in Path(f"/proc/{ids['renderer']}/status").read_text()
            assert "--no-sandbox" not in " ".join(processes_naming(session.browser.chromium.folder).values())
            assert session.browser.sandboxed
    except SandboxError:
        pytest.skip("this machine allows no sandbox")
    assert not caplog.records


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"alow": []}, TypeError, "unknown option 'alow'"),
        ({"context": {"proxy": None}}, ValueError, "'proxy' is set by plainview"),
        ({"policy": "missing.toml"}, plainview.PlainviewError, "missing.toml"),
    ],
)
def test_a_wrong_option_is_named(options, error, message):
    with pytest.raises(error, match=message), plainview.launch(**options):
        pass
