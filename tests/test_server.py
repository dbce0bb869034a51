"""`plainview proxy` as a command."""

import http.client
import json
import signal
import socket
import stat
import subprocess
import sys
import threading

import pytest
from support.proxy import eventually, running_proxy


def run(*arguments):
    command = [sys.executable, "-m", "plainview", "proxy", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_busy_port_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("--port", port, "--state-dir", tmp_path)
    assert (result.returncode, result.stderr) == (2, f"plainview: port {port} is in use; choose another with --port\n")


@pytest.mark.parametrize(("option", "cause"), [("--policy", "alow: unknown key"), ("--upstream-ca", "no certificate")])
def test_a_wrong_file_is_one_line(tmp_path, option, cause):
    file = tmp_path / "wrong"
    file.write_text("alow = []")
    result = run("--port", 0, "--state-dir", tmp_path, option, file)
    assert result.returncode == 2 and result.stderr.count("\n") == 1
    assert str(file) in result.stderr and cause in result.stderr


def test_the_state_is_private_and_sigterm_is_a_clean_stop(tmp_path):
    command = [sys.executable, "-m", "plainview", "proxy", "--port", "0", "--state-dir", tmp_path / "state"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b'"listening"' in process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert (process.wait(30), process.stderr.read()) == (0, b"")
    keys = [file for file in tmp_path.rglob("*") if file.is_file() and b"PRIVATE KEY" in file.read_bytes()]
    assert keys and {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (tmp_path / "state", *keys)} == {0}


def test_a_request_in_flight_at_the_stop_is_logged_and_prints_no_traceback(site, tmp_path):
    stopped = threading.Event()
    url = site.handle("/slow", lambda _: stopped.wait(60))
    command = [sys.executable, "-m", "plainview", "proxy", "--port=0", "--state-dir", tmp_path, "--allow", site.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        client = http.client.HTTPConnection(json.loads(process.stdout.readline())["url"].removeprefix("http://"))
        client.request("GET", url)
        eventually(lambda: site.received)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (0, b"")
    stopped.set()
    client.close()
    assert url in (tmp_path / "audit.jsonl").read_text()


def test_refusals_are_logged_as_json_when_piped(other_site):
    with running_proxy() as proxy:
        proxy.fetch(other_site.url + "/")
        event = eventually(lambda: proxy.events[1:])[0]
    assert (event["event"], event["verdict"], event["code"]) == ("request", "block", "not-allowed")
