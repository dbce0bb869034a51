"""`plainview browser`: what it prints, how it refuses, and that nothing outlives it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import types
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support.processes import processes_naming
from support.proxy import eventually

from plainview.console.address import find_link
from plainview.tasks.owner import open_owner

COMMAND = [sys.executable, "-m", "plainview", "browser"]


@pytest.fixture
def running(request, tmp_path):
    command = [*COMMAND, "--cdp-port", "0", "--headless", "--state-dir", tmp_path, *getattr(request, "param", ())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready = next(event for event in map(json.loads, process.stdout) if event["event"] == "browser")
            started = processes_naming(f"--remote-debugging-port={ready['cdp_url'].rpartition(':')[2]} ")
            folder = Path(re.search(r"--user-data-dir=(\S+)", " ".join(started.values()))[1]).parent
            assert folder.exists()
            yield types.SimpleNamespace(process=process, ready=ready, folder=folder)
        finally:
            process.terminate()
    eventually(lambda: not (processes_naming(folder) or processes_naming(tmp_path) or folder.exists()))


def test_a_client_attaches_and_sigterm_ends_everything(running, site, tmp_path):
    with sync_playwright() as playwright:
        page = playwright.chromium.connect_over_cdp(running.ready["cdp_url"]).new_page()
        assert page.goto(site.url).status == 403
    running.process.terminate()
    assert running.process.wait() == 0
    assert not running.folder.exists()
    with open_owner(tmp_path) as owner:
        assert ("browser", "ended") in [(task.id.partition("-")[0], task.status) for task in owner.tasks.all()]
    assert any(json.loads(line).get("url") == f"{site.url}/" for line in running.process.stdout)
    is_root = os.geteuid() == 0
    assert running.ready["sandboxed"] is not is_root
    assert ("sandbox is OFF, because it can't run as root" in running.process.stderr.read()) is is_root


@pytest.mark.parametrize("running", [["--observe", "--allow", "127.0.0.1:*"]], indirect=True)
def test_observing_lets_a_write_through_but_still_guards_the_cdp_port(running, site):
    with sync_playwright() as playwright:
        page = playwright.chromium.connect_over_cdp(running.ready["cdp_url"]).new_page()
        page.goto(site.serve("/", "<p>Opening hours</p>"))
        assert page.evaluate("fetch('/', {method: 'POST'}).then(reply => reply.status)") == 200
        assert page.goto(running.ready["cdp_url"] + "/json/version").status == 403


def test_even_sigkill_leaves_no_process_and_no_profile(running, tmp_path):
    running.process.kill()
    eventually(lambda: not (processes_naming(running.folder) or processes_naming(tmp_path) or running.folder.exists()))


def test_a_dead_proxy_closes_the_browser(running, tmp_path):
    (proxy,) = subprocess.check_output(["pgrep", "-P", str(running.process.pid), "-f", f"state-dir.{tmp_path}"]).split()
    os.kill(int(proxy), signal.SIGKILL)
    assert running.process.wait() == 2
    assert "the proxy stopped" in running.process.stderr.read()


def test_a_crashed_browser_is_an_error(running):
    with sync_playwright() as playwright:
        devtools = playwright.chromium.connect_over_cdp(running.ready["cdp_url"]).new_browser_cdp_session()
        found = devtools.send("SystemInfo.getProcessInfo")["processInfo"]
    os.kill(next(process["id"] for process in found if process["type"] == "browser"), signal.SIGKILL)
    assert running.process.wait() == 2
    assert "Chromium crashed" in running.process.stderr.read()


def test_a_terminal_shows_where_to_attach_and_the_consoles_whole_link(tmp_path):
    screen, terminal = os.openpty()
    command = [*COMMAND, "--cdp-port", "0", "--headless", "--state-dir", tmp_path]
    with subprocess.Popen(command, stdout=terminal) as process, os.fdopen(screen, "rb", buffering=0) as output:
        os.close(terminal)
        try:
            shown = ""
            while not ("Attach your agent to http://127.0.0.1:" in shown and "listening" in shown):
                shown += output.read(4096).decode()
            assert (link := find_link(tmp_path))
            assert link in shown
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def refusal(tmp_path, *arguments, **variables):
    command = [*COMMAND, "--state-dir", tmp_path, *arguments]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize(("busy", "free"), [("--cdp-port", "--port"), ("--port", "--cdp-port")])
def test_a_busy_port_is_one_line(tmp_path, busy, free):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        line = refusal(tmp_path, busy, port, free, "0")
    assert port in line
    assert "in use" in line


def test_a_missing_browser_is_one_line(tmp_path):
    assert "/no/chromium" in refusal(tmp_path, PLAINVIEW_CHROMIUM="/no/chromium")


@pytest.mark.skipif(sys.platform == "darwin", reason="always has a display")
def test_a_window_without_a_display_is_one_line(tmp_path):
    assert "needs a display" in refusal(tmp_path, "--headed", DISPLAY="", WAYLAND_DISPLAY="")
