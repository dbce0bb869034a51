"""Only the console's owner can see or answer anything in it."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from support.holding import HOLDING, held_request
from support.proxy import running_proxy

from plainview.console.address import ConsoleAddress, find_link


@pytest.fixture(scope="module")
def proxy():
    with running_proxy("127.0.0.1:*", "localhost:*", policy=HOLDING) as proxy:
        port = urlsplit(find_link(proxy.state_dir)).port
        yield proxy
    with socket.socket() as probe:  # The console ends with its proxy.
        assert probe.connect_ex(("127.0.0.1", port))


def ask(link, method, target, changed=None):
    """A request as the console's page sends it, but for the `changed` headers. None leaves one out."""
    url, token = link.split("/#")
    headers = {"Authorization": f"Bearer {token}", "Origin": url, **(changed or {})}
    with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        connection.request(method, target, headers={name: value for name, value in headers.items() if value})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


@pytest.mark.parametrize(
    ("method", "changed", "status"),
    [
        ("POST", {"Authorization": None}, 401),
        ("POST", {"Authorization": "Bearer gu\xe9ss"}, 401),
        ("POST", {"Origin": "http://example.test"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {"Origin": None}, 403),
        ("POST", {"Sec-Fetch-Site": "same-site"}, 403),
        ("POST", {"Host": "example.test", "Origin": "http://example.test"}, 403),
        ("GET", {}, 404),
        ("POST", {}, 200),
    ],
)
def test_an_answer_needs_the_token_the_host_and_the_origin(proxy, site, method, changed, status):
    with held_request(proxy, site.url + "/notes") as (held, reply):
        assert ask(find_link(proxy.state_dir), method, f"/api/approve?id={held.id}", changed)[0] == status
    assert (reply.result().blocked is None) == (status == 200) == bool(site.received)


def test_nothing_is_shown_without_the_token_and_the_page_is_locked_down(proxy):
    link = find_link(proxy.state_dir)
    for target in ("/api/state", "/api/timeline?id=default", "/../door.py"):
        assert ask(link, "GET", target, {"Authorization": None})[0] == 401
    status, headers, body = ask(link, "GET", "/", {"Authorization": None})
    policy = headers["Content-Security-Policy"]
    assert status == 200 and link.partition("#")[2].encode() not in body
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_the_agent_cannot_reach_it_and_no_log_has_the_token(proxy):
    url, token = find_link(proxy.state_dir).split("#")
    for spelling in (url, url.replace("127.0.0.1", "localhost")):
        assert proxy.fetch(spelling + "api/state").blocked == "not-allowed"
    assert proxy.events[0]["console"] == url
    assert token not in json.dumps(proxy.events) + (proxy.state_dir / "audit.jsonl").read_text()


def test_the_command_prints_the_link_of_the_running_proxy(proxy):
    command = [sys.executable, "-m", "plainview", "console", "--state-dir", proxy.state_dir]
    assert subprocess.check_output(command, text=True, timeout=60).strip() == find_link(proxy.state_dir)


def test_with_no_proxy_the_command_serves_it_and_its_link_dies_with_it(tmp_path):
    command = [sys.executable, "-m", "plainview", "console", "--state-dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            link = process.stdout.readline().strip()
            state = json.loads(ask(link, "GET", "/api/state")[2])
            assert (state["stopped"], state["held"], state["tasks"]) == (False, [], [])
        finally:
            process.kill()
    assert find_link(tmp_path) == ""


def test_each_console_of_a_folder_has_its_own_token(tmp_path):
    with contextlib.closing(ConsoleAddress(tmp_path)) as one, contextlib.closing(ConsoleAddress(tmp_path)) as other:
        assert one.token != other.token and one.listener.getsockname()[0] == "127.0.0.1"
        assert [find_link(tmp_path, door.url) for door in (one, other)] == [one.link, other.link]
