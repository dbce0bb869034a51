"""`plainview approvals` shows held requests and answers them."""

import contextlib
import json
import os
import pty
import select
import subprocess
import sys

import pytest
from support.holding import HOLDING, held_request
from support.proxy import running_proxy
from typer.testing import CliRunner

from plainview.cli import build_app
from plainview.errors import PlainviewError


@pytest.fixture(scope="module")
def proxy():
    with running_proxy("127.0.0.1:*", policy=HOLDING) as proxy:
        yield proxy


def approvals(proxy, *arguments):
    arguments = ["approvals", *arguments, "--state-dir", str(proxy.state_dir)]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).output


@contextlib.contextmanager
def watching(proxy, **streams):
    command = [sys.executable, "-m", "plainview", "approvals", "watch", "--state-dir", proxy.state_dir]
    with subprocess.Popen(command + ["--json"] * (streams["stdout"] == subprocess.PIPE), **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode()


def test_a_held_request_is_listed_with_all_that_an_answer_needs(proxy, site):
    assert (approvals(proxy, "list"), approvals(proxy, "list", "--json")) == ("No request is waiting.\n", "[]\n")
    body = b"note=%1B%5B2Jhello&password=reed-and-rushes"
    with held_request(proxy, site.url + "/notes", body, {"Referer": site.url + "/inbox"}) as (held, _):
        [facts] = json.loads(approvals(proxy, "list", "--json"))
        text = approvals(proxy, "list")
    assert (facts["id"], facts["triggered_by_url"], facts["trust_level"]) == (held.id, site.url + "/inbox", "medium")
    assert all(part in text for part in (held.id, f"POST {site.url}/notes", f"{site.url}/inbox", "medium", "alerts"))
    assert "\x1b" not in text and "reed-and-rushes" not in text + json.dumps(facts)


@pytest.mark.parametrize(("choice", "blocked"), [("approve", None), ("deny", "not-approved")])
def test_an_answer_decides_once(proxy, site, choice, blocked):
    with held_request(proxy, site.url + "/notes") as (held, reply):
        assert held.id in approvals(proxy, choice, held.id.upper())
        assert reply.result().blocked == blocked
    assert len(site.received) == (blocked is None)
    with pytest.raises(PlainviewError, match="no request with the id"):
        approvals(proxy, "approve", held.id)


def test_pause_stops_the_task_and_shows_its_log(proxy, site):
    page = site.serve("/earlier", "<p>Opening hours")
    proxy.fetch(page)
    with held_request(proxy, site.url + "/notes") as (held, reply):
        text = approvals(proxy, "pause", held.id)
        assert reply.result().blocked
    assert page in text and "plainview task resume default" in text
    assert (proxy.fetch(page).blocked, site.targets) == ("paused", ["/earlier"])
    with proxy.owner() as owner:
        owner.resume()


def test_watch_takes_answers_at_a_terminal_but_none_typed_ahead(proxy, site):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs), watching(proxy, stdin=theirs, stdout=theirs):  # noqa: PTH123
        read_until(ours, b"Waiting")
        os.write(ours, b"a\n")
        with held_request(proxy, site.url + "/first") as (held, reply):
            assert held.id in read_until(ours, b"[s]kip?")
            os.write(ours, b"d\n")
            assert reply.result().blocked == "not-approved"
        with held_request(proxy, site.url + "/second") as (_, reply):
            read_until(ours, b"[s]kip?")
            os.write(ours, b"Approve\n")
            assert reply.result().blocked is None
    assert site.targets == ["/second"]


def test_watch_prints_json_lines_into_a_pipe(proxy, site):
    with watching(proxy, stdout=subprocess.PIPE) as process, held_request(proxy, site.url + "/notes") as (held, _):
        assert json.loads(process.stdout.readline())["id"] == held.id
